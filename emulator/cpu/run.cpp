#include "emulator/cpu/run.hpp"

#include <algorithm>
#include <utility>

#include "emulator/host/report.hpp"

namespace gcnkit::cpu {
namespace {

/// Claims shrink as the work runs out: early ones stream through memory, and late ones even out the finish.
constexpr uint32_t claims_a_worker = 4;

Fault::Cause cause_of(emulation::Trap trap) {
  if (trap == emulation::Trap::memory) return Fault::Cause::memory;
  if (trap == emulation::Trap::s_trap) return Fault::Cause::trap;
  return trap == emulation::Trap::gws_resource ? Fault::Cause::gws : Fault::Cause::instruction;
}

}  // namespace

Run::Run(const Engine::Compiled& kernel, const Dispatch& dispatch, const detail::Stop& stop, unsigned threads)
    : kernel(kernel),
      dispatch(dispatch),
      groups(detail::group_counts(dispatch.grid, dispatch.group)),
      stop_(stop),
      total_(groups.volume()),
      passes_(std::min({threads, total_, std::max(dispatch.resident_groups, 1U)})),
      all_resident_(kernel.communicates && total_ <= dispatch.resident_groups),
      next_group_(all_resident_ ? total_ : 0) {}

Run::Range Run::share_of(unsigned worker) const {
  if (!all_resident_) return {};
  const auto boundary = [&](uint64_t index) { return static_cast<uint32_t>(index * total_ / workers()); };
  return {boundary(worker), boundary(worker + 1)};
}

bool Run::reserve_room() {
  uint32_t residents = residents_.load(std::memory_order_relaxed);
  do {
    if (residents >= std::max(dispatch.resident_groups, 1U)) return false;
  } while (!residents_.compare_exchange_weak(residents, residents + 1));
  return true;
}

// Workgroups that communicate begin one at a time, in order, as on the hardware.
Run::Range Run::claim() {
  uint32_t first = next_group_.load(std::memory_order_relaxed);
  uint32_t count = 0;
  do {
    count = std::min(kernel.communicates ? 1 : (total_ - first) / (claims_a_worker * workers()) + 1, total_ - first);
  } while (!next_group_.compare_exchange_weak(first, first + count));
  return {first, first + count};
}

unsigned Run::take_slot() {
  if (dispatch.scratch_bytes_per_wave == 0) return 0;
  const std::lock_guard lock(mutex_);
  if (spare_slots_.empty()) return slots_++;
  const unsigned slot = spare_slots_.back();
  spare_slots_.pop_back();
  return slot;
}

void Run::retire_group(unsigned slot) {
  if (dispatch.scratch_bytes_per_wave != 0) {
    const std::lock_guard lock(mutex_);
    spare_slots_.push_back(slot);
  }
  --residents_;
}

void Run::note_pass(unsigned worker, bool quiet) {
  auto& count = quiet ? passes_[worker].quiet : passes_[worker].busy;
  count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

void Run::look_for_deadlock() {
  const std::lock_guard lock(mutex_);
  // Of three passes, the first may have begun before the sample, and the second may have used what it read.
  constexpr uint64_t passes_needed = 3;
  bool moved = samples_.empty();
  bool all_tried = !moved;
  for (unsigned i = 0; i < samples_.size(); ++i) {
    all_tried &= passes_[i].finished || passes_[i].quiet >= samples_[i].quiet + passes_needed;
  }
  for (unsigned i = 0; i < samples_.size(); ++i) moved |= passes_[i].busy != samples_[i].busy;
  if (moved) {
    samples_.resize(workers());
    for (unsigned i = 0; i < workers(); ++i) samples_[i].busy = passes_[i].busy;
    for (unsigned i = 0; i < workers(); ++i) samples_[i].quiet = passes_[i].quiet;
  } else if (all_tried) {
    end_with(Fault::Cause::deadlock);
  }
}

bool Run::end_with(Fault::Cause cause) {
  if (ending_.exchange(true)) return false;
  cause_ = cause;
  return true;
}

void Run::check_stop() {
  if (stop_.requested()) end_with(Fault::Cause::stopped);
}

void Run::fail(const emulation::FaultRecord& fault) {
  if (end_with(cause_of(fault.trap))) fault_ = fault;
}

void Run::fail(std::exception_ptr error) {
  if (end_with(Fault::Cause::stopped)) error_ = std::move(error);
}

void Run::report(const std::vector<emulation::WaveRecord>& waves) {
  const std::lock_guard lock(mutex_);
  waves_.insert(waves_.end(), waves.begin(), waves.end());
}

void Run::conclude() const {
  if (!ending()) return;
  if (error_) std::rethrow_exception(error_);
  const emulation::Reporter reporter(dispatch.program, dispatch.grid, dispatch.group, dispatch.resident_groups);
  if (fault_) {
    throw Fault(reporter.fault(*fault_, dispatch.memory->describe(fault_->address), dispatch.arguments), cause_,
                fault_->address);
  }
  std::span<const emulation::GwsResource> gws;
  if (dispatch.gws != nullptr) gws = std::span(dispatch.gws->resources).subspan(dispatch.gws_base);
  throw Fault(reporter.standstill(cause_ == Fault::Cause::deadlock, stop_, waves_, gws), cause_, 0);
}

}  // namespace gcnkit::cpu
