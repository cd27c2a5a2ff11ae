// A queue that a program feeds by itself. Its doorbell is a plain store to memory, so a thread has to watch it.
#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <optional>
#include <span>
#include <thread>
#include <vector>

#include "emulator/driver/aql.hpp"
#include "emulator/driver/gpu.hpp"
#include "emulator/driver/kfd_abi.hpp"

namespace gcnkit::sim {

class UserQueue {
 public:
  struct Hooks {
    std::function<void()> interrupt;
    AqlProcessor::SendException send_exception;
    /// The queue's thread calls this when something ends the queue against the program's will.
    std::function<void(const std::exception&)> on_fault;
  };

  UserQueue(SimulatedGpu& gpu, const PageTable& memory, const kfd_ioctl_create_queue_args& settings,
            std::optional<unsigned> sdma_engine, std::byte* doorbell, Hooks hooks);
  /// Ends the running kernel, if there is one.
  ~UserQueue();

  SimulatedGpu& gpu() const { return work_.gpu; }
  /// Stops the queue for good, without waiting.
  void evict() { stop_.cancel(); }

  const std::optional<unsigned> sdma_engine;  ///< empty for a compute queue
  std::atomic<bool> active = true;
  std::atomic<unsigned> gws_count = 0;
  std::atomic<unsigned> compute_units = UINT_MAX;

 private:
  uint64_t doorbell() const;
  bool answer_doorbell();
  void serve();
  void serve_aql();
  void serve_words(unsigned pointer_unit, const std::function<size_t(std::span<const uint32_t>)>& run_packet);
  void take_settings();
  std::vector<uint32_t> read_ring(uint64_t position, uint64_t bytes) const;

  kfd_ioctl_create_queue_args settings_;
  std::byte* doorbell_;
  Hooks hooks_;
  detail::Stop stop_;
  Work work_;
  std::thread thread_;
};

}  // namespace gcnkit::sim
