// Each round goes once through the blocks, and takes it that a loop changes nothing that it has not been seen to
// change. An edge back to a loop's head that shows otherwise is remembered there, and calls for another round.
#include "asm/assembler/short_form/lane_masks.hpp"

#include <algorithm>
#include <bitset>
#include <map>

namespace gcnkit::as {
namespace {

using ScalarSet = std::bitset<isa::reg::scalar_count>;

ScalarSet scalars_from(unsigned first, unsigned count = 2) {
  return ~ScalarSet() >> (isa::reg::scalar_count - count) << first;
}

ScalarSet scalars_written(const FlowStep& step, const isa::Instruction& instruction) {
  ScalarSet written;
  for (const isa::Operand& result : {instruction.dst, instruction.mask_dst}) {
    if (result.kind != isa::Operand::Kind::sgpr) continue;
    written |= step.has(FlowStep::is_relative) ? scalars_from(0, isa::reg::vcc) : ScalarSet();
    written |= scalars_from(result.index, result.dwords);
  }
  const isa::Flow exit = instruction.opcode->flow;
  if (exit == isa::Flow::fork || exit == isa::Flow::join) written.set();
  return instruction.has(Trait::writes_exec) ? written | scalars_from(isa::reg::exec) : written;
}

/// A pair of SGPRs that holds a mask. Variables may have the same number for now.
struct SavedMask {
  unsigned first;
  uint32_t variable;
  Mask mask;

  bool operator==(const SavedMask&) const = default;
};

struct MaskState {
  void forget(const ScalarSet& written) {
    std::erase_if(saved, [&](const SavedMask& each) { return written[each.first] || written[each.first + 1]; });
  }
  ScalarSet not_in(const MaskState& other) const {
    ScalarSet differing;
    for (const SavedMask& each : saved) differing[each.first] = std::ranges::count(other.saved, each) == 0;
    return differing;
  }

  Mask exec = LaneMasks::launched_lanes;
  bool is_exec_lost = false;  ///< A function that was called may have changed EXEC.
  bool indexing = false;
  std::vector<SavedMask> saved{};
};

/// What a loop has been seen to do.
struct LoopChanges {
  bool exec = false;
  std::optional<Mask> bound;  ///< a mask that contains all that the loop puts in EXEC
  bool indexing = false;
  ScalarSet scalars;
};

}  // namespace

class LaneMasks::Tracker {
 public:
  Tracker(LaneMasks& masks, const KernelFlow& flow)
      : masks_(masks), flow_(flow), before_(flow.blocks.size()), after_(flow.blocks.size()) {
    for (const FlowBlock& block : flow.blocks) {
      for (Position position = block.first; block.in_callee && position < block.end; ++position) {
        const FlowStep& step = flow.steps[position];
        if (step.has(FlowStep::writes_scalar)) callees_write_ |= scalars_written(step, flow.instruction_of(step));
        callees_index_ |= step.has(FlowStep::starts_indexing);
      }
    }
  }

  /// Runs one round. Returns false if it has learnt something about a loop.
  bool settles() {
    bool is_settled = true;
    for (unsigned index = 0; index < flow_.blocks.size(); ++index) {
      const FlowBlock& block = flow_.blocks[index];
      MaskState state = enter(index);
      flow_.budget.spend_work(work_per_block * (1 + state.saved.size()) + block.end - block.first);
      if (!block.predecessors.empty() && block.predecessors.back() >= index) before_[index] = state;
      for (Position position = block.first; position < block.end; ++position) run(position, state);
      after_[index] = std::move(state);
      for (const unsigned next : block.successors) {
        if (next <= index) is_settled &= close_loop(next, along_edge(index, next));
      }
    }
    return is_settled;
  }

 private:
  static constexpr uint64_t work_per_block = 32;

  MaskState along_edge(unsigned from, unsigned to) const {
    MaskState state = after_[from];
    if (flow_.blocks[from].after_call != to) return state;
    state.forget(callees_write_);
    state.indexing |= callees_index_;
    state.is_exec_lost = (callees_write_ & scalars_from(isa::reg::exec)).any();
    if (state.is_exec_lost) state.exec = all_lanes;
    return state;
  }

  MaskState enter(unsigned index) {
    std::optional<MaskState> state;
    if (index == 0) state.emplace();
    bool exec_differs = false;
    for (const unsigned previous : flow_.blocks[index].predecessors) {
      if (previous >= index) break;
      const MaskState other = along_edge(previous, index);
      if (!state) state = other;
      exec_differs |= other.is_exec_lost || other.exec != state->exec;
      state->exec = masks_.join(state->exec, other.exec);
      state->indexing |= other.indexing;
      state->forget(state->not_in(other));
    }
    MaskState merged = std::move(state).value();
    merged.is_exec_lost = false;
    if (const auto loop = loops_.find(index); loop != loops_.end()) {
      exec_differs |= loop->second.exec;
      merged.exec = masks_.join(merged.exec, loop->second.bound.value_or(merged.exec));
      merged.indexing |= loop->second.indexing;
      merged.forget(loop->second.scalars);
    }
    if (exec_differs) merged.exec = masks_.make(flow_.blocks[index].first, merged.exec);
    return merged;
  }

  bool close_loop(unsigned index, const MaskState& state) {
    const MaskState& assumed = before_[index];
    const Position head = flow_.blocks[index].first;
    const ScalarSet differing = assumed.not_in(state);
    const bool has_own_mask = assumed.exec == head;
    const bool changes_exec = !has_own_mask && (state.is_exec_lost || state.exec != assumed.exec);
    const bool widens_exec = has_own_mask && !masks_.contains(masks_.nodes_[head].parent, state.exec);
    if (!changes_exec && !widens_exec && differing.none() && (assumed.indexing || !state.indexing)) return true;
    LoopChanges& loop = loops_[index];
    loop.exec |= changes_exec;
    if (widens_exec) {
      loop.bound = masks_.join(loop.bound.value_or(masks_.nodes_[head].parent),
                               masks_.join(masks_.nodes_[head].parent, state.exec));
    }
    loop.indexing |= state.indexing;
    loop.scalars |= differing;
    return false;
  }

