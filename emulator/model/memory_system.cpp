#include "emulator/model/memory_system.hpp"

#include <algorithm>

#include "emulator/check/footprint.hpp"

namespace gcnkit::timing {
namespace {

constexpr unsigned short_line_bytes = 1U << checker::short_line_shift;
constexpr unsigned contended_lines = 4096;
constexpr double mebibyte = 1 << 20;

/// How much of the buffers a cache keeps from one launch to the next. The latency of an MI210 rises so around its L2.
double share_kept(double bytes, double capacity) { return std::clamp(1.5 - bytes / capacity, 0.0, 1.0); }

/// Whether a line is among that share of all lines. Neighbours go together, so an access mostly hits or misses whole.
bool is_among(uint64_t line, double share) {
  constexpr unsigned lines_together = 256;
  return spread(place_in_buffer(line) / lines_together + 1) < share;
}

}  // namespace

double Pipe::take(Cycles now, unsigned bytes, double cost) {
  constexpr Cycles period = 512;
  constexpr double memory = 0.75, highest_load = 0.8;
  if (now >= period_start_ + period) {
    const double periods = static_cast<double>(now - period_start_) / period;
    const double kept = periods < 8 ? memory : 0;
    load_ = kept * load_ + (1 - kept) * std::min(busy_in_period_ / (periods * period), 1.0);
    crowding_ = std::min(load_, highest_load) / (1 - std::min(load_, highest_load));
    period_start_ = now;
    busy_in_period_ = 0;
  }
  const double wait = std::max(free_at_ - now, 0.0), service = cost * bytes * cycles_a_byte_;
  free_at_ = now + wait + service;
  busy_in_period_ += service;
  traffic.bytes += bytes;
  traffic.weighted += cost * bytes;
  return wait;
}

MemorySystem::MemorySystem(const Chip& chip, const Portion& portion, Footprint footprint)
    : design_(chip.design),
      line_shift_(checker::line_shift(chip.processor)),
      last_cache_(
          Cache::hashed(static_cast<uint64_t>(design_.last_cache_mib * mebibyte * portion.of_chip) >> line_shift_)),
      memory_(chip.memory_bytes() * portion.of_chip),
      contended_(Cache::hashed(contended_lines)),
      share_in_l2_(share_kept(footprint.bytes, 1024.0 * chip.card.l2_kib * footprint.dies)),
      share_in_last_cache_(has_last_cache() ? share_kept(footprint.bytes, design_.last_cache_mib * mebibyte) : 0),
      page_walk_(design_.page_walk_latency *
                 std::max(1 - design_.tlb_reach_mib * mebibyte / (footprint.bytes + 1), 0.0)) {
  const uint64_t l2_lines = uint64_t{chip.card.l2_kib} * 1024 >> line_shift_;
  // A single L2 holds all that starts in an L2. Each of several has room for only a part of that.
  dies_.assign(portion.dies, Die{Cache::hashed(l2_lines), Pipe(chip.card.l2_bytes * portion.of_die),
                                 Pipe(std::max(design_.fabric_bytes, 1.0) * portion.of_die),
                                 footprint.dies == 1 ? UINT64_MAX : l2_lines});
}

void MemorySystem::begin_access(uint32_t site, unsigned die, bool is_device_wide) {
  die_ = &dies_[die];
  passes_l2_ = is_device_wide && has_last_cache();
  if (recorded_ != nullptr) {
    recording_ = &(*recorded_)[site];
    if (recording_->accesses.empty() || recording_->accesses.back() != recording_->lines.size()) {
      recording_->accesses.push_back(recording_->lines.size());
    }
  }
  replaying_ = nullptr;
  if (replayed_ != nullptr && !(*replayed_)[site].lines.empty()) {
    // The first half of the record met empty caches.
    const Outcomes& outcomes = (*replayed_)[site];
    replaying_ = &outcomes.lines;
    next_replayed_ = outcomes.accesses[outcomes.accesses.size() * (1 + spread(++draws_)) / 2];
  }
}

template <class LookUp>
Outcome MemorySystem::outcome_of(LookUp look_up) {
  if (replaying_ != nullptr) return (*replaying_)[std::min(next_replayed_++, replaying_->size() - 1)];
  const Outcome outcome = look_up();
  if (recording_ != nullptr) recording_->lines.push_back(outcome);
  return outcome;
}

Level MemorySystem::level_of_new_line(uint64_t line) {
  if (die_->warm_lines == 0 || !is_among(line, share_in_l2_)) return level_behind_l2(line);
  --die_->warm_lines;
  return Level::l2;
}

Level MemorySystem::level_behind_l2(uint64_t line) {
  if (is_among(line, share_in_last_cache_)) return Level::last_cache;
  if (!has_last_cache()) return Level::memory;
  Cache::Line& kept = last_cache_.touch(line);
  const bool was_there = kept.ready != 0;
  kept.ready = 1;
  return was_there ? Level::last_cache : Level::memory;
}

double MemorySystem::latency_of(Level level) const {
  if (level == Level::l2) return design_.l2_latency;
  return page_walk_ + (level == Level::memory ? design_.memory_latency : design_.last_cache_latency);
}

MemorySystem::Reply MemorySystem::serve(Outcome outcome, unsigned bytes, double latency, double fabric_cost) {
  double wait = outcome.delay, crowding = 0;
  const auto pass = [&](Pipe& pipe, double cost = 1) {
    wait = std::max(wait, pipe.take(now, bytes, cost));
    crowding = std::max(crowding, pipe.crowding());
  };
  pass(die_->l2);
  if (outcome.level != Level::l2 && has_last_cache()) pass(die_->fabric, fabric_cost);
  if (outcome.level == Level::memory) pass(memory_);
  return {static_cast<Cycles>(latency * (1 + design_.queueing * crowding)), now + static_cast<Cycles>(wait + latency)};
}

MemorySystem::Reply MemorySystem::read(uint64_t line) {
  Cache::Line* filled = nullptr;
  const Outcome outcome = outcome_of([&]() -> Outcome {
    if (passes_l2_) return {level_behind_l2(line)};
    Cache::Line& kept = die_->lines.touch(line);
    if (kept.ready == 0) {
      filled = &kept;
      return {level_of_new_line(line)};
    }
    const double delay = kept.ready - design_.l2_latency - now;
    return {Level::l2, static_cast<uint16_t>(std::clamp(delay, 0.0, design_.memory_latency))};
  });
  const Reply reply = serve(outcome, 1U << line_shift_, latency_of(outcome.level));
  if (filled != nullptr) filled->ready = reply.arrival(now);
  return reply;
}

MemorySystem::Reply MemorySystem::hold(Cache::Line& line, Reply reply, Cycles cycles) const {
  const Cycles start = std::max(Cycles{line.ready}, now);
  line.ready = start + cycles;
  return {reply.latency, std::max(reply.not_before, start + reply.latency)};
}

MemorySystem::Reply MemorySystem::read_coherently(uint64_t line) {
  const unsigned parts = 1U << (line_shift_ - checker::short_line_shift);
  Reply reply = read(line);
  for (unsigned part = 0; part < parts; ++part) {
    if (Cache::Line* held = contended_.find(line * parts + part)) reply = hold(*held, reply, design_.atomic_lane_hold);
  }
  return reply;
}

// The L2 writes back, and needs no fill first. A short line costs the levels behind it once, when it becomes dirty.
MemorySystem::Reply MemorySystem::write(uint64_t short_line) {
  const unsigned shift = line_shift_ - checker::short_line_shift;
  const Outcome outcome = outcome_of([&]() -> Outcome {
    const uint64_t line = short_line >> shift;
    const unsigned part = 1U << (short_line - (line << shift));
    Cache::Line& kept = die_->lines.touch(line);
    const bool was_dirty = (kept.dirty & part) != 0;
    kept.dirty |= part;
    if (kept.ready == 0) kept.ready = 1;
    if (was_dirty && !passes_l2_) return {};
    if (!has_last_cache()) return {is_among(line, share_in_l2_) ? Level::l2 : Level::memory};
    return {passes_l2_ || is_among(line, share_in_last_cache_) ? level_behind_l2(line) : Level::memory};
  });
  return serve(outcome, short_line_bytes, passes_l2_ ? design_.last_cache_latency : design_.store_latency,
               design_.fabric_write_cost);
}

MemorySystem::Reply MemorySystem::update(uint64_t short_line, unsigned lanes, uint32_t group) {
  Reply reply = write(short_line);
  if (!passes_l2_) reply.latency = design_.l2_latency;
  Cache::Line& line = contended_.touch(short_line);
  const auto cycles = static_cast<Cycles>(design_.atomic_hold + design_.atomic_lane_hold * (lanes - 1));
  // A line that is often updated is among the first.
  const auto held =
      holds_.size() < contended_lines ? holds_.try_emplace(short_line, Holds{group}).first : holds_.find(short_line);
  if (held != holds_.end()) {
    held->second.cycles += cycles;
    if (held->second.first_group != group) longest_hold_ = std::max(longest_hold_, held->second.cycles);
  }
  return hold(line, reply, cycles);
}

MemorySystem::Reply MemorySystem::write_back() {
  const Level level = has_last_cache() ? Level::last_cache : Level::l2;
  return serve({level}, 0, latency_of(level));
}

void MemorySystem::invalidate_l2() {
  die_->lines.invalidate();
  die_->warm_lines = 0;
}

Traffic MemorySystem::traffic_of(Level level) const {
  if (level == Level::memory) return memory_.traffic;
  Traffic sum;
  for (const Die& die : dies_) {
    const Traffic& traffic = (level == Level::l2 ? die.l2 : die.fabric).traffic;
    sum = {sum.bytes + traffic.bytes, sum.weighted + traffic.weighted};
  }
  return sum;
}

}  // namespace gcnkit::timing
