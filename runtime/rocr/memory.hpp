#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "runtime/rocr/agent.hpp"

namespace gcnkit::rocr {

/// Memory that the agent's GPU can reach. It has the same address on the host, and is not zeroed.
class PoolMemory {
 public:
  /// Throws Error if there is too little.
  PoolMemory(const Agent& agent, hsa_amd_memory_pool_t pool, size_t size);

  std::byte* data() const { return data_.get(); }
  uint64_t address() const { return reinterpret_cast<uint64_t>(data()); }
  size_t size() const { return size_; }

 private:
  struct Free {
    void operator()(std::byte* data) const { hsa().hsa_amd_memory_pool_free(data); }
  };

  size_t size_;
  std::unique_ptr<std::byte, Free> data_;
};

}  // namespace gcnkit::rocr
