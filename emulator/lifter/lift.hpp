// The first pass, from machine code to IR. lift.cpp walks the blocks, start.cpp sets the first registers, and watch.cpp
// adds the calls to an observer.
#pragma once

#include "emulator/lifter/float_mode.hpp"
#include "emulator/lifter/primitive.hpp"
#include "emulator/lifter/source.hpp"
#include "emulator/lifter/wave_builder.hpp"

namespace gcnkit::lifter {

/// Fills the current Builder's function with what one wave of the kernel does, in terms of primitives. Throws Error,
/// naming each instruction that has no meaning here and its line.
void lift(const Source& source, FloatMode float_mode, Primitives& primitives);

/// Sets the registers that the hardware initialises, EXEC among them. Returns whether the wave exists at all: a
/// device may start as many for a partial workgroup as for a whole one.
Bit start_wave(WaveBuilder& wave, const Shape& shape);

/// Lifts an instruction, with the primitives that tell an observer of it.
void lift_watched(WaveBuilder& wave, const isa::Instruction& instruction, Watch watch);

/// Comes before the first instruction, and shows the registers that a wave starts with.
void watch_start(WaveBuilder& wave, Watch watch);

}  // namespace gcnkit::lifter
