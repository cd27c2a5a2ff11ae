#include "emulator/check/races.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "emulator/check/caches.hpp"

namespace gcnkit::checker {
namespace {

using emulation::Space;

bool is_synchronising(Mode mode) { return mode == Mode::atomic || mode == Mode::coherent_read; }

bool conflict(const Stamp& a, const Stamp& b) {
  return (a.writes() || b.writes()) && !(is_synchronising(a.mode) && is_synchronising(b.mode));
}

/// Whether an access that follows another conflicts with all that the other does.
bool stands_for(Mode later, Mode earlier) {
  return later == earlier || later == Mode::write || (later == Mode::read && earlier == Mode::coherent_read);
}

constexpr size_t most_accesses = 28;

/// Accesses of one mode to the same bytes, which nothing orders. Any of them shows a race with a later write, so a few
/// are enough, and best from different workgroups.
class Peers {
 public:
  void add(Record& record) { records_[count_++ % records_.size()] = &record; }

  /// Returns the record that gives way to a new access, or null if there is room.
  Record* displaced_by(const Stamp& access) const {
    if (count_ < records_.size()) return nullptr;
    const size_t first = access.wave.bits + access.wave.group();
    for (size_t i = 0; i < records_.size(); ++i) {
      Record* each = records_[(first + i) % records_.size()];
      if (each->wave.group() == access.wave.group()) return each;
    }
    return records_[first % records_.size()];
  }

