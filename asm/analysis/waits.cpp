// Finds missing waits for memory, and says which s_waitcnt supplies them.
//
// A memory instruction issues at once and finishes later. The hardware does not track which register a load will write.
// It keeps three counters of the operations in flight (vmcnt, lgkmcnt and expcnt), and `s_waitcnt vmcnt(N)` blocks
// until that counter is at most N. The operations of one queue, such as vector memory or LDS, finish in the order of
// their issue. So a load with N later operations behind it in its queue is done once its counter is down to N: were it
// still in flight, so would those be, and the counter would be above N. That is the loosest wait, and the one to
// insert. Scalar loads and flat accesses finish in any order, so nothing counts as behind them, and they need a wait
// for 0.
//
// The check is a forward data-flow analysis, whose state (in_flight.hpp) is the operations that may be in flight. Each
// holds some registers: a load its result, and a store on gfx6 or an export its sources. At each instruction:
//
// 1. An s_waitcnt retires the operations that have at least its count behind them.
// 2. If the instruction reads or overwrites a held register, it needs a wait. All its conflicts make one s_waitcnt,
//    with the least count for each counter, and the state goes on as if that were there.
// 3. If the instruction is itself an operation, it goes behind the others of its queue.
//
// Barriers order memory rather than registers. To treat both alike, a store holds a spare register number, which a
// barrier or a GWS signal conflicts with.
//
// Where paths meet, an operation is in flight if it is on either, with the fewer operations behind it. Each count is
// thus a lower bound over all paths, and a wait for it is enough on every one. Counts stop at the counter's largest
// value, so the states are finite, and a loop settles after a few turns.
//
// Insertion and warning differ in whom they believe. Where a wait can be inserted, the check also obeys the rules that
// only LLVM's SIInsertWaitcnts has (Standing::disputed), such as trusting no count but 0 on a counter that two queues
// share. A warning has to be true, so elsewhere only the agreed rules hold.
//
// A region that takes insertions may lie in code whose waits were counted by hand, and an edit in it spoils the counts
// for whatever is in flight at its end. Those operations are marked as handed over, and the code after the region gets
// the waits that they need (Options::mends). For a register that is plain. But nothing shows which store, or which load
// into LDS, a counted wait was meant for, so these are waited for wherever it may have mattered.
#include <algorithm>

#include <fmt/format.h>

#include "asm/analysis/automaton.hpp"
#include "asm/analysis/in_flight.hpp"
#include "asm/analysis/routine.hpp"

namespace gcnkit::analysis {
namespace {

using isa::Counts;

constexpr isa::Counter all_counters[] = {isa::vmcnt, isa::expcnt, isa::lgkmcnt};

struct WaitState {
  void join(const WaitState& other) {
    in_flight.join(other.in_flight);
    if (vccz_spoiler == nullptr) vccz_spoiler = other.vccz_spoiler;
    vccz_is_distrusted |= other.vccz_is_distrusted;
    vccz_is_handed_over |= other.vccz_is_handed_over;
  }

  void hand_over() {
    in_flight.hand_over();
    vccz_is_handed_over = vccz_spoiler != nullptr;
  }

  size_t size() const { return in_flight.operations().size(); }
  bool operator==(const WaitState&) const = default;

