#include "emulator/check/group_barrier.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include <fmt/format.h>

namespace gcnkit::checker {
namespace {

constexpr const char* divergence_fix = "move the barrier out of the branch: mask the work, not the barrier";

/// The hardware counts only waves, but the language wants every work-item at a barrier.
void report_idle_lanes(Log& log, const Wave& wave, uint64_t exec) {
  Finding* finding = log.add(Finding::Kind::divergent_barrier, *wave.site, *wave.site);
  if (finding == nullptr) return;
  finding->message = fmt::format("{} reaches this barrier without its lane {}, which OpenCL C leaves undefined",
                                 log.names.who(wave.id), std::countr_zero(exec ^ wave.first_exec));
  finding->fix = divergence_fix;
}

void report_divergence(Log& log, const Wave& waiting, const Wave& other) {
  Symptom* finding = log.add(Finding::Kind::divergent_barrier, *waiting.site, *other.site);
  if (finding == nullptr) return;
  const unsigned number = other.id.in_group();
  finding->message = fmt::format("{} is at this {}, but wave {} {}", log.names.who(waiting.id),
                                 log.places.worded("s_barrier", "barrier"), number,
                                 other.ended ? "ends without reaching it; the hardware goes on without that wave"
                                             : "is at another; the hardware pairs them anyway");
  finding->notes = {log.note(*other.site, fmt::format("wave {} {} here", number, other.ended ? "ends" : "waits"))};
  finding->fix = divergence_fix;
  finding->causes = {{Cause::Kind::divergence, {waiting.group->divergence->instruction.address}}};
}

void release_if_complete(Log& log, Group& group) {
  if (group.at_barrier == 0 || group.at_barrier != group.living) return;
  Wave& first = *std::ranges::find(group.waves, true, &Wave::at_barrier);
  if (std::ranges::all_of(group.waves, [&](const Wave& each) { return each.site == first.site; })) {
    group.divergence = nullptr;
  } else if (group.divergence == nullptr) {
    group.divergence = first.site;
  }
  for (const Wave& each : group.waves) {
    if (each.site != first.site) report_divergence(log, first, each);
    first.clock.join(each.clock);
  }
  for (Wave& each : group.waves) {
    if (!std::exchange(each.at_barrier, false)) continue;
    each.clock = first.clock;
    each.last_barrier = each.site;
    each.at_last_barrier = each.times();
  }
  group.at_barrier = 0;
}

}  // namespace

void reach_barrier(Log& log, Wave& wave, uint64_t exec) {
  if (log.places.facts.is_opencl && exec != wave.first_exec) report_idle_lanes(log, wave, exec);
  wave.at_barrier = true;
  wave.last_met = wave.times();
  ++wave.group->at_barrier;
  release_if_complete(log, *wave.group);
}

void leave_group(Log& log, Wave& wave) {
  wave.ended = true;
  --wave.group->living;
  release_if_complete(log, *wave.group);
}

}  // namespace gcnkit::checker
