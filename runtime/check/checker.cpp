#include "runtime/check/checker.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "asm/isa/counters.hpp"
#include "runtime/check/accesses.hpp"
#include "runtime/check/gws_protocol.hpp"
#include "runtime/check/waves.hpp"
#include "runtime/core/occupancy.hpp"

namespace gcnkit::checker {
namespace {

constexpr const char* divergence_fix = "move the barrier out of the branch: mask the work, not the barrier";

void finish_all_but(Times& times, Queue queue, uint32_t in_flight) {
  times.finished[queue] =
      std::max(times.finished[queue], times.issued[queue] - std::min(times.issued[queue], in_flight));
}

/// The loads that the wave knows of have left nothing in the cache.
void drop_fills(Wave& wave, Queue queue) {
  for (Times& times : wave.clock.own_group) times.dropped[cache_of(queue)] = times.issued[queue];
}

void wait(const Processor& processor, Wave& wave, isa::Counts counts) {
  Times& times = wave.times();
  finish_all_but(times, vector_queue, counts[isa::vmcnt]);
  finish_all_but(times, lds_queue, counts[isa::lgkmcnt]);
  // Compilers rely on a gfx90a keeping one workgroup's requests in order: only the wave that signals waits.
  if (counts[isa::vmcnt] == 0 && processor.unified_vgprs) {
    for (Times& sibling : wave.clock.own_group) finish_all_but(sibling, vector_queue, 0);
  }
  if (counts[isa::lgkmcnt] != 0) return;
  finish_all_but(times, scalar_queue, 0);
  finish_all_but(times, gws_queue, 0);
  if (std::exchange(wave.invalidating_scalars, false)) drop_fills(wave, scalar_queue);
}

void invalidate(Wave& wave, Queue queue) {
  auto& [last, before_last] = wave.invalidates[cache_of(queue)];
  std::swap(last, before_last);
  last.time = wave.times().issued[queue];
  last.before = wave.clock;
  if (queue == scalar_queue) {
    wave.invalidating_scalars = true;
  } else {
    drop_fills(wave, queue);
  }
}

}  // namespace

class Checker::Watching {
 public:
  Watching(const cpu::Dispatch& dispatch, const SourceFacts& facts, std::span<const NamedBuffer> buffers)
      : code(dispatch.program),
        log(code, dispatch, facts, buffers),
        accesses(log, dispatch),
        gws(log, dispatch),
        ran(code.sites().size()),
        reached_lds(ran),
        dispatch_(dispatch),
        total_groups_(detail::group_counts(dispatch.grid, dispatch.group).volume()) {
    if (code.sites().size() >> Stamp::site_bits != 0 || total_groups_ > UINT32_MAX / most_waves_in_group) {
      throw Error("the checker takes at most 2^21 instructions and 2^28 workgroups");
    }
  }

  void step(const Position& position) {
    const WaveId id{position.group * most_waves_in_group + position.wave};
    if (wave == nullptr || wave->id != id) wave = &group_of(position).waves[position.wave];
    const Site& site = code.at(position.pc);
    if (wave->site == nullptr) wave->lanes = position.exec;
    wave->site = last_site = &site;
    exec = position.exec;
    ran[site.index] = 1;
    log.next_instruction();
    if (wave->awaited != nullptr) wave->clock.acquire(*std::exchange(wave->awaited, nullptr));
    wave->registers.step(site, exec, position.choice);
    if (site.queue != no_queue) issue(site);
    switch (site.role) {
      case Site::Role::wait: return wait(processor(), *wave, isa::counts_of(processor(), site.instruction.simm16));
      case Site::Role::invalidate: return invalidate(*wave, site.queue);
      case Site::Role::barrier: return arrive();
      case Site::Role::end: return end();
      case Site::Role::other: break;
    }
  }

  void explain_standstill(const cpu::Fault& fault) {
    const Site* site = last_site;
    for (const auto& [number, group] : groups_) {
      for (const Wave& each : group.waves) {
        if (each.site != nullptr && !each.ended && !each.at_barrier) site = each.site;
      }
    }
    if (site == nullptr) throw fault;
    log.add(Finding::Kind::deadlock, *site, *site, [&](Finding& finding) { finding.message = fault.what(); });
    if (fault.cause != cpu::Fault::Cause::deadlock) return;
    gws.explain_deadlock();
    if (groups_begun_ == total_groups_) return;
    log.add(Finding::Kind::not_resident, *site, *site, [&](Finding& finding) {
      const Residency residency =
          detail::hsa_residency(processor(), 1, code.program.rsrc1, dispatch_.group, dispatch_.lds_bytes);
      finding.message = fmt::format("all {} resident workgroups wait, and the other {} cannot start until one ends: {}",
                                    groups_.size(), total_groups_ - groups_begun_, residency.limit);
      finding.fix =
          fmt::format("launch at most {} workgroups, or use less of that resource", dispatch_.resident_groups);
    });
  }

  bool refutes(const analysis::Finding& finding) const {
    // Where the code ran, the value has been followed to its uses.
    if (finding.kind == analysis::Finding::Kind::uninitialised_register) {
      const Site* site = code.find(finding.address);
      return site != nullptr && ran[site->index] != 0;
    }
    // A driver's launches include ROCr's own copies, which rely on their flat addresses being global.
    const Site* cause = finding.cause ? code.find(*finding.cause) : nullptr;
    return code.program.object == nullptr && cause != nullptr && cause->step.is(analysis::is::flat) &&
           finding.fix == "s_waitcnt lgkmcnt(0)" && reached_lds[cause->index] == 0;
  }

