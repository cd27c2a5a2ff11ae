#pragma once

#include "runtime/lifter/source.hpp"
#include "runtime/lifter/wave.hpp"

namespace gcnkit::lifter {

/// Lifts an instruction, with the primitives that tell an observer of it.
void lift_watched(Wave& wave, const isa::Instruction& instruction, Watch watch);

/// Shows the registers that a wave starts with.
void watch_start(Wave& wave, Watch watch);

}  // namespace gcnkit::lifter
