#include "runtime/rocr/memory.hpp"

#include <algorithm>
#include <cstring>

#include <fmt/core.h>

#include "runtime/rocr/health.hpp"

namespace gcnkit::rocr {
namespace {

constexpr size_t staging_bytes = 4 << 20;

class DeviceBuffer : public detail::Allocation {
 public:
  DeviceBuffer(const Agent& agent, Copier& copier, size_t size)
      : copier_(copier), memory_(allocate_in(agent.device_pool, agent, size)) {
    copier.clear(memory_.get(), size);
  }

  uint64_t address() const override { return reinterpret_cast<uint64_t>(memory_.get()); }
  void write(size_t offset, std::span<const std::byte> bytes) override { copier_.write(memory_.get() + offset, bytes); }
  void read(size_t offset, std::span<std::byte> bytes) override { copier_.read(memory_.get() + offset, bytes); }

 private:
  Copier& copier_;
  PoolMemory memory_;
};

}  // namespace

PoolMemory allocate_in(hsa_amd_memory_pool_t pool, const Agent& agent, size_t size) {
  void* address = nullptr;
  const hsa_status_t status = hsa().hsa_amd_memory_pool_allocate(pool, std::max<size_t>(size, 1), 0, &address);
  if (status == HSA_STATUS_ERROR_OUT_OF_RESOURCES || status == HSA_STATUS_ERROR_INVALID_ALLOCATION) {
    throw Error(fmt::format("out of memory: device 'rocr' has no room for {} bytes more", size));
  }
  hsa().check(status, "allocate memory");
  PoolMemory memory(static_cast<std::byte*>(address));
  hsa().check(hsa().hsa_amd_agents_allow_access(1, &agent.gpu, nullptr, address), "give the GPU access to memory");
  return memory;
}

Copier::Copier(const Agent& agent) : agent_(agent), staging_(allocate_in(agent.host_pool, agent, staging_bytes)) {}

void Copier::write(std::byte* destination, std::span<const std::byte> bytes) {
  const std::lock_guard lock(mutex_);
  for (size_t done = 0; done < bytes.size(); done += staging_bytes) {
    const size_t size = std::min(staging_bytes, bytes.size() - done);
    std::memcpy(staging_.get(), &bytes[done], size);
    copy(destination + done, agent_.gpu, staging_.get(), agent_.host, size);
  }
}

void Copier::read(const std::byte* source, std::span<std::byte> bytes) {
  const std::lock_guard lock(mutex_);
  for (size_t done = 0; done < bytes.size(); done += staging_bytes) {
    const size_t size = std::min(staging_bytes, bytes.size() - done);
    copy(staging_.get(), agent_.host, source + done, agent_.gpu, size);
    std::memcpy(&bytes[done], staging_.get(), size);
  }
}

void Copier::clear(std::byte* destination, size_t size) {
  const std::lock_guard lock(mutex_);
  std::memset(staging_.get(), 0, std::min(staging_bytes, size));
  for (size_t done = 0; done < size; done += staging_bytes) {
    copy(destination + done, agent_.gpu, staging_.get(), agent_.host, std::min(staging_bytes, size - done));
  }
}

void Copier::copy(void* destination, hsa_agent_t to, const void* source, hsa_agent_t from, size_t size) {
  check_not_lost(agent_.gpu);
  hsa().check(hsa().hsa_amd_memory_async_copy(destination, to, source, from, size, 0, nullptr, done_.arm()),
              "copy to or from the GPU");
  done_.wait([&] { check_not_lost(agent_.gpu); });
}

std::unique_ptr<detail::Allocation> allocate_buffer(const Agent& agent, Copier& copier, size_t size) {
  return std::make_unique<DeviceBuffer>(agent, copier, size);
}

}  // namespace gcnkit::rocr
