#include "runtime/amd/chips.hpp"

#include <amdgpu_drm.h>

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include <gcnkit/error.hpp>

#include "asm/isa/features.hpp"

namespace gcnkit::amd {
namespace {

// The sources are Linux's amdgpu and amdkfd, Mesa and ROCr. A new processor needs a place in `families`, and a row of
// `chip_table` for each chip that has it.

// clang-format off
//                            filler       2 SEs  ACQUIRE_MEM  SURFACE_SYNC  L2 bit  whole range  DMA      short COND_EXEC, SET_PREDICATION
constexpr Pm4Version pm4_gfx6{0x80000000,  true,  false,       true,         false,  0,           {0, 21}, true,  true};
constexpr Pm4Version pm4_gfx7{pm4::filler, false, true,        true,         false,  0xff,        {0, 21}, false, true};
constexpr Pm4Version pm4_gfx8{pm4::filler, false, true,        true,         true,   0xff,        {0, 21}, false, true};
constexpr Pm4Version pm4_gfx9{pm4::filler, false, true,        false,        true,   0xffffff,    {0, 26}, false, false};

constexpr SdmaVersion dma_gfx6{.gfx6_packets = true};
//                             gfx6's  bytes    write    bias  pitch     bias  trap's context
constexpr SdmaVersion sdma_2_0{false,  {0, 22}, {0, 22}, 0,    {16, 14}, 0,    false};
constexpr SdmaVersion sdma_3_0{false,  {0, 22}, {0, 22}, 0,    {16, 14}, 1,    true};
constexpr SdmaVersion sdma_4_0{false,  {0, 22}, {0, 20}, 1,    {13, 19}, 1,    true};
constexpr SdmaVersion sdma_4_4{false,  {0, 30}, {0, 20}, 1,    {13, 19}, 1,    true};

//                                  GWS    reports faults  faults hang  kills waves
constexpr RenderSupport render_gfx6{false, false,          false,       false};
constexpr RenderSupport render_gfx7{true,  true,           false,       true};
constexpr RenderSupport render_gfx9{true,  true,           true,        true};

// KFD has neither gfx6 nor Stoney, and takes gfx7 only as an experiment.
constexpr KfdSupport no_kfd{};
//                                    doorbell               firmware  GWS    exceptions  vendor  XNACK
constexpr KfdSupport kfd_tonga {true, Doorbell::doubled_ring, 730,     false, false,      false,  false};
constexpr KfdSupport kfd_gfx8  {true, Doorbell::narrow,       730,     false, false,      false,  false};
constexpr KfdSupport kfd_gfx9  {true, Doorbell::wide,         468,     true,  true,       true,   false};
constexpr KfdSupport kfd_gfx90a{true, Doorbell::wide,         468,     true,  true,       true,   true};

// Each of these stands for the chips of its time.
constexpr Tiling fiji_tiling{0x22011003, true};
constexpr Tiling vega_tiling{0x2a114042, false};

constexpr ChipFamily families[] = {
    // processors                              address bits
    {"gfx600 gfx601 gfx602",                             40, pm4_gfx6, dma_gfx6, render_gfx6, no_kfd,     fiji_tiling},
    {"gfx700 gfx701 gfx702 gfx703 gfx704 gfx705",        40, pm4_gfx7, sdma_2_0, render_gfx7, no_kfd,     fiji_tiling},
    {"gfx802 gfx805",                                    40, pm4_gfx8, sdma_3_0, render_gfx7, kfd_tonga,  fiji_tiling},
    {"gfx801 gfx803",                                    40, pm4_gfx8, sdma_3_0, render_gfx7, kfd_gfx8,   fiji_tiling},
    {"gfx810",                                           40, pm4_gfx8, sdma_3_0, render_gfx7, no_kfd,     fiji_tiling},
    {"gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 gfx90c", 47, pm4_gfx9, sdma_4_0, render_gfx9, kfd_gfx9,   vega_tiling},
    {"gfx90a gfx942 gfx950",                             47, pm4_gfx9, sdma_4_4, render_gfx9, kfd_gfx90a, vega_tiling},
};
// clang-format on

// The rows are in the order of family and revision. The revisions are those that Linux sets in si.c, cik.c, vi.c and
// soc15.c.
constexpr Chip chip_table[] = {
    {"Tahiti", "gfx600", AMDGPU_FAMILY_SI, 0x01, 0x6798, 0x05, ComputeFlaw::large_groups},
    {"Pitcairn", "gfx601", AMDGPU_FAMILY_SI, 0x14, 0x6818, 0x15, ComputeFlaw::large_groups},
    {"Cape Verde", "gfx601", AMDGPU_FAMILY_SI, 0x28, 0x683d, 0x29, ComputeFlaw::large_groups},
    {"Oland", "gfx602", AMDGPU_FAMILY_SI, 0x3c, 0x6610, 0x3c, ComputeFlaw::large_groups},
    {"Bonaire", "gfx704", AMDGPU_FAMILY_CI, 0x14, 0x665c, 0x14, ComputeFlaw::large_groups},
    {"Hawaii", "gfx701", AMDGPU_FAMILY_CI, 0x28, 0x67b0, 0x28},
    {"Kaveri", "gfx700", AMDGPU_FAMILY_KV, 0x01, 0x130f, 0x01},
    {"Kabini", "gfx703", AMDGPU_FAMILY_KV, 0x81, 0x9830, 0x81, ComputeFlaw::large_groups},
    {"Tonga or Iceland", "gfx802", AMDGPU_FAMILY_VI, 0x01, 0x6938, 0x14, ComputeFlaw::many_groups},
    {"Fiji", "gfx803", AMDGPU_FAMILY_VI, 0x3c, 0x7300, 0x3c},
    {"Polaris", "gfx803", AMDGPU_FAMILY_VI, 0x50, 0x67df, 0x50},
    {"Carrizo", "gfx801", AMDGPU_FAMILY_CZ, 0x01, 0x9874, 0x01},
    {"Stoney", "gfx810", AMDGPU_FAMILY_CZ, 0x61, 0x98e4, 0x61},
    {"Vega 10", "gfx900", AMDGPU_FAMILY_AI, 0x01, 0x687f, 0x01},
    {"Vega 12", "gfx904", AMDGPU_FAMILY_AI, 0x14, 0x69af, 0x14},
    {"Vega 20", "gfx906", AMDGPU_FAMILY_AI, 0x28, 0x66a1, 0x28},
    {"Arcturus", "gfx908", AMDGPU_FAMILY_AI, 0x32, 0x738c, 0x32},
    {"Aldebaran", "gfx90a", AMDGPU_FAMILY_AI, 0x3c, 0x740f, 0x3c},
    {"MI300", "gfx942", AMDGPU_FAMILY_AI, 0x46, 0x74a1, 0x46, ComputeFlaw::none, {{9, 4, 3}, {4, 4, 2}, {7, 9, 0}}},
    {"MI350", "gfx950", AMDGPU_FAMILY_AI, 0x50, 0x75a0, 0x50, ComputeFlaw::none, {{9, 5, 0}, {4, 4, 5}, {7, 9, 0}}},
    {"Raven", "gfx902", AMDGPU_FAMILY_RV, 0x01, 0x15dd, 0x01, ComputeFlaw::any_job},
    {"Raven 2", "gfx909", AMDGPU_FAMILY_RV, 0x81, 0x15d8, 0x81, ComputeFlaw::any_job},
    {"Renoir", "gfx90c", AMDGPU_FAMILY_RV, 0x91, 0x1636, 0x91},
};

}  // namespace

const ChipFamily& family_of(const Processor& processor) {
  for (const ChipFamily& family : families) {
    for (const auto name : std::views::split(family.processors, ' ')) {
      if (std::ranges::equal(name, processor.name)) return family;
    }
  }
  throw Error(ErrorCode::unsupported, fmt::format("gcnkit does not know how to drive a {} GPU", processor.name));
}

bool gws_needs_simd_dist(const Processor& processor) {
  return has(processor, Erratum::uneven_placement) || has(processor, Feature::several_dies);
}

const Chip& chip_of(const Processor& processor) {
  const Chip* chip = std::ranges::find(chip_table, processor.name, &Chip::processor);
  if (chip == std::end(chip_table)) {
    throw Error(ErrorCode::unsupported,
                fmt::format("Linux reports no chip as {}; choose another of its generation", processor.name));
  }
  return *chip;
}

const Chip* find_chip(uint32_t linux_family, uint32_t external_revision) {
  const Chip* found = nullptr;
  for (const Chip& chip : chip_table) {
    if (chip.linux_family == linux_family && chip.first_revision <= external_revision) found = &chip;
  }
  return found;
}

}  // namespace gcnkit::amd
