// The render node's jobs, which each engine runs in order and within the driver's time limit.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "emulator/driver/gpu.hpp"
#include "runtime/amd/vm_fault.hpp"

namespace gcnkit::sim {

/// What has gone wrong in one of a program's contexts.
struct ContextState {
  std::atomic<bool> guilty = false;
  unsigned resets_at_start = 0;
};

/// The last memory fault of an open file's jobs.
class FaultRecord {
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

struct Job {
  unsigned engine = 0;  ///< AMDGPU_HW_IP_*
  std::shared_ptr<ContextState> context;
  /// As it was at submission: Linux keeps a job's mappings until the job has ended.
  std::shared_ptr<const AddressSpace> memory;
  std::vector<CommandBuffer> command_buffers{};
  std::vector<std::shared_ptr<Job>> dependencies{};
  unsigned gws_count = 0;
  std::shared_ptr<FaultRecord> last_fault{};

  std::optional<int> outcome{};  ///< 0 or an errno, once it has ended
};

class Scheduler {
 public:
  static constexpr unsigned engine_count = 3;  ///< graphics, compute and copy

  explicit Scheduler(Gpu& gpu) : gpu_(gpu) {}

  void submit(const std::shared_ptr<Job>& job);
  /// The job's outcome, if it ends by the deadline.
  std::optional<int> wait(const Job& job, std::chrono::steady_clock::time_point deadline);

  unsigned resets() const { return resets_; }

 private:
  struct Ring {
    std::deque<std::shared_ptr<Job>> jobs;
    bool has_thread = false;
  };

  void serve(Ring& ring);
  int run(const Job& job);
  int recover(const Job& job, Mishap mishap);

  Gpu& gpu_;
  std::atomic<unsigned> resets_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::array<Ring, engine_count> rings_;
};

}  // namespace gcnkit::sim
