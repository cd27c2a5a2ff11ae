// M0 has several uses. Up to gfx8 it bounds every LDS access, and on all generations it is an operand of GWS,
// GDS, messages and indexing. The assembler borrows it for LDS, by setting it to -1, where the program has not set it
// or has set it for something else. It gives M0 back by repeating the program's own write: just before the next use
// or, if it could no longer do that there, just after LDS.
//
// A function that is called with several values in M0 would seem to return any of them. If that loses a value, the
// check runs again on a graph in which the calls step over those functions that have no use of their own for M0.
#include <map>

#include <fmt/format.h>

#include "asm/analysis/routine.hpp"

namespace gcnkit::analysis {
namespace {

constexpr uint32_t no_limit = -1;

/// A write of M0, if it can be repeated.
struct M0Write {
  static M0Write of(const Step& step) {
    if (!step.is(is::m0_copy | is::m0_constant)) return {};
    return {true, step.has(Trait::starts_indexing), step.reads[Step::src0], step.value};
  }

  std::string text() const {
    const int32_t constant = starts_indexing ? value & 255 : value;
    const std::string operand = source.empty() ? std::to_string(constant) : name_of(source);
    return starts_indexing ? fmt::format("s_set_gpr_idx_on {}, {}", operand, index_mode_of(value))
                           : "s_mov_b32 m0, " + operand;
  }

  bool operator==(const M0Write&) const = default;

  bool is_repeatable = false;
  bool starts_indexing = false;
  Range source{};
  uint32_t value = 0;
};

constexpr M0Write writing(uint32_t constant) { return {.is_repeatable = true, .value = constant}; }

/// Each flag holds if it does on some path.
struct M0State {
  void join(const M0State& other) {
    if (whole != other.whole) whole = {};
    if (index != other.index) index = M0Write();
    unset |= other.unset;
    set |= other.set;
    cuts_lds |= other.cuts_lds;
    saved_cuts_lds |= other.saved_cuts_lds;
    borrowed |= other.borrowed;
    index_borrowed |= other.index_borrowed;
  }

  static size_t size() { return 0; }
  bool operator==(const M0State&) const = default;

  M0Write whole{};                 ///< the program's last write of all bits; GWS takes an unset M0 for 0
  std::optional<M0Write> index{};  ///< its later write of the bits for indexing
  bool unset = false;              ///< The program has not written all bits.
  bool set = false;                ///< Something has written some bits.
  bool cuts_lds = false;           ///< M0 holds a value that was not meant for LDS.
  bool saved_cuts_lds = false;     ///< Such a value has been saved in an SGPR, and may come back.
  bool borrowed = false, index_borrowed = false;
};

constexpr M0State after_unseen_code{.set = true, .cuts_lds = true};

/// What is yet to become of the value in M0, a bit each.
enum M0Need : uint8_t {
  is_read = 1,
  is_operand = 2,       ///< of something other than LDS and a save in an SGPR
  copy_is_operand = 4,  ///< a value that is saved now may come back to be one
};

/// What a call does, if its function neither reads nor writes M0 itself.
struct QuietCall {
  bool uses_lds = false;
  std::vector<Range> scalars_written{};
};

/// By the address to which the call returns.
using QuietCalls = std::map<uint64_t, QuietCall>;

std::optional<QuietCall> summarise_quiet_call(Routine& routine, const Node& call) {
  const std::vector<bool> is_inside = routine.reachable(call.successors, [](const Node& node) {
    std::vector<unsigned> next = node.exit == isa::Flow::leave ? std::vector<unsigned>() : node.successors;
    if (node.after_call) next.push_back(*node.after_call);
    return next;
  });
  routine.budget.spend_work(is_inside.size());
  std::set<Range> written;
  QuietCall summary;
  for (size_t index = 0; index < is_inside.size(); ++index) {
    const Node& node = routine.nodes[index];
    if (!is_inside[index]) continue;
    const auto follows_no_call = [&](unsigned next) {
      return std::ranges::count(routine.nodes, std::optional(next), &Node::after_call) == 0;
    };
    if (node.is_open || (node.exit == isa::Flow::leave && std::ranges::any_of(node.successors, follows_no_call))) {
      return std::nullopt;
    }
    routine.budget.spend_work(64 * (node.end - node.first) + node.successors.size() * is_inside.size());
    for (const Step& step : routine.steps_of(node)) {
      if (step.is(is::reads_m0 | is::writes_m0)) return std::nullopt;
      summary.uses_lds |= step.is(is::m0_limited);
      for (const Range each : step.writes) {
        if (each.overlaps(scalar_registers)) written.insert(each);
      }
    }
  }
  summary.scalars_written.assign(written.begin(), written.end());
  return summary;
}

/// Makes each quiet call lead to the instruction after it, in place of its function's returns.
QuietCalls step_over_quiet_calls(Routine& routine) {
  std::map<std::vector<unsigned>, std::optional<QuietCall>> summaries;
  for (const Node& node : routine.nodes) {
    if (node.after_call && !summaries.contains(node.successors)) {
      summaries[node.successors] = summarise_quiet_call(routine, node);
    }
  }
  QuietCalls quiet;
  for (unsigned index = 0; index < routine.nodes.size(); ++index) {
    Node& call = routine.nodes[index];
    if (!call.after_call || call.is_open || !summaries[call.successors]) continue;
    Node& after = routine.nodes[*call.after_call];
    quiet[after.address] = *summaries[call.successors];
    std::erase_if(after.predecessors, [&](unsigned previous) {
      Node& from = routine.nodes[previous];
      return from.exit == isa::Flow::leave && std::erase(from.successors, *call.after_call) != 0;
    });
    after.predecessors.insert(std::ranges::upper_bound(after.predecessors, index), index);
    call.successors.push_back(*call.after_call);
  }
  return quiet;
}

class M0Check {
 public:
  M0Check(Routine& routine, bool returns_early, const QuietCalls& quiet_calls)
      : routine_(routine),
        quiet_calls_(quiet_calls),
        returns_early_(returns_early),
        needs_after_(routine.steps.size()) {
    find_needs();
  }