  InFlight in_flight;
  const Step* vccz_spoiler = nullptr;  ///< on gfx6 and gfx7, a scalar load that may have corrupted VCCZ
  bool vccz_is_distrusted = false;     ///< LLVM would rewrite VCC before reading it.
  bool vccz_is_handed_over = false;
};

/// Why a step must wait for an operation.
struct Conflict {
  const char* text = nullptr;  ///< null if it need not; it follows the name of the registers, if they matter
  Standing standing = Standing::agreed;
};

Conflict conflict_in_memory(const Step& step, Range held) {
  if (held == gws_operations) return {"a GWS operation must be followed at once by a wait"};
  if (step.is(is::gws)) {
    if (held == gds_accesses) return {"no GDS operation may be in flight when a GWS operation issues"};
    const bool signals = !step.has(Trait::gws_init, Trait::gws_semaphore_wait);
    if (signals && (held == global_stores || held == write_backs)) {
      return {"a store may still be in flight when other waves pass this point"};
    }
  }
  if (step.has(Trait::barrier)) {
    if (held == lds_stores) return {"s_barrier does not wait for the write to LDS before it"};
    return {"s_barrier does not wait for memory", Standing::disputed};
  }
  if (held == write_backs && step.is(is::store) && step.is(is::vmem | is::smem | is::gds)) {
    return {"a write-back of L2 may be in flight, and this could signal its end", Standing::disputed};
  }
  if (held == lds_fills && step.is(is::lds | is::flat | is::lds_as_operand)) {
    return {"a load into LDS may be in flight", Standing::disputed};
  }
  return {};
}

class WaitCheck {
 public:
  explicit WaitCheck(Routine& routine) : routine_(routine), no_wait_(isa::no_wait(routine.processor())) {}

  void visit(const Node& node, WaitState& state, Violations& violations) const {
    uint8_t lds_count = no_wait_[isa::lgkmcnt];  // of the run of waits just before the step
    for (Step& step : routine_.steps_of(node)) {
      step.gains_wait = false;
      if (step.has(Trait::barrier) && !routine_.may_insert(step)) excuse_lds_stores(lds_count, state.in_flight);
      if (step.has(Trait::waitcnt)) {
        const Counts counts = isa::counts_of(routine_.processor(), step.value);
        wait(counts, step, state.in_flight);
        lds_count = std::min(lds_count, counts[isa::lgkmcnt]);
      } else {
        lds_count = no_wait_[isa::lgkmcnt];
      }
      check(step, state, violations);
      if (step.is(is::reads_vccz)) check_vccz(step, state, violations);
      if (step.is(is::writes_sgpr | is::smem)) track_vccz(step, state);
      if (step.is(is::end)) write_back_scalar_stores(node, step, violations);
      issue(step, state.in_flight);
      if (routine_.hands_over(node, step)) state.hand_over();
    }
  }

 private:
  /// A flat access may go to LDS or to memory. Up to gfx8 it is the usual way to global memory, and code that knows
  /// its address to be global rightly treats it as such.
  bool may_go_either_way(const Step& step) const {
    return step.is(is::flat) &&
           (has(routine_.processor(), Feature::flat_counts_out_of_order) || routine_.inserts(step));
  }

  std::optional<WaitQueue> queue_of(const Step& step) const {
    // No manual says that a write-back finishes in its turn, and LLVM does not count on it.
    if (step.is(is::write_back) && routine_.inserts(step)) return WaitQueue::write_back;
    if (step.is(is::vmem)) return may_go_either_way(step) ? WaitQueue::flat_memory : WaitQueue::vector_memory;
    if (step.is(is::lds)) return WaitQueue::lds;
    if (step.is(is::gds)) return WaitQueue::gds;
    if (step.is(is::message)) return WaitQueue::message;
    return step.is(is::smem) ? std::optional(WaitQueue::scalar_memory) : std::nullopt;
  }

  /// A counter cannot pass its largest value, so whatever has more behind it is done. LLVM waits for it all the same.
  bool has_overflowed(const InFlight::Operation& each) const { return each.later == no_wait_[counter_of(each.queue)]; }

  void enqueue(WaitQueue queue, InFlight& in_flight) const {
    in_flight.enqueue(queue, no_wait_[counter_of(queue)]);
    if (!routine_.options.inserts) {
      in_flight.retire([&](const InFlight::Operation& each) { return has_overflowed(each); });
    }
  }

  void hold_sources(const Step& step, WaitQueue queue, InFlight& in_flight) const {
    enqueue(queue, in_flight);
    const bool is_store = queue == WaitQueue::store_data;
    for (unsigned i = is_store ? Step::data : 0; i <= Step::src2; ++i) in_flight.hold(step.reads[i], queue, step);
    if (!is_store) in_flight.hold(exec, queue, step);
  }

