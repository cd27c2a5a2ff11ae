// What the render node says of the GPU.
#pragma once

#include <amdgpu_drm.h>

#include <cstdint>

#include "runtime/sim/gpu.hpp"

namespace gcnkit::sim {

inline constexpr uint32_t rings_an_engine = 2;

// The addresses that a program may map.
inline constexpr uint64_t first_address = 2 << 20;
inline uint64_t address_limit(const Model& model) {
  return (uint64_t{1} << (model.processor().generation >= 9 ? 47 : 40)) - first_address;
}

/// Answers AMDGPU_INFO, or refuses. `last_fault` is as in Job.
void answer_query(const Gpu& gpu, const drm_amdgpu_info& request, uint64_t last_fault);

}  // namespace gcnkit::sim
