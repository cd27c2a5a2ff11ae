// What the render node says of the GPU.
#pragma once

#include <amdgpu_drm.h>

#include <cstdint>

#include "emulator/driver/gpu.hpp"
#include "runtime/amd/vm_fault.hpp"

namespace gcnkit::sim {

/// Of an AMDGPU_HW_IP_*.
uint32_t ring_count(const Model& model, uint32_t engine);

/// Linux keeps this much at each end of the address space.
inline constexpr uint64_t reserved_addresses = 2 << 20;

/// Answers AMDGPU_INFO, or refuses.
void answer_query(const Gpu& gpu, const drm_amdgpu_info& request, const amd::VmFault& last_fault);

}  // namespace gcnkit::sim
