// After a memory fault or a reset, the driver never runs this process's queues again, and no signal completes.
#pragma once

#include <hsa/hsa.h>

namespace gcnkit::rocr {

/// From here on a fault of the GPU does not make ROCr abort the process.
void watch(hsa_agent_t gpu);

bool is_lost(hsa_agent_t gpu);
/// Throws Error, with what happened, if the GPU is lost to this process.
void check_not_lost(hsa_agent_t gpu);

}  // namespace gcnkit::rocr
