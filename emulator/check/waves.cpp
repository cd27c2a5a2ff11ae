#include "emulator/check/waves.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include <fmt/format.h>

namespace gcnkit::checker {
namespace {

void finish_all_but(Times& times, MemoryQueue queue, uint32_t in_flight) {
  times.finished[queue] =
      std::max(times.finished[queue], times.issued[queue] - std::min(times.issued[queue], in_flight));
}

/// The loads that the wave knows of have left nothing in the cache.
void drop_fills(ShadowWave& wave, MemoryQueue queue) {
  for (Times& times : wave.clock.own_group) times.dropped[cache_of(queue)] = times.issued[queue];
}

constexpr const char* divergence_fix = "move the barrier out of the branch: mask the work, not the barrier";

/// The hardware counts only waves, but the language wants every work-item at a barrier.
void report_idle_lanes(Log& log, const ShadowWave& wave, uint64_t exec) {
  Symptom* symptom = log.add(Finding::Kind::divergent_barrier, *wave.site, *wave.site);
  if (symptom == nullptr) return;
  symptom->message = fmt::format("{} reaches this barrier without its lane {}, which OpenCL C leaves undefined",
                                 log.names.who(wave.id), std::countr_zero(exec ^ wave.first_exec));
  symptom->fix = divergence_fix;
}

void report_divergence(Log& log, const ShadowWave& waiting, const ShadowWave& other) {
  Symptom* symptom = log.add(Finding::Kind::divergent_barrier, *waiting.site, *other.site);
  if (symptom == nullptr) return;
  const unsigned number = other.id.in_group();
  symptom->message = fmt::format("{} is at this {}, but wave {} {}", log.names.who(waiting.id),
                                 log.places.worded("s_barrier", "barrier"), number,
                                 other.ended ? "ends without reaching it; the hardware goes on without that wave"
                                             : "is at another; the hardware pairs them anyway");
  symptom->notes = {log.note(*other.site, fmt::format("wave {} {} here", number, other.ended ? "ends" : "waits"))};
  symptom->fix = divergence_fix;
  symptom->causes = {{Cause::Kind::divergence, {waiting.group->divergence->instruction.address}}};
}

void release_if_complete(Log& log, ShadowGroup& group) {
  if (group.at_barrier == 0 || group.at_barrier != group.living) return;
  ShadowWave& first = *std::ranges::find(group.waves, true, &ShadowWave::at_barrier);
  if (std::ranges::all_of(group.waves, [&](const ShadowWave& each) { return each.site == first.site; })) {
    group.divergence = nullptr;
  } else if (group.divergence == nullptr) {
    group.divergence = first.site;
  }
  for (const ShadowWave& each : group.waves) {
    if (each.site != first.site) report_divergence(log, first, each);
    first.clock.join(each.clock);
  }
  for (ShadowWave& each : group.waves) {
    if (!std::exchange(each.at_barrier, false)) continue;
    each.clock = first.clock;
    each.last_barrier = each.site;
    each.at_last_barrier = each.times();
  }
  group.at_barrier = 0;
}

}  // namespace

void ShadowWave::issue(const Processor& processor) {
  ++times().issued[site->queue];
  if (site->step.is(analysis::is::flat)) ++times().issued[lds_queue];
  wait(processor, isa::no_wait(processor));  // a counter cannot pass its largest value
}

void ShadowWave::wait(const Processor& processor, isa::Counts counts) {
  finish_all_but(times(), vector_queue, counts[isa::vmcnt]);
  finish_all_but(times(), lds_queue, counts[isa::lgkmcnt]);
  // Compilers rely on a gfx90a keeping one workgroup's requests in order: only the wave that signals waits.
  if (counts[isa::vmcnt] == 0 && has(processor, Feature::workgroup_shares_waits)) {
    for (Times& sibling : clock.own_group) finish_all_but(sibling, vector_queue, 0);
  }
  while (!write_backs.empty() && write_backs.front().time <= times().finished[vector_queue]) {
    clock.acquire(write_backs.front().then_known);
    write_backs.erase(write_backs.begin());
  }
  if (counts[isa::lgkmcnt] != 0) return;
  finish_all_but(times(), scalar_queue, 0);
  finish_all_but(times(), gws_queue, 0);
  if (std::exchange(invalidating_scalars, false)) drop_fills(*this, scalar_queue);
}

void ShadowWave::invalidate(MemoryQueue queue) {
  const bool is_hasty = !knows_finished(last_signal_read.stamp) && clock.others == last_signal_read.after;
  WaveClock before = clock;
  if (is_hasty) before.others = last_signal_read.before;
  if (queue == vector_queue) hasty_invalidate = is_hasty ? site : nullptr;
  invalidates[cache_of(queue)].add(times().issued[queue], before);
  if (queue == scalar_queue) {
    invalidating_scalars = true;
  } else {
    drop_fills(*this, queue);
  }
}

void reach_barrier(Log& log, ShadowWave& wave, uint64_t exec) {
  if (log.places.facts.is_opencl && exec != wave.first_exec) report_idle_lanes(log, wave, exec);
  wave.at_barrier = true;
  wave.last_met = wave.times();
  ++wave.group->at_barrier;
  release_if_complete(log, *wave.group);
}

void leave_group(Log& log, ShadowWave& wave) {
  wave.ended = true;
  --wave.group->living;
  release_if_complete(log, *wave.group);
}

}  // namespace gcnkit::checker
