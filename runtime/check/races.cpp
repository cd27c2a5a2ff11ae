#include "runtime/check/races.hpp"

#include <algorithm>
#include <bit>

#include <fmt/format.h>

#include "runtime/check/caches.hpp"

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

  /// The one that gives way to a new access; null if there is room.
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

/// In a full list, reads take turns to be forgotten.
Record& least_needed(Records& records, const Stamp& access) {
  const size_t first = access.wave.bits + access.time;
  for (size_t i = 0; i < records.size(); ++i) {
    if (Record& each = records[(first + i) % records.size()]; !each.writes()) return each;
  }
  return records[first % records.size()];
}

/// Whether the code goes from an access to a GWS operation or an atomic with no s_barrier in between.
bool is_followed_by_signal(const Code& code, const Stamp& access) {
  for (const Site& site : std::span(code.sites()).subspan(access.site + 1)) {
    if (site.role == Site::Role::barrier) break;
    if (site.queue == gws_queue || site.instruction.name().find("_atomic_") != std::string_view::npos) return true;
  }
  return false;
}

/// A barrier is not the cure for every race.
std::string with_other_cures(const Code& code, const Stamp& a, const Stamp& b, const std::string& fix) {
  if (a.site == b.site && a.wave != b.wave) {
    const std::string cure = "use an atomic if the waves are meant to set one word, or else give each its own";
    return a.time == b.time ? cure : fmt::format("{}; if they are in different turns of a loop, {}", cure, fix);
  }
  const auto may_be_flag = [&](const Stamp& read, const Stamp& store) {
    return code.sites()[read.site].peeks && store.mode == Mode::write;
  };
  if (!may_be_flag(a, b) && !may_be_flag(b, a)) return fix;
  return fix + "; if the word is a flag, set it after the data's stores and 's_waitcnt vmcnt(0)'";
}

}  // namespace

bool Races::is_ordered(const Stamp& earlier, uint64_t address) const {
  if (wave_.follows(earlier, space_)) return true;
  return earlier.writes() && wave_.knows_issued(earlier) && signalling_.was_observed(wave_, space_, earlier, address);
}

bool Races::is_harmless(const Stamp& earlier, const Stamp& later, bool repeats_value) {
  const Site& before = log_.site_of(earlier);
  const Site& now = *wave_.site;
  if (before.polls(space_) || now.polls(space_)) return true;
  if (now.peeks && earlier.announces) return true;
  if (before.peeks && later.announces) {
    signalling_.peeked_early = true;
    return true;
  }
  if ((before.guesses && later.mode == Mode::atomic) || (now.guesses && earlier.mode == Mode::atomic)) return true;
  // The lanes of a load into LDS, and the waves that all set a word of LDS to one value.
  return space_ == Space::lds && earlier.site == later.site && (earlier.wave == later.wave || repeats_value);
}

void Races::access(Records& records, const Record& access, uint64_t line, bool repeats_value) {
  Peers peers;
  Record* place = nullptr;
  for (Record& earlier : records) {
    const uint64_t shared = earlier.bytes & access.bytes;
    const bool replaces = stands_for(access.mode, earlier.mode);
    if (shared != 0 && (replaces || conflict(earlier, access))) {
      const uint64_t address = line + std::countr_zero(shared);
      if (is_ordered(earlier, address)) {
        earlier.bytes &= replaces ? ~shared : ~uint64_t{0};
      } else {
        if (conflict(earlier, access) && !is_harmless(earlier, access, repeats_value)) report(earlier, access, address);
        if (earlier.mode == access.mode && shared == access.bytes) peers.add(earlier);
      }
    }
    if (earlier.bytes == 0) place = &earlier;
  }
  if (Record* displaced = peers.displaced_by(access)) {
    displaced->bytes &= ~access.bytes;
    if (displaced->bytes == 0) place = displaced;
  }
  if (place == nullptr && records.size() < most_accesses) return append(records, access, most_accesses);
  (place != nullptr ? *place : least_needed(records, access)) = access;
}

std::pair<std::string, std::string> Races::explain(const Stamp& earlier) const {
  const bool same_group = earlier.wave.group() == wave_.id.group();
  if (wave_.knows_issued(earlier)) {
    const char* counter = earlier.queue == vector_queue ? "vmcnt" : "lgkmcnt";
    if (earlier.wave == wave_.id) {
      return {"that access may still be in flight", fmt::format("add 's_waitcnt {}(0)' between the two", counter)};
    }
    return {"that access may still be in flight at the barrier or signal between them",
            fmt::format("add 's_waitcnt {}(0)' after that access, before the barrier or signal", counter)};
  }
  if (same_group) {
    return {"no s_barrier lies between them, and a wait alone orders only one wave's accesses",
            space_ == Space::lds ? "add 's_waitcnt lgkmcnt(0)' and s_barrier between them, or alternate two buffers"
                                 : "add s_barrier between them"};
  }
  const GroupTimes* known = wave_.clock.others.find(earlier.wave.group());
  if (known != nullptr && (*known)[earlier.wave.in_group()] == Times{} && is_followed_by_signal(log_.code, earlier)) {
    const auto speaker = std::ranges::find_if(*known, [](const Times& times) { return times != Times{}; });
    return {
        fmt::format("only wave {} of that workgroup reached the barrier or signal, and it had not waited for wave {}",
                    speaker - known->begin(), earlier.wave.in_group()),
        "add s_barrier before one wave speaks for its workgroup"};
  }
  return {"no global barrier or signal lies between them, and s_barrier holds only one workgroup",
          "put a global barrier between them, with s_barrier before and after it if one wave speaks for its workgroup; "
          "or use atomics"};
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
  const Site& other = log_.site_of(earlier);
  const auto kind = space_ == Space::lds ? Finding::Kind::race_lds : Finding::Kind::race_global;
  // What cures the race between workgroups cures the one within a workgroup too.
  const bool spans_groups = seen.wave.group() != access.wave.group();
  Finding* finding = log_.add(kind, log_.site_of(later), other, 0, spans_groups ? 1 : 0);
  if (finding == nullptr) return;
  const auto [why, fix] = explain(seen);
  finding->message =
      fmt::format("{} after {}: {} {} {}, which {} {}; {}", later.writes() ? "write" : "read",
                  earlier.writes() ? "write" : "read", log_.names.who(later, address), verb_of(later.mode),
                  log_.names.where(space_, address), log_.names.who(earlier, address), verb_of(earlier.mode), why);
  finding->notes = {
      log_.note(other, fmt::format("{} {} it here", log_.names.who(earlier.wave), verb_of(earlier.mode)))};
  finding->fix = wave_.knows_issued(seen) ? fix : with_other_cures(log_.code, earlier, later, fix);
}

}  // namespace gcnkit::checker