  Code code;
  Log log;
  Accesses accesses;
  GwsProtocol gws;
  std::vector<uint8_t> ran, reached_lds;  ///< by site
  Wave* wave = nullptr;
  const Site* last_site = nullptr;
  uint64_t exec = 0;

 private:
  const Processor& processor() const { return *code.program.processor; }

  Group& group_of(const Position& position) {
    const auto [place, is_new] = groups_.try_emplace(position.group);
    Group& group = place->second;
    if (!is_new) return group;
    ++groups_begun_;
    group.living = position.waves_in_group;
    group.lds.resize((dispatch_.lds_bytes + line_bytes - 1) / line_bytes);
    group.waves.resize(group.living);
    for (uint32_t bits = position.group * most_waves_in_group; Wave& each : group.waves) {
      each.id = {bits++};
      each.group = &group;
      each.clock = {position.group, GroupTimes(group.living)};
      each.registers.begin(each.id, log);
    }
    return group;
  }

  void issue(const Site& site) {
    accesses.next_instruction();
    Times& times = wave->times();
    ++times.issued[site.queue];
    if (site.step.is(analysis::is::flat)) ++times.issued[lds_queue];
    // A counter cannot pass its largest value.
    wait(processor(), *wave, isa::no_wait(processor()));
  }

  void arrive() {
    if (log.places.facts.is_opencl && exec != wave->lanes) report_idle_lanes();
    wave->at_barrier = true;
    wave->last_met = wave->times();
    if (++wave->group->at_barrier == wave->group->living) release(*wave->group);
  }

  void end() {
    Group& group = *wave->group;
    wait(processor(), *wave, {0, 0, 0});
    wave->ended = true;
    if (--group.living == 0) {
      groups_.erase(std::exchange(wave, nullptr)->id.group());
    } else if (group.at_barrier == group.living) {
      release(group);
    }
  }

  /// The waves that have ended count as having arrived.
  void release(Group& group) {
    Wave& first = *std::ranges::find(group.waves, true, &Wave::at_barrier);
    for (const Wave& each : group.waves) {
      if (each.site != first.site) report_divergence(first, each);
      first.clock.join(each.clock);
    }
    for (Wave& each : group.waves) {
      if (std::exchange(each.at_barrier, false)) each.clock = first.clock;
    }
    group.at_barrier = 0;
  }

  /// The hardware counts only waves, but the language wants every work-item at a barrier.
  void report_idle_lanes() {
    log.add(Finding::Kind::divergent_barrier, *wave->site, *wave->site, [&](Finding& finding) {
      finding.message = fmt::format("{} reaches this barrier without its lane {}, which OpenCL C leaves undefined",
                                    log.who(wave->id), std::countr_zero(exec ^ wave->lanes));
      finding.fix = divergence_fix;
    });
  }

  void report_divergence(const Wave& waiting, const Wave& other) {
    log.add(Finding::Kind::divergent_barrier, *waiting.site, *other.site, [&](Finding& finding) {
      const unsigned number = other.id.in_group();
      finding.message = fmt::format("{} is at this s_barrier, but wave {} {}", log.who(waiting.id), number,
                                    other.ended ? "ends without reaching it; the hardware goes on without that wave"
                                                : "is at another; the hardware pairs them anyway");
      finding.notes = {log.note(*other.site, fmt::format("wave {} {} here", number, other.ended ? "ends" : "waits"))};
      finding.fix = divergence_fix;
    });
  }

  const cpu::Dispatch dispatch_;
  const uint64_t total_groups_;
  uint64_t groups_begun_ = 0;
  std::map<uint32_t, Group> groups_;
};

Checker::Checker(SourceFacts facts, std::vector<NamedBuffer> buffers, const Schedule& schedule)
    : facts_(std::move(facts)), buffers_(std::move(buffers)), schedule_(schedule) {}

Checker::~Checker() = default;

void Checker::begin(const cpu::Dispatch& dispatch) {
  watching_ = std::make_unique<Watching>(dispatch, facts_, buffers_);
}

unsigned Checker::delay(const Position& next) { return schedule_.delay(next, watching_->code); }

void Checker::step(const Position& position) { watching_->step(position); }

void Checker::access(const cpu::Transfer& transfer) {
  if (transfer.request.active == 0) return;
  if (transfer.request.kind.space == emulation::Space::lds) watching_->reached_lds[watching_->last_site->index] = 1;
  watching_->accesses.access(*watching_->wave, transfer);
}

void Checker::gws(emulation::GwsOperation operation, unsigned resource, uint32_t value) {
  watching_->gws.operate(*watching_->wave, operation, resource, value, watching_->exec);
}

void Checker::explain(const cpu::Fault& fault) {
  using Cause = cpu::Fault::Cause;
  if (fault.cause == Cause::deadlock || fault.cause == Cause::stopped) return watching_->explain_standstill(fault);
  if (watching_->last_site == nullptr) throw fault;
  const Site& site = *watching_->last_site;
  const auto kind = fault.cause == Cause::memory ? Finding::Kind::out_of_bounds
                    : fault.cause == Cause::gws  ? Finding::Kind::gws_protocol
                                                 : Finding::Kind::trap;
  watching_->log.add(kind, site, site, [&](Finding& finding) {
    const std::string_view message = fault.what();
    finding.message = message.substr(std::min(message.find(watching_->code.program.title()), message.size()));
  });
}

bool Checker::is_repeatable() const { return !watching_->accesses.wrote_elsewhere(); }

std::vector<Finding> Checker::findings(const Target& target) const {
  std::vector<Finding> all =
      static_findings(target, watching_->log.places, std::bind_front(&Watching::refutes, watching_.get()));
  std::ranges::move(watching_->log.findings(), std::back_inserter(all));
  return all;
}

}  // namespace gcnkit::checker
