// The addresses that code computes from its own, which must be written with labels if the code is to move.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include <gcnkit/target.hpp>

#include "asm/isa/instruction.hpp"

namespace gcnkit::dis {

/// An address that is the result of s_getpc_b64, plus or minus one literal, plus small constants.
struct PcOffset {
  uint64_t target = 0;
  uint64_t low_holder = 0;  ///< the instruction that has the literal
  bool is_subtracted = false;
  int32_t excess = 0;  ///< what the literal has beyond the distance, or beyond its negative if it is subtracted
  std::optional<uint64_t> high_holder{};  ///< the instruction that adds a literal to the high half, if any does
};

/// Follows the few instructions after an s_getpc_b64. `code` is the image up to the end of their section.
std::optional<PcOffset> offset_from_pc(const Processor& processor, std::span<const std::byte> code,
                                       const isa::Instruction& getpc);

}  // namespace gcnkit::dis
