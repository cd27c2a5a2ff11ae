// Memory operations finish later than they issue, and s_waitcnt blocks until few enough of them are in flight. Within
// one queue they finish in order, so an operation with n later ones behind it is done once its counter is down to n.
// The state is the list of operations that may be in flight, each with the least such n over all paths. An
// instruction that touches what one of them holds needs a wait. Barriers order memory rather than registers, so stores
// hold a spare register number, which a barrier reads.
#include <algorithm>
#include <tuple>

#include <fmt/format.h>

#include "asm/analysis/automaton.hpp"
#include "asm/analysis/function.hpp"
#include "asm/isa/counters.hpp"

namespace gcnkit::analysis {
namespace {

using isa::Counts;

enum class Queue : uint8_t {
  vector_memory,
  lds,
  gds,
  store_data,  ///< gfx6 reads a store's registers late,
  gds_data,    ///< as every generation does for GDS
  export_data,
  // These finish in any order.
  scalar_memory,
  flat_memory,
  flat_lds,
};

constexpr bool is_ordered(Queue queue) { return queue < Queue::scalar_memory; }
constexpr bool holds_sources(Queue queue) { return queue >= Queue::store_data && queue <= Queue::export_data; }

constexpr isa::Counter counter_of(Queue queue) {
  if (queue == Queue::vector_memory || queue == Queue::flat_memory) return isa::vmcnt;
  return holds_sources(queue) ? isa::expcnt : isa::lgkmcnt;
}

constexpr Range global_stores = range(first_spare_number);
constexpr Range lds_stores = range(first_spare_number + 1);
constexpr Range lds_fills = range(first_spare_number + 2);  // loads from memory into LDS
constexpr Range lds_loads = range(first_spare_number + 3);
constexpr Range gds_accesses = range(first_spare_number + 4);
constexpr Range gws_operations = range(first_spare_number + 5);
constexpr Range memory_effects = {global_stores.first, gws_operations.end};

struct InFlight {
  Range holds;
  Queue queue;
  uint8_t later = 0;
  const Step* step;

  auto key() const { return std::tuple(holds.first, holds.end, queue); }
  bool operator==(const InFlight&) const = default;
};

struct WaitState {
  void join(const WaitState& other) {
    for (const InFlight& theirs : other.operations) {
      const auto ours = std::ranges::lower_bound(operations, theirs.key(), {}, &InFlight::key);
      if (ours == operations.end() || ours->key() != theirs.key()) {
        operations.insert(ours, theirs);
      } else if (theirs.later < ours->later) {
        *ours = theirs;
      }
    }
    if (vccz_spoiler == nullptr) vccz_spoiler = other.vccz_spoiler;
  }

  void add(const InFlight& operation) {
    if (operation.holds.empty()) return;
    const auto place = std::ranges::lower_bound(operations, operation.key(), {}, &InFlight::key);
    if (place != operations.end() && place->key() == operation.key()) {
      *place = operation;
    } else {
      operations.insert(place, operation);
    }
  }

  void wait(const Counts& counts) {
    std::erase_if(operations, [&](const InFlight& operation) {
      if (operation.queue == Queue::store_data && counts[isa::vmcnt] == 0) return true;
      if (operation.queue == Queue::gds_data && counts[isa::lgkmcnt] == 0) return true;
      return counts[counter_of(operation.queue)] <= operation.later;
    });
  }

  size_t size() const { return operations.size(); }
  bool operator==(const WaitState&) const = default;

  std::vector<InFlight> operations;    ///< by key
  const Step* vccz_spoiler = nullptr;  ///< on gfx6 and gfx7, a scalar load that may have corrupted VCCZ
};

class WaitCheck {
 public:
  explicit WaitCheck(Function& function) : function_(function), no_wait_(isa::no_wait(function.processor())) {}

