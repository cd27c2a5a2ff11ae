// What the render node says of the GPU.
#include <algorithm>
#include <cerrno>
#include <cstring>

#include <fmt/core.h>

#include "emulator/driver/render_node.hpp"
#include "emulator/driver/system.hpp"

namespace gcnkit::sim {
namespace {

drm_amdgpu_info_device device_info(const Model& model) {
  drm_amdgpu_info_device info{.device_id = model.chip.pci_id,
                              .external_rev = model.chip.first_revision,
                              .family = model.chip.linux_family,
                              .num_shader_engines = model.engines_per_die(),
                              .num_shader_arrays_per_engine = 1,
                              .gpu_counter_freq = Model::clock_khz,
                              .cu_active_number = model.compute_units,
                              .virtual_address_offset = Model::reserved_addresses,
                              .virtual_address_max = model.address_space_bytes() - Model::reserved_addresses,
                              .virtual_address_alignment = page_size,
                              .gart_page_size = page_size,
                              .wave_front_size = wave_size,
                              .num_cu_per_sh = model.units_per_engine()};
  for (unsigned engine = 0; engine < info.num_shader_engines; ++engine) {
    info.cu_bitmap[engine][0] = info.num_cu_per_sh >= 32 ? UINT32_MAX : (1U << info.num_cu_per_sh) - 1;
  }
  return info;
}

drm_amdgpu_memory_info memory_info(const PhysicalMemory& memory) {
  const uint64_t host = host_memory_bytes() / 2;
  const drm_amdgpu_heap_info vram{memory.vram_bytes(), memory.vram_bytes(), memory.vram_used(), memory.vram_bytes()};
  return {vram, vram, {host, host, 0, host}};
}

drm_amdgpu_info_hw_ip engine_info(const Model& model, uint32_t engine, uint32_t instance) {
  require(engine < AMDGPU_HW_IP_NUM && instance == 0, EINVAL);
  if (engine > AMDGPU_HW_IP_DMA) return {};
  const bool copies = engine == AMDGPU_HW_IP_DMA;
  return {.hw_ip_version_major = model.processor().generation,
          .ib_start_alignment = copies ? 256U : 32U,
          .ib_size_alignment = copies ? 4U : 32U,
          .available_rings = (1U << model.ring_count(engine)) - 1};
}

uint64_t blocks_with_ecc(const Model& model) {
  require(model.has_sram_ecc(), EINVAL);
  return uint64_t{AMDGPU_INFO_RAS_ENABLED_GFX} << 32 | AMDGPU_INFO_RAS_ENABLED_GFX;
}

}  // namespace

void answer_query(const SimulatedGpu& gpu, const drm_amdgpu_info& request, const amd::VmFault& last_fault) {
  require(request.return_pointer != 0 && request.return_size != 0, EINVAL);
  const auto destination = user_array<std::byte>(request.return_pointer, request.return_size);
  const auto give = [&](const auto& value) {
    std::memcpy(destination.data(), &value, std::min(sizeof value, destination.size()));
  };
  const Model& model = gpu.model;
  switch (request.query) {
    case AMDGPU_INFO_ACCEL_WORKING: return give(uint32_t{1});
    case AMDGPU_INFO_DEV_INFO: return give(device_info(model));
    case AMDGPU_INFO_HW_IP_INFO:
      return give(engine_info(model, request.query_hw_ip.type, request.query_hw_ip.ip_instance));
    case AMDGPU_INFO_TIMESTAMP: return give(SimulatedGpu::clock());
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
    case AMDGPU_INFO_RAS_ENABLED_FEATURES: return give(blocks_with_ecc(model));
    case amd::VmFault::query: return give(last_fault);
    default: refuse_unknown(fmt::format("AMDGPU_INFO query {:#04x}", request.query));
  }
}

}  // namespace gcnkit::sim
