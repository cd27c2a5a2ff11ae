// Live ranges, lane by lane.
//
// On a CPU a write ends the life of the old value. A vector write replaces only the lanes of EXEC, so in
//
//     v_mov_b32 x, 0  /  s_and_saveexec_b64 saved, vcc  /  v_mov_b32 x, 1  /  s_mov_b64 exec, saved  /  read x
//
// the first value lives on through the second write. Taking no vector write to end a life would be right too, but a
// temporary in a loop would then live throughout the loop. So what flows backwards from a read is not a bit but a
// demand: a mask (lane_masks.hpp) that contains the lanes that may still be read. A read adds its EXEC to the demand. A
// write ends the demand only if its EXEC provably contains it. Where the demand passes the instruction that made its
// mask, it widens to that mask's parent, since the name means nothing earlier. Each step can only overstate the lanes,
// and a demand can only widen, up to all lanes, so the result is safe and the iteration ends. The two halves of a
// register are followed apart if something writes only one.
//
// Each register of each variable is followed on its own, so the work is in proportion to the lives and not to the
// number of variables. An operand occupies its register at its own instruction in any case. So a result never shares
// one with a source, which matrix instructions, v_qsad and the replay of a load all forbid.
#include "asm/assembler/short_form/liveness.hpp"

#include <algorithm>
#include <numeric>
#include <queue>

#include "asm/assembler/short_form/functions.hpp"

namespace gcnkit::as {
namespace {

/// What one instruction does with one register.
struct RegisterAccess {
  Position position;
  bool is_result;
  Halves read, replaced;
  bool is_unset = false;  ///< It is no operand: the register holds nothing before this instruction.
};

constexpr Mask no_demand = UINT32_MAX;

}  // namespace

VariableUse as_executed(const KernelFlow& flow, const LaneMasks& masks, Position position, VariableUse use) {
  const FlowStep& step = flow.steps[position];
  const Register whole = flow.kernel.sweep.short_form.variables[use.reg.variable].reg;
  const bool is_vector = whole.file != RegisterFile::sgpr, is_alu = step.has(FlowStep::is_vector_alu);
  const bool is_indexed = use.reg.count < whole.count &&
                          (step.has(FlowStep::is_relative) || (is_vector && is_alu && masks.is_indexing_at(position)));
  if (is_indexed) use.reg = whole;
  if (is_indexed || (flow.may_skip_vectors && (is_vector || is_alu))) use.replaced = no_half;
  return use;
}

class Liveness::Solver {
 public:
  Solver(Liveness& liveness, const KernelFlow& flow, const LaneMasks& masks)
      : liveness_(liveness),
        flow_(flow),
        masks_(masks),
        variables_(flow.kernel.sweep.short_form.variables),
        at_end_(flow.blocks.size(), no_demand),
        is_queued_(flow.blocks.size()) {}

  void run(const std::function<bool(const Variable&)>& is_wanted) {
    find_functions();
    gather_accesses();
    find_loop_starts();
    const ShortKernel& kernel = flow_.kernel;
    const bool waits_by_hand = std::any_of(&variables_[kernel.first_variable], variables_.data() + kernel.end_variable,
                                           [](const Variable& each) { return each.is_by_hand; });
    const bool borrows_m0 =
        std::ranges::any_of(flow_.steps, [](const FlowStep& step) { return step.has(FlowStep::is_limited_by_m0); });
    size_t unit = 0;
    for (uint32_t variable = kernel.first_variable; variable < kernel.end_variable; ++variable) {
      for (unsigned index = 0; index < variables_[variable].reg.count; ++index, ++unit) {
        liveness_.first_spans_.push_back(liveness_.spans_.size());
        liveness_.calls_.emplace_back();
        accesses_ =
            std::span(all_accesses_).subspan(first_accesses_[unit], first_accesses_[unit + 1] - first_accesses_[unit]);
        if (accesses_.empty() || !is_wanted(variables_[variable])) continue;
        follow_reads(variables_[variable]);
        if (waits_by_hand) follow_loads();
        if (borrows_m0) follow_sources_of_m0();
      }
    }
    liveness_.first_spans_.push_back(liveness_.spans_.size());
  }

 private:
  static constexpr uint64_t work_per_access = 8, work_per_block = 16;

