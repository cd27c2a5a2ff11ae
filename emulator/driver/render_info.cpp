// What the render node says of the GPU.
#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include <fmt/core.h>

#include "emulator/driver/render_node.hpp"
#include "emulator/driver/system.hpp"

namespace gcnkit::sim {
namespace {

constexpr uint32_t query_most_command_buffers = 0x22;  // Linux 6.5

drm_amdgpu_info_device device_info(const Model& model) {
  drm_amdgpu_info_device info{.device_id = model.chip.pci_id,
                              .external_rev = model.chip.revision,
                              .family = model.chip.linux_family,
                              .num_shader_engines = model.engines_per_die(),
                              .num_shader_arrays_per_engine = 1,
                              .gpu_counter_freq = Model::clock_khz,
                              .max_engine_clock = Model::engine_clock_mhz * 1000,
                              .max_memory_clock = Model::engine_clock_mhz * 1000,
                              .cu_active_number = model.compute_units,
                              .enabled_rb_pipes_mask = (1U << model.render_back_ends()) - 1,
                              .num_rb_pipes = model.render_back_ends(),
                              .virtual_address_offset = Model::reserved_addresses,
                              .virtual_address_max = model.address_space_bytes() - Model::reserved_addresses,
                              .virtual_address_alignment = page_size,
                              .pte_fragment_size = 2 << 20,
                              .gart_page_size = page_size,
                              .vram_type = AMDGPU_VRAM_TYPE_HBM,
                              .vram_bit_width = 2048,
                              .wave_front_size = wave_size,
                              .num_cu_per_sh = model.units_per_engine(),
                              .num_tcc_blocks = 16};
  for (unsigned engine = 0; engine < info.num_shader_engines; ++engine) {
    info.cu_bitmap[engine][0] = info.num_cu_per_sh >= 32 ? UINT32_MAX : (1U << info.num_cu_per_sh) - 1;
  }
  return info;
}

drm_amdgpu_memory_info memory_info(const SimulatedGpu& gpu) {
  const uint64_t own = gpu.machine.memory.vram_bytes();
  const uint64_t host = host_memory_bytes() / 2;
  const drm_amdgpu_heap_info vram{own, own, gpu.vram_used(), own};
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

std::array<uint32_t, AMDGPU_HW_IP_NUM> most_command_buffers() {
  return {Model::most_command_buffers(AMDGPU_HW_IP_GFX), Model::most_command_buffers(AMDGPU_HW_IP_COMPUTE),
          Model::most_command_buffers(AMDGPU_HW_IP_DMA)};
}

/// Mesa chooses some packets by the level of the command processor's features.
drm_amdgpu_info_firmware firmware_info(const Model& model, uint32_t type) {
  constexpr uint32_t recent_features = 49;
  const bool runs_pm4 =
      type == AMDGPU_INFO_FW_GFX_ME || type == AMDGPU_INFO_FW_GFX_PFP || type == AMDGPU_INFO_FW_GFX_MEC;
  if (!runs_pm4) return {};
  return {.ver = model.family.kfd.firmware_version, .feature = recent_features};
}

/// libdrm reads how images are tiled, and which render back ends are missing: none.
uint32_t read_register(const Model& model, uint32_t number) {
  constexpr uint32_t address_config = 0x263e, first_tile_mode = 0x2644, first_macro_tile_mode = 0x2664;
  if (number == address_config) return model.family.tiling.address_config;
  for (const auto& [first, table] :
       {std::pair(first_tile_mode, tile_modes(model)), {first_macro_tile_mode, macro_tile_modes(model)}}) {
    if (number - first < table.size()) return table[number - first];
  }
  return 0;
}

uint64_t blocks_with_ecc(const Model& model) {
  require(model.has_sram_ecc(), EINVAL);
  return uint64_t{AMDGPU_INFO_RAS_ENABLED_GFX} << 32 | AMDGPU_INFO_RAS_ENABLED_GFX;
}

}  // namespace

void answer_query(const SimulatedGpu& gpu, const drm_amdgpu_info& request, const amd::VmFault& last_fault,
                  unsigned resets) {
  require(request.return_pointer != 0 && request.return_size != 0, EINVAL);
  const auto destination = user_array<std::byte>(request.return_pointer, request.return_size);
  const auto give = [&](const auto& value) {
    std::memcpy(destination.data(), &value, std::min(sizeof value, destination.size()));
  };
  const Model& model = gpu.model;
  const drm_amdgpu_memory_info memory = memory_info(gpu);
  switch (request.query) {
    case AMDGPU_INFO_ACCEL_WORKING: return give(uint32_t{1});
    case AMDGPU_INFO_DEV_INFO: return give(device_info(model));
    case AMDGPU_INFO_HW_IP_INFO:
      return give(engine_info(model, request.query_hw_ip.type, request.query_hw_ip.ip_instance));
    case AMDGPU_INFO_TIMESTAMP: return give(SimulatedGpu::clock());
    case AMDGPU_INFO_MEMORY: return give(memory);
    case AMDGPU_INFO_VRAM_GTT:
      return give(drm_amdgpu_info_vram_gtt{memory.vram.total_heap_size, memory.vram.total_heap_size,
                                           memory.gtt.total_heap_size});
    case AMDGPU_INFO_VRAM_USAGE:
    case AMDGPU_INFO_VIS_VRAM_USAGE: return give(gpu.vram_used());
    case AMDGPU_INFO_GTT_USAGE:  // The host's memory is not counted, and nothing is ever moved.
    case AMDGPU_INFO_NUM_BYTES_MOVED:
    case AMDGPU_INFO_NUM_EVICTIONS:
    case AMDGPU_INFO_NUM_VRAM_CPU_PAGE_FAULTS: return give(uint64_t{0});
    case AMDGPU_INFO_VRAM_LOST_COUNTER: return give(resets);
    case AMDGPU_INFO_HW_IP_COUNT: return give(model.ring_count(request.query_hw_ip.type) != 0 ? 1U : 0U);
    case AMDGPU_INFO_FW_VERSION: return give(firmware_info(model, request.query_fw.fw_type));
    case query_most_command_buffers: return give(most_command_buffers());
    case AMDGPU_INFO_VIDEO_CAPS: refuse(EINVAL);  // as for a chip that has no video engine
    case AMDGPU_INFO_GDS_CONFIG:
      return give(drm_amdgpu_info_gds{.gws_per_compute_partition = model.render_gws_count()});
    case AMDGPU_INFO_READ_MMR_REG: {
      const size_t count = std::min<size_t>(request.read_mmr_reg.count, destination.size() / sizeof(uint32_t));
      uint32_t number = request.read_mmr_reg.dword_offset;
      for (uint32_t& value : user_array<uint32_t>(request.return_pointer, count)) {
        value = read_register(model, number++);
      }
      return;
    }
    case AMDGPU_INFO_RAS_ENABLED_FEATURES: return give(blocks_with_ecc(model));
    case amd::VmFault::query: return give(last_fault);
    default: refuse_unknown(fmt::format("AMDGPU_INFO query {:#04x}", request.query));
  }
}

}  // namespace gcnkit::sim