  void visit(const Node& node, M0State& state, Violations& violations) const {
    if (const auto call = quiet_calls_.find(node.address); call != quiet_calls_.end()) come_back(call->second, state);
    for (Step& step : routine_.steps_of(node)) {
      step.gains_m0 = false;
      const uint8_t needs = needs_after_[&step - routine_.steps.data()];
      // One write at the entry serves a kernel that has no other use for M0.
      const bool starts = &step == &routine_.steps[routine_.nodes[0].first] && routine_.inserts(step) &&
                          (routine_.kinds & (is::reads_m0 | is::writes_m0 | is::m0_limited)) == is::m0_limited;
      if (step.is(is::m0_limited) || starts) {
        before_lds(step, state, violations);
      } else if (step.is(is::reads_m0)) {
        before_other_use(step, state, violations);
      } else if (returns_early_ && (needs & is_read) != 0 && !step.is(is::writes_m0) && routine_.inserts(step)) {
        give_back(step, state, violations);
      }
      follow(step, (needs & is_operand) != 0, state);
    }
    if (routine_.calls_compiled_code(node)) state = after_unseen_code;
  }

 private:
  static bool writes_part(const Step& step) { return step.has(Trait::sets_index, Trait::sets_index_mode); }

  /// The function may or may not have come to its use of LDS.
  static void come_back(const QuietCall& call, M0State& state) {
    for (const Range written : call.scalars_written) {
      if (written.overlaps(state.whole.source)) state.whole = {};
      if (state.index && written.overlaps(state.index->source)) state.index = M0Write();
    }
    if (call.uses_lds && state.cuts_lds) state.set = state.borrowed = state.index_borrowed = true;
  }

  /// A copy that never goes back to M0 is a use like any other.
  bool saves_m0(const Step& step) const {
    return step.reads[Step::src0] == m0 && step.has(Trait::scalar_move) && sources_.contains(step.writes[0]);
  }

  void find_needs() {
    for (const Step& step : routine_.steps) {
      if (step.is(is::m0_copy)) sources_.insert(step.reads[Step::src0]);
    }
    propagate_backwards<uint8_t>(routine_, [&](const Node& node, uint8_t& needs) {
      for (unsigned i = node.end; i-- > node.first;) {
        const Step& step = routine_.steps[i];
        needs_after_[i] = needs;
        if (step.is(is::m0_copy) && (needs & is_operand) != 0) needs |= copy_is_operand;
        if (step.is(is::writes_m0) && !writes_part(step)) needs &= copy_is_operand;
        if (!step.is(is::reads_m0)) continue;
        needs |= saves_m0(step) && (needs & copy_is_operand) == 0 ? is_read : is_read | is_operand;
      }
    });
  }

  void follow(const Step& step, bool serves_others, M0State& state) const {
    state.saved_cuts_lds |= state.cuts_lds && saves_m0(step);
    if (step.writes_to(state.whole.source)) state.whole = {};
    if (state.index && step.writes_to(state.index->source)) state.index = M0Write();
    if (writes_part(step)) {
      state.index = step.has(Trait::starts_indexing) ? M0Write::of(step) : M0Write();
      state.set = state.cuts_lds = true;
      state.index_borrowed = false;
    } else if (step.is(is::writes_m0)) {
      const M0Write write = M0Write::of(step);
      const bool cuts_lds =
          (serves_others && write != writing(no_limit)) || (step.is(is::m0_copy) && state.saved_cuts_lds);
      state = {.whole = write, .set = true, .cuts_lds = cuts_lds, .saved_cuts_lds = state.saved_cuts_lds};
    } else if (step.has(Trait::ends_indexing) && state.index) {
      state.index = M0Write();  // to repeat it would turn indexing on again
    }
  }

