// .keep has a scope leave SCC or M0 as it found it. That takes a save and a restore, but only where the old value is
// read afterwards. So the code is first linked without them, and its flow says which are needed.
#include <algorithm>

#include <fmt/format.h>

#include "asm/assembler/short_form/kernel_flow.hpp"

namespace gcnkit::as {
namespace {

constexpr unsigned max_keep_level = 30;

/// A step's level is the number of keeps around it. A read sees only writes of its own level or a lower one, since the
/// others are undone. A keep is needed if a read of the level around it looks back past its end.
class KeepLiveness {
 public:
  KeepLiveness(const KernelFlow& flow, Keep::State state)
      : flow_(flow), state_(state), levels_(flow.steps.size()), level_after_(levels_.size(), max_keep_level) {
    for (const Keep& keep : flow.kernel.keeps) {
      const auto positions = flow.positions_in(keep.code);
      if (keep.state != state) continue;
      flow.budget.spend_work(positions.size());
      for (const auto& [address, position] : positions) ++levels_[position];
      if (const auto next = position_after(keep)) {
        level_after_[*next] = std::min<uint8_t>(level_after_[*next], keep.level);
      }
    }
  }

  void add_needed(std::set<size_t>& needed) const {
    const bool is_scc = state_ == Keep::State::scc;
    const unsigned writes = is_scc ? FlowStep::writes_scc : FlowStep::sets_m0 | FlowStep::starts_indexing;
    const std::vector<uint32_t> readers = levels_that_read(is_scc ? FlowStep::reads_scc : FlowStep::reads_m0, writes);
    const std::vector<uint32_t> limited = is_scc ? readers : levels_that_read(FlowStep::is_limited_by_m0, writes);
    const std::vector<bool> is_no_limit = is_scc ? std::vector<bool>(readers.size()) : where_m0_is_no_limit();
    for (size_t number = 0; number < flow_.kernel.keeps.size(); ++number) {
      const Keep& keep = flow_.kernel.keeps[number];
      if (keep.state != state_) continue;
      const auto is_read_at = [&](Position position) {
        return (readers[position] | (is_no_limit[position] ? 0 : limited[position])) >> keep.level != 0;
      };
      if (const auto next = position_after(keep); next && is_read_at(*next)) needed.insert(number);
      refuse_escapes(keep, is_read_at);
    }
  }

 private:
  std::optional<Position> position_after(const Keep& keep) const {
    return flow_.position_at(keep.code.section, keep.code.end);
  }

  /// The restore lies at the keep's end, so a branch that leaves by another way would pass it by.
  void refuse_escapes(const Keep& keep, const auto& is_read_at) const {
    Sweep& sweep = flow_.kernel.sweep;
    const uint64_t start = sweep.object.address_of(keep.code.section, keep.code.start);
    const uint64_t end = start + (keep.code.end - keep.code.start);
    const auto stays = [&](uint64_t target) {
      return keep.saved ? start < target && target < end : start <= target && target <= end;
    };
    for (const auto& [address, position] : flow_.positions_in(keep.code)) {
      const FlowBlock& block = flow_.blocks[flow_.steps[position].block];
      const bool branches = block.exit != isa::Flow::next && block.exit != isa::Flow::call && block.guesses == 0;
      if (position + 1 != block.end || !branches) continue;
      bool escapes = block.returns && is_read_at(KernelFlow::between_functions);
      for (const unsigned next : block.successors) {
        escapes |= !stays(flow_.blocks[next].address) && is_read_at(flow_.blocks[next].first);
      }
      if (!escapes) continue;
      sweep.diagnostics.error({sweep.object.place_of(address)},
                              fmt::format("this leaves a scope that keeps {}, which is read later, and would miss the "
                                          "restore; go to a label just before .end_scope",
                                          state_ == Keep::State::scc ? "SCC" : "M0"));
    }
  }

  /// A read that looks out of its keep counts from there on as one of the level around.
  static uint32_t at_most(unsigned level, uint32_t readers) {
    return readers >> level == 0 ? readers : (readers & ((1U << level) - 1)) | 1U << level;
  }

  /// Returns, for the point before each step, a bit for each level that may still read the value.
  std::vector<uint32_t> levels_that_read(unsigned reads, unsigned writes) const {
    std::vector<uint32_t> readers(levels_.size());
    std::vector<Position> pending;
    const auto add = [&](Position position, uint32_t levels) {
      if ((levels & ~readers[position]) != 0) pending.push_back(position);
      readers[position] |= levels;
    };
    for (Position position = 0; position < levels_.size(); ++position) {
      if (flow_.steps[position].has(reads)) add(position, 1U << levels_[position]);
    }
    while (!pending.empty()) {
      const Position position = pending.back();
      pending.pop_back();
      flow_.for_each_previous(position, [&](Position previous) {
        flow_.budget.spend_work(4);
        const FlowStep& step = flow_.steps[previous];
        uint32_t levels = at_most(level_after_[position], readers[position]);
        if (step.has(FlowStep::is_instruction)) levels = at_most(levels_[previous], levels);
        add(previous, step.has(writes) ? levels & ~(1U << levels_[previous]) : levels);
      });
    }
    return readers;
  }

