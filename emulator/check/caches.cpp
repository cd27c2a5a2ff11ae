#include "emulator/check/caches.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

namespace gcnkit::checker {
namespace {

using emulation::Space;

/// A workgroup's writes go through its own vector cache, but never through the scalar one.
bool goes_through(const Stamp& write, L1Cache cache, uint32_t group) {
  return cache_of(write.queue) == cache && write.wave.group() == group;
}

/// Whether the wave's workgroup has invalidated after an access, and before now.
bool invalidated_since(const ShadowWave& wave, L1Cache cache, const Stamp& access) {
  for (const ShadowWave& sibling : wave.group->waves) {
    const Times& known = wave.clock.of(sibling.id);
    const uint32_t reached = cache == scalar_cache ? known.finished[scalar_queue] : known.issued[vector_queue];
    const Invalidate* last = sibling.invalidates[cache].last_by(reached);
    if (last != nullptr && last->before.of(access.wave).issued[access.queue] >= access.time) return true;
  }
  return false;
}

bool was_dropped_by_owner(const ShadowWave& wave, const Stamp& fill) {
  return wave.clock.of(fill.wave).dropped[cache_of(fill.queue)] >= fill.time;
}

/// The bytes whose last write a copy made now may lack, since nothing says that it came first.
uint64_t unordered_bytes(const ShadowWave& wave, const ShadowLine& line, L1Cache cache) {
  uint64_t bytes = 0;
  for (const Record& access : line.accesses) {
    if (!access.writes() || goes_through(access, cache, wave.id.group())) continue;
    if (!wave.knows_finished(access)) bytes |= access.bytes;
  }
  return bytes;
}

/// A workgroup's copy replaces its earlier one, unless that is outdated and may still be there.
void add_fill(const ShadowWave& wave, ShadowLine& line, const Record& fill, bool refetches) {
  constexpr size_t most_fills = 7;
  Records& fills = line.fills;
  auto* place = std::ranges::find_if(fills, [&](const Record& each) {
    const bool own = each.wave.group() == fill.wave.group() && each.queue == fill.queue;
    return own && (refetches || (each.bytes & ~fill.bytes) == 0);
  });
  if (place == fills.end()) {
    place = std::ranges::find_if(fills, [&](const Record& each) { return was_dropped_by_owner(wave, each); });
  }
  if (place == fills.end() && fills.size() < most_fills) return append(fills, fill, most_fills);
  (place != fills.end() ? *place : fills[fill.wave.group() % most_fills]) = fill;
}

const char* cache_name(const Stamp& read) { return read.queue == scalar_queue ? "scalar cache" : "vector L1"; }

const char* bypass_bit(const Log& log, const Stamp& read) {
  return log.site_of(read).instruction.scoped ? "sc1" : "glc";
}

void report_stale(Log& log, const ShadowWave& wave, const Stamp& read, const Stamp& write, const Stamp& fill,
                  uint64_t address) {
  Symptom* symptom = log.add(Finding::Kind::stale_read, *wave.site, log.site_of(write));
  if (symptom == nullptr) return;
  const bool scalar = read.queue == scalar_queue;
  symptom->message = fmt::format(
      "{} may read an old value of {} from the {}: {} wrote it, and nothing has invalidated that cache since it "
      "fetched the line",
      log.names.who(read, address), log.names.where(Space::global, address), cache_name(read),
      log.names.who(write, address));
  const bool own = fill.wave.group() == wave.id.group();
  symptom->notes = {
      log.note(log.site_of(write), "it is written here"),
      log.note(log.site_of(fill), fmt::format("{}{} brings the line into the cache here", log.names.who(fill.wave),
                                              own ? "" : ", which may share the compute unit,"))};
  const char* invalidate =
      has(*log.code.program.processor, Feature::scope_bits) ? "'buffer_inv sc1'" : "buffer_wbinvl1";
  symptom->fix = log.places.worded(
      scalar ? fmt::format("add s_dcache_inv and 's_waitcnt lgkmcnt(0)' after the barrier, or use a vector load; {} "
                           "does not touch the scalar cache",
                           invalidate)
             : fmt::format("add {} after the barrier, or {} on the load", invalidate, bypass_bit(log, read)),
      opencl_acquire_fix);
  symptom->causes = {invalidate_before(log, read)};
}

void check_against(Log& log, const ShadowWave& wave, const ShadowLine& line, const Record& read, const Record& fill,
                   uint64_t address) {
  const L1Cache cache = cache_of(read.queue);
  if (was_dropped_by_owner(wave, fill) || invalidated_since(wave, cache, fill)) return;
  if (wave.dies->are_apart(wave.id.group(), fill.wave.group())) return;
  for (const Record& write : line.accesses) {
    const uint64_t stale = write.bytes & fill.bytes & read.bytes;
    if (stale == 0 || !write.writes() || goes_through(write, cache, wave.id.group())) continue;
    // A write that is not ordered before the read is a race instead.
    if (!wave.follows(write, Space::global) || invalidated_since(wave, cache, write)) continue;
    if (wave.site->guesses && write.mode == Mode::atomic) continue;
    return report_stale(log, wave, read, write, fill, address + std::countr_zero(stale));
  }
}

/// Another wave of the store's workgroup shares its cache. Its write-back is taken to have come after the store.
bool is_written_back(const ScalarWriteBacks& write_backs, const ShadowWave& wave, const Stamp& store) {
  for (auto each = write_backs.lower_bound(WaveId::of(store.wave.group(), 0).bits);
       each != write_backs.end() && WaveId{each->first}.group() == store.wave.group(); ++each) {
    const auto& [writer, times] = *each;
    const auto first = std::ranges::upper_bound(times, writer == store.wave.bits ? store.time : 0);
    if (first != times.end() && *first <= wave.clock.of({writer}).finished[scalar_queue]) return true;
  }
  return false;
}

}  // namespace

Cause invalidate_before(const Log& log, const Stamp& read) {
  const CodeSite* next = log.code.next_synchronisation(log.site_of(read));
  return {Cause::Kind::invalidate, {read.queue, next != nullptr ? next->instruction.address : 0}};
}

void read_line(Log& log, const ShadowWave& wave, ShadowLine& line, const Record& read, uint64_t address) {
  const bool refetches = wave.site->reach >= Scope::die;
  for (const Record& fill : line.fills) {
    const bool may_hit = !refetches && fill.queue == read.queue && (fill.bytes & read.bytes) != 0;
    if (may_hit) check_against(log, wave, line, read, fill, address);
  }
  add_fill(wave, line, {read, unordered_bytes(wave, line, cache_of(read.queue))}, refetches);
}

void read_other_half(const ShadowWave& wave, ShadowLine& line, const Record& read) {
  add_fill(wave, line, {read, unordered_bytes(wave, line, vector_cache)}, false);
}

void write_line(const ShadowWave& wave, ShadowLine& line, const Record& write) {
  for (Record& fill : line.fills) {
    const bool updated = goes_through(write, cache_of(fill.queue), fill.wave.group());
    fill.bytes = updated ? fill.bytes & ~write.bytes : fill.bytes | write.bytes;
  }
  // A store of a whole line may leave it in the cache, unless it has glc.
  if (write.mode != Mode::write || write.bytes != UINT64_MAX || wave.site->skips_cache()) return;
  Record fill = write;
  fill.bytes = 0;
  add_fill(wave, line, fill, true);
}

void check_scalar_stores(Log& log, const ScalarWriteBacks& write_backs, const ShadowWave& wave, const ShadowLine& line,
                         const Record& read, uint64_t address) {
  for (const Record& write : line.accesses) {
    const uint64_t shared = write.bytes & read.bytes;
    if (write.queue != scalar_queue || !write.writes() || shared == 0) continue;
    const CodeSite& store = log.site_of(write);
    if (store.effect.bypasses_cache || goes_through(write, cache_of(read.queue), wave.id.group())) continue;
    if (!wave.follows(write, Space::global) || is_written_back(write_backs, wave, write)) continue;
    Symptom* symptom = log.add(Finding::Kind::stale_read, *wave.site, store);
    if (symptom == nullptr) continue;
    const uint64_t first = address + std::countr_zero(shared);
    symptom->message =
        fmt::format("{} may read an old value of {}: {} wrote it, and that write may still lie in its scalar cache",
                    log.names.who(read, first), log.names.where(Space::global, first), log.names.who(write, first));
    symptom->notes = {log.note(store, "it is written here")};
    symptom->fix = "add s_dcache_wb and 's_waitcnt lgkmcnt(0)' after the store, or use a vector store";
  }
}

void check_reach(Log& log, const ShadowWave& wave, const ShadowLine& line, const Record& read, uint64_t address) {
  const CodeSite& site = *wave.site;
  if (site.reach >= Scope::device || site.guesses) return;
  for (const Record& write : line.accesses) {
    const uint64_t shared = write.bytes & read.bytes;
    const bool is_signal = write.mode == Mode::atomic || write.announces || (write.writes() && site.spins);
    if (shared == 0 || !is_signal || wave.knows_issued(write) || site.reach >= wave.distance_to(write)) continue;
    report_cached_poll(log, read, write, address + std::countr_zero(shared));
  }
}

void report_cached_poll(Log& log, const Stamp& poll, const Stamp& write, uint64_t address) {
  const CodeSite& site = log.site_of(poll);
  Symptom* symptom = log.add(Finding::Kind::stale_read, site, log.site_of(write));
  if (symptom == nullptr) return;
  symptom->message =
      fmt::format("{} {} {}, which {} {}; the load may hit an old line of {}{}", log.names.who(poll, address),
                  site.spins ? "waits in a loop for" : "looks at", log.names.where(Space::global, address),
                  log.names.who(write, address), verb_of(write.mode),
                  site.reach == Scope::die ? "its die's L2" : fmt::format("the {}", cache_name(poll)),
                  site.spins ? " for ever" : "");
  if (site.effect.stated == Scope::workgroup) symptom->message += ", since sc0 serves only within a workgroup";
  symptom->notes = {log.note(log.site_of(write), "it is written here")};
  symptom->fix =
      log.places.worded(fmt::format("add {} to the load, or read the flag with an atomic", bypass_bit(log, poll)),
                        "read the flag with an atomic function, at memory_scope_device");
}

}  // namespace gcnkit::checker