  void issue(const Step& step, InFlight& in_flight) const {
    if (step.is(is::exported)) hold_sources(step, WaitQueue::export_data, in_flight);
    const auto queue = queue_of(step);
    if (!queue) return;
    const auto hold = [&](Range registers) {
      in_flight.hold(registers, *queue, step);
      if (*queue == WaitQueue::flat_memory) in_flight.hold(registers, WaitQueue::flat_lds, step);
    };
    enqueue(*queue, in_flight);
    if (*queue == WaitQueue::flat_memory) enqueue(WaitQueue::flat_lds, in_flight);
    hold(step.writes[0]);
    if (step.is(is::lds)) {
      hold(step.is(is::store) ? lds_stores : lds_loads);
    } else if (step.is(is::gds)) {
      hold(step.is(is::gws) ? gws_operations : gds_accesses);
      hold_sources(step, WaitQueue::gds_data, in_flight);
    } else if (step.is(is::write_back)) {
      hold(write_backs);
    } else if (step.is(is::load_to_lds)) {
      hold(lds_fills);
    } else if (step.is(is::store)) {
      hold(global_stores);
      if (has(routine_.processor(), Feature::stores_hold_data)) hold_sources(step, WaitQueue::store_data, in_flight);
    }
  }

  void wait(const Counts& counts, const Step& step, InFlight& in_flight) const {
    const bool is_careful = routine_.inserts(step);
    for (const isa::Counter counter : all_counters) {
      const bool is_trusted = counts[counter] == 0 || !is_careful || in_flight.is_in_order(counter);
      if (is_trusted && counts[counter] < no_wait_[counter]) in_flight.wait(counter, counts[counter]);
    }
    if (is_careful) return;
    // An operation that has finished has read its registers.
    in_flight.retire([&](const InFlight::Operation& each) {
      return (each.queue == WaitQueue::store_data && counts[isa::vmcnt] == 0) ||
             (each.queue == WaitQueue::gds_data && counts[isa::lgkmcnt] == 0);
    });
  }

  /// A pipelined kernel waits at a barrier for its older writes to LDS, and leaves the latest to the next barrier. Only
  /// a run can tell whether that is sound. A wait that misses the last write by one is more likely a miscount.
  void excuse_lds_stores(unsigned count, InFlight& in_flight) const {
    if (count == no_wait_[isa::lgkmcnt]) return;
    in_flight.retire(
        [&](const InFlight::Operation& each) { return each.holds == lds_stores && each.later + 1U < count; });
  }

  Conflict conflict(const Step& step, const InFlight::Operation& operation) const {
    const Range held = operation.holds;
    if (held.overlaps(memory_effects)) return conflict_in_memory(step, held);
    if (holds_sources(operation.queue)) {
      if (!step.writes_to(held)) return {};
      const bool is_behind = operation.queue == WaitQueue::store_data && step.is(is::vmem);
      return {"is overwritten before an earlier instruction has read it",
              is_behind ? Standing::disputed : Standing::agreed};
    }
    if (step.reads_from(held)) return {"is read before its load has finished"};
    if (step.has(Trait::flat, Trait::scratch) && held.overlaps(flat_scratch(routine_.processor()))) {
      return {"may be read before its load has finished", Standing::disputed};
    }
    if (!step.writes_to(held)) return {};
    const bool is_behind = is_ordered(operation.queue) && queue_of(step) == operation.queue;
    if (is_behind && step.is(is::vmem) && !step.has(Trait::image) && !operation.step->has(Trait::image)) return {};
    return {"is overwritten before its load has finished", is_behind ? Standing::disputed : Standing::agreed};
  }

