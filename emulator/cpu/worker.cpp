#include "emulator/cpu/worker.hpp"

#include <immintrin.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <utility>

#include "emulator/cpu/backoff.hpp"
#include "emulator/cpu/observer.hpp"

namespace gcnkit::cpu {
namespace {

using emulation::Activity;
namespace fibers = boost::context::detail;

constexpr unsigned groups_between_stop_checks = 64;

/// Sets the thread's denormal mode for as long as it lives, whatever mode its owner had.
class FloatControl {
 public:
  explicit FloatControl(bool flush) {
    _mm_setcsr(_MM_MASK_MASK | (flush ? _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON : 0));
  }
  ~FloatControl() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
};

uint64_t nanoseconds(Context* /*context*/) {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

Worker::Worker() : Context{} {
  calls = {.access = forward<&Worker::on_access>,
           .find_region = forward<&Worker::on_find_region>,
           .barrier = forward<&Worker::on_barrier>,
           .gws = forward<&Worker::on_gws>,
           .poll = forward<&Worker::on_poll>,
           .trap = forward<&Worker::on_trap>,
           .clock = nanoseconds,
           .step = forward<&Worker::on_step>,
           .show = forward<&Worker::on_show>,
           .remark = forward<&Worker::on_remark>};
}

void Worker::work(Run& run, unsigned index) noexcept {
  index_ = index;
  const FloatControl control(run.kernel.flushes_denormals);
  try {
    attach(run);
    schedule();
  } catch (...) {
    run.fail(std::current_exception());
  }
  detach();
}

void Worker::attach(Run& run) {
  const Dispatch& dispatch = run.dispatch;
  run_ = &run;
  claimed_ = run.share_of(index_);
  memory_.attach(*dispatch.memory);
  stacks_.make_room_for(run.kernel.code.frame_bytes());
  regions.fill({});
  user_sgprs = dispatch.user_sgprs;
  gds_address = dispatch.gds_address;
  grid_size = {dispatch.grid.x, dispatch.grid.y, dispatch.grid.z};
  entry_address = dispatch.image_address + dispatch.program.entry;
  arguments = dispatch.arguments.data();
}

void Worker::schedule() {
  Backoff backoff;
  for (bool stalled = false; !run_->ending();) {
    // Another workgroup is only worth its memory if one that is here may be waiting for it.
    bool moved = (resident_.empty() || run_->kernel.communicates || stalled) && admit();
    if (resident_.empty() && !has_work()) return;
    for (const auto& group : resident_) moved |= give_turn(*group);
    for (auto& group : resident_) {
      if (group->living != 0) continue;
      run_->retire_group(group->slot);
      spare_groups_.push_back(std::move(group));
    }
    std::erase(resident_, nullptr);

    // Waves should not spin through a turn for each workgroup that is this thread's to start.
    const auto has_own_work = [&] { return claimed_.first != claimed_.end || run_->dispatch.observer != nullptr; };
    while (polled_ && run_->kernel.communicates && has_own_work() && admit()) moved = true;

    // A wave that polls memory which others can change is never stuck for certain.
    const bool may_wake = std::exchange(polled_, false) && run_->dispatch.shares_memory;
    run_->note_pass(index_, !moved && !may_wake);
    stalled = !moved;
    if (moved) {
      backoff.reset();
    } else {
      backoff.wait();
    }
    run_->check_stop();  // waves that meet at every turn of their loops may not poll for seconds
    if (backoff.is_long()) run_->look_for_deadlock();
  }
}

void Worker::detach() {
  std::vector<emulation::WaveRecord> unfinished;
  for (auto& group : resident_) {
    for (const Wave& wave : group->members()) {
      if (wave.state == State::unborn || wave.state == State::ended) continue;
      unfinished.push_back(wave.record);
      stacks_.give_back(wave.stack);
    }
    spare_groups_.push_back(std::move(group));
  }
  resident_.clear();
  memory_.detach();
  if (!unfinished.empty()) run_->report(unfinished);
  run_->note_finished(index_);
}

bool Worker::has_work() const { return claimed_.first != claimed_.end || run_->has_unclaimed(); }

bool Worker::claim() {
  if (claimed_.first == claimed_.end && run_->has_unclaimed()) claimed_ = run_->claim();
  return claimed_.first != claimed_.end;
}

bool Worker::admit() {
  if (!has_work() || !run_->reserve_room()) return false;
  const unsigned slot = run_->take_slot();
  if (!claim()) {
    run_->retire_group(slot);
    return false;
  }
  if (spare_groups_.empty()) spare_groups_.push_back(std::make_unique<Group>());
  resident_.push_back(std::move(spare_groups_.back()));
  spare_groups_.pop_back();
  resident_.back()->slot = slot;
  begin_group(*resident_.back(), claimed_.first++);
  return true;
}

void Worker::begin_group(Group& group, uint32_t number) {
  const Dispatch& dispatch = run_->dispatch;
  group.id = detail::group_id_of(number, run_->groups);
  uint32_t items = 1;
  for (unsigned axis = 0; axis < 3; ++axis) {
    items *= std::min(dispatch.group[axis], dispatch.grid[axis] - group.id[axis] * dispatch.group[axis]);
  }
  group.living = group.wave_count = (items + wave_size - 1) / wave_size;
  group.at_barrier = 0;
  for (unsigned i = 0; i < group.wave_count; ++i) {
    group.waves[i] = {.record = {.group = number, .wave = static_cast<uint8_t>(i)}};
  }
  if (++admissions_ % groups_between_stop_checks == 0) run_->check_stop();
}

/// Runs the workgroup from barrier to barrier, until it has ended or one of its waves has polled or waits for GWS.
bool Worker::give_turn(Group& group) {
  group_ = &group;
  bool moved = false;
  for (bool again = true; again && !run_->ending();) {
    bool polled = false;
    for (unsigned i = 0; i < group.wave_count && !run_->ending(); ++i) {
      Wave& wave = group.waves[i];
      if (wave.state == State::at_barrier || wave.state == State::ended) continue;
      if (wave.state == State::at_gws && !gws_of(wave).retry(wave.gws)) continue;
      moved_ = true;
      resume(wave);
      moved |= moved_;
      polled |= wave_->state == State::ready;
    }
    again = std::ranges::count(group.members(), State::released, &Wave::state) != 0 && !polled;
    polled_ |= polled;
  }
  return moved;
}

void Worker::switch_to(Continuation next, Continuation& own) {
  leaving_ = &own;
  const Continuation left = fibers::jump_fcontext(next, this).fctx;
  *leaving_ = left;
}

Worker::Continuation Worker::wake(Wave& wave) {
  wave_ = &wave;
  if (std::exchange(wave.state, State::ready) != State::unborn) return wave.continuation;
  wave.stack = stacks_.take();
  return fibers::make_fcontext(wave.stack, stacks_.depth(), run_waves);
}

void Worker::resume(Wave& wave) { switch_to(wake(wave), scheduler_); }

// Waves that never wait run one after another on a single fiber, at the cost of a call each.
void Worker::run_waves(fibers::transfer_t from) {
  Worker& self = *static_cast<Worker*>(from.data);
  *self.leaving_ = from.fctx;
  std::byte* const stack = self.wave_->stack;
  const WaveFunction function = self.run_->kernel.code.function();
  const Dispatch& dispatch = self.run_->dispatch;
  for (Wave* wave = self.wave_; wave != nullptr; wave = self.end_wave_and_find_next()) {
    self.wave_ = wave;
    wave->stack = stack;
    wave->state = State::ready;
    self.group_id = self.group_->id;
    self.wave_in_group = wave->record.wave;
    self.scratch_offset =
        (self.group_->slot * detail::waves_in(dispatch.group) + wave->record.wave) * dispatch.scratch_bytes_per_wave;
    self.lds = self.group_->lds.data();
    function(&self);
  }
  Continuation ended = nullptr;
  self.stacks_.give_back(stack);
  self.switch_to(self.scheduler_, ended);
}

Worker::Wave* Worker::end_wave_and_find_next() {
  Group& group = *group_;
  wave_->state = State::ended;
  moved_ = true;
  --group.living;
  if (group.at_barrier != 0 && group.at_barrier == group.living) release_barrier(group);
  const unsigned next = wave_->record.wave + 1;
  if (next < group.wave_count && group.waves[next].state == State::unborn) return &group.waves[next];
  if (group.living != 0 || run_->ending() || !claim()) return nullptr;
  begin_group(group, claimed_.first++);
  return group.waves.data();
}

void Worker::release_barrier(Group& group) {
  group.at_barrier = 0;
  for (Wave& wave : group.members()) {
    if (wave.state == State::at_barrier) wave.state = State::released;
  }
}

emulation::HostGws Worker::gws_of(const Wave& wave) const {
  return emulation::HostGws(run_->dispatch.gws->resources[run_->dispatch.gws_base + wave.record.resource]);
}

void Worker::suspend(State state, Activity activity, int32_t pc) {
  wave_->state = state;
  wave_->record.activity = activity;
  wave_->record.pc = pc;
  Wave& own = *wave_;
  // At a barrier it is quicker to go straight on to a wave that has yet to reach it.
  const auto waves = state == State::at_barrier ? group_->members() : std::span<Wave>();
  const auto next = std::ranges::find_if(waves, [&](const Wave& wave) {
    return wave.state == State::released || (wave.state == State::unborn && stacks_.has_spare());
  });
  switch_to(next != waves.end() ? wake(*next) : scheduler_, own.continuation);
}

void Worker::fault(emulation::FaultRecord fault, int32_t pc) {
  fault.wave = wave_->record;
  fault.wave.pc = pc;
  run_->fail(fault);
  suspend(State::ready, Activity::running, pc);
}

void Worker::on_access(int32_t pc, uint64_t kind, uint64_t base, uint32_t limit, uint64_t active) {
  const Memory::Request request{std::bit_cast<emulation::AccessKind>(kind), base, limit, active, group_->lds.data()};
  if (Observer* observer = run_->dispatch.observer) observer->access({*this, request});
  if (const auto wild = memory_.access(*this, request)) {
    fault({.lane = static_cast<uint8_t>(wild->lane), .access = request.kind, .address = wild->address}, pc);
  }
}

// Compiled code may read or write all of a region that it knows.
void Worker::on_find_region(uint32_t entry, uint64_t address) { regions[entry] = memory_.region_at(address, true); }

void Worker::on_barrier(int32_t pc) {
  wave_->idle = false;
  if (++group_->at_barrier == group_->living) return release_barrier(*group_);
  suspend(State::at_barrier, Activity::s_barrier, pc);
}

uint32_t Worker::on_gws(int32_t pc, uint32_t operation, uint32_t resource, uint32_t value) {
  const Dispatch& dispatch = run_->dispatch;
  wave_->idle = false;
  wave_->record.resource = resource;
  if (resource >= dispatch.gws_count) fault({.trap = emulation::Trap::gws_resource}, pc);
  if (dispatch.refuse_gws && !dispatch.program.processor->replays_gws() && dispatch.refuse_gws()) return 1;
  wave_->gws = {static_cast<emulation::GwsOperation>(operation), value};
  if (dispatch.observer != nullptr) dispatch.observer->gws(wave_->gws.operation, resource, value);
  if (!gws_of(*wave_).begin(wave_->gws)) {
    const bool barrier = wave_->gws.operation == emulation::GwsOperation::barrier;
    suspend(State::at_gws, barrier ? Activity::gws_barrier : Activity::gws_semaphore, pc);
  }
  return 0;
}

// An idle wave polls again after one turn. If that turn is idle too, and in the same loop, nothing at all has happened.
int32_t Worker::on_poll(int32_t pc, uint32_t idle) {
  moved_ = !(idle != 0 && wave_->idle && wave_->record.pc == pc);
  wave_->idle = idle != 0;
  if (moved_) run_->check_stop();
  suspend(State::ready, idle != 0 ? Activity::spinning : Activity::running, pc);
  return idle != 0 ? 1 : turns_between_polls;
}

// A wave that may be idle is not held up, since that would count as movement and hide a deadlock.
void Worker::on_step(int32_t pc, uint64_t exec, uint64_t choice) {
  Observer& observer = *run_->dispatch.observer;
  const Observer::Position position{
      wave_->record.group, wave_->record.wave, static_cast<uint8_t>(group_->wave_count), pc, exec, choice};
  for (unsigned turns = wave_->idle ? 0 : observer.delay(position); turns != 0; --turns) {
    suspend(State::ready, Activity::running, pc);
  }
  observer.step(position);
}

void Worker::on_show(uint32_t number) { run_->dispatch.observer->value(number, data[0]); }

void Worker::on_remark(uint32_t remark, uint64_t lanes, uint64_t address) {
  run_->dispatch.observer->remark(std::bit_cast<lifter::Remark>(remark), lanes, address);
}

void Worker::on_trap(int32_t pc, uint32_t trap) { fault({.trap = static_cast<emulation::Trap>(trap)}, pc); }

}  // namespace gcnkit::cpu
