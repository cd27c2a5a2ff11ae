#pragma once

#include "emulator/lifter/translation.hpp"

namespace gcnkit::cuda {

/// Replaces the primitives with warp operations, PTX, and calls into the device library.
void lower_primitives(lifter::Translation& translation, const lifter::Source& source);

}  // namespace gcnkit::cuda
