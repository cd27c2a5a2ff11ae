#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include <gcnkit/target.hpp>

#include "asm/isa/instruction.hpp"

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

/// The code that can be reached from an entry point, in reverse post-order: the entry is block 0, and an edge to a
/// block that is not later closes a loop.
struct ControlFlow {
  std::vector<Block> blocks;
};

/// `entry`, like every address in the result, is an offset into `image`. A call leads into its function, and a return
/// to the instruction after any call.
ControlFlow trace_control_flow(const Processor& processor, std::span<const std::byte> image, uint64_t entry,
                               const Linkage& linkage = {});

/// The same graph without the instructions, for those who keep less of each. A call goes on to the next instruction.
struct Outline {
  struct Node {
    uint64_t address = 0;
    unsigned first = 0, end = 0;  ///< its instructions, counted in the order of their visits
    std::vector<unsigned> successors;
    std::vector<unsigned> predecessors;
    bool runs_astray = false;
    bool is_computed = false;
  };
  std::vector<Node> nodes;
  /// The functions that are called at known addresses.
  std::vector<uint64_t> callees;
};

/// Visits each instruction that can be reached, once.
Outline trace_outline(const Processor& processor, std::span<const std::byte> image, uint64_t entry,
                      const std::function<void(const Instruction&)>& visit);

}  // namespace gcnkit::isa
