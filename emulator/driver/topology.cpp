#include "emulator/driver/topology.hpp"

#include <unistd.h>

#include <initializer_list>
#include <string_view>
#include <utility>

#include <fmt/core.h>

#include "asm/isa/descriptor.hpp"
#include "emulator/driver/memory.hpp"

namespace gcnkit::sim {
namespace {

constexpr uint64_t first_simd_id = 0x80001000;
constexpr uint64_t system_heap = 0;
constexpr uint64_t public_frame_buffer = 1;  // HIP needs the host to reach all of the GPU's memory
constexpr uint64_t pci_express = 2;
constexpr uint64_t gpu_data_cache = 9;

std::string properties(std::initializer_list<std::pair<std::string_view, uint64_t>> values) {
  std::string text;
  for (const auto& [name, value] : values) text += fmt::format("{} {}\n", name, value);
  return text;
}

std::string host_properties() {
  return properties({{"cpu_cores_count", sysconf(_SC_NPROCESSORS_ONLN)},
                     {"simd_count", 0},
                     {"mem_banks_count", 1},
                     {"caches_count", 0},
                     {"io_links_count", 1},
                     {"cpu_core_id_base", 0}});
}

/// gfx90a is 90010.
uint64_t target_version(const Processor& processor) {
  const uint64_t digits = std::stoul(std::string(processor.name.substr(3)), nullptr, 16);
  return digits / 256 * 10000 + digits / 16 % 16 * 100 + digits % 16;
}

uint64_t firmware_version(const Model& model) {
  constexpr uint64_t before_gws = 32, recent_on_gfx8 = 730, recent_on_gfx9 = 468;
  if (model.injects(Injection::no_gws)) return before_gws;
  return model.processor().generation >= 9 ? recent_on_gfx9 : recent_on_gfx8;
}

uint64_t capability(const Model& model) {
  constexpr isa::BitField doorbell_type{12, 2};
  constexpr isa::BitField maps_aql_rings_twice{14, 1};
  constexpr isa::BitField sram_ecc{26, 1};
  constexpr isa::BitField firmware_reports_exceptions{29, 1};
  if (model.processor().name == "gfx802") return doorbell_type.put(0) | maps_aql_rings_twice.put(1);
  if (model.processor().generation < 9) return doorbell_type.put(1);
  const bool exceptions = model.kfd_has(KfdFeature::queue_exceptions) && !model.injects(Injection::no_gws);
  return doorbell_type.put(2) | sram_ecc.put(model.has_sram_ecc() ? 1 : 0) |
         firmware_reports_exceptions.put(exceptions ? 1 : 0);
}

std::string gpu_properties(const Model& model) {
  return properties({
      {"cpu_cores_count", 0},
      {"simd_count", model.compute_units * simds_per_cu},
      {"mem_banks_count", 1},
      {"caches_count", 1},
      {"io_links_count", 1},
      {"simd_id_base", first_simd_id},
      {"max_waves_per_simd", model.processor().unified_vgprs ? 8 : 10},
      {"lds_size_in_kb", lds_bytes_per_cu / 1024},
      {"num_gws", model.kfd_gws_count()},
      {"wave_front_size", wave_size},
      {"array_count", model.shader_engines()},
      {"simd_arrays_per_engine", 1},
      {"cu_per_simd_array", model.compute_units / model.shader_engines()},
      {"simd_per_cu", simds_per_cu},
      {"max_slots_scratch_cu", 32},
      {"gfx_target_version", target_version(model.processor())},
      {"vendor_id", Model::pci_vendor},
      {"device_id", model.chip.pci_id},
      {"location_id", 0x300},
      {"drm_render_minor", Model::render_minor},
      {"num_sdma_engines", Model::sdma_engines},
      {"num_sdma_queues_per_engine", Model::queues_per_sdma_engine},
      {"num_cp_queues", 24},
      {"max_engine_clk_fcompute", 1000},
      {"fw_version", firmware_version(model)},
      {"capability", capability(model)},
      {"sdma_fw_version", 434},
  });
}

std::string bank_properties(uint64_t heap_type, uint64_t bytes) {
  return properties({{"heap_type", heap_type}, {"size_in_bytes", bytes}, {"width", 64}});
}

std::string link_properties(uint64_t from, uint64_t to) {
  return properties({{"type", pci_express}, {"node_from", from}, {"node_to", to}, {"weight", 20}, {"flags", 1}});
}

std::string cache_properties() {
  return properties({{"processor_id_low", first_simd_id},
                     {"level", 1},
                     {"size", 16},
                     {"cache_line_size", 64},
                     {"type", gpu_data_cache}});
}

}  // namespace

std::map<std::string, std::string> topology_files(const Model& model) {
  return {
      {"generation_id", "1\n"},
      {"system_properties", properties({{"platform_oem", 0}, {"platform_id", 0}, {"platform_rev", 0}})},
      {"nodes/0/gpu_id", "0\n"},
      {"nodes/0/name", "\n"},
      {"nodes/0/properties", host_properties()},
      {"nodes/0/mem_banks/0/properties", bank_properties(system_heap, host_memory_bytes())},
      {"nodes/0/io_links/0/properties", link_properties(0, 1)},
      {"nodes/1/gpu_id", fmt::format("{}\n", Model::kfd_gpu_id)},
      {"nodes/1/name", fmt::format("{}\n", model.processor().name)},
      {"nodes/1/properties", gpu_properties(model)},
      {"nodes/1/mem_banks/0/properties", bank_properties(public_frame_buffer, model.options.memory_mib << 20)},
      {"nodes/1/io_links/0/properties", link_properties(1, 0)},
      {"nodes/1/caches/0/properties", cache_properties()},
  };
}

}  // namespace gcnkit::sim
