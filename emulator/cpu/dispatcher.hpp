// What the workers of one dispatch share. Like the hardware's dispatcher, it hands out workgroups while the chip has
// room for them. It also knows whether the dispatch is to end early, and why.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <optional>
#include <vector>

#include "emulator/cpu/checkpoint.hpp"
#include "emulator/cpu/deadlock.hpp"
#include "emulator/cpu/engine.hpp"
#include "emulator/cpu/tiers.hpp"

namespace gcnkit::cpu {

/// Workgroups by their numbers.
struct GroupRange {
  bool empty() const { return first == end; }

  uint32_t first = 0;
  uint32_t end = 0;
};

class Dispatcher {
 public:
  Dispatcher(Engine::Compiled& kernel, const Dispatch& dispatch, const detail::Stop& stop, unsigned threads);

  /// The workgroups that are a worker's from the start.
  GroupRange share_of(unsigned worker) const;
  /// More workgroups, unless none are left.
  GroupRange claim();
  bool has_unclaimed() const { return next_group_.load(std::memory_order_relaxed) != total_; }
  /// Takes the room for one more resident workgroup, if the chip has it. Returns its slot in the scratch memory.
  std::optional<unsigned> admit_group();
  void retire_group(unsigned slot);

  /// What the next wave runs, or null for the interpreter.
  WaveFunction function() const { return function_.load(std::memory_order_acquire); }
  Seconds elapsed() const { return std::chrono::steady_clock::now() - start_; }
  /// Counts a workgroup that the interpreter has finished. If that pays, the caller then compiles the kernel whole,
  /// while the other workers go on.
  void count_interpreted_group() noexcept;

  /// Null unless the launch is on trial in the interpreter.
  Checkpoint* checkpoint() { return checkpoint_ ? &*checkpoint_ : nullptr; }
  /// If the trial was given up, this undoes the launch, compiles the kernel whole, and returns true. The workers must
  /// be done. Throws Error.
  bool prepare_to_restart();

  // The first reason to end the dispatch is the one that is reported.
  bool ending() const { return ending_.load(std::memory_order_relaxed); }
  void check_stop();
  void check_deadlock();
  void fail_in_deadlock() { end_with(Fault::Cause::deadlock); }
  void fail(const emulation::FaultRecord& fault);
  void fail(std::exception_ptr error);
  /// Notes where a wave was when the dispatch ended early.
  void report(const emulation::WaveRecord& wave);
  /// Throws Fault if the dispatch ended early. The workers must be done.
  void throw_if_failed() const;

  Engine::Compiled& kernel;
  const Dispatch& dispatch;
  const Dim3 groups;
  const unsigned workers;
  DeadlockDetector deadlocks{workers};
  size_t frame_bytes;  ///< that a wave needs on its stack

 private:
  bool end_with(Fault::Cause cause);

  const detail::Stop& stop_;
  const uint32_t total_ = std::min<uint64_t>(groups.volume(), dispatch.end_group);
  /// Whether the workgroups may wait for each other and all fit. Each worker then has a fixed share of neighbours.
  const bool all_resident_ = kernel.communicates && dispatch.first_group == 0 && total_ <= dispatch.resident_groups;
  std::chrono::steady_clock::time_point start_;
  std::optional<Checkpoint> checkpoint_;
  std::atomic<WaveFunction> function_ = nullptr;
  std::atomic<bool> ending_ = false;
  alignas(64) std::atomic<uint32_t> next_group_ = all_resident_ ? total_ : dispatch.first_group;
  std::atomic<uint32_t> residents_ = 0;
  std::atomic<uint32_t> interpreted_groups_ = 0;
  std::atomic<bool> has_compiled_ = false;

  alignas(64) std::mutex mutex_;
  std::vector<unsigned> spare_slots_;
  unsigned slots_ = 0;
  Fault::Cause cause_{};
  bool outlasted_trial_ = false;
  std::optional<emulation::FaultRecord> fault_;
  std::exception_ptr error_;
  std::vector<emulation::WaveRecord> waves_;
};

}  // namespace gcnkit::cpu
