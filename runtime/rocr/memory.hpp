#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>

#include <fmt/core.h>

#include "runtime/amd/copier.hpp"
#include "runtime/rocr/agent.hpp"

namespace gcnkit::rocr {

/// Memory that the agent's GPU can reach. It has the same address on the host, and is not zeroed.
class PoolMemory {
 public:
  /// Throws Error if there is too little.
  PoolMemory(const Agent& agent, hsa_amd_memory_pool_t pool, size_t size) : size_(size) {
    void* address = nullptr;
    const hsa_status_t status = hsa().hsa_amd_memory_pool_allocate(pool, std::max<size_t>(size, 1), 0, &address);
    if (status == HSA_STATUS_ERROR_OUT_OF_RESOURCES || status == HSA_STATUS_ERROR_INVALID_ALLOCATION) {
      throw Error(ErrorCode::out_of_memory,
                  fmt::format("out of memory: device 'rocr' has no room for {} bytes more", size));
    }
    hsa().check(status, "allocate memory");
    data_.reset(static_cast<std::byte*>(address));
    hsa().check(hsa().hsa_amd_agents_allow_access(1, &agent.gpu, nullptr, address), "give the GPU access to memory");
  }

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

/// Copies asynchronously and waits, since ROCr's own blocking copies and fills would never return from a GPU that is
/// lost.
class AsyncCopier : public amd::Copier {
 public:
  explicit AsyncCopier(const Agent& agent) : agent_(agent), staging_(agent, agent.host_pool, staging_bytes) {}

 private:
  std::byte* staging() const override { return staging_.data(); }

  void copy_from_staging(uint64_t destination, size_t size) override {
    transfer(reinterpret_cast<void*>(destination), agent_.gpu, staging(), agent_.host, size);
  }

  void copy_to_staging(uint64_t source, size_t size) override {
    transfer(staging(), agent_.host, reinterpret_cast<const void*>(source), agent_.gpu, size);
  }

  void copy_on_device(uint64_t destination, uint64_t source, size_t size) override {
    transfer(reinterpret_cast<void*>(destination), agent_.gpu, reinterpret_cast<const void*>(source), agent_.gpu, size);
  }

  void transfer(void* destination, hsa_agent_t to, const void* source, hsa_agent_t from, size_t size) {
    check_not_lost(agent_.gpu);
    hsa().check(hsa().hsa_amd_memory_async_copy(destination, to, source, from, size, 0, nullptr, done_.arm()),
                "copy to or from the GPU");
    done_.wait([&] { check_not_lost(agent_.gpu); });
  }

  const Agent& agent_;
  PoolMemory staging_;
  CompletionSignal done_;
};

}  // namespace gcnkit::rocr
