#include "emulator/check/gws_protocol.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/format.h>

namespace gcnkit::checker {
namespace {

using emulation::BarrierWord;
using emulation::GwsOperation;

constexpr auto protocol = Finding::Kind::gws_protocol;

/// Two instructions can be at fault in several ways.
enum Variety : uint8_t { overtakes, undrained, counts_differ, count_too_small, count_too_large, no_lanes };

}  // namespace

GwsProtocol::GwsProtocol(Log& log, const cpu::Dispatch& dispatch)
    : log_(log), groups_(detail::group_counts(dispatch.grid, dispatch.group).volume()) {
  for (unsigned id = 0; id < dispatch.gws_count; ++id) {
    const BarrierWord word{dispatch.gws->resources[dispatch.gws_base + id].barrier};
    resources_[id].id = id;
    if (word.initialised()) resources_[id].counter = BarrierWord::distance(word.next(), word.last());
    resources_[id].preset = resources_[id].counter;
  }
}

void GwsProtocol::operate(ShadowWave& wave, GwsOperation operation, unsigned id, uint32_t value, uint64_t exec) {
  Resource& resource = resources_[id];
  value %= gws_max_arrivals;
  if (exec == 0 && wave.site->instruction.vaddr) report_no_lanes(wave);
  if (operation == GwsOperation::init) return initialise(resource, wave, value);
  check_initialised(resource, wave);
  if (operation == GwsOperation::barrier) {
    const Arrival arrival{&wave, wave.stamp(gws_queue), value};
    wave.last_met = wave.times();
    check_counts_agree(resource, arrival);
    check_follows_last_round(resource, wave);
    arrive(resource, arrival);
  } else if (operation == GwsOperation::sema_p) {
    // A permit that the semaphore began with orders nothing, whatever has been signalled meanwhile.
    if (resource.counter.value_or(0) != 0) {
      --*resource.counter;
    } else {
      wave.awaited = &resource.semaphore;
    }
  } else {
    resource.semaphore.join(wave.clock.release());
  }
}

void GwsProtocol::report_no_lanes(const ShadowWave& wave) {
  Symptom* symptom = log_.add(protocol, *wave.site, *wave.site, no_lanes);
  if (symptom == nullptr) return;
  symptom->message = fmt::format("{} runs a GWS operation with EXEC = 0: it still counts, and its operand is unknown",
                                 log_.names.who(wave.id));
  symptom->fix = "skip it with s_cbranch_execz, or restore EXEC first";
}

void GwsProtocol::report_overtaking(const Resource& resource, const Stamp& user, const Stamp& init) {
  Symptom* symptom = log_.add(protocol, log_.site_of(user), log_.site_of(init), overtakes);
  if (symptom == nullptr) return;
  symptom->message = fmt::format(
      "{} can reach GWS resource {} before {} has initialised it, and the init would then erase its arrival",
      log_.names.who(user.wave), resource.id, log_.names.who(init.wave));
  symptom->notes = {log_.note(log_.site_of(init), "the resource is initialised here")};
  symptom->fix =
      "make the other waves wait for a flag that is set after ds_gws_init and its s_waitcnt, or initialise in an "
      "earlier launch";
}

void GwsProtocol::check_initialised(Resource& resource, const ShadowWave& wave) {
  if (!resource.init) {
    if (!resource.counter) resource.early = wave.stamp(gws_queue);
  } else if (resource.init->wave != wave.id && !wave.knows_finished(*resource.init)) {
    report_overtaking(resource, wave.stamp(gws_queue), *resource.init);
  }
}

void GwsProtocol::initialise(Resource& resource, ShadowWave& wave, uint32_t value) {
  const Stamp init = wave.stamp(gws_queue);
  if (!resource.queue.empty()) report_overtaking(resource, resource.queue.front().stamp, init);
  if (const auto early = std::exchange(resource.early, {})) report_overtaking(resource, *early, init);
  check_drained(resource, wave);
  resource.init = init;
  resource.last_round.clear();
  // The device holds the arrivals that come before the first init, and counts them then.
  if (std::exchange(resource.counter, value)) return;
  for (const Arrival& arrival : std::exchange(resource.queue, {})) arrive(resource, arrival);
}

void GwsProtocol::check_drained(const Resource& resource, const ShadowWave& wave) {
  const auto straggler = std::ranges::find_if(resource.last_round, [&](const Arrival& arrival) {
    return arrival.stamp.wave != wave.id && !wave.knows_finished(arrival.stamp);
  });
  if (straggler == resource.last_round.end()) return;
  const CodeSite& barrier = log_.site_of(straggler->stamp);
  Symptom* symptom = log_.add(protocol, *wave.site, barrier, undrained);
  if (symptom == nullptr) return;
  symptom->message = fmt::format(
      "{} initialises GWS resource {} again, but {} may not have left its last round, and would be trapped in it",
      log_.names.who(wave.id), resource.id, log_.names.who(straggler->stamp.wave));
  symptom->notes = {log_.note(barrier, "that round is here")};
  symptom->fix = "initialise once, and let the barrier's operand re-arm it; or rotate three resources";
}

void GwsProtocol::check_counts_agree(const Resource& resource, const Arrival& arrival) {
  if (resource.queue.empty() || resource.queue.front().count == arrival.count) return;
  const Arrival& first = resource.queue.front();
  Symptom* symptom = log_.add(protocol, log_.site_of(arrival.stamp), log_.site_of(first.stamp), counts_differ);
  if (symptom == nullptr) return;
  const std::string first_wave = log_.names.who(first.stamp.wave);
  symptom->message = fmt::format(
      "the arrivals of one round at GWS barrier {} carry different counts: {} from {}, and {} from {}. "
      "Whichever comes last re-arms the barrier",
      resource.id, arrival.count, log_.names.who(arrival.stamp.wave), first.count, first_wave);
  symptom->notes = {log_.note(log_.site_of(first.stamp), first_wave + " arrives here")};
  symptom->fix = "give every wave the same operand: the next round's arrivals less one";
}

void GwsProtocol::check_follows_last_round(const Resource& resource, const ShadowWave& wave) {
  if (resource.last_round.empty() || wave.knows_issued(resource.last_round.back().stamp)) return;
  Symptom* symptom = log_.add(protocol, *wave.site, *wave.site, count_too_small);
  if (symptom == nullptr) return;
  symptom->causes = {{Cause::Kind::gws_count, {resource.id}}};
  symptom->message = fmt::format(
      "GWS barrier {} released a round of {} without {}, which could as well have been in it: the count is too small",
      resource.id, resource.last_round.size(), log_.names.who(wave.id));
  symptom->fix = "set the count to the number of arriving waves less one, or let only one wave a workgroup arrive";
  mention_preset(resource, *symptom);
}

void GwsProtocol::arrive(Resource& resource, const Arrival& arrival) {
  resource.queue.push_back(arrival);
  if (!resource.counter || (*resource.counter)-- != 0) return;
  resource.counter = arrival.count;
  // What the waves knew before is mostly one shared clock, and their own workgroups' times are small.
  VectorClock all;
  VectorClock last;
  for (const Arrival& each : resource.queue) {
    if (const VectorClock& others = each.wave->clock.others; others != last) all.join(last = others);
  }
  for (const Arrival& each : resource.queue) all.join({each.wave->clock.group, each.wave->clock.own_group});
  for (const Arrival& each : resource.queue) {
    each.wave->clock.others = {};
    each.wave->clock.acquire(all);
  }
  resource.last_round = std::exchange(resource.queue, {});
}

void GwsProtocol::mention_preset(const Resource& resource, Finding& finding) {
  if (resource.init || !resource.preset) return;
  finding.message +=
      fmt::format("; no ds_gws_init has run, and the launch set it to {} (without --gws-init, the workgroups less one)",
                  *resource.preset);
}

/// The waves that are missing may be waiting for the ones that have arrived.
bool GwsProtocol::blame_group_barrier(const Resource& resource, Finding& finding) const {
  for (const Arrival& arrival : resource.queue) {
    const std::vector<ShadowWave>& siblings = arrival.wave->group->waves;
    const auto held = std::ranges::find(siblings, true, &ShadowWave::at_barrier);
    if (held == siblings.end()) continue;
    const std::string who = log_.names.who(held->id);
    finding.message +=
        fmt::format("; {} is held at an s_barrier that wave {} has not reached", who, arrival.wave->id.in_group());
    finding.notes = {log_.note(*held->site, who + " waits here")};
    finding.fix = "let all of a workgroup's waves reach that s_barrier: mask the work, not the barrier";
    return true;
  }
  return false;
}

void GwsProtocol::explain_shortfall(const Resource& resource) {
  const CodeSite& site = log_.site_of(resource.queue.front().stamp);
  const size_t arrived = resource.queue.size();
  std::set<uint32_t> present;
  for (const Arrival& arrival : resource.queue) present.insert(arrival.stamp.wave.group());
  uint32_t absent = 0;
  while (present.contains(absent)) ++absent;
  Symptom* symptom = log_.add(protocol, site, site, count_too_large);
  if (symptom == nullptr) return;
  symptom->causes = {{Cause::Kind::gws_count, {resource.id}}};
  if (!resource.counter) {
    symptom->message = fmt::format("nothing initialises GWS resource {}", resource.id);
    symptom->fix = "run ds_gws_init first, or pass --gws-init";
    return;
  }
  symptom->message = fmt::format("GWS barrier {} expects {} arrivals and has {}", resource.id,
                                 arrived + *resource.counter + 1, arrived);
  if (absent < groups_) {
    symptom->message += fmt::format("; {} never arrives", log_.names.group(absent));
    symptom->fix = "let every workgroup reach the barrier: mask the work, not the barrier";
  } else if (arrived == groups_ || !blame_group_barrier(resource, *symptom)) {
    symptom->message += arrived == groups_ ? ", one from each workgroup" : "";
    symptom->fix = fmt::format("initialise and re-arm it with {}, the arrivals less one", arrived - 1);
    if (resource.last_round.empty()) mention_preset(resource, *symptom);
  }
}

void GwsProtocol::explain_deadlock() {
  for (const Resource& resource : resources_) {
    if (!resource.queue.empty()) explain_shortfall(resource);
  }
}

}  // namespace gcnkit::checker
