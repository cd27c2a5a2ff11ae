// An instruction that touches what an operation in flight holds needs a wait. Where one can be inserted, it also gets
// those that only LLVM's SIInsertWaitcnts asks for.
#include <algorithm>

#include <fmt/format.h>

#include "asm/analysis/automaton.hpp"
#include "asm/analysis/function.hpp"
#include "asm/analysis/in_flight.hpp"

namespace gcnkit::analysis {
namespace {

using isa::Counts;
using Operation = InFlight::Operation;

constexpr isa::Counter all_counters[] = {isa::vmcnt, isa::expcnt, isa::lgkmcnt};

struct WaitState {
  void join(const WaitState& other) {
    in_flight.join(other.in_flight);
    if (vccz_spoiler == nullptr) vccz_spoiler = other.vccz_spoiler;
    vccz_is_doubtful |= other.vccz_is_doubtful;
  }

  size_t size() const { return in_flight.operations().size(); }
  bool operator==(const WaitState&) const = default;

  InFlight in_flight;
  const Step* vccz_spoiler = nullptr;  ///< on gfx6 and gfx7, a scalar load that may have corrupted VCCZ
  bool vccz_is_doubtful = false;       ///< LLVM would not trust it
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
    const bool signals = step.opcode->name != "ds_gws_init" && step.opcode->name != "ds_gws_sema_p";
    if (signals && held == global_stores) return {"a store may still be in flight when other waves pass this point"};
  }
  if (step.is(is::barrier)) {
    if (held == lds_stores) return {"s_barrier does not wait for the write to LDS before it"};
    return {"s_barrier does not wait for memory", Standing::disputed};
  }
  if (held == lds_fills && step.is(is::lds | is::flat | is::lds_as_operand)) {
    return {"a load into LDS may be in flight", Standing::disputed};
  }
  return {};
}

class WaitCheck {
 public:
  explicit WaitCheck(Function& function) : function_(function), no_wait_(isa::no_wait(function.processor())) {}

  void visit(const Node& node, WaitState& state, Findings& findings) const {
    for (Step& step : function_.steps_of(node)) {
      step.gains_wait = false;
      if (step.is(is::wait)) wait(isa::counts_of(function_.processor(), step.value), step, state.in_flight);
      check(step, state, findings);
      if (step.is(is::reads_vccz)) check_vccz(step, state, findings);
      if (step.is(is::writes_sgpr | is::smem)) track_vccz(step, state);
      if (step.is(is::end)) write_back_scalar_stores(node, step, findings);
      issue(step, state.in_flight);
    }
  }

 private:
  /// A flat access may go to LDS or to memory. Up to gfx8 it is the usual way to global memory, and code that knows
  /// its address to be global rightly treats it as such.
  bool may_go_either_way(const Step& step) const {
    return step.is(is::flat) && (function_.processor().generation >= 9 || function_.inserts(step));
  }

  std::optional<Queue> queue_of(const Step& step) const {
    if (step.is(is::vmem)) return may_go_either_way(step) ? Queue::flat_memory : Queue::vector_memory;
    if (step.is(is::lds)) return Queue::lds;
    if (step.is(is::gds)) return Queue::gds;
    if (step.is(is::message)) return Queue::message;
    return step.is(is::smem) ? std::optional(Queue::scalar_memory) : std::nullopt;
  }

  /// A counter cannot pass its largest value, so whatever has more behind it is done. LLVM waits for it all the same.
  bool has_overflowed(const Operation& each) const { return each.later == no_wait_[counter_of(each.queue)]; }

  void enqueue(Queue queue, InFlight& in_flight) const {
    in_flight.enqueue(queue, no_wait_[counter_of(queue)]);
    if (!function_.options.inserts) in_flight.retire([&](const Operation& each) { return has_overflowed(each); });
  }

  void hold_sources(const Step& step, Queue queue, InFlight& in_flight) const {
    enqueue(queue, in_flight);
    const bool is_store = queue == Queue::store_data;
    for (unsigned i = is_store ? Step::data : 0; i <= Step::src2; ++i) in_flight.hold(step.reads[i], queue, step);
    if (!is_store) in_flight.hold(exec, queue, step);
  }

