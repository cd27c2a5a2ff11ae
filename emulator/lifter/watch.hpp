#pragma once

#include "emulator/lifter/source.hpp"
#include "emulator/lifter/wave.hpp"

namespace gcnkit::lifter {

/// Lifts an instruction, with the primitives that tell an observer of it.
void lift_watched(Wave& wave, const isa::Instruction& instruction, Watch watch);

/// Comes before the first instruction, and shows the registers that a wave starts with.
void watch_start(Wave& wave, Watch watch);

/// Tells an observer of the lanes in which a card may do otherwise, if the question is open on this processor.
void assume(Wave& wave, Assumption::Id id, const std::function<Bit()>& lanes);

}  // namespace gcnkit::lifter
