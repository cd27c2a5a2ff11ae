#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <optional>
#include <vector>

#include "emulator/cpu/engine.hpp"
#include "emulator/cpu/jit.hpp"

namespace gcnkit::cpu {

struct Engine::Compiled {
  explicit Compiled(const lifter::Source& source);

  NativeCode code;
  bool flushes_denormals;
  /// Whether a workgroup may wait for another. If not, a thread can finish each before it begins the next.
  bool communicates;
};

/// What the workers of one dispatch share: which workgroup is next, and whether and why they are to stop.
class Run {
 public:
  struct Range {
    uint32_t first = 0;
    uint32_t end = 0;
  };

  Run(const Engine::Compiled& kernel, const Dispatch& dispatch, const detail::Stop& stop, unsigned threads);

  unsigned workers() const { return passes_.size(); }
  /// The workgroups that are a worker's from the start.
  Range share_of(unsigned worker) const;
  /// More of them, unless none are left.
  Range claim();
  bool has_unclaimed() const { return next_group_.load(std::memory_order_relaxed) != total_; }
  /// Takes the room for one more resident workgroup, if the chip has it.
  bool reserve_room();
  /// A workgroup's place in the scratch memory.
  unsigned take_slot();
  void retire_group(unsigned slot);

  /// A pass is one turn for each of a worker's waves. It is quiet if none of them could move.
  void note_pass(unsigned worker, bool quiet);
  void note_finished(unsigned worker) { passes_[worker].finished = true; }
  /// For a worker that has long been quiet. Ends the dispatch if every one has made a whole quiet pass since the last
  /// that moved anything.
  void look_for_deadlock();

  bool ending() const { return ending_.load(std::memory_order_relaxed); }
  void check_stop();
  void fail(const emulation::FaultRecord& fault);
  void fail(std::exception_ptr error);
  void report(const std::vector<emulation::WaveRecord>& waves);
  /// Once the workers are done. Throws Fault.
  void conclude() const;

  const Engine::Compiled& kernel;
  const Dispatch& dispatch;
  const Dim3 groups;

 private:
  struct alignas(64) Passes {
    std::atomic<uint64_t> busy = 0;
    std::atomic<uint64_t> quiet = 0;
    std::atomic<bool> finished = false;
  };
  struct Sample {
    uint64_t busy;
    uint64_t quiet;
  };

  bool end_with(Fault::Cause cause);

  const detail::Stop& stop_;
  const uint32_t total_;
  std::vector<Passes> passes_;
  const bool all_resident_;
  std::atomic<bool> ending_ = false;
  alignas(64) std::atomic<uint32_t> next_group_;
  std::atomic<uint32_t> residents_ = 0;

  alignas(64) std::mutex mutex_;
  std::vector<unsigned> spare_slots_;
  unsigned slots_ = 0;
  std::vector<Sample> samples_;
  Fault::Cause cause_{};
  std::optional<emulation::FaultRecord> fault_;
  std::exception_ptr error_;
  std::vector<emulation::WaveRecord> waves_;
};

}  // namespace gcnkit::cpu
