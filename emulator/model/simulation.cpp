#include "emulator/model/simulation.hpp"

#include <algorithm>
#include <utility>

#include "asm/support/bytes.hpp"
#include "runtime/core/grid.hpp"

namespace gcnkit::timing {
namespace {

constexpr Cycles window = 64;
constexpr uint64_t work_between_checks = 1 << 16;
/// Starting a wave takes the host about as long as so many instructions.
constexpr uint64_t work_of_a_start = 20;

}  // namespace

Simulation::Simulation(const Subject& subject, const Portion& portion, Selection selection, Journal* journal)
    : subject_(subject),
      portion_(portion),
      selection_(std::move(selection)),
      dispatcher_(subject.kernel, subject.dispatch, subject.stop, 1),
      executor_(std::make_unique<Executor>(dispatcher_, subject.code, subject.chip, journal)),
      memory_(subject.chip, portion, subject.footprint),
      queues_(portion.dies) {
  tally.sites.resize(subject.code.sites.size());
  const ComputeUnit::Shared shared{subject.chip, subject.code, *executor_, memory_, tally, *this};
  for (unsigned i = 0; i < std::min<uint64_t>(portion.compute_units, selection_.count); ++i) {
    units_.emplace_back(shared, i % portion.dies, i == 0 && subject.draws_timeline);
  }
  // Scratch memory has room for only so many workgroups.
  uint64_t rooms = uint64_t{std::max(subject.groups_per_cu, 1U)} * units_.size();
  if (subject.dispatch.scratch_bytes_per_wave != 0) {
    rooms = std::min<uint64_t>(rooms, std::max(subject.dispatch.resident_groups, 1U));
  }
  for (uint64_t i = 0; i < rooms; ++i) {
    ComputeUnit& unit = units_[i % units_.size()];
    queues_[unit.die].rooms.push_back({&unit, 0});
  }
  for (unsigned die = 0; die < portion.dies; ++die) skip_to_own_group(die);
}

/// Workgroups are dealt to the dies in turn.
void Simulation::skip_to_own_group(unsigned die) {
  uint64_t& next = queues_[die].next;
  while (next < selection_.count && next % portion_.compute_units % portion_.dies != die) ++next;
}

bool Simulation::run(uint64_t most_work) {
  uint64_t next_check = work_between_checks;
  for (Cycles now = 0; groups_ended_ != selection_.count && tally.work < most_work;) {
    memory_.now = now;
    const Cycles end = now + window;
    dispatch_until(end);
    for (ComputeUnit& unit : units_) unit.run_until(end);
    const Cycles next_start = dispatch_until(end);
    now = next_start;
    for (const ComputeUnit& unit : units_) now = std::min(now, unit.next());

    if (now == never && groups_ended_ != selection_.count) dispatcher_.fail_in_deadlock();
    if (tally.work >= next_check) {
      next_check = tally.work + work_between_checks;
      dispatcher_.check_stop();
      if ((is_stuck() && next_start == never) || executor_->awaits_outsider()) dispatcher_.fail_in_deadlock();
    }
    if (dispatcher_.ending()) report_failure();
  }
  for (const auto& [level, unit] :
       {std::pair{Level::l2, Unit::l2}, {Level::last_cache, Unit::last_cache}, {Level::memory, Unit::memory}}) {
    const Traffic traffic = memory_.traffic_of(level);
    tally.of(unit) = traffic.weighted;
    tally.traffic.push_back({unit, traffic.bytes});
  }
  tally.of(Unit::atomics) = memory_.longest_hold();
  return groups_ended_ == selection_.count;
}

Cycles Simulation::dispatch_until(Cycles end) {
  const Design& design = subject_.chip.design;
  const uint64_t round = uint64_t{std::max(subject_.groups_per_cu, 1U)} * units_.size();
  Cycles next_start = never;
  for (unsigned die = 0; die < portion_.dies; ++die) {
    DieQueue& queue = queues_[die];
    for (; queue.next != selection_.count && !queue.rooms.empty(); queue.rooms.pop_front()) {
      const double start = std::max<double>(queue.free_at, queue.rooms.front().since);
      if (start >= end) {
        next_start = std::min(next_start, static_cast<Cycles>(start));
        break;
      }
      TimedGroup& group = new_group(selection_.group_at(queue.next++), die);
      skip_to_own_group(die);
      const double interval = std::max(design.group_interval, design.wave_interval * group.waves.size());
      queue.free_at = start + interval / portion_.of_die;
      queue.rooms.front().unit->start(group, start + design.group_start);
      tally.of(Unit::dispatcher) += interval;
      tally.work += work_of_a_start * group.waves.size();
      if (++tally.groups % round == 0) rounds.push_back(start);
    }
  }
  return next_start;
}

TimedGroup& Simulation::new_group(uint32_t number, unsigned die) {
  const cpu::Dispatch& dispatch = subject_.dispatch;
  if (spare_groups_.empty()) {
    spare_groups_.push_back(&groups_.emplace_back());
    groups_.back().scratch_slot = groups_.size() - 1;
  }
  TimedGroup& group = *spare_groups_.back();
  spare_groups_.pop_back();
  group.lds.resize(align_up(dispatch.lds_bytes, subject_.chip.processor.lds_granule()) + sizeof(cpu::Lanes));
  group.living = detail::waves_of_group(detail::group_id_of(number, dispatcher_.groups), dispatch.grid, dispatch.group);
  group.waves.resize(group.living);
  for (uint8_t i = 0; TimedWave& wave : group.waves) {
    // The counters and the room for a trace are kept. All that the counters hold lies in the past.
    wave.gate = Gate::none;
    wave.priority = wave.next = 0;
    wave.last_site = TimedWave::no_site;
    wave.group = &group;
    Strand& strand = wave.strand;
    strand.trace.clear();
    strand.idle_polls = 0;
    strand.has_ended = false;
    strand.die = die;
    strand.scratch_offset =
        (group.scratch_slot * detail::waves_in(dispatch.group) + i) * dispatch.scratch_bytes_per_wave;
    strand.lds = group.lds.data();
    strand.record = {.group = number, .wave = i++};
  }
  return group;
}

void Simulation::end_group(ComputeUnit& unit, TimedGroup& group, Cycles now) {
  queues_[unit.die].rooms.push_back({&unit, now});
  spare_groups_.push_back(&group);
  tally.cycles = std::max(tally.cycles, now);
  first_end = std::min(first_end, now);
  ++groups_ended_;
}

emulation::HostGws Simulation::gws_of(const TimedWave& wave) const {
  const cpu::Dispatch& dispatch = subject_.dispatch;
  return emulation::HostGws(dispatch.gws->resources[dispatch.gws_base + wave.strand.record.resource]);
}

// The unit takes one arrival, or lets one wave go, at a time.
void Simulation::begin_gws(TimedWave& wave, Cycles now) {
  const Design& design = subject_.chip.design;
  const auto take_unit = [&] { return gws_free_ = std::max(gws_free_, memory_.now) + design.gws_interval; };
  const auto release = [&](TimedWave& waiting) {
    waiting.unit->release(waiting, Stall::gws, std::max(take_unit(), now) + static_cast<Cycles>(design.gws_latency));
  };
  if (!gws_of(wave).begin(wave.strand.gws)) {
    take_unit();
    return at_gws_.push_back(&wave);
  }
  release(wave);
  const auto passes = [&](TimedWave* waiting) {
    const bool passed = gws_of(*waiting).retry(waiting->strand.gws);
    if (passed) release(*waiting);
    return passed;
  };
  while (std::erase_if(at_gws_, passes) != 0) continue;
}

/// Whether, since the last progress, every wave that is not blocked has gone idly round its loop several times. As
/// cpu/deadlock.hpp explains, none will then ever do anything else.
bool Simulation::is_stuck() {
  constexpr unsigned polls_needed = 3;
  const bool progressed = executor_->take_progress();
  bool stuck = !progressed;
  for (TimedGroup& group : groups_) {
    for (TimedWave& wave : group.waves) {
      Strand& strand = wave.strand;
      if (progressed) strand.idle_polls = std::min(strand.idle_polls, 1U);
      const bool is_gone = strand.has_ended && wave.next == strand.trace.size() && wave.ready <= memory_.now;
      stuck &= is_gone || wave.ready == never || strand.idle_polls > polls_needed;
    }
  }
  return stuck;
}

void Simulation::report_failure() {
  for (const TimedGroup& group : groups_) {
    for (const TimedWave& wave : group.waves) {
      if (wave.strand.fiber != nullptr) dispatcher_.report(wave.strand.record);
    }
  }
  dispatcher_.throw_if_failed();
}

}  // namespace gcnkit::timing
