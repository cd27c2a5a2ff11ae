#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include <gcnkit/code_object.hpp>

#include "runtime/core/backend.hpp"
#include "runtime/rocr/agent.hpp"
#include "runtime/rocr/queue.hpp"

namespace gcnkit::rocr {

/// A code object that ROCr has loaded on a GPU.
class Executable {
 public:
  /// Throws Error.
  Executable(const Agent& agent, const CodeObject& code);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  ~Executable();

  /// The address of a kernel's descriptor. Throws Error.
  uint64_t kernel_object(const KernelInfo& kernel) const;

 private:
  explicit Executable(hsa_agent_t gpu) : gpu_(gpu) {}

  hsa_agent_t gpu_;
  std::vector<std::byte> elf_;  // ROCr keeps pointers into it
  hsa_code_object_reader_t reader_{};
  hsa_executable_t executable_{};
};

/// A process has one set of GWS resources on a GPU, so all its launches there take turns. Any thread may use it.
class QueueLauncher {
 public:
  explicit QueueLauncher(const Agent& agent) : agent_(agent) {}

  /// Gets what the driver may refuse. Throws Error.
  void equip_for(const detail::Launch& launch);

  /// Throws KernelError.
  Seconds run(const detail::Launch& launch, uint64_t kernel_object, const detail::Stop& stop);

 private:
  /// Creates the queue if there is none. Throws Error.
  std::optional<AqlQueue>& queue_for(const detail::Launch& launch);
  /// Drops the queue if the launch fails.
  Seconds run_on(std::optional<AqlQueue>& queue, const detail::Launch& launch, uint64_t kernel_object,
                 const std::function<void()>& poll);

  const Agent& agent_;
  std::timed_mutex running_;

  std::mutex equipping_;
  std::optional<CodeObject> gws_code_;
  std::optional<Executable> gws_initialiser_;
  std::optional<AqlQueue> ordinary_queue_;
  std::optional<AqlQueue> cooperative_queue_;
};

}  // namespace gcnkit::rocr