  void issue(const Step& step, InFlight& in_flight) const {
    if (step.is(is::exported)) hold_sources(step, Queue::export_data, in_flight);
    const auto queue = queue_of(step);
    if (!queue) return;
    const auto hold = [&](Range registers) {
      in_flight.hold(registers, *queue, step);
      if (*queue == Queue::flat_memory) in_flight.hold(registers, Queue::flat_lds, step);
    };
    enqueue(*queue, in_flight);
    if (*queue == Queue::flat_memory) enqueue(Queue::flat_lds, in_flight);
    hold(step.writes[0]);
    if (step.is(is::lds)) {
      hold(step.is(is::store) ? lds_stores : lds_loads);
    } else if (step.is(is::gds)) {
      hold(step.is(is::gws) ? gws_operations : gds_accesses);
      hold_sources(step, Queue::gds_data, in_flight);
    } else if (step.is(is::load_to_lds)) {
      hold(lds_fills);
    } else if (step.is(is::store)) {
      hold(global_stores);
      if (function_.processor().generation == 6) hold_sources(step, Queue::store_data, in_flight);
    }
  }

  void wait(const Counts& counts, const Step& step, InFlight& in_flight) const {
    const bool is_careful = function_.inserts(step);
    for (const isa::Counter counter : all_counters) {
      const bool is_trusted = counts[counter] == 0 || !is_careful || in_flight.is_in_order(counter);
      if (is_trusted && counts[counter] < no_wait_[counter]) in_flight.wait(counter, counts[counter]);
    }
    if (is_careful) return;
    // An operation that has finished has read its registers.
    in_flight.retire([&](const Operation& each) {
      return (each.queue == Queue::store_data && counts[isa::vmcnt] == 0) ||
             (each.queue == Queue::gds_data && counts[isa::lgkmcnt] == 0);
    });
  }

  Conflict conflict(const Step& step, const Operation& operation) const {
    const Range held = operation.holds;
    if (held.overlaps(memory_effects)) return conflict_in_memory(step, held);
    if (holds_sources(operation.queue)) {
      if (!step.writes_to(held)) return {};
      const bool is_behind = operation.queue == Queue::store_data && step.is(is::vmem);
      return {"is overwritten before an earlier instruction has read it",
              is_behind ? Standing::disputed : Standing::agreed};
    }
    if (step.reads_from(held)) return {"is read before its load has finished"};
    if (step.is(is::flat | is::scratch) && held.overlaps(flat_scratch(function_.processor()))) {
      return {"may be read before its load has finished", Standing::disputed};
    }
    if (!step.writes_to(held)) return {};
    const bool is_behind = is_ordered(operation.queue) && queue_of(step) == operation.queue;
    if (is_behind && step.is(is::vmem) && !step.is(is::image) && !operation.step->is(is::image)) return {};
    return {"is overwritten before its load has finished", is_behind ? Standing::disputed : Standing::agreed};
  }

  /// The counters that LLVM empties before a step, whatever they count.
  Counts drains(const Step& step, const InFlight& in_flight) const {
    const Processor& processor = function_.processor();
    // Only gfx90a can take an exception while it waits at a barrier.
    const bool drains_all = step.leaves_insertion || (step.is(is::barrier) && !processor.unified_vgprs);
    // A store may be to the place that a scalar load has yet to read, and a write-back must not join its clause.
    const bool meets_scalar_load = (step.is(is::vmem) && step.is(is::store)) ||
                                   (step.is(is::end) && (function_.kinds & is::scalar_store) != 0) ||
                                   (step.is(is::reads_vccz) && scalar_loads_spoil_vccz(processor));
    Counts counts = no_wait_;
    for (const isa::Counter counter : all_counters) {
      if (drains_all && in_flight.is_busy(counter)) counts[counter] = 0;
    }
    if (step.is(is::invalidation) && in_flight.is_busy(isa::vmcnt)) counts[isa::vmcnt] = 0;
    if (meets_scalar_load && in_flight.is_busy(Queue::scalar_memory)) counts[isa::lgkmcnt] = 0;
    return counts;
  }

  void check(Step& step, WaitState& state, Findings& findings) const {
    InFlight& in_flight = state.in_flight;
    constexpr uint64_t may_drain = is::call | is::barrier | is::store | is::reads_vccz | is::invalidation | is::end;
    Counts needed = step.is(may_drain) && function_.inserts(step) ? drains(step, in_flight) : no_wait_;
    const char* reason = "what is in flight must finish first";
    const Operation* cause = nullptr;
    for (const Operation& operation : in_flight.operations()) {
      const auto [text, standing] = conflict(step, operation);
      if (text == nullptr || !function_.heeds(has_overflowed(operation) ? Standing::disputed : standing, step)) {
        continue;
      }
      const isa::Counter counter = counter_of(operation.queue);
      const bool is_trusted = in_flight.is_in_order(counter) || !function_.inserts(step);
      const uint8_t count = is_trusted ? std::min<uint8_t>(operation.later, no_wait_[counter] - 1) : 0;
      if (operation.holds == gws_operations && function_.inserts(step)) needed = {0, 0, 0};  // as CDNA requires
      if (cause != nullptr && count >= needed[counter]) continue;
      needed[counter] = std::min(needed[counter], count);
      reason = text;
      cause = &operation;
    }
    if (needed == no_wait_) return;
    report(step, needed, reason, cause, findings);
    step.gains_wait = function_.inserts(step);
    if (function_.assumes_fix(step)) return wait(needed, step, in_flight);
    in_flight.retire([](const Operation& each) { return each.holds == gws_operations; });
  }

