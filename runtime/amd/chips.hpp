// How Linux identifies the GCN chips.
#pragma once

#include <cstdint>
#include <string_view>

#include <gcnkit/target.hpp>

namespace gcnkit::amd {

/// What can hang a chip's compute rings. Mesa works round the same three.
enum class ComputeFlaw : uint8_t {
  none,
  large_groups,  ///< a workgroup of over 256 work-items, beside other work
  many_groups,   ///< a grid of over 4096 workgroups, unless it is given in work-items
  any_job,
};

struct Chip {
  std::string_view name;
  std::string_view processor;  ///< empty if gcnkit does not support it
  uint32_t family;             ///< AMDGPU_FAMILY_*
  uint32_t first_revision;     ///< its external revisions run up to the next chip's
  uint16_t pci_id;             ///< of one product
  ComputeFlaw flaw = ComputeFlaw::none;
};

/// The first chip that has the processor. Throws Error if Linux knows none.
const Chip& chip_of(const Processor& processor);

/// Null if the chip is unknown or not supported.
const Chip* find_chip(uint32_t family, uint32_t external_revision);

}  // namespace gcnkit::amd
