#include "runtime/sim/render_info.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include <fmt/core.h>

#include "runtime/amd/packets.hpp"
#include "runtime/sim/scheduler.hpp"
#include "runtime/sim/system.hpp"

namespace gcnkit::sim {
namespace {

drm_amdgpu_info_device device_info(const Model& model) {
  drm_amdgpu_info_device info{.device_id = model.chip.pci_id,
                              .external_rev = model.chip.first_revision,
                              .family = model.chip.family,
                              .num_shader_engines = model.shader_engines(),
                              .num_shader_arrays_per_engine = 1,
                              .gpu_counter_freq = Model::clock_khz,
                              .cu_active_number = model.compute_units,
                              .virtual_address_offset = first_address,
                              .virtual_address_max = address_limit(model),
                              .virtual_address_alignment = page_size,
                              .gart_page_size = page_size,
                              .wave_front_size = wave_size,
                              .num_cu_per_sh = model.compute_units / model.shader_engines()};
  for (unsigned engine = 0; engine < info.num_shader_engines; ++engine) {
    info.cu_bitmap[engine][0] = info.num_cu_per_sh >= 32 ? UINT32_MAX : (1U << info.num_cu_per_sh) - 1;
  }
  return info;
}

drm_amdgpu_memory_info memory_info(const PhysicalMemory& memory) {
  const uint64_t host = sysconf(_SC_PHYS_PAGES) * page_size / 2;
  const drm_amdgpu_heap_info vram{memory.vram_bytes(), memory.vram_bytes(), memory.vram_used(), memory.vram_bytes()};
  return {vram, vram, {host, host, 0, host}};
}

drm_amdgpu_info_hw_ip engine_info(const Model& model, uint32_t engine) {
  if (engine >= Scheduler::engine_count) return {};
  return {.hw_ip_version_major = model.processor().generation,
          .ib_start_alignment = 256,
          .ib_size_alignment = 32,
          .available_rings = (1 << rings_an_engine) - 1};
}

}  // namespace

void answer_query(const Gpu& gpu, const drm_amdgpu_info& request, uint64_t last_fault) {
  require(request.return_pointer != 0 && request.return_size != 0, EINVAL);
  const auto destination = user_array<std::byte>(request.return_pointer, request.return_size);
  const auto give = [&](const auto& value) {
    std::memcpy(destination.data(), &value, std::min(sizeof value, destination.size()));
  };
  const Model& model = gpu.model;
  switch (request.query) {
    case AMDGPU_INFO_ACCEL_WORKING: return give(uint32_t{1});
    case AMDGPU_INFO_DEV_INFO: return give(device_info(model));
    case AMDGPU_INFO_HW_IP_INFO: return give(engine_info(model, request.query_hw_ip.type));
    case AMDGPU_INFO_TIMESTAMP: return give(Gpu::clock());
    case AMDGPU_INFO_MEMORY: return give(memory_info(gpu.memory));
    case AMDGPU_INFO_VRAM_GTT:
      return give(drm_amdgpu_info_vram_gtt{gpu.memory.vram_bytes(), gpu.memory.vram_bytes(),
                                           memory_info(gpu.memory).gtt.total_heap_size});
    case AMDGPU_INFO_VRAM_USAGE:
    case AMDGPU_INFO_VIS_VRAM_USAGE: return give(gpu.memory.vram_used());
    case AMDGPU_INFO_GDS_CONFIG:
      return give(drm_amdgpu_info_gds{.gws_per_compute_partition = model.render_gws_count()});
    case AMDGPU_INFO_READ_MMR_REG:  // libdrm reads how images are tiled
      std::ranges::fill(destination, std::byte{});
      return;
    case amd::VmFault::query: return give(amd::VmFault{last_fault / page_size * page_size, last_fault != 0 ? 1U : 0U});
    default: refuse_unknown(fmt::format("AMDGPU_INFO query {:#04x}", request.query));
  }
}

}  // namespace gcnkit::sim
