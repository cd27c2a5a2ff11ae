#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "runtime/amd/copier.hpp"
#include "runtime/amd/packets.hpp"
#include "runtime/drm/card.hpp"
#include "runtime/drm/commands.hpp"
#include "runtime/drm/memory.hpp"

namespace gcnkit::drm {

/// Gives one of the GPU's engines one job at a time. Only one thread may use it at a time.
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
  [[noreturn]] void fail(ErrorCode code, const std::string& why);

  const Card& card_;
  Owned<amdgpu_context_handle> context_{nullptr, nullptr};
  std::optional<GpuMemory> commands_;
  amdgpu_cs_fence fence_{};
  bool busy_ = false;
  std::chrono::steady_clock::time_point submitted_;
  amd::VmFault earlier_fault_;
  std::optional<Error> failure_;
};

/// Copies with jobs on the ring of a copy engine.
class SdmaCopier : public amd::Copier {
 public:
  explicit SdmaCopier(const Card& card)
      : card_(card), staging_(card, GpuMemory::Place::host, staging_bytes), ring_(card, AMDGPU_HW_IP_DMA) {}

 private:
  std::byte* staging() const override { return staging_.bytes().data(); }
  void copy_from_staging(uint64_t destination, size_t size) override {
    copy_on_device(destination, staging_.address(), size);
  }
  void copy_to_staging(uint64_t source, size_t size) override { copy_on_device(staging_.address(), source, size); }

  void copy_on_device(uint64_t destination, uint64_t source, size_t size) override {
    ring_.submit(copy_commands(card_.family().sdma, destination, source, size), nullptr);
    ring_.wait([] {});
  }

  const Card& card_;
  GpuMemory staging_;
  Ring ring_;
};

}  // namespace gcnkit::drm
