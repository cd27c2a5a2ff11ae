// A short kernel's linked code with all that it calls, and what each instruction does with the kernel's variables.
//
// The blocks are those of the shared control-flow graph after isa::step_over_calls(): a return leads nowhere, and a
// call leads both into its function and to the next instruction. So what lives across one call does not seem to live
// across the other calls of that function.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "asm/assembler/short_form/short_kernel.hpp"
#include "asm/isa/control_flow.hpp"

namespace gcnkit::as {

/// A position counts through the blocks in reverse post-order. Each block starts with a position of its own, its head.
using Position = uint32_t;

/// The mentions of a sweep by address.
using LinkedMentions = std::vector<std::pair<uint32_t, Register>>;
LinkedMentions link_mentions(const Sweep& sweep);

enum Halves : uint8_t { no_half, low_half, high_half, both_halves };

/// An operand that is a variable of the kernel, or a part of one.
struct VariableUse {
  Register reg;
  bool is_result = false;
  Halves read = no_half;
  Halves replaced = no_half;  ///< the halves that it replaces in every lane that runs
};

struct FlowStep {
  enum Effect : uint32_t {
    is_instruction = 1 << 0,
    is_vector_alu = 1 << 1,
    writes_scalar = 1 << 2,
    reads_any_lane = 1 << 3,
    reads_first_lane = 1 << 4,
    writes_any_lane = 1 << 5,
    is_relative = 1 << 6,  ///< M0 is added to the number of some operand.
    reads_scc = 1 << 7,
    writes_scc = 1 << 8,
    reads_m0 = 1 << 9,
    writes_m0 = 1 << 10,
    sets_m0 = 1 << 11,  ///< M0 is its result.
    is_limited_by_m0 = 1 << 12,
    starts_indexing = 1 << 13,
    ends_indexing = 1 << 14,
    writes_exec = 1 << 15,
    swaps_operands = 1 << 16,
  };

  bool has(unsigned effect) const { return (effects & effect) != 0; }

  uint32_t address = 0;
  uint32_t block = 0;
  uint32_t first_use = 0;
  uint8_t use_count = 0;
  uint8_t pending : 4 = 0;  ///< the counters that its result waits on, a bit each
  uint8_t drained : 4 = 0;  ///< the counters that it waits for to reach 0
  uint32_t effects = 0;
};

/// Here `first` and `end` are positions, and `first` is the head.
using FlowBlock = isa::Outline::Node;

class KernelFlow {
 public:
  /// Two positions are in no block. Every return passes through the first, and the second is the launch.
  static constexpr Position between_functions = 0, launch = 1;

  /// Throws OverBudget.
  KernelFlow(const ShortKernel& kernel, const LinkedMentions& mentions, const CodeObject& object);

  std::span<const VariableUse> uses_of(const FlowStep& step) const {
    return {uses_.data() + step.first_use, step.use_count};
  }
  isa::Instruction instruction_of(const FlowStep& step) const;
  /// The addresses and positions of those instructions in a range that can be reached.
  std::span<const std::pair<uint32_t, Position>> positions_in(const CodeRange& code) const;
  std::optional<Position> position_at(int section, uint32_t offset) const;

  /// These two visit the neighbours of a position, and go through returns too.
  template <class Visit>
  void for_each_next(Position position, Visit visit) const {
    if (position == between_functions) {
      for (const unsigned block : after_calls_) visit(blocks[block].first);
      return;
    }
    const FlowBlock& block = blocks[steps[position].block];
    if (position + 1 != block.end) return visit(position + 1);
    for (const unsigned next : block.successors) visit(blocks[next].first);
    if (block.returns) visit(between_functions);
  }
  template <class Visit>
  void for_each_previous(Position position, Visit visit) const {
    if (position == between_functions) {
      for (const unsigned block : returns_) visit(blocks[block].end - 1);
      return;
    }
    const unsigned index = steps[position].block;
    if (position != blocks[index].first) return visit(position - 1);
    for (const unsigned previous : blocks[index].predecessors) {
      visit(blocks[previous].end - 1);
      if (blocks[previous].after_call == index) visit(between_functions);
    }
  }

  const ShortKernel& kernel;
  Budget& budget;
  std::vector<FlowStep> steps;  ///< one for each position
  std::vector<FlowBlock> blocks;
  /// The registers that are named by number, or by another kernel's names.
  PerFile<RegisterSet> raw{};
  bool uses_flat_scratch = false;
  bool uses_other_names = false;
  bool may_skip_vectors = false;

 private:
  class Builder;

  std::span<const std::byte> image_;
  Claim memory_;
  std::vector<VariableUse> uses_;
  std::vector<unsigned> returns_, after_calls_;
  std::vector<std::pair<uint32_t, Position>> by_address_;
};

// call_plans.cpp
/// Plans the calls of a kernel whose calls have no moves yet, and reports what is wrong with its functions.
void plan_calls(const KernelFlow& flow, RegisterPlan& allocation);

// keep.cpp
/// The numbers of the kernel's keeps after which something reads what they keep. Reports the branches that would pass a
/// restore by.
std::set<size_t> needed_keeps(const KernelFlow& flow);

}  // namespace gcnkit::as
