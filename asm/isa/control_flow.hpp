// The one graph of a program's control flow, which the assembler, the static checks, the lifter and the checker share.
//
// The graph holds the code that can be reached from one entry point, and nothing else, since code objects keep data
// among their instructions. GCN has no call stack: a call leaves the return address in two SGPRs, and a return is a
// jump to whatever two SGPRs hold. So the graph cannot be read off the instructions. When the trace first meets a jump
// through registers, it asks computed_jumps.cpp, which follows the values of the SGPRs to find where each one may go.
//
// A function's blocks appear once, however often it is called. A call leads into its function, and a return leads to
// the instructions after all the calls of that function. Every path that a wave can take is therefore a path of the
// graph, which is what a safe analysis needs. The converse does not hold, since a path may enter a function from one
// call and leave it towards another. Those who mind have two refinements:
//
// - step_over_calls() lets a call lead straight to the instruction after it, which suits liveness;
// - analysis/feasible_paths.cpp copies a function for each call, so that a warning never rests on such a path.
//
// A target that cannot be worked out makes its block open. The block's successors then include guesses: every piece of
// code whose address the program or its container holds.
//
// Blocks are numbered in reverse post-order. The entry is block 0, a forward pass sees most blocks after all their
// predecessors, and every cycle has an edge to a block that is not later. analysis/loops.hpp builds on that.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include <gcnkit/target.hpp>

#include "asm/isa/instruction.hpp"
#include "asm/support/budget.hpp"

namespace gcnkit {
class CodeObject;
}

namespace gcnkit::isa {

/// What a program's container knows of where computed jumps may go.
struct Linkage {
  /// Whether an address that the program takes may be that of instructions.
  std::function<bool(uint64_t)> is_code = [](uint64_t) { return true; };
  /// Addresses that it may get hold of without s_getpc_b64. They are asked for only if a jump could use them.
  std::function<std::vector<uint64_t>()> pointers = [] { return std::vector<uint64_t>(); };
};

/// For the code at `entry`. It refers to the object.
Linkage linkage_of(const CodeObject& object, uint64_t entry);

/// The graph without its instructions, for those who keep less of each.
struct Outline {
  struct Node {
    uint64_t address = 0;
    unsigned first = 0, end = 0;  ///< its instructions, counted in the order of their visits
    /// After a conditional branch, the taken successor comes first. The predecessors ascend.
    std::vector<unsigned> successors{}, predecessors{};
    Flow exit = Flow::next;                ///< that of its last instruction
    std::optional<unsigned> after_call{};  ///< the block to which its call comes back, if it ever does
    /// After its instructions, if any, the block runs into bytes that are no instruction or off the end of the code.
    bool runs_astray = false;
    /// It ends by going to an address in registers, and its successors are all that this could be.
    bool is_computed = false;
    /// Its target could not be followed. After such a call, the next instruction is among the successors.
    bool is_open = false;
    unsigned guesses = 0;                     ///< how many of the last successors are no more than possible
    bool returns = false, in_callee = false;  ///< Only step_over_calls() sets these.
  };

  /// Says of each node whether a path leads to it from one of `starts`. `next(node)` gives the edges to follow.
  template <class Next>
  std::vector<bool> reachable(std::vector<unsigned> starts, Next next) const {
    std::vector<bool> reached(nodes.size());
    while (!starts.empty()) {
      const unsigned index = starts.back();
      starts.pop_back();
      if (reached[index]) continue;
      reached[index] = true;
      for (const unsigned successor : next(nodes[index])) starts.push_back(successor);
    }
    return reached;
  }

  std::vector<Node> nodes;
};

/// Visits each instruction that can be reached, once. `entry`, like every address in the result, is an offset into
/// `image`. Without a budget, the trace has a whole one. Throws OverBudget.
Outline trace_outline(const Processor& processor, std::span<const std::byte> image, uint64_t entry,
                      const std::function<void(const Instruction&)>& visit, const Linkage& linkage = {},
                      Budget* budget = nullptr);

/// Makes each call lead both into its function and, as its last successor, to the block after it. A return then leads
/// nowhere. The nodes are put in the reverse post-order of the new graph, and no longer tell guesses apart.
void step_over_calls(Outline& outline);

struct Block : Outline::Node {
  std::vector<Instruction> instructions;
};

/// The graph with its instructions.
struct ControlFlow {
  std::vector<Block> blocks;
};

/// As trace_outline().
ControlFlow trace_control_flow(const Processor& processor, std::span<const std::byte> image, uint64_t entry,
                               const Linkage& linkage = {});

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
