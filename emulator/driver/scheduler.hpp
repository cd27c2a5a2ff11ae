// The render node's jobs, which each engine runs in order and within the driver's time limit.
#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "emulator/driver/gpu.hpp"
#include "runtime/amd/packets.hpp"

namespace gcnkit::sim {

/// What the jobs of one of a program's contexts share.
struct ContextState {
  bool belongs_to_mesa = false;
  std::atomic<bool> guilty = false;
  unsigned resets_at_start = 0;
};

/// The last memory fault of an open file's jobs.
class LastFault {
 public:
  void set(uint64_t address) { page_and_mark_ = address / page_size * page_size + 1; }

  amd::VmFault get() const {
    const uint64_t record = page_and_mark_;
    return {.address = record / page_size * page_size, .status = static_cast<uint32_t>(record % page_size)};
  }

 private:
  std::atomic<uint64_t> page_and_mark_ = 0;
};

struct CommandBuffer {
  uint64_t address;
  size_t dwords;
};

struct RingJob {
  unsigned engine = 0;  ///< AMDGPU_HW_IP_*
  std::shared_ptr<ContextState> context;
  /// The page table as it was at submission, since Linux keeps a job's mappings until the job has ended.
  std::shared_ptr<const PageTable> memory;
  std::vector<CommandBuffer> command_buffers{};
  Fence dependencies{};
  unsigned gws_count = 0;
  std::shared_ptr<LastFault> last_fault{};
  /// Where the GPU writes `sequence` after the job, so that the program can look without a system call.
  std::shared_ptr<uint64_t> user_fence{};
  uint64_t sequence = 0;
  std::shared_ptr<JobEnd> end = std::make_shared<JobEnd>();
};

class Scheduler {
 public:
  static constexpr unsigned engine_count = 3;  ///< graphics, compute and copy

  explicit Scheduler(SimulatedGpu& gpu) : gpu_(gpu) {}

  void submit(RingJob job);

  unsigned resets() const { return resets_; }

 private:
  struct JobList {
    std::deque<RingJob> jobs;
    bool has_thread = false;
  };

  void serve(JobList& ring);
  int run(const RingJob& job);
  int recover(const RingJob& job, EngineFailure failure);

  SimulatedGpu& gpu_;
  std::atomic<unsigned> resets_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::array<JobList, engine_count> rings_;
};

}  // namespace gcnkit::sim
