// M0 serves several masters. Up to gfx8 it bounds every LDS access, and on all generations it is an operand of GWS,
// GDS, messages and relative addressing. The assembler sets it to -1 for LDS where the program has not set it, or has
// set it for something else, and then puts the program's own constant back before that is used again.
#include <fmt/format.h>

#include "asm/analysis/function.hpp"

namespace gcnkit::analysis {
namespace {

constexpr uint32_t no_limit = -1;

/// Each flag holds if it does on some path.
struct M0State {
  void join(const M0State& other) {
    unknown |= other.unknown || constant != other.constant;
    unset |= other.unset;
    set |= other.set;
    served_others |= other.served_others;
    borrowed |= other.borrowed;
    too_low |= other.too_low;
  }

  static size_t size() { return 0; }
  bool operator==(const M0State&) const = default;

  uint32_t constant = 0;  ///< what the program last put there; a GWS operation takes an unset M0 for 0
  bool unknown = false;
  bool unset = false, set = false;
  bool served_others = false;  ///< the program's value was not meant for LDS
  bool borrowed = false;       ///< holds the assembler's -1
  bool too_low = false;        ///< holds a value that may cut LDS short
};

class M0Check {
 public:
  explicit M0Check(Function& function) : function_(function), still_needed_(function.steps.size()) { find_needs(); }

  void visit(const Node& node, M0State& state, Findings& findings) const {
    for (Step& step : function_.steps_of(node)) {
      step.gains_m0 = false;
      // One write at the entry serves a kernel that has no other use for M0.
      const bool starts = &step == &function_.steps[function_.nodes[0].first] && function_.inserts(step) &&
                          (function_.kinds & (is::reads_m0 | is::writes_m0 | is::m0_limited)) == is::m0_limited;
      if (step.is(is::m0_limited) || starts) before_lds(step, state, findings);
      if (step.is(is::reads_m0)) before_other_use(step, state, findings);
      if (step.is(is::writes_m0 | is::call)) {
        const bool is_known = step.is(is::m0_constant);
        state = {.constant = is_known ? step.value : 0,
                 .unknown = !is_known,
                 .set = true,
                 .too_low = !is_known || step.value < lds_bytes_per_cu};
      }
    }
  }

 private:
  /// Marks the steps after which the value in M0 has a use other than LDS.
  void find_needs() {
    std::vector<bool> needed_before(function_.nodes.size());
    std::vector<unsigned> pending(function_.nodes.size());
    for (unsigned i = 0; i < pending.size(); ++i) pending[i] = i;
    while (!pending.empty()) {
      const unsigned index = pending.back();
      pending.pop_back();
      const Node& node = function_.nodes[index];
      bool needed = std::ranges::any_of(node.successors, [&](unsigned next) { return needed_before[next]; });
      for (unsigned i = node.end; i-- > node.first;) {
        still_needed_[i] = needed;
        needed = function_.steps[i].is(is::reads_m0) || (needed && !function_.steps[i].is(is::writes_m0));
      }
      if (!needed || needed_before[index]) continue;
      needed_before[index] = true;
      pending.insert(pending.end(), node.predecessors.begin(), node.predecessors.end());
    }
  }

  void report(Step& step, std::string message, std::optional<uint32_t> value, Findings& findings) const {
    const std::string fix = value ? fmt::format("s_mov_b32 m0, {}", static_cast<int32_t>(*value)) : "";
    if (value) message += fmt::format("; it needs '{}'", fix);
    findings.add({Finding::Kind::m0_unset, step.place, std::move(message), fix});
    step.gains_m0 = value && function_.inserts(step);
  }

  void before_lds(Step& step, M0State& state, Findings& findings) const {
    const bool needed_later = still_needed_[&step - function_.steps.data()];
    if (!function_.inserts(step)) {
      if (state.set) return;
      report(step, fmt::format("M0 is never set, and on {} it limits LDS addresses", function_.processor().name),
             no_limit, findings);
      state.set = function_.assumes_fix(step);
    } else if (state.too_low && (state.unset || state.served_others || needed_later)) {
      if (needed_later && state.unknown) {
        return report(step, "M0 limits this LDS access, but holds a value for a later instruction", {}, findings);
      }
      report(step, "M0 limits LDS addresses", no_limit, findings);
      state.set = state.borrowed = true;
      state.too_low = false;
    }
  }

  void before_other_use(Step& step, M0State& state, Findings& findings) const {
    const bool takes_zero = state.unset && step.is(is::gws);
    if (function_.inserts(step) && !state.unknown && (takes_zero || (state.borrowed && !state.unset))) {
      report(step, "M0 does not hold this instruction's operand", state.constant, findings);
      state = {.constant = state.constant, .set = true, .too_low = state.constant < lds_bytes_per_cu};
    } else if (!state.set || (state.borrowed && state.unset)) {
      const char* role = step.is(is::gws)   ? "its bits 21:16 choose the GWS resource"
                         : step.is(is::gds) ? "it holds the base and size of GDS, which the runtime must also allocate"
                                            : "this instruction reads it";
      report(step, fmt::format("M0 is never set, and {}", role), step.is(is::gws) ? std::optional(0U) : std::nullopt,
             findings);
      state.set = true;
    }
    state.served_others = true;
  }

  Function& function_;
  std::vector<bool> still_needed_;
};

}  // namespace

void check_m0(Function& function, Findings& findings) {
  if ((function.kinds & (is::m0_limited | is::reads_m0)) == 0) return;
  const M0State at_entry = function.is_kernel
                               ? M0State{.unset = true, .too_low = true}
                               : M0State{.unknown = true, .set = true, .served_others = true, .too_low = true};
  propagate(function, at_entry, findings, std::bind_front(&M0Check::visit, M0Check(function)));
}

}  // namespace gcnkit::analysis