  void visit(const Node& node, WaitState& state, Findings& findings) {
    for (Step& step : function_.steps_of(node)) {
      step.gains_wait = false;
      if (step.is(is::wait)) state.wait(isa::counts_of(function_.processor(), step.value));
      if (!state.operations.empty()) check(step, state, findings);
      if (function_.processor().generation < 8) check_vccz(step, state, findings);
      if (step.is(is::call)) state.operations.clear();  // a function starts and ends with a wait
      issue(step, state);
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
    return step.is(is::smem) ? std::optional(Queue::scalar_memory) : std::nullopt;
  }

  /// A counter cannot pass its largest value, so whatever has more behind it is done.
  void enqueue(Queue queue, WaitState& state) const {
    if (!is_ordered(queue)) return;
    const unsigned most = no_wait_[counter_of(queue)];
    for (InFlight& operation : state.operations) operation.later += operation.queue == queue ? 1 : 0;
    std::erase_if(state.operations, [&](const InFlight& each) { return each.queue == queue && each.later >= most; });
  }

  void hold_sources(const Step& step, Queue queue, WaitState& state) const {
    enqueue(queue, state);
    for (unsigned i = queue == Queue::store_data ? Step::data : 0; i <= Step::src2; ++i) {
      state.add({step.reads[i], queue, 0, &step});
    }
  }

  void issue(const Step& step, WaitState& state) const {
    if (step.is(is::exported)) hold_sources(step, Queue::export_data, state);
    const auto queue = queue_of(step);
    if (!queue) return;
    enqueue(*queue, state);
    const auto add = [&](Range holds, Queue into) { state.add({holds, into, 0, &step}); };
    add(step.writes[0], *queue);
    if (*queue == Queue::flat_memory) add(step.writes[0], Queue::flat_lds);
    if (step.is(is::lds)) {
      add(step.is(is::store) ? lds_stores : lds_loads, *queue);
    } else if (step.is(is::gds)) {
      add(step.is(is::gws) ? gws_operations : gds_accesses, *queue);
      hold_sources(step, Queue::gds_data, state);
    } else if (step.is(is::load_to_lds)) {
      add(lds_fills, *queue);
    } else if (step.is(is::store)) {
      add(global_stores, *queue);
      if (*queue == Queue::flat_memory) add(global_stores, Queue::flat_lds);
      if (function_.processor().generation == 6) hold_sources(step, Queue::store_data, state);
    }
  }

  /// Why a step must wait for what an operation does to memory; null if it need not.
  const char* orders_memory(const Step& step, const InFlight& operation) const {
    const Range held = operation.holds;
    if (held == gws_operations) return "a GWS operation must be followed at once by a wait";
    if (step.is(is::gws)) {
      if (held == gds_accesses) return "no GDS operation may be in flight when a GWS operation issues";
      const bool signals = step.opcode->name != "ds_gws_init" && step.opcode->name != "ds_gws_sema_p";
      if (signals && held == global_stores) return "a store may still be in flight when other waves pass this point";
    }
    if (step.is(is::barrier)) {
      if (held == lds_stores) return "s_barrier does not wait for the write to LDS before it";
      if (function_.inserts(step)) return "s_barrier does not wait for memory";
    }
    if (step.is(is::lds) && held == lds_fills && function_.inserts(step)) return "a load into LDS may be in flight";
    return nullptr;
  }

  /// What goes wrong if the step does not wait for an operation; empty if nothing does.
  std::string conflict(const Step& step, const InFlight& operation) const {
    if (operation.holds.overlaps(memory_effects)) {
      const char* reason = orders_memory(step, operation);
      return reason == nullptr ? "" : reason;
    }
    if (step.is(is::call) && function_.inserts(step)) return "a load is in flight across a call or a return";
    if (!holds_sources(operation.queue) && step.reads_from(operation.holds)) {
      return fmt::format("{} is read before its load has finished", name_of(operation.holds));
    }
    if (!step.writes_to(operation.holds)) return "";
    if (holds_sources(operation.queue)) {
      if (operation.queue == Queue::store_data && step.is(is::vmem)) return "";
      return fmt::format("{} is overwritten before an earlier instruction has read it", name_of(operation.holds));
    }
    if (is_ordered(operation.queue) && queue_of(step) == operation.queue) return "";
    return fmt::format("{} is overwritten before its load has finished", name_of(operation.holds));
  }

  static bool may_conflict(const Step& step, const InFlight& operation) {
    if (operation.holds == gws_operations || step.is(is::barrier | is::gws | is::call)) return true;
    return operation.holds == lds_fills || step.reads_from(operation.holds) || step.writes_to(operation.holds);
  }

  void check(Step& step, WaitState& state, Findings& findings) const {
    Counts needed = no_wait_;
    std::string reason;
    const InFlight* cause = nullptr;
    for (const InFlight& operation : state.operations) {
      if (!may_conflict(step, operation)) continue;
      std::string why = conflict(step, operation);
      uint8_t& count = needed[counter_of(operation.queue)];
      if (why.empty() || operation.later >= count) continue;
      count = operation.later;
      reason = std::move(why);
      cause = &operation;
      if (operation.holds == gws_operations && function_.inserts(step)) needed = {0, 0, 0};  // as CDNA requires
    }
    if (cause == nullptr) return;
    const std::string fix = "s_waitcnt " + isa::spell(function_.processor(), needed);
    findings.add({Finding::Kind::missing_wait, step.place, fmt::format("{}; it needs '{}'", reason, fix), fix,
                  cause->step->place, fmt::format("{} is issued here", cause->step->opcode->mnemonic),
                  cause->holds.overlaps(memory_effects) || step.is(is::call) ? Range() : cause->holds, needed});
    if (!function_.assumes_fix(step)) {
      std::erase_if(state.operations, [](const InFlight& each) { return each.holds == gws_operations; });
      return;
    }
    step.gains_wait = function_.inserts(step);
    state.wait(needed);
  }

  /// On gfx6 and gfx7 a scalar load in flight can corrupt VCCZ. Writing VCC once it is done puts that right.
  void check_vccz(Step& step, WaitState& state, Findings& findings) const {
    const auto load = std::ranges::find(state.operations, Queue::scalar_memory, &InFlight::queue);
    if (step.is(is::smem) && !step.writes[0].empty()) {
      state.vccz_spoiler = &step;
    } else if (step.writes_to(vcc) && load == state.operations.end()) {
      state.vccz_spoiler = nullptr;
    } else if (step.is(is::vccz_branch) && state.vccz_spoiler != nullptr) {
      const auto report = [&](Finding::Kind kind, const char* fix) {
        findings.add({kind,
                      step.place,
                      fmt::format("a scalar load may corrupt VCCZ; it needs '{}'", fix),
                      fix,
                      state.vccz_spoiler->place,
                      "the load is here",
                      {},
                      {no_wait_[isa::vmcnt], no_wait_[isa::expcnt], 0}});
      };
      if (load != state.operations.end()) report(Finding::Kind::missing_wait, "s_waitcnt lgkmcnt(0)");
      report(Finding::Kind::hazard, "s_mov_b64 vcc, vcc");
      if (!function_.assumes_fix(step)) return;
      state.wait({no_wait_[isa::vmcnt], no_wait_[isa::expcnt], 0});
      state.vccz_spoiler = nullptr;
    }
  }

  Function& function_;
  Counts no_wait_;
};

}  // namespace

void check_waits(Function& function, Findings& findings) {
  propagate(function, WaitState(), findings, std::bind_front(&WaitCheck::visit, WaitCheck(function)));
}

std::unique_ptr<Automaton> wait_automaton(Function& function) {
  return make_automaton(WaitState(), std::bind_front(&WaitCheck::visit, WaitCheck(function)));
}

}  // namespace gcnkit::analysis
