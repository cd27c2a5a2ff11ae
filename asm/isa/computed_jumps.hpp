#pragma once

#include <map>
#include <set>

#include "asm/isa/control_flow.hpp"

namespace gcnkit::isa {

/// Where an instruction that takes its target from registers may go.
struct JumpTargets {
  std::set<uint64_t> known;
  std::set<uint64_t> guessed;
  bool is_open = false;  ///< as in Outline::Node
};

/// The targets of all such instructions that a wave can reach from `entry`, by their addresses. Throws OverBudget.
std::map<uint64_t, JumpTargets> find_jump_targets(const Processor& processor, std::span<const std::byte> image,
                                                  uint64_t entry, const Linkage& linkage, Budget& budget);

}  // namespace gcnkit::isa
