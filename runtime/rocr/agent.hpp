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

}  // namespace gcnkit::rocr
