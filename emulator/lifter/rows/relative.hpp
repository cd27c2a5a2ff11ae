// Registers that are chosen when the kernel runs. They are SSA values, so every one that could be meant takes part.
#pragma once

#include "emulator/lifter/rows/rows.hpp"

namespace gcnkit::lifter {

/// The dwords of the operand that lies `index` registers after `base`. Past the wave's registers, it is register 0.
ir::Values read_relative(Wave& wave, const isa::Operand& base, U32 index);
/// Writes every lane. Past the wave's registers it does nothing.
void write_relative(Wave& wave, const isa::Operand& base, U32 index, const ir::Values& values);

/// Runs a row with `index` added to some of its VGPR numbers: a bit of `operands` for each source, then the result.
void run_indexed(Wave& wave, const Instruction& instruction, const Row& row, U32 index, unsigned operands);

}  // namespace gcnkit::lifter