  /// Why a step that is only mended must wait for an operation, or null.
  const char* reason_to_mend(const Step& step, const InFlight::Operation& operation) const {
    if (!operation.is_handed_over || has_overflowed(operation)) return nullptr;
    const auto [text, standing] = conflict(step, operation);
    const Range held = operation.holds;
    if (text != nullptr && (standing == Standing::agreed || held.overlaps(memory_effects))) return text;
    if (step.leaves_insertion) return "what is in flight must finish first";
    const isa::Counter counter = counter_of(operation.queue);
    const bool is_counted =
        step.has(Trait::waitcnt) && isa::counts_of(routine_.processor(), step.value)[counter] != no_wait_[counter];
    const bool is_store = held.overlaps(memory_effects) && held != lds_loads && held != lds_fills;
    return is_counted && is_store ? "this wait may have been counted for a store" : nullptr;
  }

  const char* reason_to_wait(const Step& step, const InFlight::Operation& operation) const {
    const auto [text, standing] = conflict(step, operation);
    return text != nullptr && routine_.heeds(has_overflowed(operation) ? Standing::disputed : standing, step) ? text
                                                                                                              : nullptr;
  }

  /// The counters that LLVM empties before a step, whatever they count.
  Counts drains(const Step& step, const InFlight& in_flight) const {
    const Processor& processor = routine_.processor();
    // A wave that cannot back off from a barrier cannot take an exception there either.
    const bool drains_all =
        step.leaves_insertion || (step.has(Trait::barrier) && !has(processor, Feature::barrier_backs_off));
    // A store may be to the place that a scalar load has yet to read, and a write-back must not join its clause.
    const bool meets_scalar_load = (step.is(is::vmem) && step.is(is::store)) ||
                                   (step.is(is::end) && (routine_.kinds & is::scalar_store) != 0) ||
                                   (step.is(is::reads_vccz) && has(processor, Erratum::smem_corrupts_vccz));
    Counts counts = no_wait_;
    for (const isa::Counter counter : all_counters) {
      if (drains_all && in_flight.is_busy(counter)) counts[counter] = 0;
    }
    if (step.is(is::invalidation) && in_flight.is_busy(isa::vmcnt)) counts[isa::vmcnt] = 0;
    if (meets_scalar_load && in_flight.is_busy(WaitQueue::scalar_memory)) counts[isa::lgkmcnt] = 0;
    return counts;
  }

  void check(Step& step, WaitState& state, Violations& violations) const {
    InFlight& in_flight = state.in_flight;
    const bool may_drain =
        step.is(is::call | is::store | is::reads_vccz | is::invalidation | is::end) || step.has(Trait::barrier);
    Counts needed = may_drain && routine_.inserts(step) ? drains(step, in_flight) : no_wait_;
    const char* reason = "what is in flight must finish first";
    const InFlight::Operation* cause = nullptr;
    const bool mends = routine_.mends(step);
    for (const InFlight::Operation& operation : in_flight.operations()) {
      const char* text = mends ? reason_to_mend(step, operation) : reason_to_wait(step, operation);
      if (text == nullptr) continue;
      const isa::Counter counter = counter_of(operation.queue);
      const bool is_trusted = in_flight.is_in_order(counter) || !routine_.inserts(step);
      // A count that left a later write to LDS in flight at a barrier might look like a miscount.
      const bool empties =
          mends && (step.has(Trait::barrier) ? counter == isa::lgkmcnt : operation.holds == lds_stores);
      const uint8_t count = is_trusted && !empties ? std::min<uint8_t>(operation.later, no_wait_[counter] - 1) : 0;
      if (operation.holds == gws_operations && routine_.inserts(step)) needed = {0, 0, 0};  // as CDNA requires
      if (cause != nullptr && count >= needed[counter]) continue;
      needed[counter] = std::min(needed[counter], count);
      reason = text;
      cause = &operation;
    }
    if (needed == no_wait_) return;
    report(step, needed, reason, cause, violations);
    step.gains_wait = mends || routine_.inserts(step);
    if (mends || routine_.assumes_fix(step)) return wait(needed, step, in_flight);
    in_flight.retire([](const InFlight::Operation& each) { return each.holds == gws_operations; });
  }

