#pragma once

#include "runtime/lifter/source.hpp"
#include "runtime/lifter/wave.hpp"

namespace gcnkit::lifter {

/// Sets the registers that the hardware initialises, EXEC among them.
void start_wave(Wave& wave, const Shape& shape);

}  // namespace gcnkit::lifter
