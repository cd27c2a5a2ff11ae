#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <span>

#include "runtime/core/backend.hpp"
#include "runtime/rocr/agent.hpp"
#include "runtime/rocr/signal.hpp"

namespace gcnkit::rocr {

struct FreeToPool {
  void operator()(std::byte* memory) const { hsa().hsa_amd_memory_pool_free(memory); }
};
using PoolMemory = std::unique_ptr<std::byte, FreeToPool>;

/// Memory that the agent's GPU can reach. Throws Error if there is too little.
PoolMemory allocate_in(hsa_amd_memory_pool_t pool, const Agent& agent, size_t size);

/// Moves bytes between the host and the GPU's memory, through a pinned buffer. ROCr's blocking copies and fills would
/// never return from a GPU that is lost.
class Copier {
 public:
  explicit Copier(const Agent& agent);

  void write(std::byte* destination, std::span<const std::byte> bytes);
  void read(const std::byte* source, std::span<std::byte> bytes);
  void clear(std::byte* destination, size_t size);

 private:
  void copy(void* destination, hsa_agent_t to, const void* source, hsa_agent_t from, size_t size);

  const Agent& agent_;
  std::mutex mutex_;
  PoolMemory staging_;
  Signal done_;
};

/// Zeroed memory on the GPU.
std::unique_ptr<detail::Allocation> allocate_buffer(const Agent& agent, Copier& copier, size_t size);

}  // namespace gcnkit::rocr
