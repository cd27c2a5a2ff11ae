#pragma once

#include "runtime/amd/copier.hpp"
#include "runtime/rocr/health.hpp"
#include "runtime/rocr/memory.hpp"
#include "runtime/rocr/signal.hpp"

namespace gcnkit::rocr {

/// ROCr's own blocking copies and fills would never return from a GPU that is lost.
class Copier : public amd::Copier {
 public:
  explicit Copier(const Agent& agent) : agent_(agent), staging_(agent, agent.host_pool, staging_bytes) {}

 private:
  std::byte* staging() const override { return staging_.data(); }

  void copy_from_staging(uint64_t destination, size_t size) override {
    copy(reinterpret_cast<void*>(destination), agent_.gpu, staging(), agent_.host, size);
  }

  void copy_to_staging(uint64_t source, size_t size) override {
    copy(staging(), agent_.host, reinterpret_cast<const void*>(source), agent_.gpu, size);
  }

  void copy(void* destination, hsa_agent_t to, const void* source, hsa_agent_t from, size_t size) {
    check_not_lost(agent_.gpu);
    hsa().check(hsa().hsa_amd_memory_async_copy(destination, to, source, from, size, 0, nullptr, done_.arm()),
                "copy to or from the GPU");
    done_.wait([&] { check_not_lost(agent_.gpu); });
  }

  const Agent& agent_;
  PoolMemory staging_;
  Signal done_;
};

}  // namespace gcnkit::rocr
