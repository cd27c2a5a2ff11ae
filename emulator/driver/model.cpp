#include "emulator/driver/model.hpp"

#include <amdgpu_drm.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "asm/isa/descriptor.hpp"
#include "asm/isa/features.hpp"
#include "emulator/driver/memory.hpp"
#include "emulator/driver/system.hpp"

namespace gcnkit::sim {
namespace {

SimulationOptions options_from_environment() {
  const char* text = std::getenv(SimulationOptions::variable);
  return text != nullptr ? SimulationOptions::decode(text) : SimulationOptions{};
}

constexpr uint64_t first_simd_id = 0x80001000;
constexpr uint64_t simd_ids_per_gpu = 0x1000;
constexpr uint64_t system_heap = 0;
constexpr uint64_t public_frame_buffer = 1;  // HIP needs the host to reach all of the GPU's memory
constexpr uint64_t pci_express = 2;
constexpr uint64_t pci_express_weight = 20;
constexpr uint64_t gpu_data_cache = 9;
constexpr unsigned firmware_before_gws = 32;

std::string properties(std::initializer_list<std::pair<std::string_view, uint64_t>> values) {
  std::string text;
  for (const auto& [name, value] : values) text += fmt::format("{} {}\n", name, value);
  return text;
}

uint64_t first_simd_of(unsigned gpu) { return first_simd_id + gpu * simd_ids_per_gpu; }

std::string host_properties(const Model& model) {
  return properties({{"cpu_cores_count", sysconf(_SC_NPROCESSORS_ONLN)},
                     {"simd_count", 0},
                     {"mem_banks_count", 1},
                     {"caches_count", 0},
                     {"io_links_count", model.options.gpus},
                     {"p2p_links_count", 0},
                     {"cpu_core_id_base", 0}});
}

/// KFD writes gfx90a as 90010.
uint64_t target_version(const Processor& processor) {
  const uint64_t digits = std::stoul(std::string(processor.name.substr(3)), nullptr, 16);
  return digits / 256 * 10000 + digits / 16 % 16 * 100 + digits % 16;
}

uint64_t capability(const Model& model) {
  constexpr isa::BitField doorbell_type{12, 2};
  constexpr isa::BitField maps_aql_rings_twice{14, 1};
  constexpr isa::BitField sram_ecc{26, 1};
  constexpr isa::BitField firmware_reports_exceptions{29, 1};
  const amd::KfdSupport& kfd = model.family.kfd;
  const bool exceptions =
      kfd.queue_exceptions && model.kfd_has(KfdFeature::queue_exceptions) && !model.injects(Injection::no_gws);
  return doorbell_type.put(static_cast<uint32_t>(kfd.doorbell)) |
         maps_aql_rings_twice.put(kfd.doorbell == amd::Doorbell::doubled_ring ? 1 : 0) |
         sram_ecc.put(model.has_sram_ecc() ? 1 : 0) | firmware_reports_exceptions.put(exceptions ? 1 : 0);
}

std::string gpu_properties(const Model& model, unsigned gpu) {
  return properties({
      {"cpu_cores_count", 0},
      {"simd_count", model.compute_units * simds_per_cu},
      {"mem_banks_count", 1},
      {"caches_count", 1},
      {"io_links_count", 1},
      {"p2p_links_count", model.options.gpus - 1},
      {"simd_id_base", first_simd_of(gpu)},
      {"max_waves_per_simd", model.processor().capacities.waves_per_simd},
      {"lds_size_in_kb", model.processor().lds_bytes_per_cu() / 1024},
      {"num_gws", model.kfd_gws_count()},
      {"wave_front_size", wave_size},
      {"array_count", model.dies() * model.engines_per_die()},
      {"simd_arrays_per_engine", 1},
      {"cu_per_simd_array", model.units_per_engine()},
      {"simd_per_cu", simds_per_cu},
      {"max_slots_scratch_cu", 32},
      {"gfx_target_version", target_version(model.processor())},
      {"vendor_id", Model::pci_vendor},
      {"device_id", model.chip.pci_id},
      {"location_id", (Model::first_pci_bus + gpu) << 8},
      {"domain", 0},
      {"drm_render_minor", Model::first_render_minor + gpu},
      {"num_sdma_engines", Model::sdma_engines},
      {"num_sdma_queues_per_engine", Model::queues_per_sdma_engine},
      {"num_cp_queues", 24},
      {"max_engine_clk_fcompute", Model::engine_clock_mhz},
      {"fw_version", model.injects(Injection::no_gws) ? firmware_before_gws : model.family.kfd.firmware_version},
      {"capability", capability(model)},
      {"sdma_fw_version", 434},
      {"num_xcc", model.dies()},
  });
}

std::string bank_properties(uint64_t heap_type, uint64_t bytes) {
  return properties({{"heap_type", heap_type}, {"size_in_bytes", bytes}, {"width", 64}});
}

/// Two GPUs reach each other through the host.
std::string link_properties(uint64_t from, uint64_t to) {
  const uint64_t weight = (from != 0 && to != 0 ? 2 : 1) * pci_express_weight;
  return properties({{"type", pci_express}, {"node_from", from}, {"node_to", to}, {"weight", weight}, {"flags", 1}});
}

std::string cache_properties(unsigned gpu) {
  return properties({{"processor_id_low", first_simd_of(gpu)},
                     {"level", 1},
                     {"size", 16},
                     {"cache_line_size", 64},
                     {"type", gpu_data_cache}});
}

// Fiji's registers GB_TILE_MODE and GB_MACROTILE_MODE stand for those of every chip that has them.
constexpr uint32_t fiji_tile_modes[] = {
    0x00800450, 0x00800c50, 0x00801450, 0x00801c50, 0x00802c50, 0x00802c48, 0x00802c54, 0x00802954,
    0x00000444, 0x02000448, 0x02000450, 0x06000454, 0x06000154, 0x02400448, 0x02400450, 0x02400470,
    0x06400454, 0x06400154, 0x0040044c, 0x0100044c, 0x0100045c, 0x01000474, 0x01000464, 0x01000164,
    0x0040045c, 0x01000460, 0x01000478, 0x02c00448, 0x02c00450, 0x06c00454, 0x06c00154, 0x00000000};
constexpr uint32_t fiji_macro_tile_modes[] = {0x98, 0x98, 0x98, 0x98, 0x84, 0x80, 0x80, 0x00,
                                              0x9c, 0x98, 0x84, 0x80, 0x94, 0x90, 0x40, 0x00};

}  // namespace

const Model& Model::of_process() {
  static const Model instance(options_from_environment());
  return instance;
}

Model::Model(const SimulationOptions& options)
    : options(options),
      chip(amd::chip_of(processor())),
      family(amd::family_of(processor())),
      compute_units(options.compute_units != 0 ? options.compute_units : processor().compute_units) {}

unsigned Model::gpu_of_kfd_id(uint32_t id) const {
  require(is_kfd_id(id), EINVAL);
  return id - first_kfd_id;
}

uint32_t Model::ring_count(uint32_t engine) const {
  switch (engine) {
    case AMDGPU_HW_IP_GFX: return has(processor(), Feature::graphics) ? 1 : 0;
    case AMDGPU_HW_IP_COMPUTE: return 4;
    case AMDGPU_HW_IP_DMA: return sdma_engines;
    default: return 0;
  }
}

uint32_t Model::most_command_buffers(uint32_t engine) {
  return engine == AMDGPU_HW_IP_GFX ? 192 : engine == AMDGPU_HW_IP_COMPUTE ? 125 : 49;
}

std::optional<Seconds> Model::time_to_injection() const {
  return injects(Injection::gpu_fault) || injects(Injection::gpu_reset) ? std::optional(Seconds(0.5)) : std::nullopt;
}

std::map<std::string, std::string> topology_files(const Model& model) {
  std::map<std::string, std::string> files{
      {"generation_id", "1\n"},
      {"system_properties", properties({{"platform_oem", 0}, {"platform_id", 0}, {"platform_rev", 0}})},
      {"nodes/0/gpu_id", "0\n"},
      {"nodes/0/name", "\n"},
      {"nodes/0/properties", host_properties(model)},
      {"nodes/0/mem_banks/0/properties", bank_properties(system_heap, host_memory_bytes())},
  };
  for (unsigned gpu = 0; gpu < model.options.gpus; ++gpu) {
    const unsigned node = gpu + 1;
    const std::string folder = fmt::format("nodes/{}/", node);
    files[fmt::format("nodes/0/io_links/{}/properties", gpu)] = link_properties(0, node);
    files[folder + "gpu_id"] = fmt::format("{}\n", Model::kfd_id(gpu));
    files[folder + "name"] = fmt::format("{}\n", model.processor().name);
    files[folder + "properties"] = gpu_properties(model, gpu);
    files[folder + "mem_banks/0/properties"] = bank_properties(public_frame_buffer, model.options.memory_mib << 20);
    files[folder + "io_links/0/properties"] = link_properties(node, 0);
    files[folder + "caches/0/properties"] = cache_properties(gpu);
    for (unsigned peer = 1, link = 0; peer <= model.options.gpus; ++peer) {
      if (peer != node) files[fmt::format("{}p2p_links/{}/properties", folder, link++)] = link_properties(node, peer);
    }
  }
  return files;
}

std::span<const uint32_t> tile_modes(const Model& model) {
  return model.family.tiling.has_tables ? fiji_tile_modes : std::span<const uint32_t>();
}

std::span<const uint32_t> macro_tile_modes(const Model& model) {
  return model.family.tiling.has_tables ? fiji_macro_tile_modes : std::span<const uint32_t>();
}

}  // namespace gcnkit::sim
