#include "runtime/amd/chips.hpp"

#include <amdgpu_drm.h>

#include <algorithm>

#include <fmt/core.h>

#include <gcnkit/error.hpp>

namespace gcnkit::amd {
namespace {

// In the order of family and revision. The revisions are those that Linux sets in si.c, cik.c, vi.c and soc15.c.
constexpr Chip chip_table[] = {
    {"Tahiti", "gfx600", AMDGPU_FAMILY_SI, 0x01, 0x6798, ComputeFlaw::large_groups},
    {"Pitcairn", "gfx601", AMDGPU_FAMILY_SI, 0x14, 0x6818, ComputeFlaw::large_groups},
    {"Cape Verde", "gfx601", AMDGPU_FAMILY_SI, 0x28, 0x683d, ComputeFlaw::large_groups},
    {"Oland", "gfx602", AMDGPU_FAMILY_SI, 0x3c, 0x6610, ComputeFlaw::large_groups},
    {"Bonaire", "gfx704", AMDGPU_FAMILY_CI, 0x14, 0x665c, ComputeFlaw::large_groups},
    {"Hawaii", "gfx701", AMDGPU_FAMILY_CI, 0x28, 0x67b0},
    {"Kaveri", "gfx700", AMDGPU_FAMILY_KV, 0x01, 0x130f},
    {"Kabini", "gfx703", AMDGPU_FAMILY_KV, 0x81, 0x9830, ComputeFlaw::large_groups},
    {"Tonga or Iceland", "gfx802", AMDGPU_FAMILY_VI, 0x01, 0x6938, ComputeFlaw::many_groups},
    {"Fiji", "gfx803", AMDGPU_FAMILY_VI, 0x3c, 0x7300},
    {"Polaris", "gfx803", AMDGPU_FAMILY_VI, 0x50, 0x67df},
    {"Carrizo", "gfx801", AMDGPU_FAMILY_CZ, 0x01, 0x9874},
    {"Stoney", "gfx810", AMDGPU_FAMILY_CZ, 0x61, 0x98e4},
    {"Vega 10", "gfx900", AMDGPU_FAMILY_AI, 0x01, 0x687f},
    {"Vega 12", "gfx904", AMDGPU_FAMILY_AI, 0x14, 0x69af},
    {"Vega 20", "gfx906", AMDGPU_FAMILY_AI, 0x28, 0x66a1},
    {"Arcturus", "gfx908", AMDGPU_FAMILY_AI, 0x32, 0x738c},
    {"Aldebaran", "gfx90a", AMDGPU_FAMILY_AI, 0x3c, 0x740f},
    {"Aqua Vanjaram", "", AMDGPU_FAMILY_AI, 0x46, 0x74a1},
    {"Raven", "gfx902", AMDGPU_FAMILY_RV, 0x01, 0x15dd, ComputeFlaw::any_job},
    {"Raven 2", "gfx909", AMDGPU_FAMILY_RV, 0x81, 0x15d8, ComputeFlaw::any_job},
    {"Renoir", "gfx90c", AMDGPU_FAMILY_RV, 0x91, 0x1636},
};

}  // namespace

const Chip& chip_of(const Processor& processor) {
  const Chip* chip = std::ranges::find(chip_table, processor.name, &Chip::processor);
  if (chip == std::end(chip_table)) {
    throw Error(fmt::format("Linux reports no chip as {}; choose another of its generation", processor.name));
  }
  return *chip;
}

const Chip* find_chip(uint32_t family, uint32_t external_revision) {
  const Chip* found = nullptr;
  for (const Chip& chip : chip_table) {
    if (chip.family == family && chip.first_revision <= external_revision) found = &chip;
  }
  return found != nullptr && !found->processor.empty() ? found : nullptr;
}

}  // namespace gcnkit::amd
