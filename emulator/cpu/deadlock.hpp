// Proves that a dispatch on the CPU has deadlocked, without stopping its threads and without a timeout.
//
// A worker thread runs in passes, each of which gives a turn to every wave that it holds. A pass is *quiet* if nothing
// moved in it: no workgroup began, and every wave was blocked at a barrier or a GWS resource, or went idly round the
// loop that it was idle in before. (A turn of a loop is idle if it changes no register and no memory; the lifter's poll
// pass emits that test.) Any other pass is *busy*. Each worker counts its passes of both kinds.
//
// One quiet worker proves nothing, since another may be about to release it. Nor does a moment at which all were last
// seen quiet, since a store may have landed after a worker looked. So the detector takes a sample of all the counts,
// and waits. If a busy count changes, it takes a new sample. If none does, and every worker that has not finished has
// made three more quiet passes, the dispatch is deadlocked:
//
// - A quiet pass writes nothing, so memory and GWS have been constant since the sample.
// - A worker's first pass may have begun before the sample, and its second may have acted on a value that the first
//   loaded. Its third began after the sample, and used only what was read after the sample.
// - That pass left every wave as it found it. The next starts from the same state and reads the same memory, so it is
//   quiet too, and so is every one after it.
//
// A slow wave is never mistaken for a stuck one: its worker completes no quiet pass while it runs. A loop that counts
// its turns is never idle, so a hang in one is left to the timeout.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <vector>

namespace gcnkit::cpu {

class DeadlockDetector {
 public:
  explicit DeadlockDetector(unsigned workers) : passes_(workers) {}

  /// Only the worker itself writes its counts, so they need no locked instruction.
  void count_pass(unsigned worker, bool quiet) {
    auto& count = quiet ? passes_[worker].quiet : passes_[worker].busy;
    count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }
  void note_finished(unsigned worker) { passes_[worker].finished = true; }

  /// A worker that has long been quiet calls this after each pass.
  bool proves_deadlock() {
    constexpr uint64_t passes_needed = 3;
    const std::lock_guard lock(mutex_);
    // The quiet counts are read before the busy ones, and sampled after them. So the passes that are counted all lie
    // within the time in which no busy count changed.
    bool all_tried = true;
    bool moved = sample_.empty();
    for (size_t i = 0; i < sample_.size(); ++i) {
      all_tried &= passes_[i].finished || passes_[i].quiet >= sample_[i].quiet + passes_needed;
    }
    for (size_t i = 0; i < sample_.size(); ++i) moved |= passes_[i].busy != sample_[i].busy;
    if (!moved) return all_tried;
    sample_.resize(passes_.size());
    for (size_t i = 0; i < sample_.size(); ++i) sample_[i].busy = passes_[i].busy;
    for (size_t i = 0; i < sample_.size(); ++i) sample_[i].quiet = passes_[i].quiet;
    return false;
  }

 private:
  struct alignas(64) PassCounts {
    std::atomic<uint64_t> busy = 0;
    std::atomic<uint64_t> quiet = 0;
    std::atomic<bool> finished = false;
  };
  struct SampledCounts {
    uint64_t busy;
    uint64_t quiet;
  };

  std::vector<PassCounts> passes_;
  alignas(64) std::mutex mutex_;
  std::vector<SampledCounts> sample_;
};

}  // namespace gcnkit::cpu
