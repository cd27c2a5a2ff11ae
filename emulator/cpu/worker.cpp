#include "emulator/cpu/worker.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <utility>

#include "asm/isa/features.hpp"
#include "emulator/cpu/lane_routines.hpp"
#include "emulator/cpu/observer.hpp"

namespace gcnkit::cpu {

void describe_dispatch(const Dispatch& dispatch, WorkerContext& context) {
  context.user_sgprs = dispatch.user_sgprs;
  context.gds_address = dispatch.gds_address;
  context.scratch_address = dispatch.scratch_address;
  for (unsigned axis = 0; axis < 3; ++axis) {
    context.grid_size[axis] = dispatch.first_group_id[axis] * dispatch.group[axis] + dispatch.grid[axis];
  }
  context.entry_address = dispatch.image_address + dispatch.program.entry;
  context.arguments = dispatch.arguments.data();
}

Worker::Worker() : WorkerContext{} {
  callbacks = {.access = forward<&Worker::on_access>,
               .lanes = lane_routines(),
               .find_region = forward<&Worker::on_find_region>,
               .barrier = forward<&Worker::on_barrier>,
               .pace = forward<&Worker::on_pace>,
               .gws = forward<&Worker::on_gws>,
               .poll = forward<&Worker::on_poll>,
               .trap = forward<&Worker::on_trap>,
               .clock = forward<&Worker::on_clock>,
               .step = forward<&Worker::on_step>,
               .show = forward<&Worker::on_show>,
               .remark = forward<&Worker::on_remark>};
}

void Worker::work(Dispatcher& dispatcher, unsigned index) noexcept {
  const Dispatch& dispatch = dispatcher.dispatch;
  dispatcher_ = &dispatcher;
  std::fill_n(regions.begin(), std::exchange(regions_used_, 0), CachedRegion{});
  describe_dispatch(dispatch, *this);

  const FloatControl control(dispatcher.kernel.flushes_denormals);
  memory_.attach(*dispatch.memory, dispatcher.workers > 1 || dispatch.shares_memory, dispatcher.checkpoint());
  scheduler_.run(dispatcher, index);
  memory_.detach();
}

void Worker::fault(emulation::FaultRecord fault, int32_t pc) {
  fault.wave.group = scheduler_.wave().record.group;
  fault.wave.wave = scheduler_.wave().record.wave;
  fault.wave.pc = pc;
  dispatcher_->fail(fault);
  scheduler_.yield(pc);
}

void Worker::on_access(int32_t pc, uint64_t kind, uint64_t base, uint32_t limit, uint64_t active, uint32_t entry) {
  const Memory::Request request{std::bit_cast<emulation::AccessKind>(kind), base, limit, active,
                                scheduler_.group().lds.data()};
  if (observer() != nullptr) observer()->access({*this, request});
  if (entry != no_entry && active != 0) {
    const uint64_t address = Transfer{*this, request}.address(std::countr_zero(active));
    if (address - regions[entry].address >= regions[entry].size) on_find_region(entry, address);
  }
  if (const auto wild = memory_.access(*this, request)) {
    fault({.lane = static_cast<uint8_t>(wild->lane), .access = request.kind, .address = wild->address}, pc);
  }
}

void Worker::on_find_region(uint32_t entry, uint64_t address) {
  regions_used_ = std::max(regions_used_, entry + 1);
  regions[entry] = memory_.region_at(address, is_for_writing(entry));
}

uint32_t Worker::on_gws(int32_t pc, uint32_t operation, uint32_t resource, uint32_t value) {
  const Dispatch& dispatch = dispatcher_->dispatch;
  if (resource >= dispatch.gws_count) {
    fault({.wave = {.resource = static_cast<uint8_t>(resource)}, .trap = emulation::Trap::gws_resource}, pc);
  }
  if (dispatch.refuse_gws && !has(*dispatch.program.processor, Feature::replays_gws) && dispatch.refuse_gws()) return 1;
  const emulation::GwsWait wait{static_cast<emulation::GwsOperation>(operation), value};
  if (observer() != nullptr) observer()->gws(wait.operation, resource, value);
  scheduler_.gws(pc, resource, wait);
  return 0;
}

int32_t Worker::on_poll(int32_t pc, uint32_t idle) {
  scheduler_.poll(pc, idle != 0);
  return idle != 0 ? 1 : turns_between_polls;
}

// A wave that may be idle is not held up, since that would count as movement and hide a deadlock.
void Worker::on_step(int32_t pc, uint64_t exec, uint64_t choice) {
  const WaveScheduler::ResidentWave& wave = scheduler_.wave();
  const Observer::Position position{
      wave.record.group, wave.record.wave, static_cast<uint8_t>(scheduler_.group().wave_count), pc, exec, choice, lds};
  for (unsigned turns = wave.idle ? 0 : observer()->delay(position); turns != 0; --turns) scheduler_.yield(pc);
  observer()->step(position);
}

uint64_t Worker::on_clock() {
  if (const auto own = observer() != nullptr ? observer()->clock() : std::nullopt) return *own;
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Worker::on_show(uint32_t number) { observer()->value(number, data[0]); }

void Worker::on_remark(uint32_t remark, uint64_t lanes, uint64_t address) {
  observer()->remark(std::bit_cast<lifter::Remark>(remark), lanes, address);
}

}  // namespace gcnkit::cpu
