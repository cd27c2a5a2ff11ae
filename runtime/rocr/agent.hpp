#pragma once

#include <optional>

#include <gcnkit/device.hpp>

#include "runtime/rocr/library.hpp"

namespace gcnkit::rocr {

/// A GPU, with the host agent and the memory pools that go with it.
struct Agent {
  hsa_agent_t gpu{};
  hsa_agent_t host{};
  hsa_amd_memory_pool_t device_pool{};
  hsa_amd_memory_pool_t host_pool{};  ///< coherent, and fit for kernel arguments
  unsigned cooperative_compute_units = 0;
  DeviceInfo info;
};

/// The first GPU that runs code for `target`, or that gcnkit supports if that is empty. Throws Error.
Agent find_agent(const std::optional<Target>& target);

}  // namespace gcnkit::rocr
