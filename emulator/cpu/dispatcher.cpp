#include "emulator/cpu/dispatcher.hpp"

#include <algorithm>
#include <utility>

#include "emulator/host/report.hpp"

namespace gcnkit::cpu {
namespace {

/// Claims shrink as the work runs out: early ones stream through memory, and late ones even out the finish.
constexpr uint32_t claims_per_worker = 4;
/// With fewer, too much of a launch may be interpreted before its workgroups end.
constexpr uint32_t groups_per_worker_to_switch = 16;
/// Before this, the time that the first workgroups took says little about the rest.
constexpr Seconds time_to_judge{0.05};
/// Of the stack, for the frame of a kernel that is compiled during its launch.
constexpr size_t room_for_whole = size_t{1} << 18;

Fault::Cause cause_of(emulation::Trap trap) {
  if (trap == emulation::Trap::memory) return Fault::Cause::memory;
  if (trap == emulation::Trap::s_trap) return Fault::Cause::trap;
  return trap == emulation::Trap::gws_resource ? Fault::Cause::gws : Fault::Cause::instruction;
}

}  // namespace

Dispatcher::Dispatcher(Engine::Compiled& kernel, const Dispatch& dispatch, const detail::Stop& stop, unsigned threads)
    : kernel(kernel),
      dispatch(dispatch),
      groups(detail::group_counts(dispatch.grid, dispatch.group)),
      workers(std::min<uint64_t>({threads, groups.volume(), std::max(dispatch.resident_groups, 1U)})),
      stop_(stop) {
  const NativeCode* whole = kernel.whole();
  frame_bytes = whole != nullptr ? whole->frame_bytes() : kernel.interpreter()->frame_bytes() + room_for_whole;
  if (whole != nullptr) {
    function_ = whole->entry<WaveFunction>();
  } else {
    start_ = std::chrono::steady_clock::now();
    const bool has_few_groups = total_ < groups_per_worker_to_switch * workers;
    if (has_few_groups && kernel.may_run_long() && !dispatch.shares_memory) checkpoint_.emplace();
  }
}

bool Dispatcher::prepare_to_restart() {
  if (!outlasted_trial_ && !(checkpoint_ && checkpoint_->overflowed())) return false;
  checkpoint_->restore();
  kernel.compile_whole(dispatch, &stop_);
  return true;
}

void Dispatcher::count_interpreted_group() noexcept {
  const uint32_t done = ++interpreted_groups_;
  if (done < workers || total_ - done < workers) return;
  const Seconds so_far = elapsed();
  if (so_far < time_to_judge || !kernel.pays_to_compile(so_far * (total_ - done) / done)) return;
  if (has_compiled_.exchange(true)) return;
  try {
    kernel.compile_whole(dispatch, &stop_);
    if (kernel.whole()->frame_bytes() <= frame_bytes) function_ = kernel.whole()->entry<WaveFunction>();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the interpreter goes on
  }
}

GroupRange Dispatcher::share_of(unsigned worker) const {
  if (!all_resident_) return {};
  const auto boundary = [&](uint64_t index) { return static_cast<uint32_t>(index * total_ / workers); };
  return {boundary(worker), boundary(worker + 1)};
}

// Workgroups that communicate begin one at a time, in order, as on the hardware.
GroupRange Dispatcher::claim() {
  uint32_t first = next_group_.load(std::memory_order_relaxed);
  uint32_t count = 0;
  do {
    count = std::min(kernel.communicates ? 1 : (total_ - first) / (claims_per_worker * workers) + 1, total_ - first);
  } while (!next_group_.compare_exchange_weak(first, first + count));
  return {first, first + count};
}

std::optional<unsigned> Dispatcher::admit_group() {
  uint32_t residents = residents_.load(std::memory_order_relaxed);
  do {
    if (residents >= std::max(dispatch.resident_groups, 1U)) return std::nullopt;
  } while (!residents_.compare_exchange_weak(residents, residents + 1));
  if (dispatch.scratch_bytes_per_wave == 0) return 0;
  const std::lock_guard lock(mutex_);
  if (spare_slots_.empty()) return slots_++;
  const unsigned slot = spare_slots_.back();
  spare_slots_.pop_back();
  return slot;
}

void Dispatcher::retire_group(unsigned slot) {
  if (dispatch.scratch_bytes_per_wave != 0) {
    const std::lock_guard lock(mutex_);
    spare_slots_.push_back(slot);
  }
  --residents_;
}

bool Dispatcher::end_with(Fault::Cause cause) {
  if (ending_.exchange(true)) return false;
  cause_ = cause;
  return true;
}

void Dispatcher::check_stop() {
  if (stop_.requested()) end_with(Fault::Cause::stopped);
  const bool is_on_trial = checkpoint_ && interpreted_groups_ < workers;
  if (is_on_trial && elapsed() > kernel.compile_time() && end_with(Fault::Cause::stopped)) outlasted_trial_ = true;
}

void Dispatcher::check_deadlock() {
  if (deadlocks.proves_deadlock()) fail_in_deadlock();
}

void Dispatcher::fail(const emulation::FaultRecord& fault) {
  if (end_with(cause_of(fault.trap))) fault_ = fault;
}

void Dispatcher::fail(std::exception_ptr error) {
  if (end_with(Fault::Cause::stopped)) error_ = std::move(error);
}

void Dispatcher::report(const emulation::WaveRecord& wave) {
  const std::lock_guard lock(mutex_);
  waves_.push_back(wave);
}

void Dispatcher::throw_if_failed() const {
  if (!ending()) return;
  if (error_) std::rethrow_exception(error_);
  const emulation::Reporter reporter(dispatch.program, dispatch.grid, dispatch.group, dispatch.resident_groups);
  if (fault_) {
    throw Fault(reporter.fault(*fault_, dispatch.memory->describe(fault_->address), dispatch.arguments), cause_,
                fault_->address, reporter.place(fault_->wave));
  }
  std::span<const emulation::GwsResource> gws;
  if (dispatch.gws != nullptr) gws = std::span(dispatch.gws->resources).subspan(dispatch.gws_base);
  const bool deadlocked = cause_ == Fault::Cause::deadlock;
  const std::string message = reporter.standstill(deadlocked, stop_, waves_, gws);
  throw deadlocked ? Fault(message, cause_, 0) : Fault(message, stop_);
}

}  // namespace gcnkit::cpu