  void report(Step& step, std::string message, const M0Write& write, Violations& violations) const {
    const std::string fix = write.is_repeatable ? write.text() : "";
    if (!fix.empty()) message += fmt::format("; it needs '{}'", fix);
    violations.add({Violation::Kind::m0_unset, step.place, std::move(message), fix});
    step.gains_m0 = !fix.empty() && routine_.inserts(step);
  }

  void before_lds(Step& step, M0State& state, Violations& violations) const {
    if (routine_.inserts(step) && state.cuts_lds) {
      report(step, "M0 limits LDS addresses", writing(no_limit), violations);
      state.set = state.borrowed = state.index_borrowed = true;
      state.cuts_lds = false;
    } else if (!state.set) {
      report(step, fmt::format("M0 is never set, and on {} it limits LDS addresses", routine_.processor().name),
             writing(no_limit), violations);
      state.set = routine_.assumes_fix(step);
    }
  }

  /// GWS reads only bits that indexing leaves alone.
  static bool goes_by_index(const Step& step, const M0State& state) { return state.index && !step.is(is::gws); }

  /// Returns false if the program's value is lost.
  bool give_back(Step& step, M0State& state, Violations& violations) const {
    const bool is_index = goes_by_index(step, state);
    if (!(is_index ? state.index_borrowed : state.borrowed)) return true;
    const M0Write write = is_index ? *state.index : state.whole;
    if (!write.is_repeatable || !routine_.inserts(step)) return false;
    report(step, "M0 does not hold the program's value", write, violations);
    state.cuts_lds = write != writing(no_limit);
    state.index_borrowed = !is_index && state.index;
    state.borrowed &= is_index;
    return true;
  }

  void before_other_use(Step& step, M0State& state, Violations& violations) const {
    const bool takes_zero = state.unset && step.is(is::gws) && state.whole == writing(0);
    if (takes_zero && routine_.inserts(step)) {
      state.borrowed = state.set = true;
      state.unset = false;
    }
    const bool only_borrowed =
        state.borrowed && state.unset && state.whole == writing(0) && !goes_by_index(step, state);
    if (!state.set || only_borrowed) {
      const char* role = step.is(is::gws)   ? "its bits 21:16 choose the GWS resource"
                         : step.is(is::gds) ? "it holds the base and size of GDS, which the runtime must also allocate"
                                            : "this instruction reads it";
      report(step, fmt::format("M0 is never set, and {}", role), step.is(is::gws) ? writing(0) : M0Write(), violations);
      state.set = true;
      state.unset = false;
    } else if (!give_back(step, state, violations)) {
      violations.add({Violation::Kind::m0_lost, step.place,
                      fmt::format("on {} an LDS access before this needs M0 for itself, and this instruction's value "
                                  "cannot be put back; set M0 again after the access",
                                  routine_.processor().name)});
      state.borrowed = state.index_borrowed = false;
    }
  }

  Routine& routine_;
  const QuietCalls& quiet_calls_;
  bool returns_early_;
  std::vector<uint8_t> needs_after_;  ///< by step
  std::set<Range> sources_;           ///< the SGPRs that are copied to M0
};

}  // namespace

void check_m0(Routine& routine, Violations& violations) {
  if ((routine.kinds & (is::m0_limited | is::reads_m0)) == 0) return;
  const auto attempt = [&](bool returns_early, const QuietCalls& quiet_calls = {}) {
    Violations found(routine.budget);
    propagate(routine, M0State{.whole = writing(0), .unset = true, .cuts_lds = true}, after_unseen_code, found,
              std::bind_front(&M0Check::visit, M0Check(routine, returns_early, quiet_calls)));
    return found.take();
  };
  std::vector<Violation> found = attempt(false);
  const auto loses_m0 = [&] { return std::ranges::count(found, Violation::Kind::m0_lost, &Violation::kind) != 0; };
  if (loses_m0()) found = attempt(true);
  if (loses_m0() && (routine.kinds & is::call) != 0) {
    std::vector<Node> nodes = routine.nodes;
    const QuietCalls quiet_calls = step_over_quiet_calls(routine);
    found = attempt(false, quiet_calls);
    if (loses_m0()) found = attempt(true, quiet_calls);
    routine.nodes = std::move(nodes);
  }
  for (Violation& violation : found) violations.add(std::move(violation));
}

}  // namespace gcnkit::analysis
