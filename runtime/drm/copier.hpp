#pragma once

#include "runtime/amd/copier.hpp"
#include "runtime/drm/commands.hpp"
#include "runtime/drm/memory.hpp"
#include "runtime/drm/ring.hpp"

namespace gcnkit::drm {

class Copier : public amd::Copier {
 public:
  explicit Copier(const Card& card)
      : card_(card), staging_(card, GpuMemory::Place::host, staging_bytes), ring_(card, AMDGPU_HW_IP_DMA) {}

 private:
  std::byte* staging() const override { return staging_.bytes().data(); }
  void copy_from_staging(uint64_t destination, size_t size) override { copy(destination, staging_.address(), size); }
  void copy_to_staging(uint64_t source, size_t size) override { copy(staging_.address(), source, size); }

  void copy(uint64_t destination, uint64_t source, size_t size) {
    ring_.submit(copy_commands(card_.processor(), destination, source, size), nullptr);
    ring_.wait([] {});
  }

  const Card& card_;
  GpuMemory staging_;
  Ring ring_;
};

}  // namespace gcnkit::drm