 private:
  std::array<Record*, 4> records_{};
  size_t count_ = 0;
};

/// In a full list, reads take turns to be forgotten. Returns null if there are only writes, and those have to stay.
Record* least_needed(Records& records, const Stamp& access, bool keeps_writes) {
  const size_t first = access.wave.bits + access.time;
  for (size_t i = 0; i < records.size(); ++i) {
    if (Record& each = records[(first + i) % records.size()]; !each.writes()) return &each;
  }
  return keeps_writes ? nullptr : &records[first % records.size()];
}

}  // namespace

Scope atomic_scope(const Log& log, const Stamp& access) {
  const CodeSite& site = log.site_of(access);
  if (access.mode == Mode::write) return access.is_atomic_store ? site.effect.stated : Scope::wave;
  return access.mode == Mode::atomic || site.acquires() ? site.reach : Scope::wave;
}

bool Races::is_ordered(const Stamp& earlier, uint64_t address) const {
  if (wave_.follows(earlier, space_)) return true;
  return earlier.writes() && wave_.knows_issued(earlier) && signalling_.was_observed(wave_, space_, earlier, address);
}

// The language lets an atomic store be in flight at a signal, unless the signal releases. Who writes by hand is more
// likely to have forgotten a wait.
bool Races::are_both_atomic(const Stamp& earlier, const Stamp& later) const {
  if (std::min(atomic_scope(log_, earlier), atomic_scope(log_, later)) < wave_.distance_to(earlier)) return false;
  if (!earlier.is_atomic_store || !wave_.knows_issued(earlier)) return true;
  return signalling_.is_compiled && wave_.clock.of(earlier.wave).writing_back < earlier.time;
}

bool Races::is_harmless(const Stamp& earlier, const Stamp& later) {
  const CodeSite& before = log_.site_of(earlier);
  const CodeSite& now = *wave_.site;
  const auto reaches = [&](const CodeSite& read) { return read.reach >= wave_.distance_to(earlier); };
  if ((before.spins && reaches(before)) || (now.spins && reaches(now))) return true;
  if ((before.rings_host && now.rings_host) || (now.peeks && earlier.announces && reaches(now))) return true;
  if (before.peeks && later.announces && reaches(before)) {
    signalling_.peeked_early = true;
    return true;
  }
  if (are_both_atomic(earlier, later)) return true;
  return (before.guesses && later.mode == Mode::atomic) || (now.guesses && earlier.mode == Mode::atomic);
}

void Races::check_across_dies(const Stamp& write, const Stamp& access, uint64_t address) {
  if (space_ != Space::global || !wave_.dies->are_several || wave_.distance_to(write) != Scope::device) return;
  l2_.check(wave_, write, access, address, [&] { return signalling_.was_observed(wave_, space_, write, address); });
}

/// Whether two plain stores that agree would also agree on other data, as those that raise a flag do. So would
/// two loads into LDS, which count as agreeing only if they come from one place.
bool Races::store_alike(const Stamp& earlier, const Stamp& later) {
  using enum StoredValues::Uniformity;
  const auto fills_lds = [&](const Stamp& each) { return log_.site_of(each).step.is(analysis::is::load_to_lds); };
  if (space_ == Space::lds && fills_lds(earlier) && fills_lds(later)) return true;
  const auto needed = earlier.wave.group() == later.wave.group() ? workgroup : grid;
  return std::ranges::all_of(std::array{&earlier, &later}, [&](const Stamp* store) {
    const CodeSite& site = log_.site_of(*store);
    return store->mode == Mode::write && !site.instruction.lds && values_.uniformity_of(site) >= needed;
  });
}

void Races::access(Records& records, const Record& access, uint64_t line, KeepsBytes keeps_bytes) {
  Peers peers;
  Record* place = nullptr;
  for (Record& earlier : records) {
    const uint64_t shared = earlier.bytes & access.bytes;
    const bool replaces = stands_for(access.mode, earlier.mode);
    if (shared != 0 && (replaces || conflict(earlier, access))) {
      const uint64_t address = line + std::countr_zero(shared);
      if (is_ordered(earlier, address)) {
        if (earlier.writes() && conflict(earlier, access)) check_across_dies(earlier, access, address);
        earlier.bytes &= replaces ? ~shared : ~uint64_t{0};
      } else {
        if (conflict(earlier, access) && !is_harmless(earlier, access) &&
            !(store_alike(earlier, access) && keeps_bytes(line, shared))) {
          report(earlier, access, address);
        }
        if (earlier.mode == access.mode && shared == access.bytes) peers.add(earlier);
      }
    }
    if (earlier.bytes == 0) place = &earlier;
  }
  if (Record* displaced = peers.displaced_by(access)) {
    displaced->bytes &= ~access.bytes;
    if (displaced->bytes == 0) place = displaced;
  }
  if (place == nullptr && records.size() >= most_accesses) {
    place = least_needed(records, access, signalling_.has_flags(space_));
  }
  if (place == nullptr) return append(records, access, most_accesses);
  *place = access;
}

void Races::report(const Stamp& seen, const Stamp& access, uint64_t address) {
  if (wave_.site->spins) return report_cached_poll(log_, access, seen, address);
  if (log_.site_of(seen).spins) return report_cached_poll(log_, seen, access, address);
  // Which wave ran first is chance. The report goes by how far each had got since they met.
  const bool ran_ahead =
      seen.queue == access.queue && !wave_.knows_issued(seen) &&
      seen.time - wave_.clock.of(seen.wave).issued[seen.queue] > access.time - wave_.last_met.issued[access.queue];
  const Stamp& earlier = ran_ahead ? access : seen;
  const Stamp& later = ran_ahead ? seen : access;
  const CodeSite& other = log_.site_of(earlier);
  // What cures the race between workgroups cures the one within a workgroup too.
  const bool spans_groups = seen.wave.group() != access.wave.group();
  Symptom* symptom = log_.add(race_in(space_), log_.site_of(later), other, between_waves, spans_groups ? 1 : 0);
  if (symptom == nullptr) return;
  const RaceDiagnosis diagnosis = diagnose_race(log_, wave_, seen, access, space_, address);
  symptom->message = fmt::format("{} after {}: {} {} {}, which {} {}; {}", later.writes() ? "write" : "read",
                                 earlier.writes() ? "write" : "read", log_.names.who(later, address),
                                 verb_of(later.mode), log_.names.where(space_, address),
                                 log_.names.who(earlier, address), verb_of(earlier.mode), diagnosis.why);
  symptom->notes = {
      log_.note(other, fmt::format("{} {} it here", log_.names.who(earlier.wave), verb_of(earlier.mode)))};
  if (diagnosis.note) symptom->notes.push_back(*diagnosis.note);
  symptom->fix = diagnosis.fix;
  symptom->causes = diagnosis.causes;
  // The two may store one value, which a third access has changed in between.
  symptom->may_follow_from_race = seen.site == access.site && store_alike(seen, access);
}

}  // namespace gcnkit::checker
