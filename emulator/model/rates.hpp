// How long an instruction holds its unit.
#pragma once

#include <gcnkit/model.hpp>

#include "asm/isa/instruction.hpp"

namespace gcnkit::timing {

/// An access holds the port that its SIMD shares with one other, so a compute unit can take twice as many.
InstructionCost cost_of(const Processor& processor, const isa::Instruction& instruction);

}  // namespace gcnkit::timing
