// The addresses that code computes from its own, which must be written with labels if the code is to move.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include <gcnkit/target.hpp>

#include "asm/isa/instruction.hpp"
#include "asm/support/budget.hpp"

namespace gcnkit::dis {

/// An address that is the result of s_getpc_b64 plus constants.
struct PcOffset {
  /// The constant that can be rewritten when the distance changes.
  struct Holder {
    bool operator==(const Holder&) const = default;

    uint64_t address = 0;  ///< of its instruction
    int32_t value = 0;
    bool is_literal = false;
    bool is_subtracted = false;
  };

  /// What the holder has beyond the distance, or beyond its negative if it is subtracted.
  int64_t excess() const {
    const auto distance = static_cast<int64_t>(target - pc);
    return holder->value + (holder->is_subtracted ? distance : -distance);
  }
  bool operator==(const PcOffset&) const = default;

  uint64_t getpc = 0, pc = 0;  ///< the address of the instruction, and the one that it gives
  uint64_t target = 0;
  std::optional<Holder> holder{};
  /// The instruction that adds a literal to the high half. Without one, the sum is right for only one direction.
  std::optional<uint64_t> high_holder{};
};

struct PcUses {
  std::vector<PcOffset> offsets;
  bool is_complete = true;  ///< The code makes no other address from this one.
};

/// Follows the result of an s_getpc_b64. `code` is the image up to the end of its section, and `is_code` says whether
/// a wave may run what is at an address. Throws OverBudget.
PcUses find_pc_uses(const Processor& processor, std::span<const std::byte> code, const isa::Instruction& getpc,
                    const std::function<bool(uint64_t)>& is_code, Budget& budget);

}  // namespace gcnkit::dis
