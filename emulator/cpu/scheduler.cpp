#include "emulator/cpu/scheduler.hpp"

#include <immintrin.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "emulator/cpu/observer.hpp"

namespace gcnkit::cpu {
namespace {

using emulation::Activity;

constexpr unsigned groups_between_stop_checks = 64;

/// Waits a little longer each time: first on the core, then by giving it up, then asleep.
class Backoff {
 public:
  void wait() {
    // The tries between waits may themselves be slow, with many waves or busy cores.
    constexpr unsigned waits_between_looks = 16;
    if (waits_ % waits_between_looks == waits_between_looks - 1) {
      const auto now = std::chrono::steady_clock::now();
      if (waits_ < waits_between_looks) began_ = now;
      if (now - began_ > std::chrono::milliseconds(20)) waits_ = spins + yields;
    }
    if (is_long()) return std::this_thread::sleep_for(std::chrono::microseconds(50));
    waits_++ < spins ? _mm_pause() : std::this_thread::yield();
  }
  void reset() { waits_ = 0; }
  /// Whether the wait has outlasted anything that a barrier between running threads takes.
  bool is_long() const { return waits_ >= spins + yields; }

 private:
  static constexpr unsigned spins = 256;
  static constexpr unsigned yields = 2048;

  unsigned waits_ = 0;
  std::chrono::steady_clock::time_point began_;
};

}  // namespace

void WaveScheduler::run(Dispatcher& dispatcher, unsigned worker) noexcept {
  dispatcher_ = &dispatcher;
  worker_ = worker;
  interprets_ = false;
  row_ = {};
  waves_offered_ = context_.waves_to_follow = 0;
  scratch_bytes_per_wave_ = dispatcher.dispatch.scratch_bytes_per_wave;
  claimed_ = dispatcher.share_of(worker);
  try {
    fibers_.make_room_for(dispatcher.frame_bytes);
    run_passes();
  } catch (...) {
    dispatcher.fail(std::current_exception());
  }
  abandon_groups();
  dispatcher.deadlocks.note_finished(worker);
}

void WaveScheduler::run_passes() {
  const Dispatch& dispatch = dispatcher_->dispatch;
  const bool communicates = dispatcher_->kernel.communicates;
  Backoff backoff;
  for (bool stalled = false; !dispatcher_->ending();) {
    // Another workgroup is only worth its memory if one that is here may be waiting for it.
    bool moved = (resident_.empty() || communicates || stalled) && admit();
    if (resident_.empty() && !has_work()) return;
    for (const auto& group : resident_) moved |= give_turn(*group);
    for (auto& group : resident_) {
      if (group->living != 0) continue;
      dispatcher_->retire_group(group->slot);
      spare_groups_.push_back(std::move(group));
    }
    std::erase(resident_, nullptr);

    // Waves should not spin through a turn for each workgroup that is this thread's to start.
    while (polled_ && communicates && (!claimed_.empty() || dispatch.observer != nullptr) && admit()) moved = true;

    // A wave that polls memory which others can change is never stuck for certain.
    const bool may_wake = std::exchange(polled_, false) && dispatch.shares_memory;
    dispatcher_->deadlocks.count_pass(worker_, !moved && !may_wake);
    stalled = !moved;
    moved ? backoff.reset() : backoff.wait();
    dispatcher_->check_stop();  // Waves that meet at every turn of their loops may not poll for seconds.
    if (backoff.is_long()) dispatcher_->check_deadlock();
  }
}

/// Workgroups are only left over if the dispatch is ending early. Its report says where their waves were.
void WaveScheduler::abandon_groups() {
  for (auto& group : resident_) {
    for (const ResidentWave& wave : group->members()) {
      if (wave.fiber == nullptr) continue;
      dispatcher_->report(wave.record);
      fibers_.release(*wave.fiber);
    }
    spare_groups_.push_back(std::move(group));
  }
  resident_.clear();
}

bool WaveScheduler::claim() {
  if (claimed_.empty() && dispatcher_->has_unclaimed()) claimed_ = dispatcher_->claim();
  return !claimed_.empty();
}

bool WaveScheduler::admit() {
  const auto slot = has_work() ? dispatcher_->admit_group() : std::nullopt;
  if (!slot) return false;
  if (!claim()) {
    dispatcher_->retire_group(*slot);
    return false;
  }
  if (spare_groups_.empty()) spare_groups_.push_back(std::make_unique<ResidentGroup>());
  resident_.push_back(std::move(spare_groups_.back()));
  spare_groups_.pop_back();
  ResidentGroup& group = *resident_.back();
  group.slot = *slot;
  group.scratch_offset = *slot * detail::waves_in(dispatcher_->dispatch.group) * scratch_bytes_per_wave_;
  group.die = 0;
  begin_group(group);
  return true;
}

WaveScheduler::GroupRow WaveScheduler::row_from(uint32_t number) const {
  const Dispatch& dispatch = dispatcher_->dispatch;
  std::array<uint32_t, 3> id = detail::group_id_of(number, dispatcher_->groups);
  const unsigned wave_count = detail::waves_of_group(id, dispatch.grid, dispatch.group);
  const uint32_t count = std::max(dispatch.grid.x / dispatch.group.x - id[0], 1U);  // A partial one comes alone.
  for (unsigned axis = 0; axis < 3; ++axis) id[axis] += dispatch.first_group_id[axis];
  return {{number, number + count}, id, wave_count};
}

/// Makes `group` the next of the workgroups that have been claimed.
void WaveScheduler::begin_group(ResidentGroup& group) {
  const Dispatch& dispatch = dispatcher_->dispatch;
  const uint32_t number = claimed_.first++;
  if (number - row_.groups.first >= row_.groups.end - row_.groups.first) row_ = row_from(number);
  group.id = row_.first_id;
  group.id[0] += number - row_.groups.first;
  if (const unsigned dies = dispatch.program.processor->dies; dies != 1) {
    group.die = dispatch.observer != nullptr ? dispatch.observer->die_of(number, dies) : die_in_turn(number, dies);
  }
  group.living = group.wave_count = row_.wave_count;
  group.at_barrier = 0;
  for (uint8_t i = 0; ResidentWave& wave : group.members()) {
    wave.state = WaveState::unstarted;
    wave.idle = false;
    wave.record = {.group = number, .wave = i++};
    wave.fiber = nullptr;
  }
  if (++groups_since_stop_check_ < groups_between_stop_checks) return;
  groups_since_stop_check_ = 0;
  dispatcher_->check_stop();
}

/// Returns whether any wave moved.
bool WaveScheduler::give_turn(ResidentGroup& group) {
  group_ = &group;
  bool moved = false;
  for (bool again = true; again && !dispatcher_->ending();) {
    bool polled = false;
    for (unsigned i = 0; i < group.wave_count && !dispatcher_->ending(); ++i) {
      ResidentWave& wave = group.waves[i];
      if (wave.state == WaveState::at_barrier || wave.state == WaveState::pacing || wave.state == WaveState::ended) {
        continue;
      }
      if (wave.state == WaveState::at_gws && !gws_of(wave).retry(wave.gws)) continue;
      moved_ = true;
      switch_to(wave);
      moved |= moved_;
      polled |= wave_->state == WaveState::ready;
    }
    const auto any_released = [&] {
      return std::ranges::count(group.members(), WaveState::released, &ResidentWave::state) != 0;
    };
    if (!any_released()) release(WaveState::pacing);
    again = any_released() && !polled;
    polled_ |= polled;
  }
  return moved;
}

void WaveScheduler::switch_to(ResidentWave& wave) {
  if (wave.fiber == nullptr) wave.fiber = &fibers_.create();
  wave_ = &wave;
  wave.state = WaveState::ready;
  if (interprets_) describe_wave();  // A whole kernel has read it all at its start.
  fibers_.switch_to(*wave.fiber);
}

/// At a barrier and at a wave's end, it is quicker to go straight on to another wave of the workgroup.
WaveScheduler::ResidentWave* WaveScheduler::wave_to_go_on_to() {
  for (ResidentWave& wave : group_->members()) {
    if (wave.state == WaveState::released || (wave.state == WaveState::unstarted && fibers_.has_spare())) return &wave;
  }
  return nullptr;
}

void WaveScheduler::suspend(WaveState state, Activity activity, int32_t pc) {
  wave_->state = state;
  wave_->record.activity = activity;
  wave_->record.pc = pc;
  ResidentWave* next = state == WaveState::at_barrier ? wave_to_go_on_to() : nullptr;
  next != nullptr ? switch_to(*next) : fibers_.yield();
}

inline void WaveScheduler::describe_wave() {
  context_.group_id = group_->id;
  context_.wave_in_group = wave_->record.wave;
  context_.die = group_->die;
  context_.scratch_offset = group_->scratch_offset + wave_->record.wave * scratch_bytes_per_wave_;
  context_.lds = group_->lds.data();
}

/// No other wave of the workgroup has started, since this is its first.
inline void WaveScheduler::offer_batch() {
  if (group_->wave_count != detail::waves_in(dispatcher_->dispatch.group)) return;
  const bool is_latest = claimed_.first == wave_->record.group + 1;
  const uint32_t following = is_latest ? std::min(claimed_.end, row_.groups.end) - claimed_.first : 0;
  waves_offered_ = std::min(following + 1, groups_between_stop_checks) * group_->wave_count - 1;
  context_.waves_to_follow = waves_offered_;
}

void WaveScheduler::end_batch() {
  if (std::exchange(waves_offered_, 0) == std::exchange(context_.waves_to_follow, 0)) return;
  Fiber* const fiber = std::exchange(wave_->fiber, nullptr);
  if (const uint32_t moved = context_.group_id[0] - group_->id[0]; moved != 0) {
    claimed_.first += moved - 1;
    groups_since_stop_check_ += moved - 1;
    begin_group(*group_);
  }
  for (ResidentWave& wave : group_->members().first(context_.wave_in_group)) wave.state = WaveState::ended;
  group_->living -= context_.wave_in_group;
  wave_ = &group_->waves[context_.wave_in_group];
  wave_->state = WaveState::ready;
  wave_->fiber = fiber;
}

/// The body of every fiber.
void WaveScheduler::run_waves() {
  Fiber* const fiber = wave_->fiber;
  for (ResidentWave* wave = wave_; wave != nullptr; wave = end_wave_and_find_next()) {
    wave_ = wave;
    wave->fiber = fiber;
    wave->state = WaveState::ready;
    describe_wave();
    if (const WaveFunction function = dispatcher_->function()) {
      if (wave->record.wave == 0) offer_batch();
      function(&context_);
      end_batch();
    } else {
      interprets_ = true;
      dispatcher_->kernel.interpreter()->run(context_);
      if (group_->living == 1) dispatcher_->count_interpreted_group();
    }
  }
  ResidentWave* next = dispatcher_->ending() ? nullptr : wave_to_go_on_to();
  if (next != nullptr && next->fiber == nullptr) next = nullptr;  // It could be given the stack that is in use here.
  fibers_.release(*fiber);
  next != nullptr ? switch_to(*next) : fibers_.yield();
}

/// The next wave must be one that has not started, since it takes over this fiber.
inline WaveScheduler::ResidentWave* WaveScheduler::end_wave_and_find_next() {
  ResidentGroup& group = *group_;
  wave_->state = WaveState::ended;
  wave_->fiber = nullptr;
  moved_ = true;
  --group.living;
  if (group.at_barrier != 0 && group.at_barrier == group.living) release_barrier();
  const unsigned next = wave_->record.wave + 1;
  if (next < group.wave_count && group.waves[next].state == WaveState::unstarted) return &group.waves[next];
  if (group.living != 0 || dispatcher_->ending() || !claim()) return nullptr;
  begin_group(group);
  return group.waves.data();
}

// As on GCN, a wave that has ended no longer counts.
void WaveScheduler::barrier(int32_t pc) {
  wave_->idle = false;
  if (++group_->at_barrier == group_->living) return release_barrier();
  suspend(WaveState::at_barrier, Activity::s_barrier, pc);
}

void WaveScheduler::release_barrier() {
  group_->at_barrier = 0;
  release(WaveState::at_barrier);
}

void WaveScheduler::release(WaveState waiting) {
  for (ResidentWave& wave : group_->members()) {
    if (wave.state == waiting) wave.state = WaveState::released;
  }
}

void WaveScheduler::gws(int32_t pc, uint8_t resource, emulation::GwsWait operation) {
  wave_->idle = false;
  wave_->record.resource = resource;
  wave_->gws = operation;
  if (gws_of(*wave_).begin(wave_->gws)) return;
  const bool is_barrier = operation.operation == emulation::GwsOperation::barrier;
  suspend(WaveState::at_gws, is_barrier ? Activity::gws_barrier : Activity::gws_semaphore, pc);
}

emulation::HostGws WaveScheduler::gws_of(const ResidentWave& wave) const {
  const Dispatch& dispatch = dispatcher_->dispatch;
  return emulation::HostGws(dispatch.gws->resources[dispatch.gws_base + wave.record.resource]);
}

// An idle wave polls again after one turn. If that turn is idle too, and in the same loop, nothing at all has happened.
void WaveScheduler::poll(int32_t pc, bool idle) {
  end_batch();
  moved_ = !(idle && wave_->idle && wave_->record.pc == pc);
  wave_->idle = idle;
  if (moved_) dispatcher_->check_stop();
  suspend(WaveState::ready, idle ? Activity::spinning : Activity::running, pc);
}

}  // namespace gcnkit::cpu
