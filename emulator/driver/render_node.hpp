// The amdgpu driver's render node.
#pragma once

#include <amdgpu_drm.h>

#include <cstdint>
#include <mutex>

#include "emulator/driver/buffer_objects.hpp"
#include "emulator/driver/contexts.hpp"
#include "emulator/driver/gpu.hpp"
#include "runtime/amd/packets.hpp"

namespace gcnkit::sim {

/// One open file of the node, with its own handles and address space.
class RenderFile {
 public:
  RenderFile(SimulatedGpu& gpu, Scheduler& scheduler, uint64_t tag)
      : gpu_(gpu), scheduler_(scheduler), objects_(gpu, gpu.address_space(tag)) {}

  /// Refuses as Linux does.
  void ioctl(unsigned long request, void* argument);

 private:
  void get_version(drm_version& arguments);
  void get_info(drm_amdgpu_info& arguments);
  void wait(drm_amdgpu_wait_cs& arguments);

  SimulatedGpu& gpu_;
  Scheduler& scheduler_;

  std::mutex mutex_;  // for what follows
  BufferObjects objects_;
  Contexts contexts_{gpu_, scheduler_, objects_};
};

/// Answers AMDGPU_INFO, or refuses.
void answer_query(const SimulatedGpu& gpu, const drm_amdgpu_info& request, const amd::VmFault& last_fault);

}  // namespace gcnkit::sim
