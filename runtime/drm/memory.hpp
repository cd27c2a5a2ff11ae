#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/drm/card.hpp"

namespace gcnkit::drm {

/// A buffer object at an address of its own, which every job may use without listing it.
class GpuMemory {
 public:
  enum class Place : uint8_t {
    device,  ///< zeroed, and out of the host's reach
    device_below_4_gib,
    host,
  };

  /// Throws Error if there is too little.
  GpuMemory(const Card& card, Place place, size_t size);

  uint64_t address() const { return address_; }
  size_t size() const { return size_; }
  /// The bytes of memory that is on the host.
  std::span<std::byte> bytes() const { return {host_, size_}; }

 private:
  size_t size_;
  uint64_t address_ = 0;
  std::byte* host_ = nullptr;
  Owned<amdgpu_va_handle> range_{nullptr, nullptr};
  Owned<amdgpu_bo_handle> object_{nullptr, nullptr};  // freeing it unmaps it, from the GPU and from the host
};

/// All the GWS resources. A job gets them by having this list.
class GwsAllocation {
 public:
  /// The driver finds out whether they are free only when a job is submitted. Throws Error.
  explicit GwsAllocation(const Card& card);

  amdgpu_bo_list_handle list() const { return list_.get(); }

 private:
  Owned<amdgpu_bo_handle> object_{nullptr, nullptr};
  Owned<amdgpu_bo_list_handle> list_{nullptr, nullptr};
};

}  // namespace gcnkit::drm
