#pragma once

#include <vector>

#include <gcnkit/device.hpp>

#include "runtime/rocr/library.hpp"

namespace gcnkit::rocr {

/// A GPU, with the host agent and the memory pools that go with it.
struct Agent {
  hsa_agent_t gpu{};
  hsa_agent_t host{};
  hsa_amd_memory_pool_t device_pool{};
  hsa_amd_memory_pool_t host_pool{};    ///< coherent, and fit for kernel arguments
  unsigned unmasked_compute_units = 0;  ///< those that HSA_CU_MASK leaves
  DeviceInfo info;
};

/// The GPUs that ROCr shows, in its order. Throws Error if there is none.
std::vector<hsa_agent_t> gpu_agents();

/// The GPU at the options' index. Throws Error if gcnkit does not support it, or it cannot run their target.
Agent find_agent(const DeviceOptions& options);

/// From this call on, a fault of the GPU does not make ROCr abort the process.
void watch(hsa_agent_t gpu);

/// After a memory fault or a reset, the driver never runs this process's queues again, and no signal completes.
bool is_lost(hsa_agent_t gpu);
/// Throws Error, with what happened, if the GPU is lost to this process.
void check_not_lost(hsa_agent_t gpu);

}  // namespace gcnkit::rocr
