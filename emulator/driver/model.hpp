// What the simulated driver says of its GPUs, which are all alike, and what it makes go wrong.
#pragma once

#include <sys/sysmacros.h>
#include <sys/types.h>

#include <cstdint>
#include <map>
#include <numeric>
#include <optional>
#include <span>
#include <string>

#include <gcnkit/simulation.hpp>
#include <gcnkit/target.hpp>

#include "emulator/driver/kfd_abi.hpp"
#include "runtime/amd/chips.hpp"

namespace gcnkit::sim {

struct Model {
  static constexpr unsigned pci_vendor = 0x1002;
  static constexpr unsigned first_pci_bus = 3;
  static constexpr unsigned first_render_minor = 128;
  static constexpr unsigned first_kfd_id = 0x6c6b;
  static constexpr unsigned engine_clock_mhz = 1000;
  static constexpr unsigned render_back_ends_per_engine = 4;
  static constexpr unsigned clock_khz = 100'000;
  static constexpr unsigned sdma_engines = 2;
  static constexpr unsigned queues_per_sdma_engine = 8;
  /// Linux keeps this much at each end of the address space.
  static constexpr uint64_t reserved_addresses = 2 << 20;

  explicit Model(const SimulationOptions& options);
  /// The model that the environment describes. Throws Error.
  static const Model& of_process();

  // GPUs are numbered from 0. Linux knows each by several other numbers.
  static dev_t kfd_device() { return makedev(241, 0); }
  static dev_t render_node(unsigned gpu) { return makedev(226, first_render_minor + gpu); }
  static unsigned gpu_of_render_node(dev_t node) { return minor(node) - first_render_minor; }
  static uint32_t kfd_id(unsigned gpu) { return first_kfd_id + gpu; }
  bool is_kfd_id(uint32_t id) const { return id - first_kfd_id < options.gpus; }
  /// Refuses with EINVAL if no GPU has the id.
  unsigned gpu_of_kfd_id(uint32_t id) const;

  const Processor& processor() const { return *options.target.processor; }
  /// The dies have equal numbers of compute units, and so have a die's shader engines.
  unsigned dies() const { return std::gcd(compute_units, processor().dies); }
  unsigned engines_per_die() const { return std::gcd(compute_units / dies(), family.pm4.two_shader_engines ? 2U : 4U); }
  unsigned render_back_ends() const { return engines_per_die() * render_back_ends_per_engine; }
  unsigned units_per_engine() const { return compute_units / dies() / engines_per_die(); }
  bool injects(Injection injection) const { return options.injection == injection; }
  bool has_sram_ecc() const { return options.target.sramecc == Target::Feature::on; }
  bool kfd_has(KfdFeature feature) const { return options.kfd_minor_version >= static_cast<unsigned>(feature); }
  bool has_wide_doorbells() const { return family.kfd.doorbell == amd::Doorbell::wide; }
  unsigned doorbell_bytes() const { return has_wide_doorbells() ? 8 : 4; }
  uint64_t address_space_bytes() const { return uint64_t{1} << family.address_bits; }
  unsigned render_gws_count() const {
    return family.render.gws && !injects(Injection::no_gws) ? gws_resource_count : 0;
  }
  unsigned kfd_gws_count() const { return family.kfd.gws ? render_gws_count() : 0; }
  /// The rings of an engine, which is an AMDGPU_HW_IP_*.
  uint32_t ring_count(uint32_t engine) const;
  /// How many a job may have on that engine.
  static uint32_t most_command_buffers(uint32_t engine);
  /// How long a kernel runs before an injected fault or reset strikes it.
  std::optional<Seconds> time_to_injection() const;

  SimulationOptions options;
  const amd::Chip& chip;
  const amd::ChipFamily& family;
  unsigned compute_units;
};

/// The texts of the files in which KFD describes the machine, by their paths within the topology's directory. Node 0 is
/// the host, and the GPUs follow.
std::map<std::string, std::string> topology_files(const Model& model);

/// The registers GB_TILE_MODE and GB_MACROTILE_MODE, which say how images are laid out. A chip may have none.
std::span<const uint32_t> tile_modes(const Model& model);
std::span<const uint32_t> macro_tile_modes(const Model& model);

}  // namespace gcnkit::sim
