// What the simulated driver says of its chip, and what it makes go wrong.
#pragma once

#include <cstdint>
#include <optional>

#include <gcnkit/simulation.hpp>

#include "emulator/driver/kfd_abi.hpp"
#include "runtime/amd/chips.hpp"

namespace gcnkit::sim {

struct Model {
  static constexpr unsigned pci_vendor = 0x1002;
  static constexpr unsigned kfd_major = 241;
  static constexpr unsigned drm_major = 226;
  static constexpr unsigned render_minor = 128;
  static constexpr unsigned kfd_gpu_id = 0x6c6b;
  static constexpr unsigned clock_khz = 100'000;
  static constexpr unsigned sdma_engines = 2;
  static constexpr unsigned queues_per_sdma_engine = 8;

  /// From the environment. Throws Error.
  static const Model& of_process();

  const Processor& processor() const { return *options.target.processor; }
  unsigned shader_engines() const { return compute_units % 4 == 0 ? 4 : compute_units % 2 == 0 ? 2 : 1; }
  bool injects(Injection injection) const { return options.injection == injection; }
  bool has_sram_ecc() const { return options.target.sramecc == Target::Feature::on; }
  /// KFD has neither gfx6 nor Stoney, and takes gfx7 only as an experiment.
  bool has_kfd() const { return processor().generation >= 8 && processor().name != "gfx810"; }
  bool kfd_has(KfdFeature feature) const { return options.kfd_minor_version >= static_cast<unsigned>(feature); }
  unsigned doorbell_bytes() const { return processor().generation >= 9 ? 8 : 4; }
  uint64_t address_space_bytes() const { return uint64_t{1} << (processor().generation >= 9 ? 47 : 40); }
  unsigned kfd_gws_count() const;
  unsigned render_gws_count() const;
  /// How long a kernel runs before an injected fault or reset strikes it.
  std::optional<Seconds> time_to_injection() const;

  SimulationOptions options;
  const amd::Chip& chip;
  unsigned compute_units;

 private:
  Model();
};

}  // namespace gcnkit::sim