  /// Gives each function a bit, and each block the bits of the functions during which it may run.
  void find_functions() {
    const std::vector<FlowBlock>& blocks = flow_.blocks;
    called_.resize(blocks.size());
    running_.resize(blocks.size());
    std::map<unsigned, uint64_t> bits;
    std::set<unsigned> pending;
    for (unsigned index = 0; index < blocks.size(); ++index) {
      for (const unsigned next : blocks[index].successors) {
        if (blocks[index].exit != isa::Flow::call || next == blocks[index].after_call) continue;
        const uint64_t bit = bits.try_emplace(next, uint64_t{1} << bits.size() % 64).first->second;
        called_[index] |= bit;
        running_[next] |= bit;
        pending.insert(next);
      }
    }
    while (!pending.empty()) {
      const unsigned index = pending.extract(pending.begin()).value();
      for (const unsigned next : blocks[index].successors) {
        flow_.budget.spend_work(4 * work_per_block);
        if ((running_[index] & ~running_[next]) != 0) pending.insert(next);
        running_[next] |= running_[index];
      }
    }
    for (const Call& call : flow_.kernel.functions->calls) {
      if (const auto start = flow_.position_at(call.code.section, call.code.start)) call_starts_[*start] = &call;
      if (const auto jump = flow_.position_at(call.code.section, call.jump)) call_jumps_[*jump] = &call;
    }
  }

  /// Demands step over a call, and so would miss its writes. Without these accesses, each result would live from the
  /// kernel's entry on.
  void for_each_access_of_calls(Position position, const auto& visit) const {
    const auto start = call_starts_.find(position), jump = call_jumps_.find(position);
    if (start == call_starts_.end() && jump == call_jumps_.end()) return;
    const size_t callee = (start != call_starts_.end() ? start : jump)->second->callee;
    const CallPlan& plan = flow_.kernel.sweep.session.allocations[flow_.kernel.number].calls[callee];
    for (size_t number = 0; const Register reg : flow_.kernel.functions->subroutines[callee].parameters) {
      const CallPlan::Parameter& parameter = plan.parameters[number++];
      for (unsigned word = 0; flow_.kernel.owns(reg) && word < reg.count; ++word) {
        if (!parameter.is_shared && start != call_starts_.end()) {
          visit(first_unit_of(reg) + word, RegisterAccess{position, false, no_half, no_half, true});
        } else if (parameter.is_shared && jump != call_jumps_.end() && parameter.out[word] && !parameter.in[word]) {
          visit(first_unit_of(reg) + word, RegisterAccess{position, true, no_half, both_halves});
        }
      }
    }
  }

  size_t first_unit_of(Register reg) const {
    return liveness_.unit_of(reg.variable, reg.first - variables_[reg.variable].reg.first);
  }

  template <class Visit>
  void for_each_access(Visit visit) const {
    for (Position position = 0; position < flow_.steps.size(); ++position) {
      for_each_access_of_calls(position, visit);
      // Backwards, results come before sources.
      for (const bool of_results : {false, true}) {
        for (const VariableUse& written : flow_.uses_of(flow_.steps[position])) {
          if (written.is_result != of_results) continue;
          const VariableUse use = as_executed(flow_, masks_, position, written);
          const size_t first = first_unit_of(use.reg);
          for (size_t unit = first; unit < first + use.reg.count; ++unit) {
            visit(unit, RegisterAccess{position, use.is_result, use.read, use.replaced});
          }
        }
      }
    }
  }

  void gather_accesses() {
    first_accesses_.resize(liveness_.first_units_.back() + 2);
    for_each_access([&](size_t unit, RegisterAccess) {
      flow_.budget.spend_work(work_per_access);
      ++first_accesses_[unit + 2];
    });
    std::partial_sum(first_accesses_.begin(), first_accesses_.end(), first_accesses_.begin());
    memory_.add(first_accesses_.back() * sizeof(RegisterAccess));
    all_accesses_.resize(first_accesses_.back());
    for_each_access([&](size_t unit, RegisterAccess access) { all_accesses_[first_accesses_[unit + 1]++] = access; });
  }

