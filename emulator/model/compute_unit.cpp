#include "emulator/model/compute_unit.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace gcnkit::timing {
namespace {

using Kind = TimedSite::Kind;

constexpr size_t longest_timeline = 100'000;

Cycles turn_after(Cycles time) { return (time + issue_period - 1) / issue_period * issue_period; }

/// These are by Gate.
constexpr Stall busy_stalls[] = {Stall::scalar_busy, Stall::scalar_busy, Stall::vector_busy,
                                 Stall::matrix_busy, Stall::lds_busy,    Stall::l1_busy};
constexpr Unit gate_units[] = {Unit::scalar, Unit::scalar, Unit::vector, Unit::matrix, Unit::lds, Unit::l1};

Stall stall_for(Kind access) {
  return access == Kind::lds ? Stall::lds : access == Kind::scalar_memory ? Stall::scalar_memory : Stall::vector_memory;
}

}  // namespace

ComputeUnit::ComputeUnit(const Shared& shared, unsigned die, bool draws_timeline)
    : die(die),
      shared_(shared),
      draws_timeline_(draws_timeline),
      most_in_flight_(isa::no_wait(shared.chip.processor)),
      paths_(shared.chip, die, shared.memory, shared.tally) {}

void ComputeUnit::start(TimedGroup& group, Cycles time) {
  for (TimedWave& wave : group.waves) {
    // The emptiest SIMD gets the wave, and equals take turns.
    unsigned chosen = waves_started_ % simds_per_cu;
    for (unsigned i = 1; i < simds_per_cu; ++i) {
      const unsigned other = (waves_started_ + i) % simds_per_cu;
      if (simds_[other].waves.size() < simds_[chosen].waves.size()) chosen = other;
    }
    Simd& simd = simds_[chosen];
    wave.unit = this;
    wave.simd = chosen;
    wave.slot = std::countr_one(simd.slots_taken);
    wave.age = waves_started_++;
    wave.ready = turn_after(time);
    simd.slots_taken |= 1U << wave.slot;
    simd.waves.push_back(&wave);
    wake(simd, wave.ready);
  }
  waves_ += group.waves.size();
  shared_.tally.most_waves = std::max(shared_.tally.most_waves, waves_);
}

void ComputeUnit::wake(Simd& simd, Cycles time) {
  simd.next = std::min(simd.next, time);
  next_ = std::min(next_, time);
}

void ComputeUnit::run_until(Cycles end) {
  while (next_ < end) {
    const Cycles now = next_;
    // The SIMDs' turns really lie a cycle apart, so none is always the first at LDS or the L1.
    for (unsigned i = 0; i < simds_per_cu; ++i) {
      Simd& simd = simds_[(now / issue_period + i) % simds_per_cu];
      if (simd.next <= now) take_turn(simd, now);
    }
    next_ = std::min({simds_[0].next, simds_[1].next, simds_[2].next, simds_[3].next});
  }
}

void ComputeUnit::take_turn(Simd& simd, Cycles now) {
  simd.next = never;
  Cycles next = never;
  for (size_t i = 0; i < simd.waves.size(); ++i) {
    TimedWave& wave = *simd.waves[i];
    if (wave.ready <= now && wave.next == wave.strand.trace.size() && !refill(wave, now)) {
      end_wave(simd, wave, now);
      --i;
      continue;
    }
    if (std::max(wave.ready, simd.opening(wave.gate)) <= now) issue(simd, wave, now);
    next = std::min(next, std::max(wave.ready, simd.opening(wave.gate)));
  }
  simd.next = std::min(simd.next, next);
  if (std::exchange(simd.needs_sorting, false)) {
    std::ranges::sort(simd.waves, {}, [](const TimedWave* wave) { return std::pair(-wave->priority, wave->age); });
  }
}

/// Returns false if the wave has no more instructions.
bool ComputeUnit::refill(TimedWave& wave, Cycles now) {
  if (wave.strand.has_ended) return false;
  shared_.executor.advance(wave.strand, now);
  wave.next = wave.next_line = 0;
  prepare(wave);
  return !wave.strand.trace.empty();
}

