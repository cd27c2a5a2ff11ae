#pragma once

#include "stencil/schedules/layout.hpp"

namespace gcnkit::schedules {

/// The cells that a step of `bands` writes. They take in the ghosts that later steps of the pass read.
Range swept_range(const Stencil& stencil, unsigned axis, unsigned depth);

/// The width at which the wedges on a band's borders do not yet meet.
int64_t narrowest_band(const Stencil& stencil, unsigned axis, unsigned depth);

Layout layout_for_bands(const Stencil& stencil, unsigned depth);
/// The same with one step a pass, and with ghosts however much they take.
Layout layout_for_pencils(const Stencil& stencil);

/// The kernel's name for a block's corner in a buffer.
std::string_view corner_of(Store store);

}  // namespace gcnkit::schedules
