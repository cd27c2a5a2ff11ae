#pragma once

#include <cstdint>

namespace gcnkit::amd {

/// AMDGPU_INFO_GPUVM_FAULT of Linux 6.7, which is newer than Debian 12's headers.
struct VmFault {
  static constexpr uint32_t query = 0x23;

  bool operator==(const VmFault&) const = default;

  uint64_t address = 0;
  uint32_t status = 0;
  uint32_t hub = 0;
};

}  // namespace gcnkit::amd
