#pragma once

#include "stencil/schedules/layout.hpp"

namespace gcnkit::schedules {

/// The cells that a step of `bands` writes. They take in the ghosts that later steps of the pass read.
Range swept_range(const Stencil& stencil, unsigned axis, unsigned depth);

/// The width at which the wedges on a band's borders do not yet meet.
int64_t narrowest_band(const Stencil& stencil, unsigned axis, unsigned depth);

Layout layout_for_bands(const Stencil& stencil, unsigned depth);

}  // namespace gcnkit::schedules
