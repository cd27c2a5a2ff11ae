#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace gcnkit {

inline constexpr unsigned wave_size = 64;
inline constexpr unsigned max_group_size = 1024;
inline constexpr unsigned simds_per_cu = 4;
/// The most LDS that any processor has in a compute unit.
inline constexpr unsigned largest_lds_bytes = 163840;
inline constexpr unsigned gds_bytes = 65536;
inline constexpr unsigned gws_resource_count = 64;
/// A GWS counter has 12 bits and holds the arrivals less one.
inline constexpr unsigned gws_max_arrivals = 4096;

namespace isa {
struct ProcessorFacts;
}

/// The hardware facts of one processor. The assembler, the residency check and the devices all read these rows.
struct Processor {
  /// The sizes of the register files and of LDS, and the units in which they are allocated.
  struct Capacities {
    unsigned vgprs_per_simd, vgpr_granule;
    unsigned sgprs_per_simd, sgpr_granule, addressable_sgprs;
    unsigned lds_bytes, lds_granule, lds_bytes_per_cu;
    unsigned waves_per_simd;
  };

  std::string_view name;     ///< "gfx900"
  std::string_view aliases;  ///< LLVM's other names for it, separated by spaces
  unsigned generation;       ///< 6 to 9
  unsigned elf_machine;      ///< EF_AMDGPU_MACH
  unsigned compute_units;    ///< of its largest chip
  unsigned dies = 1;         ///< of its largest chip. Each has an L2 cache of its own.
  bool has_xnack = false;
  bool has_sramecc = false;
  bool has_agprs = false;
  bool unified_vgprs = false;  ///< The AGPRs follow the VGPRs in one file.
  Capacities capacities{};
  const isa::ProcessorFacts* facts = nullptr;  ///< the features and errata that only the library needs

  constexpr unsigned vgprs_per_simd() const { return capacities.vgprs_per_simd; }
  constexpr unsigned vgpr_granule() const { return capacities.vgpr_granule; }
  constexpr unsigned sgprs_per_simd() const { return capacities.sgprs_per_simd; }
  constexpr unsigned sgpr_granule() const { return capacities.sgpr_granule; }
  constexpr unsigned addressable_sgprs() const { return capacities.addressable_sgprs; }
  constexpr unsigned max_lds_bytes() const { return capacities.lds_bytes; }
  constexpr unsigned lds_granule() const { return capacities.lds_granule; }
  constexpr unsigned lds_bytes_per_cu() const { return capacities.lds_bytes_per_cu; }
  bool m0_limits_lds() const;
  bool has_dpp() const;
  bool has_flat() const;
  /// Whether the hardware repeats a GWS operation that was refused. Where it does not, the kernel must.
  bool replays_gws() const;
};

/// Every processor that gcnkit supports, oldest first.
std::span<const Processor> processors();

/// A processor with its optional features: what a code object is built for, and what a device runs.
struct Target {
  enum class Feature : uint8_t { any, off, on };

  /// Takes LLVM's names and target IDs: "gfx900", "tahiti", "gfx906:sramecc+:xnack-". Throws Error.
  static Target parse(std::string_view id);

  /// The canonical target ID.
  std::string id() const;

  /// Whether kernels may use GWS: the driver grants it, and the processor is not one on which ROCm avoids it.
  bool has_gws() const;

  bool operator==(const Target&) const = default;

  const Processor* processor = default_processor();
  Feature xnack = Feature::any;
  Feature sramecc = Feature::any;
  /// False where the driver grants no GWS. The barrier include then assembles to atomics.
  bool gws = true;

 private:
  static const Processor* default_processor();  // gfx900
};

}  // namespace gcnkit
