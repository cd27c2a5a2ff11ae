#pragma once

#include "asm/isa/instruction.hpp"

namespace gcnkit::isa {

inline Flow flow_of(const Instruction& instruction) { return instruction.opcode->flow; }

}  // namespace gcnkit::isa
