// Which lanes each instruction runs in, as far as one set of lanes can be shown to contain another.
//
// A mask is named by the position that makes it: an instruction, or the head of a block whose paths bring different
// values of EXEC. Each has a parent, an earlier mask that contains it, so they form a tree whose root is all 64 lanes.
// In a loop the name means the latest value, as in SSA form.
#pragma once

#include <vector>

#include "asm/assembler/short_form/kernel_flow.hpp"

namespace gcnkit::as {

using Mask = Position;

class LaneMasks {
 public:
  static constexpr Mask all_lanes = 0, launched_lanes = KernelFlow::launch;

  /// Throws OverBudget.
  explicit LaneMasks(const KernelFlow& flow);

  Mask exec_at(Position position) const { return exec_[position]; }
  bool is_never_empty(Mask mask) const { return never_empty_[mask]; }
  /// Whether s_set_gpr_idx_on may be in force, which is followed alongside EXEC.
  bool is_indexing_at(Position position) const { return indexing_[position]; }

  /// The smallest mask from before a position that contains this one.
  Mask before(Position position, Mask mask) const {
    uint64_t steps = 0;
    for (; mask >= position; ++steps) mask = nodes_[mask].skip >= position ? nodes_[mask].skip : nodes_[mask].parent;
    budget_.spend_work(steps);
    return mask;
  }
  bool contains(Mask outer, Mask inner) const { return before(outer + 1, inner) == outer; }
  /// The smallest mask that contains both.
  Mask join(Mask a, Mask b) const {
    while (a != b) a > b ? a = before(b + 1, a) : b = before(a + 1, b);
    return a;
  }

 private:
  class Tracker;

  /// Skips of 1, 3, 7 ... masks, as in a skew-binary list, reach any ancestor in logarithmic time.
  struct Node {
    Mask parent = all_lanes, skip = all_lanes;
    uint32_t depth = 0;
  };

  Mask make(Position position, Mask parent);

  Budget& budget_;
  std::vector<Node> nodes_;
  std::vector<Mask> exec_;
  std::vector<bool> never_empty_, indexing_;
};

}  // namespace gcnkit::as
