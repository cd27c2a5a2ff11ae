#include "emulator/model/data_paths.hpp"

#include <algorithm>
#include <cmath>

#include "emulator/check/footprint.hpp"

namespace gcnkit::timing {
namespace {

constexpr double l1_port_bytes = 64;

/// Takes a part for some cycles, as soon after `time` as it is free, and returns when that is.
Cycles occupy(Cycles& free_at, Cycles time, Cycles cycles) {
  const Cycles start = std::max(free_at, time);
  free_at = start + cycles;
  return start;
}

Cycles less(Cycles time, double cycles) { return time - std::min(time, static_cast<Cycles>(cycles)); }

uint64_t lines_in(double kib, unsigned shift) { return static_cast<uint64_t>(kib * 1024) >> shift; }

}  // namespace

DataPaths::DataPaths(const Chip& chip, unsigned die, MemorySystem& memory, Tally& tally)
    : design_(chip.design),
      die_(die),
      line_shift_(checker::line_shift(chip.processor)),
      lds_ports_per_pair_(checker::lds_banks(chip.processor) / 32),
      fill_cycles_((1U << line_shift_) / design_.l1_fill_bytes),
      memory_(memory),
      tally_(tally),
      l1_(Cache::of_l1(lines_in(design_.l1_kib, line_shift_))),
      scalar_cache_(Cache::hashed(lines_in(design_.scalar_cache_kib, checker::short_line_shift))),
      instruction_cache_(Cache::hashed(lines_in(design_.instruction_cache_kib, checker::short_line_shift))) {}

Cycles DataPaths::lds_has_room(unsigned simd) const {
  return less(std::max(lds_ports_[simd / 2], banks_), design_.lds_queue);
}

Cycles DataPaths::l1_has_room(unsigned simd) const {
  return less(std::max({l1_ports_[simd / 2], static_cast<Cycles>(lookups_), fills_}), design_.l1_queue);
}

Cycles DataPaths::lds(const Access& access) {
  const bool is_own = access.site.kind == TimedSite::Kind::lds;
  const Cycles in_port = is_own ? access.site.cycles / lds_ports_per_pair_ : issue_period;
  const Cycles in_banks = access.executed.lds_cycles;
  const Cycles sent = occupy(lds_ports_[access.simd / 2], access.now, in_port);
  const Cycles end = std::max(sent + in_port, occupy(banks_, sent, in_banks) + in_banks);
  tally_.of(Unit::lds) += std::max(in_banks, in_port / lds_ports_.size());
  return end - issue_period + static_cast<Cycles>(design_.lds_latency);
}

Cycles DataPaths::vector_memory(const Access& access) {
  const analysis::MemoryEffect& effect = access.site.effect;
  const Cycles cycles = std::max<Cycles>(access.executed.l1_cycles, issue_period);
  const double held = cycles * l1_port_bytes / design_.l1_bytes;
  const Cycles start = std::max<Cycles>(lookups_, occupy(l1_ports_[access.simd / 2], access.now, access.site.cycles));
  lookups_ = std::max<double>(lookups_, start) + held;
  const Cycles looked_up = start + cycles - issue_period, fills_before = std::max(fills_, start);
  memory_.begin_access(access.executed.site, die_, effect.scope >= analysis::Scope::device);
  const Cycles done = effect.invalidates() || effect.writes_back() ? control_caches(effect, looked_up)
                      : effect.writes()                            ? write(access, looked_up)
                                                                   : load(access, looked_up);
  tally_.of(Unit::l1) +=
      std::max({static_cast<Cycles>(std::lround(held)), std::max(fills_, fills_before) - fills_before,
                access.site.cycles / l1_ports_.size()});
  return done;
}

// A miss has a line of the L1 set aside, so a stride that uses only one set has only so many in flight.
Cycles DataPaths::load(const Access& access, Cycles looked_up) {
  const bool bypasses = access.site.effect.bypasses_cache;
  const bool is_sparse = access.executed.bytes <= access.lines.size() * design_.l1_fill_bytes;
  Cycles done = looked_up + static_cast<Cycles>(design_.l1_latency);
  Cycles sent = looked_up - std::min<Cycles>(access.lines.size(), looked_up - access.now);
  for (const uint64_t line : access.lines) {
    Cycles evicted = 0;
    Cache::Line& kept = l1_.touch(line, &evicted);
    if (kept.ready == 0 || bypasses) {
      sent = std::max(sent, less(evicted, design_.outside_l1));
      const MemorySystem::Reply reply = bypasses ? memory_.read_coherently(line) : memory_.read(line);
      kept.ready = reply.arrival(std::max(occupy(fills_, sent, is_sparse ? 1 : fill_cycles_), looked_up));
    }
    done = std::max(done, Cycles{kept.ready});
  }
  return done;
}

// The L1 writes through, and a store brings no line into it.
Cycles DataPaths::write(const Access& access, Cycles sent) {
  Cycles done = sent + static_cast<Cycles>(design_.l1_latency);
  for (const uint64_t line : access.lines) {
    const unsigned lanes = std::max<unsigned>(access.executed.lanes / access.lines.size(), 1);
    const bool is_atomic = access.site.effect.is_atomic();
    done = std::max(done, (is_atomic ? memory_.update(line, lanes, access.group) : memory_.write(line)).arrival(sent));
  }
  return done;
}

Cycles DataPaths::control_caches(const analysis::MemoryEffect& effect, Cycles sent) {
  if (effect.writes_back()) return memory_.write_back().arrival(sent);
  if (effect.cache == analysis::Cache::scalar) {
    scalar_cache_.invalidate();
    return sent + static_cast<Cycles>(design_.scalar_latency);
  }
  if (effect.cache == analysis::Cache::vector) l1_.invalidate();
  if (design_.last_cache_mib == 0) return sent + static_cast<Cycles>(design_.l1_latency);
  memory_.invalidate_l2();
  return sent + static_cast<Cycles>(design_.l2_latency);
}

Cycles DataPaths::scalar_memory(const Access& access) {
  const analysis::MemoryEffect& effect = access.site.effect;
  const Cycles sent = access.now + access.site.cycles - issue_period;
  Cycles done = sent + static_cast<Cycles>(design_.scalar_latency);
  memory_.begin_access(access.executed.site, die_, effect.scope >= analysis::Scope::device);
  if (effect.invalidates() || effect.writes_back()) return control_caches(effect, sent);
  if (effect.writes()) return effect.bypasses_cache ? write(access, sent) : done;
  for (const uint64_t line : access.lines) {
    Cache::Line passing;
    Cache::Line& kept = effect.bypasses_cache ? passing : scalar_cache_.touch(line);
    if (kept.ready == 0) {
      // The latencies beyond the first cache were measured through the L1, whose own is longer.
      const Cycles arrival = memory_.read(line >> (line_shift_ - checker::short_line_shift)).arrival(sent);
      kept.ready = less(arrival, design_.l1_latency - design_.scalar_latency);
    }
    done = std::max(done, Cycles{kept.ready});
  }
  return done;
}

Cycles DataPaths::fetch(uint32_t block, Cycles now) {
  Cache::Line& kept = instruction_cache_.touch(block >> (checker::short_line_shift - block_shift));
  if (kept.ready == 0) kept.ready = now + static_cast<Cycles>(design_.l2_latency - design_.l1_latency);
  return kept.ready;
}

}  // namespace gcnkit::timing
