#include "runtime/rocr/memory.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace gcnkit::rocr {

PoolMemory::PoolMemory(const Agent& agent, hsa_amd_memory_pool_t pool, size_t size) : size_(size) {
  void* address = nullptr;
  const hsa_status_t status = hsa().hsa_amd_memory_pool_allocate(pool, std::max<size_t>(size, 1), 0, &address);
  if (status == HSA_STATUS_ERROR_OUT_OF_RESOURCES || status == HSA_STATUS_ERROR_INVALID_ALLOCATION) {
    throw Error(fmt::format("out of memory: device 'rocr' has no room for {} bytes more", size));
  }
  hsa().check(status, "allocate memory");
  data_.reset(static_cast<std::byte*>(address));
  hsa().check(hsa().hsa_amd_agents_allow_access(1, &agent.gpu, nullptr, address), "give the GPU access to memory");
}

}  // namespace gcnkit::rocr