/// Finds what holds the wave's next instruction up, apart from other waves.
void ComputeUnit::prepare(TimedWave& wave) {
  wave.gate = Gate::none;
  if (wave.next == wave.strand.trace.size()) return;
  const uint32_t index = wave.strand.trace[wave.next].site;
  const TimedSite& site = shared_.code.sites[index];
  wave.gate = site.gate;
  const bool has_jumped = index != wave.last_site + 1 || site.follows_jump;
  if (site.flag_delay != 0 && !has_jumped) stall(wave, index, Stall::hazard, wave.ready + site.flag_delay);
  if (has_jumped || site.last_block != wave.block) fetch(wave, index, has_jumped);
  switch (site.kind) {
    case Kind::scalar: return stall(wave, index, Stall::hazard, wave.scalars_ready);
    // A counter that is full holds the next access back.
    case Kind::vector_memory: return await(wave, index, wave.vmcnt.all_but(most_in_flight_[isa::vmcnt] - 1));
    case Kind::lds:
    case Kind::scalar_memory: return await(wave, index, wave.lgkmcnt.all_but(most_in_flight_[isa::lgkmcnt] - 1));
    default: return;
  }
}

// A wave has room for two blocks of code. It asks for the next when it has issued the last byte of one, and that takes
// as long as the target of a branch does. So a lone wave is held up by each instruction that lies across two blocks.
void ComputeUnit::fetch(TimedWave& wave, uint32_t index, bool has_jumped) {
  const TimedSite& site = shared_.code.sites[index];
  const Cycles latency = shared_.chip.design.taken_branch, interval = shared_.chip.design.fetch_interval;
  if (has_jumped) {
    if (wave.last_site != TimedWave::no_site) stall(wave, wave.last_site, Stall::branch, wave.last_issue + latency);
    wave.block = site.first_block;
    wave.next_block_ready = wave.ready + interval;
  }
  if (shared_.code.overflows_instruction_cache) {
    stall(wave, index, Stall::fetch, paths_.fetch(site.last_block, wave.ready));
  }
  if (std::exchange(wave.block, site.last_block) == site.last_block || interval == 0) return;
  stall(wave, index, Stall::fetch, wave.next_block_ready);
  const Cycles room = site.first_block != site.last_block ? wave.ready : wave.last_issue;
  wave.next_block_ready = std::max(wave.next_block_ready + interval, room + latency);
}

void ComputeUnit::issue(Simd& simd, TimedWave& wave, Cycles now) {
  const Executed& executed = wave.strand.trace[wave.next++];
  const uint32_t index = wave.last_site = executed.site;
  const TimedSite& site = shared_.code.sites[index];
  Tally& tally = shared_.tally;
  stall(wave, index, busy_stalls[static_cast<size_t>(site.gate)], now);

  // Only the ALUs hold a wave for as long as they work.
  const bool holds_wave = site.kind == Kind::vector || site.kind == Kind::scalar || site.kind == Kind::idle;
  const Cycles cycles = holds_wave ? site.cycles : issue_period;
  wave.last_issue = now;
  wave.ready = now + cycles;
  ++tally.work;
  ++tally.sites[index].executions;
  tally.sites[index].issue += cycles;
  if (draws_timeline_) {
    draw(wave, {.start = now, .end = wave.ready, .line = index, .unit = gate_units[static_cast<size_t>(site.gate)]});
  }

  switch (site.kind) {
    case Kind::vector:
      simd.opening(Gate::vector) = wave.ready;
      simd.opening(Gate::matrix) = std::max(wave.ready, simd.matrix_free);
      tally.of(Unit::vector) += cycles;
      if (site.delays_scalars) wave.scalars_ready = now + static_cast<Cycles>(shared_.chip.design.vector_to_scalar);
      break;
    case Kind::matrix:
      simd.opening(Gate::vector) = now + site.value;
      simd.opening(Gate::matrix) = simd.matrix_free = now + site.cycles;
      tally.of(Unit::vector) += issue_period;
      tally.of(Unit::matrix) += site.cycles;
      break;
    case Kind::scalar:
      if (site.gate == Gate::none) break;
      simd.opening(Gate::scalar) = now + issue_period;
      tally.of(Unit::scalar) += issue_period;
      break;
    case Kind::lds:
    case Kind::vector_memory:
    case Kind::scalar_memory: issue_access(simd, wave, executed, now); break;
    case Kind::wait: wait(wave, index, site.counts); break;
    case Kind::end: wait(wave, index, {}); break;
    case Kind::sleep: stall(wave, index, Stall::sleep, now + site.cycles); break;
    case Kind::set_priority:
      wave.priority = site.value;
      simd.needs_sorting = true;
      break;
    case Kind::barrier:
      block(wave);
      ++wave.group->at_barrier;
      open_barrier(*wave.group, now);
      break;
    case Kind::gws:
      if (wave.next != wave.strand.trace.size()) break;  // VSKIP has skipped it.
      block(wave);
      shared_.surroundings.begin_gws(wave, now);
      break;
    case Kind::idle: break;
  }
  prepare(wave);
}

