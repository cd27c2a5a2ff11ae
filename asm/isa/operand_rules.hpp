// What an operand may be, for the assembler and the disassembler.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "asm/isa/features.hpp"

namespace gcnkit::isa {

/// How many VGPRs, or AGPRs, an instruction can name.
inline constexpr uint16_t max_registers = 256;

constexpr bool is_inline_integer(int64_t value) { return value >= -16 && value <= 64; }

/// A tuple of registers starts at a multiple of this.
constexpr unsigned scalar_alignment(unsigned count) { return std::min(std::bit_ceil(count), 4U); }
constexpr unsigned vector_alignment(const Processor& processor, unsigned count) {
  return has(processor, Feature::aligned_vgpr_tuples) && count > 1 ? 2 : 1;
}

}  // namespace gcnkit::isa
