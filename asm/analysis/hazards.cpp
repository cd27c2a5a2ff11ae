// Finds missing wait states, and says which s_nop supplies them.
//
// Some results reach their readers late, and the hardware does not stall for them. A number of wait states must lie
// between the two instructions, where any instruction counts as one and `s_nop N` as N + 1. hazard_rules.cpp lists the
// pairs.
//
// The check is a forward data-flow analysis. Its state is the recent instructions that are the first of some rule, each
// with the wait states that have passed since it issued. At each instruction, every recent one is tried against the
// rules that the two have in common, and the largest shortfall is reported. The state then goes on as if the s_nop were
// there, so that one insertion serves the later pairs too. An instruction is forgotten once it is further back than its
// longest rule reaches, which keeps the state small and makes it settle.
//
// Where paths meet, an instruction that is recent on either stays, with the smaller of its two distances. So each
// distance is a lower bound over all paths, and an s_nop that makes up for it serves them all. Adding wait states never
// breaks a rule, so a later insertion cannot undo an earlier one. The checks of M0 and of waits run first, and what
// they insert is counted here: a wait is one more wait state, and a write of M0 may start a hazard of its own.
//
// Two things are not pairs. Under XNACK, a run of memory instructions may be replayed as a whole, which Clause follows.
// And before a jump to code that takes no insertions, any instruction may come next, so every open rule must run out.
// Code that is only mended (Options::mends) is tried against what was recent at the end of a region that takes them.
//
// Most kernels can break few rules, so those whose kinds the kernel lacks are dropped first, and the rest are a bit
// each.
#include <algorithm>
#include <bit>
#include <bitset>

#include <fmt/format.h>

#include "asm/analysis/automaton.hpp"
#include "asm/analysis/hazard_rules.hpp"
#include "asm/analysis/routine.hpp"
#include "asm/isa/allocation.hpp"
#include "asm/isa/counters.hpp"

namespace gcnkit::analysis {
namespace {

/// With XNACK, a run of memory instructions of one kind may be replayed, so none may overwrite what any of them reads.
struct Clause {
  /// Whether a step may not be next in the run.
  bool refuses(const Step& step, Standing standing) const {
    if (!step.is(units)) return false;
    const bool has_results = written.any();
    // LLVM keeps a store from the loads before it, since they may be of the same place.
    if (standing == Standing::disputed && has_results && step.is(is::store | is::load_to_lds)) return true;
    if (standing == Standing::agreed && !has_results) return false;
    Clause longer = *this;
    longer.add(step);
    return (longer.read & longer.written).any();
  }

  void add(const Step& step) {
    if (!step.is(units)) end();
    units = step.kinds & (is::smem | is::vmem);
    if (units == 0) return;
    for (const Range registers : step.reads) {
      for (unsigned i = registers.first; i < registers.end; ++i) read.set(i);
    }
    for (unsigned i = step.writes[0].first; i < step.writes[0].end; ++i) written.set(i);
  }

  void end() {
    if (units != 0) *this = {};
  }

  bool operator==(const Clause&) const = default;

  uint64_t units = 0;
  std::bitset<register_count> read, written;
  bool is_handed_over = false;
};

struct Recent {
  const Step* step;
  uint64_t rules;   ///< those that it is the first of, a bit each
  unsigned states;  ///< since it issued
  uint8_t reach;    ///< the most that any of its rules needs
  uint8_t replaced = 0;
  bool is_handed_over = false;

  bool operator==(const Recent&) const = default;
};

/// Stands among the recent instructions for as long as a matrix instruction of a region could keep its unit busy.
constexpr Step region_end{};
constexpr uint8_t most_passes = 16;

struct HazardState {
  void join(const HazardState& other) {
    for (const Recent& theirs : other.recent) {
      const auto ours = std::ranges::find(recent, theirs.step, &Recent::step);
      if (ours == recent.end()) {
        recent.push_back(theirs);
      } else {
        ours->states = std::min(ours->states, theirs.states);
        ours->replaced &= theirs.replaced;
        ours->is_handed_over |= theirs.is_handed_over;
      }
    }
    previous |= other.previous;
    clause = {clause.units | other.clause.units, clause.read | other.clause.read, clause.written | other.clause.written,
              clause.is_handed_over || other.clause.is_handed_over};
  }

