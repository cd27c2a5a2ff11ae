// The first pass, from machine code to IR. lift.cpp walks the blocks, and start.cpp sets the first registers.
#pragma once

#include <set>
#include <string>
#include <vector>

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

/// Collects the instructions that have no meaning here, so that one error can name them all.
class Refusals {
 public:
  explicit Refusals(const Program& program) : program_(program) {}

  /// `form` is as in Unsupported.
  void add(const isa::Instruction& instruction, const std::string& form);
  void throw_if_any() const;

 private:
  const Program& program_;
  std::set<std::string> refused_;
  std::vector<std::string> errors_;
};

/// The state of register indexing at the start of each block, as indexing_after() gives it.
std::vector<unsigned> indexing_of_blocks(const isa::ControlFlow& flow, Refusals& refusals);

}  // namespace gcnkit::lifter