  /// The variable that an operand is, unless two variables of the instruction have that number.
  std::optional<uint32_t> variable_in(const FlowStep& step, const isa::Operand& operand, bool is_result) const {
    uint32_t variable = 0;
    for (const VariableUse& use : flow_.uses_of(step)) {
      if (use.is_result != is_result || use.reg.file != RegisterFile::sgpr || use.reg.first != operand.index) continue;
      if (variable != 0 && variable != use.reg.variable) return std::nullopt;
      variable = use.reg.variable;
    }
    return variable;
  }

  std::optional<Mask> mask_in(const FlowStep& step, const isa::Operand& operand, const MaskState& state) const {
    if (operand.kind == isa::Operand::Kind::constant && operand.index == isa::reg::minus_one) return all_lanes;
    if (operand.kind != isa::Operand::Kind::sgpr) return std::nullopt;
    if (operand.index == isa::reg::exec) return state.exec;
    const auto found = std::ranges::find(state.saved, operand.index, &SavedMask::first);
    if (found == state.saved.end() || variable_in(step, operand, false) != found->variable) return std::nullopt;
    return found->mask;
  }

  /// Either mask would do as the parent of their intersection, and this picks the one that says more.
  Mask narrower(Mask a, Mask b, Mask exec) const {
    const auto rank = [&](Mask mask, Mask other) {
      return std::tuple(masks_.contains(other, mask), masks_.contains(launched_lanes, mask), mask == exec);
    };
    return rank(a, b) > rank(b, a) ? a : b;
  }

  std::optional<Mask> result_of(Position position, const isa::Instruction& instruction, const MaskState& state) {
    const FlowStep& step = flow_.steps[position];
    if (step.has(FlowStep::is_vector_alu)) {
      return instruction.has(Trait::writes_exec) ? std::optional(masks_.make(position, state.exec)) : std::nullopt;
    }
    if (!instruction.has(Trait::mask_logic)) return std::nullopt;
    const bool saves = instruction.has(Trait::saves_exec);
    const std::optional<Mask> a = mask_in(step, instruction.src[0], state);
    const std::optional<Mask> b = saves ? state.exec : mask_in(step, instruction.src[1], state);
    if (instruction.has(Trait::scalar_move)) {
      if (a || instruction.src[0].kind != isa::Operand::Kind::constant) return a;
      masks_.never_empty_[position] = instruction.src[0].bits != 0;
      return masks_.make(position, all_lanes);
    }
    if (instruction.has(Trait::logical_and) && (a || b)) {
      return masks_.make(position, a && b ? narrower(*a, *b, state.exec) : a ? *a : *b);
    }
    if (instruction.has(Trait::logical_and_not) && a) return masks_.make(position, *a);
    if (!instruction.has(Trait::logical_or, Trait::logical_xor) || !a || !b) return std::nullopt;
    const Mask both = masks_.join(*a, *b);
    return instruction.has(Trait::logical_or) && (both == a || both == b) ? both : masks_.make(position, both);
  }

  void run(Position position, MaskState& state) {
    const FlowStep& step = flow_.steps[position];
    masks_.exec_[position] = state.exec;
    masks_.indexing_[position] = state.indexing;
    state.indexing = step.has(FlowStep::starts_indexing) || (state.indexing && !step.has(FlowStep::ends_indexing));
    if (!step.has(FlowStep::writes_scalar)) return;

    const isa::Instruction instruction = flow_.instruction_of(step);
    const ScalarSet written = scalars_written(step, instruction);
    const std::optional<Mask> result = result_of(position, instruction, state);
    const bool saves = instruction.has(Trait::saves_exec);
    const isa::Operand& destination = instruction.dst;
    state.forget(written);
    if ((saves || result) && destination.kind == isa::Operand::Kind::sgpr && destination.index != isa::reg::exec) {
      const uint32_t variable = variable_in(step, destination, true).value();
      state.saved.push_back({destination.index, variable, saves ? state.exec : *result});
    }
    if ((written & scalars_from(isa::reg::exec)).any()) {
      state.exec = result ? *result : masks_.make(position, all_lanes);
    }
  }

  LaneMasks& masks_;
  const KernelFlow& flow_;
  std::vector<MaskState> before_, after_;
  std::map<unsigned, LoopChanges> loops_;
  ScalarSet callees_write_;
  bool callees_index_ = false;
};

Mask LaneMasks::make(Position position, Mask parent) {
  const Node& above = nodes_[parent];
  const Node& skipped = nodes_[above.skip];
  const bool joins_skips = above.depth - skipped.depth == skipped.depth - nodes_[skipped.skip].depth;
  nodes_[position] = {parent, joins_skips ? skipped.skip : parent, above.depth + 1};
  return position;
}

LaneMasks::LaneMasks(const KernelFlow& flow)
    : budget_(flow.budget),
      nodes_(flow.steps.size()),
      exec_(flow.steps.size()),
      never_empty_(flow.steps.size()),
      indexing_(flow.steps.size()) {
  never_empty_[all_lanes] = never_empty_[launched_lanes] = true;
  make(launched_lanes, all_lanes);
  for (Tracker tracker(*this, flow); !tracker.settles();) continue;
}

}  // namespace gcnkit::as
