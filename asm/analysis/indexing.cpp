// M0 can be added to the numbers of an instruction's registers: by s_movrel and v_movrel, and by any vector ALU
// instruction between s_set_gpr_idx_on and s_set_gpr_idx_off. The other checks see the registers that it may then mean.
#include "asm/analysis/routine.hpp"

namespace gcnkit::analysis {
namespace {

/// The bits of an index mode, as M0[15:12] holds it.
constexpr unsigned index_of_src0 = 1, index_of_result = 8, all_operands = 15;

struct IndexState {
  void join(const IndexState& other) {
    is_on |= other.is_on;
    operands |= other.operands;
    if (index != other.index) index.reset();
  }

  void follow(const Step& step) {
    if (step.has(Trait::starts_indexing, Trait::ends_indexing)) is_on = step.has(Trait::starts_indexing);
    if (!step.is(is::writes_m0)) return;
    const bool is_whole = !step.has(Trait::sets_index, Trait::sets_index_mode), is_known = step.is(is::m0_constant);
    if (is_whole || step.has(Trait::sets_index)) index = is_known ? std::optional<uint8_t>(step.value) : std::nullopt;
    if (is_whole || step.has(Trait::sets_index_mode)) {
      operands = is_known || !is_whole ? index_mode_of(step.value) : all_operands;
    }
  }

  static size_t size() { return 0; }
  bool operator==(const IndexState&) const = default;

  bool is_on = false;
  unsigned operands = 0;
  std::optional<uint8_t> index{};
};

unsigned indexed_operands(const Step& step, const IndexState& state) {
  const unsigned own =
      (step.has(Trait::relative_source) ? index_of_src0 : 0) | (step.is(is::relative_result) ? index_of_result : 0);
  return own | (state.is_on && step.is(is::valu) ? state.operands : 0);
}

/// An unknown index may reach any register from the named one up. A warning must be true, though, and it is sure only
/// that an index has more than one value.
void apply(const Routine& routine, const IndexState& state, Step& step) {
  const unsigned operands = indexed_operands(step, state);
  if (operands == 0) return;
  const Range file = step.is(is::valu) ? vgprs : range(0, routine.processor().addressable_sgprs());
  const auto widen = [&](Range& registers) {
    if (!registers.overlaps(file)) return;
    const unsigned most = state.index ? *state.index : routine.may_insert(step) ? file.end : 1;
    registers.end = std::min<unsigned>(registers.end + most, file.end);
    registers.first = std::min<unsigned>(registers.first + state.index.value_or(0), registers.end);
  };
  for (unsigned i = Step::src0; i <= Step::src2; ++i) {
    if ((operands >> i & 1) != 0) widen(step.reads[i]);
  }
  if ((operands & index_of_result) != 0 && step.writes[0].overlaps(file)) {
    widen(step.writes[0]);
    step.kinds |= is::relative_result;
  }
  step.kinds |= is::reads_m0;
  if (!state.index) step.kinds |= is::vaguely_indexed;
}

}  // namespace

void mark_indexing(Routine& routine, std::span<Step> block) {
  IndexState state;
  for (Step& step : block) {
    apply(routine, state, step);
    state.follow(step);
  }
}

void mark_indexing(Routine& routine) {
  if ((routine.kinds & is::relative) == 0) return;
  std::vector<IndexState> before(routine.nodes.size());
  Violations none(routine.budget);
  propagate(routine, IndexState(), IndexState(), none, [&](const Node& node, IndexState& state, Violations&) {
    before[&node - routine.nodes.data()] = state;
    for (const Step& step : routine.steps_of(node)) state.follow(step);
  });
  for (size_t i = 0; i < before.size(); ++i) {
    for (Step& step : routine.steps_of(routine.nodes[i])) {
      apply(routine, before[i], step);
      before[i].follow(step);
      routine.kinds |= step.kinds;
    }
  }
}

}  // namespace gcnkit::analysis
