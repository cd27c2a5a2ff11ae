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
  RenderFile(SimulatedGpu& gpu, Scheduler& scheduler, uint32_t serial)
      : gpu_(gpu), scheduler_(scheduler), objects_(gpu, gpu.address_space(serial)) {}

  /// Refuses as Linux does.
  void ioctl(unsigned long request, void* argument);

 private:
  void locked_ioctl(unsigned number, void* argument);
  void get_version(drm_version& arguments);
  void get_info(drm_amdgpu_info& arguments);
  void get_capability(drm_get_cap& arguments);
  void submit(drm_amdgpu_cs& arguments);
  void wait(drm_amdgpu_wait_cs& arguments);
  void wait_for_buffer(drm_amdgpu_gem_wait_idle& arguments);
  void wrap_fence(drm_amdgpu_fence_to_handle& arguments);

  SimulatedGpu& gpu_;
  Scheduler& scheduler_;
  SyncObjects sync_objects_{gpu_.machine.fences};

  std::mutex mutex_;  // for what follows
  BufferObjects objects_;
  Contexts contexts_{gpu_, scheduler_, objects_, sync_objects_};
};

/// Answers AMDGPU_INFO, or refuses.
void answer_query(const SimulatedGpu& gpu, const drm_amdgpu_info& request, const amd::VmFault& last_fault,
                  unsigned resets);

}  // namespace gcnkit::sim
