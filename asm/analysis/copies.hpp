// Follows a value that a kernel finds in an SGPR at its entry, such as the address of its arguments, through moves.
#pragma once

#include <bitset>
#include <span>
#include <vector>

#include "asm/analysis/step.hpp"
#include "asm/isa/control_flow.hpp"

namespace gcnkit::analysis {

/// The SGPRs that hold the value on every path.
struct Copies {
  void follow(const Step& step);
  bool operator==(const Copies&) const = default;

  std::bitset<isa::reg::scalar_count> sgprs;
};

/// Returns them for the start of each block. `steps` are the outline's instructions. Throws OverBudget.
std::vector<Copies> find_copies(const isa::Outline& outline, std::span<const Step> steps, unsigned sgpr,
                                Budget& budget);

}  // namespace gcnkit::analysis