  void report(const Step& step, const Counts& needed, const char* reason, const Operation* cause,
              Findings& findings) const {
    Finding finding{.kind = Finding::Kind::missing_wait,
                    .address = step.place,
                    .fix = "s_waitcnt " + isa::spell(function_.processor(), needed),
                    .counts = needed};
    if (cause != nullptr) {
      finding.cause = cause->step->place;
      finding.note = fmt::format("{} is issued here", cause->step->opcode->mnemonic);
      if (!cause->holds.overlaps(memory_effects)) finding.registers = cause->holds;
    }
    const std::string subject = finding.registers.empty() ? "" : name_of(finding.registers) + ' ';
    finding.message = fmt::format("{}{}; it needs '{}'", subject, reason, finding.fix);
    findings.add(std::move(finding));
  }

  /// Nothing empties the scalar cache when a wave ends.
  void write_back_scalar_stores(const Node& node, const Step& end, Findings& findings) const {
    if ((function_.kinds & is::scalar_store) == 0 || !function_.inserts(end)) return;
    bool is_written_back = false;
    for (const Step& step : function_.steps_of(node)) {
      if (step.is(is::scalar_store | is::scalar_write_back)) is_written_back = step.is(is::scalar_write_back);
    }
    if (!is_written_back) {
      findings.add({Finding::Kind::hazard, end.place, "scalar stores stay in the cache", "s_dcache_wb"});
    }
  }

  static bool scalar_loads_spoil_vccz(const Processor& processor) { return processor.generation < 8; }

  /// Writing the whole of VCC puts VCCZ right, once no scalar load can spoil it again. LLVM also has it that a write of
  /// one half leaves VCCZ as it was.
  void track_vccz(const Step& step, WaitState& state) const {
    const bool loads_spoil = scalar_loads_spoil_vccz(function_.processor());
    if (loads_spoil && step.is(is::smem)) {
      state.vccz_is_doubtful = true;
      if (!step.writes[0].empty()) state.vccz_spoiler = &step;
    } else if (step.writes_to(vcc) && !(loads_spoil && state.in_flight.is_busy(Queue::scalar_memory))) {
      state.vccz_is_doubtful = std::ranges::count(step.writes, vcc) == 0;
      state.vccz_spoiler = nullptr;
    }
  }

  void check_vccz(const Step& step, WaitState& state, Findings& findings) const {
    const Step* spoiler = state.vccz_spoiler;
    if (spoiler == nullptr && !(state.vccz_is_doubtful && function_.inserts(step))) return;
    const Counts scalar_loads = {no_wait_[isa::vmcnt], no_wait_[isa::expcnt], 0};
    const bool must_wait = spoiler != nullptr && state.in_flight.is_busy(Queue::scalar_memory);
    const auto add = [&](Finding::Kind kind, const char* fix) {
      Finding finding{kind, step.place, fmt::format("a scalar load may corrupt VCCZ; it needs '{}'", fix), fix};
      if (spoiler != nullptr) finding.cause = spoiler->place;
      finding.note = "the load is here";
      finding.counts = scalar_loads;
      findings.add(std::move(finding));
    };
    if (must_wait) add(Finding::Kind::missing_wait, "s_waitcnt lgkmcnt(0)");
    add(Finding::Kind::hazard, "s_mov_b64 vcc, vcc");
    if (!function_.assumes_fix(step)) return;
    if (must_wait) wait(scalar_loads, step, state.in_flight);
    state.vccz_spoiler = nullptr;
    state.vccz_is_doubtful = false;
  }

  Function& function_;
  Counts no_wait_;
};

}  // namespace

void check_waits(Function& function, Findings& findings) {
  propagate(function, WaitState(), WaitState(), findings, std::bind_front(&WaitCheck::visit, WaitCheck(function)));
}

std::unique_ptr<Automaton> wait_automaton(Function& function) {
  return make_automaton(WaitState(), std::bind_front(&WaitCheck::visit, WaitCheck(function)));
}

}  // namespace gcnkit::analysis
