#include "runtime/sim/file_tree.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <initializer_list>
#include <utility>

#include <fmt/core.h>

#include "runtime/sim/system.hpp"

namespace gcnkit::sim {
namespace {

constexpr std::string_view simulated_roots[] = {"/dev/kfd",       "/dev/dri",           "/sys/devices/virtual/kfd",
                                                "/sys/class/kfd", "/sys/dev/char/226:", "/sys/module/amdgpu",
                                                "/proc/modules"};

constexpr uint64_t amd_vendor_id = 0x1002;
constexpr uint64_t public_frame_buffer = 1;  // HIP needs the host to reach all of the GPU's memory
constexpr uint64_t pci_express = 2;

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

std::string gpu_properties(const Model& model) {
  const Processor& processor = model.processor();
  const bool gfx9 = processor.generation >= 9;
  const uint64_t minor_and_stepping = std::stoul(std::string(processor.name.substr(4)), nullptr, 16);
  const uint64_t doorbell_type = gfx9 ? 2 : processor.name == "gfx802" ? 0 : 1;
  const uint64_t sram_ecc = model.options.target.sramecc == Target::Feature::on ? 1 : 0;
  return properties({
      {"cpu_cores_count", 0},
      {"simd_count", model.compute_units * simds_per_cu},
      {"mem_banks_count", 1},
      {"caches_count", 1},
      {"io_links_count", 1},
      {"simd_id_base", 0x80001000},
      {"max_waves_per_simd", processor.unified_vgprs ? 8 : 10},
      {"lds_size_in_kb", lds_bytes_per_cu / 1024},
      {"num_gws", model.kfd_gws_count()},
      {"wave_front_size", wave_size},
      {"array_count", model.shader_engines()},
      {"simd_arrays_per_engine", 1},
      {"cu_per_simd_array", model.compute_units / model.shader_engines()},
      {"simd_per_cu", simds_per_cu},
      {"max_slots_scratch_cu", 32},
      {"gfx_target_version", processor.generation * 10000 + minor_and_stepping / 16 * 100 + minor_and_stepping % 16},
      {"vendor_id", amd_vendor_id},
      {"device_id", model.chip.pci_id},
      {"location_id", 0x300},
      {"drm_render_minor", Model::render_minor},
      {"num_sdma_engines", 2},
      {"num_sdma_queues_per_engine", 8},
      {"num_cp_queues", 24},
      {"max_engine_clk_fcompute", 1000},
      {"fw_version", model.injects(Injection::no_gws) ? 32
                     : gfx9                           ? 468
                                                      : 730},
      {"capability", doorbell_type << 12 | sram_ecc << 26},
      {"sdma_fw_version", 434},
  });
}

std::string normal(std::string_view path) {
  std::string result = std::filesystem::path(path).lexically_normal();
  if (result.ends_with('/')) result.pop_back();
  constexpr std::string_view alias = "/sys/class/kfd";
  return result.starts_with(alias) ? result.replace(0, alias.size(), "/sys/devices/virtual/kfd") : result;
}

}  // namespace

bool is_simulated_path(std::string_view path) {
  return std::ranges::any_of(simulated_roots, [&](std::string_view root) { return path.starts_with(root); });
}

FileTree::FileTree(const Model& model) {
  if (model.injects(Injection::no_driver)) {
    add_text("/proc/modules", "");
    return;
  }
  add_text("/proc/modules", "amdgpu 1 0 - Live 0x0\n");
  const std::string module = "/sys/module/amdgpu/";
  add_text(module + "initstate", "live\n");
  add_text(module + "refcnt", "0\n");
  add_text(module + "coresize", "1\n");
  add(module + "holders", {Node::Kind::directory});
  add_text(module + "parameters/lockup_timeout",
           fmt::format("{0:.0f},{0:.0f},{0:.0f},{0:.0f}\n", std::max(1.0, 1e3 * model.options.job_timeout.count())));

  const std::string render_node = fmt::format("renderD{}", Model::render_minor);
  add("/dev/dri/" + render_node, {Node::Kind::render_node});
  add(fmt::format("/sys/dev/char/226:{}/device/drm/{}", Model::render_minor, render_node), {Node::Kind::directory});
  if (!model.has_kfd()) return;
  add("/dev/kfd", {Node::Kind::kfd});
  add_topology(model);
}

void FileTree::add_topology(const Model& model) {
  const std::string top = "/sys/devices/virtual/kfd/kfd/topology/";
  add_text(top + "generation_id", "1\n");
  add_text(top + "system_properties", properties({{"platform_oem", 0}, {"platform_id", 0}, {"platform_rev", 0}}));
  for (const uint64_t node : {0, 1}) {
    const bool gpu = node == 1;
    const std::string folder = fmt::format("{}nodes/{}/", top, node);
    const uint64_t memory = gpu ? model.options.memory_mib << 20 : sysconf(_SC_PHYS_PAGES) * page_size;
    add_text(folder + "gpu_id", fmt::format("{}\n", gpu ? Model::kfd_gpu_id : 0));
    add_text(folder + "properties", gpu ? gpu_properties(model) : host_properties());
    add_text(folder + "mem_banks/0/properties",
             properties({{"heap_type", gpu ? public_frame_buffer : 0}, {"size_in_bytes", memory}, {"width", 64}}));
    add_text(
        folder + "io_links/0/properties",
        properties({{"type", pci_express}, {"node_from", node}, {"node_to", 1 - node}, {"weight", 20}, {"flags", 1}}));
  }
  add_text(
      top + "nodes/1/caches/0/properties",
      properties({{"processor_id_low", 0x80001000}, {"level", 1}, {"size", 16}, {"cache_line_size", 64}, {"type", 9}}));
}

const FileTree::Node& FileTree::at(std::string_view path) const { return lookup(nodes_, normal(path), ENOENT); }

std::vector<std::string> FileTree::list(std::string_view path) const {
  require(at(path).kind == Node::Kind::directory, ENOTDIR);
  std::vector<std::string> names{".", ".."};
  const std::filesystem::path folder = normal(path);
  for (const auto& [name, node] : nodes_) {
    if (const std::filesystem::path entry = name; entry.parent_path() == folder) names.push_back(entry.filename());
  }
  return names;
}

void FileTree::add(const std::string& path, const Node& node) {
  nodes_.emplace(path, node);
  if (const size_t slash = path.rfind('/'); slash != 0) add(path.substr(0, slash), {Node::Kind::directory});
}

void FileTree::add_text(const std::string& path, std::string text) { add(path, {Node::Kind::text, std::move(text)}); }

}  // namespace gcnkit::sim