  /// No path from a block, or from any later one, leads to a block before its loop start.
  void find_loop_starts() {
    loop_starts_.resize(flow_.blocks.size());
    unsigned earliest = flow_.blocks.size();
    for (unsigned index = earliest; index-- != 0;) {
      for (const unsigned next : flow_.blocks[index].successors) earliest = std::min(earliest, next);
      loop_starts_[index] = earliest = std::min(earliest, index);
    }
    for (unsigned& start : loop_starts_) start = loop_starts_[start];
  }

  void add(Position first, Position end) {
    std::vector<Span>& spans = liveness_.spans_;
    if (spans.size() != liveness_.first_spans_.back() && first <= spans.back().end && spans.back().first <= end) {
      spans.back() = {std::min(first, spans.back().first), std::max(end, spans.back().end)};
    } else {
      liveness_.memory_.add(2 * sizeof(Span));
      spans.push_back({first, end});
    }
  }

  unsigned block_of(const RegisterAccess& access) const { return flow_.steps[access.position].block; }

  void follow_reads(const Variable& variable) {
    is_scalar_ = variable.reg.file == RegisterFile::sgpr;
    // Nothing needs to keep a value before its first write, or in lanes that are never written. A read that comes
    // first is followed to the entry all the same, so that the checks still find the register unset.
    Calls& calls = liveness_.calls_.back();
    bool has_half_writes = false;
    only_launched_lanes_ = true;
    for (const RegisterAccess& access : accesses_) {
      if (!access.is_unset) calls.inside |= running_[block_of(access)];
      if (!access.is_result) continue;
      has_half_writes |= access.replaced == low_half || access.replaced == high_half;
      only_launched_lanes_ &= !is_scalar_ && !flow_.steps[access.position].has(FlowStep::writes_any_lane) &&
                              masks_.contains(LaneMasks::launched_lanes, masks_.exec_at(access.position));
    }
    const RegisterAccess& first = accesses_.front();
    floor_ = 0;
    if (first.is_result && first.read == no_half && calls.inside == 0 && !variable.is_fixed) {
      const unsigned start = loop_starts_[block_of(first)];
      const auto& loops_in = flow_.blocks[start].predecessors;
      floor_ = start == block_of(first) && (loops_in.empty() || loops_in.back() < start) ? first.position
                                                                                         : flow_.blocks[start].first;
    }
    own_entry_.reset();
    if (variable.local_of) {
      const CodeRange& code = flow_.kernel.functions->subroutines[*variable.local_of].code;
      if (const auto entry = flow_.position_at(code.section, code.start)) own_entry_ = flow_.steps[*entry].block;
    }
    follow(has_half_writes ? low_half : both_halves);
    if (has_half_writes) follow(high_half);
  }

  void follow(Halves half) {
    std::priority_queue<unsigned> pending;
    std::vector<unsigned> demanded;
    const auto enqueue = [&](unsigned block) {
      if (!is_queued_[block]) pending.push(block);
      is_queued_[block] = true;
    };
    for (const RegisterAccess& access : accesses_) enqueue(block_of(access));
    while (!pending.empty()) {
      const unsigned index = pending.top();
      pending.pop();
      is_queued_[index] = false;
      const Mask demand = scan(flow_.blocks[index], at_end_[index], half);
      if (demand == no_demand) continue;
      for (const unsigned previous : flow_.blocks[index].predecessors) {
        flow_.budget.spend_work(work_per_block);
        if (flow_.blocks[previous].end <= floor_ || (index == own_entry_ && called_[previous] != 0)) continue;
        if (flow_.blocks[previous].after_call == index) liveness_.calls_.back().across |= called_[previous];
        Mask& known = at_end_[previous];
        const Mask joined = join(known, demand);
        if (known == no_demand) demanded.push_back(previous);
        if (std::exchange(known, joined) != joined) enqueue(previous);
      }
    }
    for (const unsigned block : demanded) at_end_[block] = no_demand;
  }

  Mask join(Mask known, Mask demand) const { return known == no_demand ? demand : masks_.join(known, demand); }

  Mask lanes_read(Position position) const {
    const FlowStep& step = flow_.steps[position];
    const Mask exec = masks_.exec_at(position);
    const bool leaves_exec = is_scalar_ || step.has(FlowStep::reads_any_lane) ||
                             (step.has(FlowStep::reads_first_lane) && !masks_.is_never_empty(exec));
    return leaves_exec ? LaneMasks::all_lanes : exec;
  }

