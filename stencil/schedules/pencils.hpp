// What kernels/stencil/pencils.inc, which explains the schedule, adds to bands.
#pragma once

#include <map>

#include "stencil/schedules/assembly.hpp"
#include "stencil/schedules/layout.hpp"

namespace gcnkit::schedules {

/// The planes of a block, or 0 if even one is too large for a kernel's offsets.
int64_t planes_of_pencil_block(const Stencil& stencil, const Layout& layout);

/// Into how many parts the pieces cut each axis.
Cell pencil_cuts(const Stencil& stencil, const Plan& plan);

/// For each field whose own cells wait in registers, the offsets along z that do.
std::map<unsigned, Range> pencil_rings(const Stencil& stencil, const Plan& plan);

void write_pencil_macros(Assembly& out, const Stencil& stencil, const Plan& plan, const Layout& layout);

}  // namespace gcnkit::schedules
