// After a memory fault or a reset, the driver never runs this process's queues again, and no signal completes.
#pragma once

#include <hsa/hsa.h>

#include <optional>
#include <string>

namespace gcnkit::rocr {

/// From here on ROCr reports the GPU's faults to why_lost(), and does not abort the process.
void watch(hsa_agent_t gpu);

/// What happened, if the GPU is lost to this process.
std::optional<std::string> why_lost(hsa_agent_t gpu);
/// Throws Error if it is.
void check_not_lost(hsa_agent_t gpu);

}  // namespace gcnkit::rocr
