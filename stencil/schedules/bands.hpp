#pragma once

#include "stencil/schedules/layout.hpp"

namespace gcnkit::schedules {

/// How far a block of `bands` leans back along an axis with each step. Along x it is a whole cache line.
int64_t lean_of(const Stencil& stencil, unsigned axis);

Layout layout_for_bands(const Stencil& stencil, unsigned depth);

}  // namespace gcnkit::schedules
