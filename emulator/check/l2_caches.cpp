#include "emulator/check/l2_caches.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "emulator/check/caches.hpp"

namespace gcnkit::checker {
namespace {

using emulation::Space;

Cause write_back_after(const Log& log, const CodeSite& store) {
  const CodeSite* signal = log.code.next_synchronisation(store);
  return {Cause::Kind::write_back, {signal != nullptr ? signal->instruction.address : 0}};
}

}  // namespace

/// The times of the workgroups on the wave's die, with `progress` raised over the stores that a write-back now would
/// find in the L2. Those of its own workgroup are ahead of it in the same queue, and need not have finished.
VectorClock L2Caches::covered_by(const ShadowWave& wave, uint32_t Times::* progress) const {
  const uint32_t own = wave.id.group();
  GroupTimes times = wave.clock.own_group;
  for (Times& each : times) each.*progress = each.issued[vector_queue];
  VectorClock covered(own, times);
  const std::optional<unsigned> die = dies_.of(own);
  if (!die) return covered;
  const auto is_behind = [&](const Times& each) { return each.*progress < each.finished[vector_queue]; };
  for (const uint32_t group : dies_.members(*die)) {
    const GroupTimes* known = wave.clock.others.find(group);
    if (group == own || known == nullptr || std::ranges::none_of(*known, is_behind)) continue;
    times = *known;
    for (Times& each : times) each.*progress = std::max(each.*progress, each.finished[vector_queue]);
    covered.join({group, times});
  }
  return covered;
}

void L2Caches::write_back(ShadowWave& wave) {
  wave.write_backs.push_back({wave.times().issued[vector_queue], covered_by(wave, &Times::written_back)});
  wave.clock.acquire(covered_by(wave, &Times::writing_back));
  last_write_backs_[wave.id.group()] = {wave.stamp(vector_queue), wave.clock.others};
}

void L2Caches::invalidate(const ShadowWave& wave) {
  if (const auto die = dies_.of(wave.id.group())) invalidates_[*die][wave.id.bits] = wave.invalidates[vector_cache];
}

void L2Caches::note_idle(const CodeSite& site) {
  (site.step.has(Trait::writes_back_l2) ? idle_write_back_ : idle_invalidate_) = &site;
}

void L2Caches::check(const ShadowWave& wave, const Stamp& write, const Stamp& access, uint64_t address,
                     llvm::function_ref<bool()> was_observed) {
  const CodeSite& store = log_.site_of(write);
  const bool goes_through = store.effect.scope >= Scope::device || write.queue != vector_queue;
  const auto has_left_die = [&](const WaveClock& clock) {
    const Times& known = clock.of(write.wave);
    if ((goes_through ? known.finished[write.queue] : known.written_back) >= write.time) return true;
    return (goes_through || store.is_written_back_soon) && known.issued[write.queue] >= write.time && was_observed();
  };
  if (!has_left_die(wave.clock)) return report_dirty(wave, write, access, address);
  if (access.writes() || wave.site->reach >= Scope::device || wave.site->guesses) return;

  // An invalidate must have finished, unless the read comes behind it in its own compute unit's queue.
  const auto serves = [&](WaveId id, const Invalidates& invalidates) {
    const Times& known = wave.clock.of(id);
    const bool is_behind = access.queue == vector_queue && id.group() == wave.id.group();
    const Invalidate* last = invalidates.last_by((is_behind ? known.issued : known.finished)[vector_queue]);
    return last != nullptr && has_left_die(last->before);
  };
  for (const ShadowWave& sibling : wave.group->waves) {
    if (serves(sibling.id, sibling.invalidates[vector_cache])) return;
  }
  if (const auto die = dies_.of(wave.id.group())) {
    for (const auto& [id, invalidates] : invalidates_[*die]) {
      if (serves({id}, invalidates)) return;
    }
  }
  report_old_line(wave, write, access, address);
}

std::string L2Caches::why_apart(const ShadowWave& wave, const Stamp& write) const {
  const uint32_t ours = wave.id.group(), theirs = write.wave.group();
  std::string words = dies_.are_apart(ours, theirs) ? "on another die" : "perhaps on another die";
  const unsigned count = log_.code.program.processor->dies;
  if (ours % count != theirs % count) return words;
  return fmt::format("{} (only XCC_ID tells, and not the workgroup id modulo {})", words, count);
}

void L2Caches::report_dirty(const ShadowWave& wave, const Stamp& write, const Stamp& access, uint64_t address) {
  const bool overwrites = access.mode == Mode::write;
  const CodeSite& store = log_.site_of(write);
  Symptom* symptom = log_.add(overwrites ? Finding::Kind::race_global : Finding::Kind::stale_read, *wave.site, store);
  if (symptom == nullptr) return;
  symptom->message = fmt::format(
      "{} {} {}: {} wrote it, {}, and that write may still lie in its die's L2{}", log_.names.who(access, address),
      overwrites ? "may lose its write to" : "may read an old value of", log_.names.where(Space::global, address),
      log_.names.who(write, address), why_apart(wave, write), overwrites ? ", and reach memory last" : "");
  symptom->notes = {log_.note(store, "it is written here")};
  symptom->causes = {write_back_after(log_, store)};
  cure_dirty(wave, write, *symptom);
}

void L2Caches::cure_dirty(const ShadowWave& wave, const Stamp& write, Symptom& symptom) const {
  if (wave.site->spins || (wave.site->peeks && write.announces)) {
    symptom.fix = log_.places.worded("add sc1 to the store, or set the flag with an atomic",
                                     "set the flag with an atomic function, at memory_scope_device");
    symptom.causes = {};
    return;
  }
  const auto knows_store = [&](const auto& entry) {
    const WriteBack& each = entry.second;
    return wave.knows_issued(each.stamp) && each.others.of(write.wave).finished[vector_queue] >= write.time;
  };
  symptom.fix = log_.places.worded(
      "add 'buffer_wbl2 sc1' and 's_waitcnt vmcnt(0)' after the store and before the signal, or sc1 on the store",
      "signal with memory_order_release at memory_scope_device, or meet at grid_sync()");
  if (wave.clock.of(write.wave).writing_back >= write.time) {
    symptom.message += "; the buffer_wbl2 after it is not waited for";
    symptom.fix = "add 's_waitcnt vmcnt(0)' after the buffer_wbl2, before the signal";
    if (log_.places.scopes_mean_atomics()) symptom.fix += "; LLVM 22 can wrongly leave it out";
  } else if (idle_write_back_ != nullptr) {
    symptom.notes.push_back(log_.note(*idle_write_back_, "this buffer_wbl2 lacks sc1, and so does nothing"));
    symptom.fix = "write it 'buffer_wbl2 sc1'";
  } else if (const auto other = std::ranges::find_if(last_write_backs_, knows_store);
             other != last_write_backs_.end()) {
    const Stamp& stamp = other->second.stamp;
    symptom.notes.push_back(log_.note(log_.site_of(stamp), fmt::format("{} writes back here, but only its own die's L2",
                                                                       log_.names.who(stamp.wave))));
  }
}

void L2Caches::report_old_line(const ShadowWave& wave, const Stamp& write, const Stamp& read, uint64_t address) {
  Symptom* symptom = log_.add(Finding::Kind::stale_read, *wave.site, log_.site_of(write));
  if (symptom == nullptr) return;
  symptom->message = fmt::format(
      "{} may read an old value of {} from its die's L2: {} wrote it, {}, and nothing has invalidated that cache since",
      log_.names.who(read, address), log_.names.where(Space::global, address), log_.names.who(write, address),
      why_apart(wave, write));
  symptom->notes = {log_.note(log_.site_of(write), "it is written here")};
  symptom->causes = {invalidate_before(log_, read)};
  std::string fix =
      read.queue == scalar_queue
          ? "add 'buffer_inv sc1', a wait and s_dcache_inv after the barrier or signal, or glc on the load"
          : "add 'buffer_inv sc1' after the barrier or signal, or sc1 on the load";
  const auto hasty = std::ranges::find_if(wave.group->waves, &ShadowWave::hasty_invalidate);
  if (hasty != wave.group->waves.end()) {
    symptom->notes.push_back(
        log_.note(*hasty->hasty_invalidate, "this buffer_inv may overtake the read of the signal"));
    fix = "add 's_waitcnt vmcnt(0)' before that buffer_inv";
  } else if (idle_invalidate_ != nullptr) {
    symptom->notes.push_back(log_.note(*idle_invalidate_, "this buffer_inv lacks sc1, and so does nothing"));
    fix = "write it 'buffer_inv sc1'";
  }
  symptom->fix = log_.places.worded(fix, opencl_acquire_fix);
}

}  // namespace gcnkit::checker
