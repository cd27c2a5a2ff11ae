#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace gcnkit {

inline constexpr unsigned wave_size = 64;
inline constexpr unsigned max_group_size = 1024;
inline constexpr unsigned simds_per_cu = 4;
inline constexpr unsigned lds_bytes_per_cu = 65536;
inline constexpr unsigned gds_bytes = 65536;
inline constexpr unsigned gws_resource_count = 64;
/// A GWS counter has 12 bits and holds the arrivals less one.
inline constexpr unsigned gws_max_arrivals = 4096;

/// The hardware facts of one processor. The assembler, the residency check and the devices all read these rows.
struct Processor {
  std::string_view name;     ///< "gfx900"
  std::string_view aliases;  ///< LLVM's other names for it, separated by spaces
  unsigned generation;       ///< 6 to 9
  unsigned elf_machine;      ///< EF_AMDGPU_MACH
  unsigned compute_units;    ///< of its largest chip
  bool has_xnack = false;
  bool has_sramecc = false;
  bool has_agprs = false;
  bool unified_vgprs = false;  ///< AGPRs follow the VGPRs in one file, and register tuples start at even numbers

  constexpr unsigned vgprs_per_simd() const { return unified_vgprs ? 512 : 256; }
  constexpr unsigned vgpr_granule() const { return unified_vgprs ? 8 : 4; }
  constexpr unsigned sgprs_per_simd() const { return generation >= 8 ? 800 : 512; }
  constexpr unsigned sgpr_granule() const { return generation >= 8 ? 16 : 8; }
  constexpr unsigned addressable_sgprs() const { return generation >= 8 ? 102 : 104; }
  constexpr unsigned max_lds_bytes() const { return generation == 6 ? 32768 : 65536; }
  constexpr unsigned lds_granule() const { return generation == 6 ? 256 : 512; }
  constexpr bool m0_limits_lds() const { return generation <= 8; }
  constexpr bool has_dpp() const { return generation >= 8; }
  constexpr bool has_flat() const { return generation >= 7; }
  /// Whether the hardware repeats a GWS operation that was refused. Where it does not, the kernel must.
  constexpr bool replays_gws() const { return generation >= 9; }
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
