// The registers that a kernel descriptor gives each wave.
#pragma once

#include <algorithm>
#include <cstdint>

#include <gcnkit/target.hpp>

#include "asm/isa/descriptor.hpp"
#include "asm/isa/features.hpp"
#include "asm/support/bytes.hpp"

namespace gcnkit::isa {

namespace rsrc3 {
inline constexpr BitField accum_offset{0, 6};
}  // namespace rsrc3

inline constexpr unsigned max_user_sgprs = 16;
/// RSRC1 counts SGPRs in eights on every generation, whatever the unit in which they are allocated.
inline constexpr unsigned stated_sgpr_granule = 8;
inline constexpr unsigned accum_offset_granule = 4;

/// A count as a descriptor holds it: in granules, less one.
constexpr unsigned granulate(unsigned count, unsigned granule) { return (std::max(count, 1U) - 1) / granule; }

constexpr unsigned allocated_vgprs(const Processor& processor, uint32_t word) {
  return (rsrc1::granulated_vgpr_count.get(word) + 1) * processor.vgpr_granule();
}
constexpr unsigned stated_sgprs(uint32_t word) {
  return (rsrc1::granulated_sgpr_count.get(word) + 1) * stated_sgpr_granule;
}
constexpr unsigned allocated_sgprs(const Processor& processor, uint32_t word) {
  return align_up(stated_sgprs(word), processor.sgpr_granule());
}

/// Where the AGPRs start after so many VGPRs, on a processor that has both in one file.
constexpr unsigned first_agpr_after(unsigned vgprs) { return align_up(std::max(vgprs, 1U), accum_offset_granule); }

/// The VGPR that is a0. It is 0 where the AGPRs have a file of their own, of the same size as the VGPRs'.
constexpr unsigned first_agpr(const Processor& processor, uint32_t word) {
  return has(processor, Feature::unified_vgprs) ? (rsrc3::accum_offset.get(word) + 1) * accum_offset_granule : 0;
}

constexpr bool may_use_xnack(const Target& target) {
  return target.processor->has_xnack && target.xnack != Target::Feature::off;
}

constexpr unsigned extra_sgprs(const Processor& processor, bool vcc, bool flat_scratch, bool xnack_mask) {
  // These registers lie in a fixed order at the end of a wave's SGPRs, so each one reserves those above it too.
  if (flat_scratch || has(processor, Feature::architected_scratch)) return has(processor, Feature::xnack_mask) ? 6 : 4;
  if (xnack_mask && has(processor, Feature::xnack_mask)) return 4;
  return vcc ? 2 : 0;
}

}  // namespace gcnkit::isa
