// Passes over the current Builder's function, between lifting and lowering.
#pragma once

#include "runtime/lifter/translation.hpp"

namespace gcnkit::lifter {

/// Folds the primitives whose operands LLVM has simplified, and turns loads from the kernarg segment into inputs.
/// Returns whether anything changed.
bool fold_primitives(const Source& source, Primitives& primitives);

/// Replaces memory_wait and invalidate with the release and acquire fences that the kernel can depend on.
void place_fences(const Source& source, Primitives& primitives);

/// Makes each poll conditional on a count of turns. Returns whether any loop may be found idle.
bool place_polls(PollPolicy policy, Primitives& primitives);

}  // namespace gcnkit::lifter
