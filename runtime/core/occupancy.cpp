#include "runtime/core/occupancy.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "asm/isa/allocation.hpp"
#include "asm/isa/features.hpp"
#include "asm/support/bytes.hpp"
#include "runtime/core/grid.hpp"

namespace gcnkit::detail {
namespace {

// The manuals give most SIMDs ten wave slots, but HIP promises only eight, citing a limit of the dispatcher.
constexpr unsigned promised_wave_slots = 8;
constexpr unsigned barriers_per_cu = 16;
constexpr unsigned trap_handler_sgprs = 16;

struct Bound {
  uint32_t groups_per_cu;
  std::string reason;
};

/// One CU fewer in each shader engine than the smallest engine has. A model that is smaller than any chip has at least
/// one CU an engine.
unsigned without_spare_units(unsigned compute_units) {
  constexpr unsigned engines = 8;
  return compute_units < 2 * engines ? std::min(compute_units, engines) : (compute_units / engines - 1) * engines;
}

}  // namespace

Residency gcn_residency(const Processor& processor, unsigned compute_units, uint32_t rsrc1, Dim3 group,
                        uint32_t lds_bytes, bool trap_handler) {
  const Processor::Capacities& capacities = processor.capacities;
  const unsigned waves = waves_in(group);
  std::vector<Bound> bounds;
  const auto bound_waves = [&](unsigned per_simd, std::string_view cause) {
    bounds.push_back({simds_per_cu * per_simd / waves, fmt::format("{} allow {} waves a SIMD", cause, per_simd)});
  };

  bound_waves(std::min(capacities.waves_per_simd, promised_wave_slots), "the wave slots");
  const unsigned vgprs = isa::allocated_vgprs(processor, rsrc1);
  bound_waves(capacities.vgprs_per_simd / vgprs, fmt::format("{} VGPRs", vgprs));
  const unsigned sgprs = isa::allocated_sgprs(processor, rsrc1);
  bound_waves(capacities.sgprs_per_simd / (sgprs + (trap_handler ? trap_handler_sgprs : 0)),
              fmt::format("{} SGPRs{}", sgprs, trap_handler ? " and 16 for the trap handler" : ""));
  if (lds_bytes != 0) {
    const uint32_t allocated = align_up(lds_bytes, capacities.lds_granule);
    const uint32_t groups = processor.lds_bytes_per_cu() / allocated;
    bounds.push_back({groups, fmt::format("{} bytes of LDS allow {} workgroups a CU", allocated, groups)});
  }
  if (waves > 1) bounds.push_back({barriers_per_cu, "a CU has barriers for 16 workgroups"});

  const Bound& tightest = *std::ranges::min_element(bounds, {}, &Bound::groups_per_cu);
  return {group, tightest.groups_per_cu, tightest.groups_per_cu * compute_units, tightest.reason};
}

Residency assured_residency(const Processor& processor, unsigned compute_units, uint32_t rsrc1, Dim3 group,
                            uint32_t lds_bytes, bool trap_handler) {
  const unsigned units = has(processor, Erratum::uneven_placement) ? without_spare_units(compute_units) : compute_units;
  Residency residency = gcn_residency(processor, units, rsrc1, group, lds_bytes, trap_handler);
  if (units != compute_units) {
    residency.limit +=
        fmt::format(", and {} is sure to fill only {} of its {} CUs", processor.name, units, compute_units);
  }
  return residency;
}

Residency hsa_residency(const Processor& processor, unsigned compute_units, uint32_t rsrc1, Dim3 group,
                        uint32_t lds_bytes) {
  return assured_residency(processor, compute_units, rsrc1, group, lds_bytes,
                           has(processor, Feature::trap_handler_sgprs));
}

}  // namespace gcnkit::detail
