#pragma once

#include "emulator/lifter/float_mode.hpp"
#include "emulator/lifter/primitive.hpp"
#include "emulator/lifter/source.hpp"

namespace gcnkit::lifter {

/// Fills the current Builder's function with what one wave of the kernel does, in terms of primitives. Throws Error,
/// naming each instruction that has no meaning here and its line.
void lift(const Source& source, FloatMode float_mode, Primitives& primitives);

}  // namespace gcnkit::lifter