  void report(const Step& step, const Counts& needed, const char* reason, const InFlight::Operation* cause,
              Violations& violations) const {
    Violation violation{.kind = Violation::Kind::missing_wait,
                        .address = step.place,
                        .fix = "s_waitcnt " + isa::spell(routine_.processor(), needed),
                        .counts = needed};
    if (cause != nullptr) {
      violation.cause = cause->step->place;
      violation.note = fmt::format("{} is issued here", cause->step->opcode->mnemonic);
      if (!cause->holds.overlaps(memory_effects)) violation.registers = cause->holds;
    }
    const std::string subject = violation.registers.empty() ? "" : name_of(violation.registers) + ' ';
    violation.message = fmt::format("{}{}; it needs '{}'", subject, reason, violation.fix);
    violations.add(std::move(violation));
  }

  /// Nothing empties the scalar cache when a wave ends.
  void write_back_scalar_stores(const Node& node, const Step& end, Violations& violations) const {
    if ((routine_.kinds & is::scalar_store) == 0 || !routine_.inserts(end)) return;
    bool is_written_back = false;
    for (const Step& step : routine_.steps_of(node)) {
      if (step.has(Trait::scalar_store, Trait::writes_back_scalar_cache)) {
        is_written_back = step.has(Trait::writes_back_scalar_cache);
      }
    }
    if (!is_written_back) {
      violations.add({Violation::Kind::hazard, end.place, "scalar stores stay in the cache", "s_dcache_wb"});
    }
  }

  /// Writing the whole of VCC puts VCCZ right, once no scalar load can spoil it again. LLVM also has it that a write of
  /// one half leaves VCCZ as it was.
  void track_vccz(const Step& step, WaitState& state) const {
    const bool loads_spoil = has(routine_.processor(), Erratum::smem_corrupts_vccz);
    if (loads_spoil && step.is(is::smem)) {
      state.vccz_is_distrusted = true;
      if (!step.writes[0].empty()) state.vccz_spoiler = &step;
    } else if (step.writes_to(vcc) && !(loads_spoil && state.in_flight.is_busy(WaitQueue::scalar_memory))) {
      state.vccz_is_distrusted = std::ranges::count(step.writes, vcc) == 0;
      state.vccz_spoiler = nullptr;
    }
  }

  void check_vccz(const Step& step, WaitState& state, Violations& violations) const {
    const Step* spoiler = state.vccz_spoiler;
    if (spoiler == nullptr && !(state.vccz_is_distrusted && routine_.inserts(step))) return;
    const bool mends = routine_.mends(step);
    if (mends && !state.vccz_is_handed_over) return;
    const Counts scalar_loads = {no_wait_[isa::vmcnt], no_wait_[isa::expcnt], 0};
    const bool must_wait = spoiler != nullptr && state.in_flight.is_busy(WaitQueue::scalar_memory);
    const auto add = [&](Violation::Kind kind, const char* fix) {
      Violation violation{kind, step.place, fmt::format("a scalar load may corrupt VCCZ; it needs '{}'", fix), fix};
      if (spoiler != nullptr) violation.cause = spoiler->place;
      violation.note = "the load is here";
      violation.counts = scalar_loads;
      violations.add(std::move(violation));
    };
    if (must_wait) add(Violation::Kind::missing_wait, "s_waitcnt lgkmcnt(0)");
    add(Violation::Kind::hazard, "s_mov_b64 vcc, vcc");
    if (!mends && !routine_.assumes_fix(step)) return;
    if (must_wait) wait(scalar_loads, step, state.in_flight);
    state.vccz_spoiler = nullptr;
    state.vccz_is_distrusted = false;
  }

  Routine& routine_;
  Counts no_wait_;
};

}  // namespace

void check_waits(Routine& routine, Violations& violations) {
  propagate(routine, WaitState(), WaitState(), violations, std::bind_front(&WaitCheck::visit, WaitCheck(routine)));
}

std::unique_ptr<Automaton> wait_automaton(Routine& routine) {
  return make_automaton(WaitState(), std::bind_front(&WaitCheck::visit, WaitCheck(routine)));
}

}  // namespace gcnkit::analysis
