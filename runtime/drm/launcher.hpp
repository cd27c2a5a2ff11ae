// There is no HSA runtime on this path, so what it would put in memory for a kernel is made here: the arguments, the
// dispatch packet, a queue's description, and scratch.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>

#include "runtime/core/backend.hpp"
#include "runtime/drm/commands.hpp"
#include "runtime/drm/memory.hpp"
#include "runtime/drm/ring.hpp"

namespace gcnkit::drm {

/// A code object's segments in the GPU's memory.
class CodeImage {
 public:
  /// Throws Error.
  CodeImage(const Card& card, SdmaCopier& copier, const CodeObject& code);

  uint64_t address() const { return memory_.address(); }

 private:
  GpuMemory memory_;
};

class JobLauncher {
 public:
  JobLauncher(const Card& card, SdmaCopier& copier);

  /// Gets what the driver may refuse. Any thread may call it. Throws Error.
  void equip_for(const detail::Launch& launch);

  /// Runs one launch at a time, as one job. Throws KernelError.
  Seconds run(const detail::Launch& launch, const CodeImage& image, const detail::Stop& stop);

 private:
  class Workspace;

  void submit(const detail::Launch& launch, const CodeImage& image);
  DispatchState place(Workspace& workspace, detail::Launch launch, const CodeImage& image);
  void provide_scratch(const KernelInfo& kernel, DispatchState& state, detail::UserSgprValues& values);

  const Card& card_;
  SdmaCopier& copier_;
  Ring ring_;
  std::optional<GpuMemory> workspace_;
  std::optional<GpuMemory> scratch_;
  uint64_t dispatch_count_ = 0;

  std::mutex equipping_;
  std::optional<GwsAllocation> gws_;
  std::optional<CodeObject> gws_code_;
  std::optional<CodeImage> gws_initialiser_;
};

}  // namespace gcnkit::drm