void ComputeUnit::issue_access(Simd& simd, TimedWave& wave, const Executed& executed, Cycles now) {
  const TimedSite& site = shared_.code.sites[executed.site];
  const DataPaths::Access access{site,
                                 executed,
                                 std::span(wave.strand.lines).subspan(wave.next_line, executed.lines),
                                 wave.strand.record.group,
                                 wave.simd,
                                 now};
  wave.next_line += executed.lines;
  shared_.tally.work += executed.lines;
  shared_.tally.sites[executed.site].lines += executed.lines;
  shared_.tally.sites[executed.site].conflicts += executed.conflicts;

  Cycles room = 0;
  if (site.kind == Kind::scalar_memory) {
    wave.lgkmcnt.push(paths_.scalar_memory(access), executed.site);
    room = now + site.cycles;
    shared_.tally.of(Unit::scalar) += site.cycles;
  } else if (site.kind == Kind::lds) {
    wave.lgkmcnt.push(paths_.lds(access), executed.site);
    room = paths_.lds_has_room(wave.simd);
  } else {
    // A flat access may lead to LDS, and a load may put its result there.
    Cycles done = executed.lds_cycles != 0 ? paths_.lds(access) : 0;
    if (executed.lines != 0 || done == 0) done = std::max(done, paths_.vector_memory(access));
    wave.vmcnt.push(done, executed.site);
    if (site.is_flat) wave.lgkmcnt.push(done, executed.site);
    room = paths_.l1_has_room(wave.simd);
  }
  simd.opening(site.gate) = std::max(turn_after(room), now + issue_period);
}

void ComputeUnit::wait(TimedWave& wave, uint32_t site, isa::Counts counts) {
  const InFlight::Entry& vector = wave.vmcnt.all_but(counts[isa::vmcnt]);
  const InFlight::Entry& other = wave.lgkmcnt.all_but(counts[isa::lgkmcnt]);
  await(wave, site, vector.done >= other.done ? vector : other);
}

void ComputeUnit::await(TimedWave& wave, uint32_t site, const InFlight::Entry& access) {
  if (access.done <= wave.ready) return;
  shared_.tally.sites[site].add_awaited(access.site, turn_after(access.done) - wave.ready);
  stall(wave, site, stall_for(shared_.code.sites[access.site].kind), access.done);
}

void ComputeUnit::block(TimedWave& wave) { wave.blocked_since = std::exchange(wave.ready, never); }

void ComputeUnit::release(TimedWave& wave, Stall cause, Cycles time) {
  wave.ready = wave.blocked_since;
  stall(wave, wave.last_site, cause, time);
  wake(simds_[wave.simd], wave.ready);
}

// A wave that has ended no longer counts.
void ComputeUnit::open_barrier(TimedGroup& group, Cycles now) {
  if (group.at_barrier == 0 || group.at_barrier != group.living) return;
  const Cycles latency = group.living > 1 ? shared_.chip.design.barrier_latency : issue_period;
  group.at_barrier = 0;
  for (TimedWave& wave : group.waves) {
    if (wave.ready == never) release(wave, Stall::barrier, now + latency);
  }
}

void ComputeUnit::end_wave(Simd& simd, TimedWave& wave, Cycles now) {
  std::erase(simd.waves, &wave);
  simd.slots_taken &= ~(1U << wave.slot);
  --waves_;
  TimedGroup& group = *wave.group;
  --group.living == 0 ? shared_.surroundings.end_group(*this, group, now) : open_barrier(group, now);
}

void ComputeUnit::stall(TimedWave& wave, uint32_t site, Stall cause, Cycles until) {
  if (until <= wave.ready) return;
  until = turn_after(until);
  shared_.tally.sites[site].stalls[static_cast<size_t>(cause)] += until - wave.ready;
  if (draws_timeline_) draw(wave, {.start = wave.ready, .end = until, .line = site, .stall = cause});
  wave.ready = until;
}

void ComputeUnit::draw(const TimedWave& wave, TimelineSlice slice) {
  if (shared_.tally.timeline.size() == longest_timeline) return;
  slice.group = wave.strand.record.group;
  slice.wave = wave.strand.record.wave;
  slice.simd = wave.simd;
  slice.slot = wave.slot;
  shared_.tally.timeline.push_back(slice);
}

}  // namespace gcnkit::timing
