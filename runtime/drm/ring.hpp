#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "runtime/amd/vm_fault.hpp"
#include "runtime/drm/card.hpp"
#include "runtime/drm/memory.hpp"

namespace gcnkit::drm {

/// Gives one of the GPU's engines one job at a time. Not for several threads at once.
class Ring {
 public:
  /// `engine` is an AMDGPU_HW_IP_*.
  Ring(const Card& card, unsigned engine);

  /// The job before must have been waited for. `buffers` may be null. Throws Error.
  void submit(std::span<const uint32_t> commands, amdgpu_bo_list_handle buffers);

  /// Waits for the last job. Calls `poll` regularly, which ends the wait, though not the job, by throwing. Throws
  /// Error if the job failed, and from then on.
  void wait(const std::function<void()>& poll);

 private:
  amd::VmFault last_fault() const;
  void check_outcome(int fence_result);
  [[noreturn]] void fail(const std::string& why);

  const Card& card_;
  Owned<amdgpu_context_handle> context_{nullptr, nullptr};
  std::optional<GpuMemory> commands_;
  amdgpu_cs_fence fence_{};
  bool busy_ = false;
  std::chrono::steady_clock::time_point submitted_;
  amd::VmFault earlier_fault_;
  std::string failure_;
};

}  // namespace gcnkit::drm
