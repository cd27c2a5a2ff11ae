#include "runtime/drm/copier.hpp"

#include <algorithm>

#include "runtime/drm/commands.hpp"

namespace gcnkit::drm {
namespace {

constexpr size_t staging_bytes = 4 << 20;

}  // namespace

Copier::Copier(const Card& card)
    : card_(card), staging_(card, GpuMemory::Place::host, staging_bytes), ring_(card, AMDGPU_HW_IP_DMA) {}

void Copier::write(uint64_t destination, std::span<const std::byte> bytes) {
  const std::lock_guard lock(mutex_);
  for (size_t done = 0; done < bytes.size(); done += staging_bytes) {
    const size_t size = std::min(staging_bytes, bytes.size() - done);
    std::memcpy(staging_.bytes().data(), &bytes[done], size);
    copy(destination + done, staging_.address(), size);
  }
}

void Copier::read(uint64_t source, std::span<std::byte> bytes) {
  const std::lock_guard lock(mutex_);
  for (size_t done = 0; done < bytes.size(); done += staging_bytes) {
    const size_t size = std::min(staging_bytes, bytes.size() - done);
    copy(staging_.address(), source + done, size);
    std::memcpy(&bytes[done], staging_.bytes().data(), size);
  }
}

void Copier::copy(uint64_t destination, uint64_t source, size_t size) {
  ring_.submit(copy_commands(card_.processor(), destination, source, size), nullptr);
  ring_.wait([] {});
}

}  // namespace gcnkit::drm
