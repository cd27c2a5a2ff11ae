#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "runtime/core/backend.hpp"
#include "runtime/rocr/agent.hpp"
#include "runtime/rocr/library.hpp"
#include "runtime/rocr/memory.hpp"

namespace gcnkit::rocr {

/// A queue of AQL (Architected Queuing Language) packets that runs one kernel at a time. A cooperative one owns the
/// GPU's GWS resources.
class AqlQueue {
 public:
  /// Throws Error.
  AqlQueue(const Agent& agent, bool cooperative);
  AqlQueue(const AqlQueue&) = delete;
  AqlQueue& operator=(const AqlQueue&) = delete;
  ~AqlQueue();

  /// Returns the kernel's time. Throws Error if it fails, and passes on what `poll` throws. In both cases the kernel's
  /// waves are gone, and the queue is of no further use.
  Seconds run(detail::Launch launch, uint64_t kernel_object, const std::function<void()>& poll);

 private:
  uint64_t place_arguments(detail::Launch& launch);
  void submit(const detail::Launch& launch, uint64_t kernel_object, uint64_t kernarg_address,
              const std::function<void()>& poll);
  void check_alive();
  bool was_suspended();

  const Agent& agent_;
  CompletionSignal done_;
  std::optional<PoolMemory> kernarg_;
  std::unique_ptr<std::atomic<hsa_status_t>> error_ = std::make_unique<std::atomic<hsa_status_t>>(HSA_STATUS_SUCCESS);
  std::chrono::steady_clock::time_point next_probe_;
  hsa_queue_t* queue_ = nullptr;
};

}  // namespace gcnkit::rocr