  void hand_over() {
    std::erase_if(recent, [](const Recent& each) { return each.step == &region_end; });
    recent.push_back({&region_end, 0, 0, most_passes});
    hand_over_recent();
    clause.is_handed_over = clause.units != 0;
  }

  void hand_over_recent() {
    for (Recent& each : recent) each.is_handed_over = true;
  }

  size_t size() const { return recent.size(); }
  bool operator==(const HazardState&) const = default;

  std::vector<Recent> recent;
  uint64_t previous = 0;  ///< the kinds of the last instruction
  Clause clause;
};

Range vcc_by_number(const Routine& routine) {
  if (routine.options.descriptor == nullptr || routine.options.inserts) return {};
  const unsigned allocated = isa::allocated_sgprs(routine.processor(), routine.options.descriptor->compute_pgm_rsrc1);
  return allocated <= routine.processor().addressable_sgprs() ? range(allocated - 2, 2) : Range();
}

class HazardCheck {
 public:
  explicit HazardCheck(Routine& routine)
      : routine_(routine), rules_(hazard_rules(routine.processor())), vcc_by_number_(vcc_by_number(routine)) {
    std::erase_if(rules_, [&](const HazardRule& rule) {
      const bool may_start = (rule.first_is_all & ~(routine.kinds | m0_write.kinds)) == 0;
      const bool matters = rule.standing == Standing::agreed || routine.options.inserts;
      return !may_start || !matters || (rule.second_is_any & routine.kinds) == 0;
    });
  }

  void visit(const Node& node, HazardState& state, Violations& violations) const {
    for (const Step& step : routine_.steps_of(node)) {
      if (step.gains_wait) pad(1, state);
      if (step.gains_m0) issue(m0_write, state);
      if (step.is(is::matrix) && !routine_.inserts(step)) await_matrix_unit(state);
      Need need = needed_before(step, state);
      if (need.missing == 0 && step.is(state.clause.units)) need = needed_by_clause(step, state);
      if (need.missing > 0) report(step, need, state, violations);
      issue(step, state);
      if (routine_.hands_over(node, step)) state.hand_over();
    }
  }

 private:
  struct Need {
    unsigned missing = 0, states = 0;
    const char* what = nullptr;
    const Step* cause = nullptr;
  };

  static constexpr Step m0_write{.kinds = is::salu | is::writes_m0};
  static constexpr unsigned longest_nop = 8;

  void pass(unsigned states, HazardState& state) const {
    std::erase_if(state.recent, [&](const Recent& each) { return each.states + states >= each.reach; });
    for (Recent& each : state.recent) each.states += states;
  }

  void pad(unsigned states, HazardState& state) const {
    pass(states, state);
    state.previous = 0;
    state.clause.end();
  }

  /// A matrix instruction stalls until the one before it has made its passes. Compilers do not count on that, but
  /// AMD's hand-written kernels do. An edit in a region may take the stall away from what lies between the two.
  void await_matrix_unit(HazardState& state) const {
    if (std::ranges::count(state.recent, &region_end, &Recent::step) != 0) state.hand_over_recent();
    unsigned stall = 0;
    for (const Recent& each : state.recent) {
      const unsigned busy = each.step->is(is::matrix) ? each.step->passes - 1 : 0;
      stall = std::max(stall, busy - std::min(busy, each.states));
    }
    pass(stall, state);
  }

  /// The scalar unit stalls for a vector instruction's write of an SGPR, so what it then writes there is on time.
  /// Compilers do not count on that either.
  static void replace_writes(const Step& step, HazardState& state) {
    for (Recent& each : state.recent) {
      for (unsigned i = 0; each.step->is(is::valu) && i < each.step->writes.size(); ++i) {
        each.replaced |= std::ranges::count(step.writes, each.step->writes[i]) != 0 ? 1 << i : 0;
      }
    }
  }