  /// Where M0 may be unset, or may have served something else, the assembler itself sets it for LDS.
  std::vector<bool> where_m0_is_no_limit() const {
    std::vector<bool> reached(levels_.size());
    std::vector<Position> pending{flow_.blocks[0].first};
    const auto has_outside = [&](Position position, unsigned effects) {
      return levels_[position] == 0 && flow_.steps[position].has(effects);
    };
    for (Position position = 0; position < levels_.size(); ++position) {
      if (has_outside(position, FlowStep::reads_m0 | FlowStep::writes_m0) &&
          !has_outside(position, FlowStep::sets_m0)) {
        pending.push_back(position);
      }
    }
    while (!pending.empty()) {
      const Position position = pending.back();
      pending.pop_back();
      flow_.for_each_next(position, [&](Position next) {
        if (!reached[next] && !has_outside(next, FlowStep::sets_m0)) pending.push_back(next);
        reached[next] = true;
      });
    }
    return reached;
  }

  const KernelFlow& flow_;
  Keep::State state_;
  std::vector<uint8_t> levels_;
  std::vector<uint8_t> level_after_;  ///< the lowest of the keeps that end just before a step
};

void start_keep(Sweep& sweep, Keep::State state, std::string_view word) {
  ShortKernel& kernel = *sweep.kernel();
  const auto offset = static_cast<uint32_t>(sweep.here().number);
  Keep keep{state, {sweep.sections.index(), offset, offset}};
  for (const ShortKernel::Scope& scope : kernel.scopes) {
    keep.level += std::ranges::count(scope.keeps, state, [&](size_t number) { return kernel.keeps[number].state; });
  }
  if (keep.level == max_keep_level) fail(word, fmt::format("this is kept more than {} times over", max_keep_level));
  if (sweep.session.allocations[kernel.number].needed_keeps.contains(kernel.keeps.size())) {
    keep.saved = kernel.scopes.back().registers.emplace_back(kernel.allocate(RegisterFile::sgpr, 1));
    sweep.emitter.emit(state == Keep::State::scc ? make_statement("s_cselect_b32", {keep.saved, 1, 0})
                                                 : make_statement("s_mov_b32", {keep.saved, register_named("m0")}));
  }
  sweep.memory.add(2 * cost::table_entry);
  kernel.scopes.back().keeps.push_back(kernel.keeps.size());
  kernel.keeps.push_back(keep);
}

}  // namespace

void keep_directive(Sweep& sweep, Cursor& cursor) {
  if (current_kernel(sweep).scopes.size() == 1) fail(nullptr, "this belongs between .scope and .end_scope");
  do {
    const std::string_view word = cursor.word();
    if (!equals_folded(word, "scc") && !equals_folded(word, "m0")) fail(word, "expected 'scc' or 'm0'");
    start_keep(sweep, equals_folded(word, "scc") ? Keep::State::scc : Keep::State::m0, word);
  } while (cursor.accept(','));
}

void end_keep(Sweep& sweep, Keep& keep) {
  if (sweep.sections.index() != keep.code.section) fail(nullptr, "a scope with a .keep must end in the same section");
  if (keep.saved) {
    sweep.emitter.emit(keep.state == Keep::State::scc
                           ? make_statement("s_cmp_lg_u32", {keep.saved, 0})
                           : make_statement("s_mov_b32", {register_named("m0"), keep.saved}));
  }
  keep.code.end = sweep.here().number;
}

void keep_scc_around(Sweep& sweep, const std::function<void()>& emit) {
  ShortKernel& kernel = *sweep.kernel();
  start_keep(sweep, Keep::State::scc, {});
  ShortKernel::Scope& scope = kernel.scopes.back();
  scope.keeps.pop_back();
  emit();
  end_keep(sweep, kernel.keeps.back());
  if (!kernel.keeps.back().saved) return;
  kernel.release(scope.registers.back());
  scope.registers.pop_back();
}

std::set<size_t> needed_keeps(const KernelFlow& flow) {
  std::set<size_t> needed;
  for (const Keep::State state : {Keep::State::scc, Keep::State::m0}) {
    if (std::ranges::count(flow.kernel.keeps, state, &Keep::state) != 0) KeepLiveness(flow, state).add_needed(needed);
  }
  return needed;
}

}  // namespace gcnkit::as
