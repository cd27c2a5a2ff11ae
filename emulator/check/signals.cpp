#include "emulator/check/signals.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace gcnkit::checker {
namespace {

namespace is = analysis::is;
using emulation::Space;

/// A store that is older than these is taken to have released as much as the oldest, which can only hide a race.
constexpr size_t pasts_kept = 16;

constexpr uint64_t pool = UINT64_MAX;

uint64_t key_of(const SignalWords& signals, uint64_t address) {
  constexpr size_t most_signals = 1 << 14;
  const uint64_t word = address / 4 * 4;
  return signals.size() < most_signals || signals.contains(word) ? word : pool;
}

bool scatters(const cpu::Transfer& transfer) {
  const uint64_t first = transfer.offset(std::countr_zero(transfer.request.active));
  for (uint64_t lanes = transfer.request.active; lanes != 0; lanes &= lanes - 1) {
    if (transfer.offset(std::countr_zero(lanes)) != first) return true;
  }
  return false;
}

/// One wave's LDS accesses stay in order, so whoever sees one knows that those before it are done, with no wait.
WaveClock clock_on_signal(const ShadowWave& wave) {
  WaveClock clock = wave.clock;
  Times& own = clock.own_group[wave.id.in_group()];
  if (wave.site->step.is(is::lds) && own.finished[lds_queue] >= wave.last_detour) {
    own.finished[lds_queue] = own.issued[lds_queue];
  }
  return clock;
}

bool is_plain_global_store(const Stamp& stamp, Space space) {
  return stamp.mode == Mode::write && stamp.queue == vector_queue && space == Space::global;
}

size_t index_of(Space space) { return static_cast<size_t>(space); }
uint64_t source_of(const Stamp& store) { return uint64_t{store.wave.bits} * no_queue + store.queue; }

}  // namespace

Signalling::Signalling(const KernelCode& code, bool is_compiled)
    : is_compiled(is_compiled), pools_(code.sites().size()) {
  for (const CodeSite& site : code.sites()) {
    if (!site.loads()) continue;
    has_peeks_ |= site.peeks;
    for (const Space space : {Space::global, Space::lds}) {
      if (!site.step.is(is::flat) && site.accesses_only_lds() != (space == Space::lds)) continue;
      has_polls_[index_of(space)] |= site.spins;
      has_acquires_[index_of(space)] |= site.acquires();
    }
  }
}

void Signalling::remember(const ShadowWave& wave, const Stamp& store) {
  std::deque<Past>& pasts = pasts_[source_of(store)];
  if (!pasts.empty() && pasts.back().time == store.time) return;
  if (pasts.size() == pasts_kept) pasts.pop_front();
  pasts.push_back({store.time, clock_on_signal(wave)});
}

// A store announces if it sets one word, when its wave has stored other data and waited for it, and has not heard from
// another workgroup since.
void Signalling::classify(const ShadowWave& wave, Stamp& stamp, const cpu::Transfer& transfer) const {
  const emulation::AccessKind kind = transfer.request.kind;
  if (!is_plain_global_store(stamp, kind.space) || kind.bytes > sizeof(uint64_t)) return;
  stamp.is_atomic_store = wave.site->effect.stated != Scope::wave && (is_compiled || !scatters(transfer));
  const auto& [time, others] = wave.last_store;
  const bool has_news = time != 0 && others == wave.clock.others && wave.times().finished[vector_queue] >= time;
  stamp.announces = stamp.is_atomic_store || (has_news && !scatters(transfer));
}

bool Signalling::begin(ShadowWave& wave, const Stamp& stamp, const cpu::Transfer& transfer) {
  const emulation::AccessKind kind = transfer.request.kind;
  const size_t space = index_of(kind.space);
  if (stamp.queue == lds_queue && !wave.site->step.is(is::lds)) {
    wave.last_detour = std::max(wave.last_detour, stamp.time);
  }
  if (has_peeks_ && is_plain_global_store(stamp, kind.space)) wave.last_store = {stamp.time, wave.clock.others};
  if (stamp.announces || (stamp.mode == Mode::write && has_polls_[space])) remember(wave, stamp);
  wave_ = &wave;
  space_ = kind.space;
  polls_ = wave.site->spins;
  peeks_ = wave.site->peeks;
  acquires_ = kind.coherent || polls_ || peeks_;
  releases_ = kind.atomic() && has_acquires_[space];
  pool_acquired_ = false;
  acquired_ = {};
  if (releases_) {
    // An atomic passes on what those before it released, so what it acquires there need not be added.
    released_ = clock_on_signal(wave).release();
    if (!pools_[stamp.site]) pools_[stamp.site] = scatters(transfer);
    if (pools_[stamp.site]) signals_of(wave, space_)[pool].released.join(released_);
  }
  return acquires_ || releases_;
}

void Signalling::take(const VectorClock& knowledge) {
  if (knowledge == acquired_) return;
  VectorClock before = wave_->clock.others;
  wave_->clock.acquire(acquired_ = knowledge);
  if (space_ == Space::lds || wave_->clock.others == before) return;
  SignalRead& read = wave_->last_signal_read;
  if (wave_->knows_finished(read.stamp) || before != read.after) {
    read = {wave_->stamp(wave_->site->queue), std::move(before)};
  }
  read.after = wave_->clock.others;
}

void Signalling::acquire_stores(uint64_t bytes, Records& accesses) {
  for (Record& store : accesses) {
    if ((store.bytes & bytes) == 0 || store.mode != Mode::write) continue;
    // A read of a store that the wave has already heard of is one of data, and must not excuse a missing wait.
    if (!polls_ && !(peeks_ ? store.announces : store.is_atomic_store && !wave_->knows_issued(store))) continue;
    take(std::ranges::lower_bound(pasts_.at(source_of(store)), store.time, {}, &Past::time)->clock.release());
    store.is_observed = true;
  }
}

void Signalling::acquire(SignalWords& signals, uint64_t key) {
  const auto signal = signals.find(key);
  if (signal == signals.end() || (key == pool && std::exchange(pool_acquired_, true))) return;
  signal->second.observed = true;
  take(signal->second.released);
}

void Signalling::access(uint64_t line, uint64_t bytes, Records& accesses) {
  if (acquires_ && (polls_ || space_ == Space::global)) acquire_stores(bytes, accesses);
  SignalWords& signals = signals_of(*wave_, space_);
  if (signals.empty() && !releases_) return;
  const bool follows_pool =
      std::ranges::any_of(accesses, [&](const Record& each) { return (each.bytes & bytes) != 0 && pools_[each.site]; });
  if (acquires_ && follows_pool) acquire(signals, pool);
  for (unsigned byte = 0; byte < line_bytes && bytes >> byte != 0; byte += 4) {
    if ((bytes >> byte & 0xf) == 0) continue;
    const uint64_t key = key_of(signals, line + byte);
    if (acquires_) acquire(signals, key);
    if (!releases_ || pools_[wave_->site->index]) continue;
    signals[key].released.join(released_);
    if (follows_pool) signals[key].released.join(signals[pool].released);
  }
}

bool Signalling::was_observed(ShadowWave& wave, Space space, const Stamp& write, uint64_t address) {
  if (write.is_observed) return true;
  const SignalWords& signals = signals_of(wave, space);
  const auto signal = signals.find(pools_[write.site] ? pool : key_of(signals, address));
  return signal != signals.end() && signal->second.observed;
}

}  // namespace gcnkit::checker
