// The one graph of a program's control flow, which the lifter, the static checks and the runtime share. A call leads
// into its function, and a return to the instructions after that function's calls.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include <gcnkit/target.hpp>

#include "asm/isa/instruction.hpp"
#include "asm/support/budget.hpp"

namespace gcnkit {
class CodeObject;
}

namespace gcnkit::isa {

struct Block {
  uint64_t address = 0;
  std::vector<Instruction> instructions;
  /// Indices of blocks. After a conditional branch, the taken one comes first.
  std::vector<unsigned> successors;
  std::vector<unsigned> predecessors;
  /// After its instructions, if any, the block runs into bytes that are no instruction or off the end of the code.
  bool runs_astray = false;
  /// It ends by going to an address in registers, and its successors are all that this could be.
  bool is_computed = false;
};

/// What a program's container knows of where computed jumps may go.
struct Linkage {
  /// Whether an address that the program takes may be that of instructions.
  std::function<bool(uint64_t)> is_code = [](uint64_t) { return true; };
  /// Addresses that it may get hold of without s_getpc_b64. They are asked for only if a jump could use them.
  std::function<std::vector<uint64_t>()> pointers = [] { return std::vector<uint64_t>(); };
};

/// For the code at `entry`. It refers to the object.
Linkage linkage_of(const CodeObject& object, uint64_t entry);

/// The code that can be reached from an entry point, in reverse post-order: the entry is block 0, and an edge to a
/// block that is not later closes a loop.
struct ControlFlow {
  std::vector<Block> blocks;
};

/// `entry`, like every address in the result, is an offset into `image`. Throws OverBudget.
ControlFlow trace_control_flow(const Processor& processor, std::span<const std::byte> image, uint64_t entry,
                               const Linkage& linkage = {});

/// The same graph without the instructions, for those who keep less of each.
struct Outline {
  struct Node {
    uint64_t address = 0;
    unsigned first = 0, end = 0;  ///< its instructions, counted in the order of their visits
    std::vector<unsigned> successors;
    std::vector<unsigned> predecessors;
    bool runs_astray = false;
    bool is_computed = false;
    /// Its target could not be followed. After such a call, the next instruction is among the successors.
    bool is_open = false;
    unsigned guesses = 0;  ///< how many of the last successors are no more than possible
  };
  std::vector<Node> nodes;
};

/// Visits each instruction that can be reached, once. Without a budget, it has a whole one. Throws OverBudget.
Outline trace_outline(const Processor& processor, std::span<const std::byte> image, uint64_t entry,
                      const std::function<void(const Instruction&)>& visit, const Linkage& linkage = {},
                      Budget* budget = nullptr);

}  // namespace gcnkit::isa