  bool ends(Mask demand, Position write) const {
    const Mask exec = masks_.exec_at(write);
    return is_scalar_ || masks_.contains(exec, demand) || (only_launched_lanes_ && exec == LaneMasks::launched_lanes);
  }

  /// Turns the demand after a block into the one before it.
  Mask scan(const FlowBlock& block, Mask demand, Halves half) {
    Position end = block.end;
    auto access = std::ranges::lower_bound(accesses_, block.end, {}, &RegisterAccess::position);
    while (access != accesses_.begin() && access[-1].position >= block.first) {
      flow_.budget.spend_work(work_per_access);
      const Position position = (--access)->position;
      if (access->is_unset) {
        if (std::exchange(demand, no_demand) != no_demand) add(position, end);
        continue;
      }
      add(position, demand == no_demand ? position + 1 : end);
      end = position + 1;
      if (demand != no_demand) demand = masks_.before(position, demand);
      if (demand != no_demand && (access->replaced & half) == half && ends(demand, position)) demand = no_demand;
      if ((access->read & half) != 0) demand = join(demand, lanes_read(position));
    }
    if (demand == no_demand || block.first < floor_) return no_demand;
    add(block.first, end);
    return masks_.before(block.first, demand);
  }

  /// Adds every path from a position, up to the steps that end it.
  void add_until(Position start, const auto& is_end) {
    reached_by_.resize(flow_.steps.size());
    ++searches_;
    for (std::vector<Position> pending{start}; !pending.empty();) {
      const Position position = pending.back();
      pending.pop_back();
      flow_.budget.spend_work(work_per_block);
      add(position, position + 1);
      flow_.for_each_next(position, [&](Position next) {
        if (!is_end(next) && std::exchange(reached_by_[next], searches_) != searches_) pending.push_back(next);
      });
    }
  }

  /// A result that is never read arrives all the same. Where waits are inserted, one keeps it from a later owner of
  /// its register. Elsewhere it keeps the register up to a wait for everything, or to the register's next use.
  void follow_loads() {
    for (const RegisterAccess& load : accesses_) {
      const unsigned counters = flow_.steps[load.position].pending;
      if (!load.is_result || counters == 0) continue;
      add_until(load.position, [&](Position next) {
        return (flow_.steps[next].drained & counters) == counters ||
               std::ranges::binary_search(accesses_, next, {}, &RegisterAccess::position);
      });
    }
  }

  /// Where LDS borrows M0, an inserted move brings its value back from the SGPR that it came from.
  void follow_sources_of_m0() {
    const auto sets_m0 = [&](Position position) { return flow_.steps[position].has(FlowStep::sets_m0); };
    for (const RegisterAccess& access : accesses_) {
      if (is_scalar_ && sets_m0(access.position)) add_until(access.position, sets_m0);
    }
  }

  Liveness& liveness_;
  const KernelFlow& flow_;
  const LaneMasks& masks_;
  const std::vector<Variable>& variables_;
  Claim memory_{flow_.budget};
  std::vector<RegisterAccess> all_accesses_;
  std::vector<size_t> first_accesses_;
  std::vector<unsigned> loop_starts_;
  std::vector<uint64_t> called_, running_;  ///< for each block, the bits of some functions
  std::map<Position, const Call*> call_starts_, call_jumps_;
  std::vector<Mask> at_end_;
  std::vector<bool> is_queued_;
  std::vector<uint32_t> reached_by_;
  uint32_t searches_ = 0;

  // These describe the register in hand.
  std::span<const RegisterAccess> accesses_;
  Position floor_ = 0;
  std::optional<unsigned> own_entry_;  ///< A function's own register holds nothing from one call to the next.
  bool is_scalar_ = false;
  bool only_launched_lanes_ = false;
};

Liveness::Liveness(const KernelFlow& flow, const LaneMasks& masks,
                   const std::function<bool(const Variable&)>& is_wanted)
    : memory_(flow.budget), first_variable_(flow.kernel.first_variable), first_units_{0} {
  for (uint32_t variable = first_variable_; variable < flow.kernel.end_variable; ++variable) {
    first_units_.push_back(first_units_.back() + flow.kernel.sweep.short_form.variables[variable].reg.count);
  }
  memory_.add(3 * sizeof(size_t) * first_units_.back());
  Solver(*this, flow, masks).run(is_wanted);
}

}  // namespace gcnkit::as
