// A queue that a program feeds by itself. Its doorbell is a plain store to memory, so a thread has to watch it.
#pragma once

#include <linux/kfd_ioctl.h>

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <thread>

#include "runtime/sim/gpu.hpp"

namespace gcnkit::sim {

class UserQueue {
 public:
  struct Hooks {
    std::function<void()> interrupt;
    /// For what ends the queue against the program's will. Called from the queue's thread.
    std::function<void(const std::exception&)> on_fault;
  };

  UserQueue(Gpu& gpu, const AddressSpace& memory, const kfd_ioctl_create_queue_args& settings, std::byte* doorbell,
            Hooks hooks);
  /// Ends the running kernel, if there is one.
  ~UserQueue();

  bool is_aql() const { return settings_.queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL; }

  /// Stops the queue for good, without waiting.
  void evict() { stop_.cancel(); }

  std::atomic<bool> active = true;
  std::atomic<unsigned> gws_count = 0;

 private:
  bool has_wide_doorbell() const { return work_.gpu.model.doorbell_bytes() == sizeof(uint64_t); }
  uint64_t doorbell() const;
  bool answer_doorbell();
  void serve();
  void serve_aql();
  void serve_sdma();

  kfd_ioctl_create_queue_args settings_;
  std::byte* doorbell_;
  std::function<void(const std::exception&)> on_fault_;
  detail::Stop stop_;
  Work work_;
  std::thread thread_;
};

}  // namespace gcnkit::sim