  void issue(const Step& step, HazardState& state) const {
    if (!state.recent.empty()) {
      pass(step.has(Trait::nop) ? isa::nop_states(routine_.processor(), step.value) : 1, state);
    }
    if (step.is(is::salu) && step.is(is::writes_sgpr) && !routine_.options.inserts) replace_writes(step, state);
    Recent issued{&step, 0, 0, step.passes};
    for (unsigned i = 0; i < rules_.size(); ++i) {
      const HazardRule& rule = rules_[i];
      if ((rule.first_is_all & ~step.kinds) != 0) continue;
      issued.rules |= uint64_t{1} << i;
      issued.reach = std::max(issued.reach, rule.goes_by_longest ? rule.states.back() : rule.states_after(step.passes));
    }
    if (issued.rules != 0) state.recent.push_back(issued);
    state.previous = step.kinds;
    if (may_replay_) state.clause.add(step);
  }

  Need needed_before(const Step& step, const HazardState& state) const {
    if (state.recent.empty()) return {};
    uint64_t ends = 0;
    for (unsigned i = 0; i < rules_.size(); ++i) ends |= uint64_t{step.is(rules_[i].second_is_any)} << i;
    uint8_t longest = 0;
    for (const Recent& earlier : state.recent) longest = std::max(longest, earlier.step->passes);
    Need need;
    const bool mends = routine_.mends(step);
    for (const Recent& earlier : state.recent) {
      if (mends && !earlier.is_handed_over) continue;
      for (uint64_t both = earlier.rules & (step.leaves_insertion ? -1 : ends); both != 0; both &= both - 1) {
        const HazardRule& rule = rules_[std::countr_zero(both)];
        const unsigned states = rule.states_after(rule.goes_by_longest ? longest : earlier.step->passes);
        if (states <= earlier.states + need.missing) continue;
        // Anything may be next where nothing can be inserted any more.
        const bool applies =
            step.leaves_insertion || rule.applies({*earlier.step, step, earlier.replaced, state.previous,
                                                   vcc_by_number_, flat_scratch(routine_.processor())});
        if (applies && (mends || routine_.heeds(rule.standing, step))) {
          need = {states - earlier.states, states, rule.what, earlier.step};
        }
      }
    }
    return need;
  }

  Need needed_by_clause(const Step& step, const HazardState& state) const {
    if (routine_.mends(step) && !state.clause.is_handed_over) return {};
    const bool is_careful = routine_.inserts(step);
    if (!is_careful && routine_.target.xnack != Target::Feature::on) return {};
    if (!state.clause.refuses(step, is_careful ? Standing::disputed : Standing::agreed)) return {};
    return {1, 1, "under XNACK, a run of memory instructions that overwrites its own operands"};
  }

  void report(const Step& step, const Need& need, HazardState& state, Violations& violations) const {
    for (unsigned left = need.missing; left > 0; left -= std::min(left, longest_nop)) {
      Violation violation{
          Violation::Kind::hazard, step.place,
          fmt::format("{} needs {} wait state{}, and {} missing", need.what, need.states, need.states == 1 ? "" : "s",
                      need.missing == 1 ? "1 is" : fmt::format("{} are", need.missing)),
          fmt::format("s_nop {}", std::min(left, longest_nop) - 1)};
      if (need.cause != nullptr && need.cause != &m0_write) {
        violation.cause = need.cause->place;
        violation.note = fmt::format("the earlier {} is here", need.cause->opcode->mnemonic);
      }
      violations.add(std::move(violation));
      if (!routine_.may_insert(step)) break;
    }
    if (routine_.assumes_fix(step) || routine_.mends(step)) pad(need.missing, state);
  }

  Routine& routine_;
  std::vector<HazardRule> rules_;  ///< those that this code could break
  Range vcc_by_number_;
  bool may_replay_ =
      isa::may_use_xnack(routine_.target) && (routine_.options.inserts || routine_.target.xnack == Target::Feature::on);
};

}  // namespace

void check_hazards(Routine& routine, Violations& violations) {
  propagate(routine, HazardState(), HazardState(), violations,
            std::bind_front(&HazardCheck::visit, HazardCheck(routine)));
}

std::unique_ptr<Automaton> hazard_automaton(Routine& routine) {
  return make_automaton(HazardState(), std::bind_front(&HazardCheck::visit, HazardCheck(routine)));
}

}  // namespace gcnkit::analysis
