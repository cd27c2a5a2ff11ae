#pragma once

#include "emulator/lifter/source.hpp"
#include "emulator/lifter/wave.hpp"

namespace gcnkit::lifter {

/// Sets the registers that the hardware initialises, EXEC among them. Returns whether the wave exists at all: a
/// device may start as many for a partial workgroup as for a whole one.
Bit start_wave(Wave& wave, const Shape& shape);

}  // namespace gcnkit::lifter
