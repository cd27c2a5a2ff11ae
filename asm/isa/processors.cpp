// The table of processors. The sources are LLVM's AMDGPU.td and AMDGPUUsage, and AMD's manual for each generation.
#include <algorithm>
#include <array>

#include "asm/isa/features.hpp"

namespace gcnkit {
namespace processor_rows {

using enum isa::Feature;
using isa::CountsRecords;
using isa::HazardTable;
using Features = EnumSet<Feature>;
using Errata = EnumSet<Erratum>;

/// What the processors of one design share.
struct Family {
  unsigned generation;
  Processor::Capacities capacities;
  CountsRecords counts_records;
  Features features;
  Errata errata{};
  unsigned dies = 1;
};

// clang-format off
//                                           VGPRs, granule  SGPRs, granule, addressable  LDS, granule, per CU   waves
constexpr Processor::Capacities gcn1_sizes  {256,   4,       512,   8,       104,         32768,  256,  65536,   10};
constexpr Processor::Capacities gcn2_sizes  {256,   4,       512,   8,       104,         65536,  512,  65536,   10};
constexpr Processor::Capacities gcn3_sizes  {256,   4,       800,   16,      102,         65536,  512,  65536,   10};
constexpr Processor::Capacities cdna2_sizes {512,   8,       800,   16,      102,         65536,  512,  65536,   8};
constexpr Processor::Capacities cdna4_sizes {512,   8,       800,   16,      102,         163840, 1280, 163840,  8};

constexpr Family gcn1{6, gcn1_sizes, CountsRecords::always,
    {lds_direct, snorm_ogl, m0_limits_lds, stores_hold_data, unfused_mad, graphics, portable_code},
    {Erratum::negative_lds_base, Erratum::inexact_fract_and_frexp, Erratum::smem_corrupts_vccz}};

constexpr Family gcn2{7, gcn2_sizes, CountsRecords::always,
    gcn1.features - Features{stores_hold_data} + Features{smem_literal_offset, flat, unaligned_buffers, three_dword_access},
    {Erratum::smem_corrupts_vccz}};

constexpr Family gcn3{8, gcn3_sizes, CountsRecords::if_swizzled,
    gcn2.features - Features{smem_literal_offset, snorm_ogl, portable_code} +
    Features{gcn3_encoding, dpp, sdwa_compare_clamp, inverse_two_pi, xnack_mask, special_sgprs_apart,
             format_extends_stride, integer_clamp, trap_handler_sgprs}};

constexpr Family gcn5{9, gcn3_sizes, CountsRecords::if_indexed,
    gcn3.features - Features{sdwa_compare_clamp, m0_limits_lds} +
    Features{smem_signed_offset, vop3p, flat_segments, sdwa_scalar_operands, image_a16, wide_vmcnt, xnack, sixteen_ttmps,
             aperture_registers, absolute_flat_scratch, fp16_overflow_mode, unaligned_lds, unaligned_scratch,
             checks_only_index, swizzles_dwords, packed_d16, flat_counts_out_of_order, replays_gws, mac_keeps_high_half,
             swizzle_modes, wide_trigonometry, min_max_flush},
    {Erratum::negative_scratch_offset}};

constexpr Family cdna1{9, gcn3_sizes, CountsRecords::if_indexed,
    gcn5.features - Features{graphics} + Features{own_opcodes, sramecc, agprs, eight_shader_engines},
    gcn5.errata};

constexpr Family cdna2{9, cdna2_sizes, CountsRecords::if_indexed,
    cdna1.features - Features{lds_direct} +
    Features{dpp_row_broadcast, system_coherence_bit, packed_local_ids, unified_vgprs, aligned_vgpr_tuples,
             agpr_memory_operands, matrix_scalar_operands, rsrc3, kernarg_preload, barrier_backs_off,
             workgroup_shares_waits, matrix_flushes_f16},
    cdna1.errata + Errata{Erratum::shift64_last_vgpr, Erratum::uneven_placement}};

constexpr Family cdna3{9, cdna2_sizes, CountsRecords::if_indexed,
    cdna2.features - Features{system_coherence_bit, matrix_flushes_f16, unfused_mad} +
    Features{scope_bits, architected_scratch, matrix_negates_f64, matrix_double_rate, fp8_without_negative_zero,
             several_dies, long_cache_lines, gws_avoided, wave_number_in_info, matrix_keeps_denormals,
             matrix_saturates, matrix_sums_captured},
    cdna1.errata, 8};

constexpr Family cdna4{9, cdna4_sizes, CountsRecords::if_indexed,
    cdna3.features - Features{fp8_without_negative_zero, matrix_sums_captured} + Features{matrix_f64_half_rate, wide_lds},
    cdna3.errata, 8};

struct Row {
  /// Each row names its own hazard table, so that a new processor cannot inherit one unnoticed.
  constexpr Row(std::string_view name, std::string_view aliases, unsigned elf_machine, unsigned compute_units,
                const Family& family, HazardTable hazards, Features more_features = {}, Errata more_errata = {})
      : processor{.name = name, .aliases = aliases, .generation = family.generation, .elf_machine = elf_machine,
                  .compute_units = compute_units, .dies = family.dies, .capacities = family.capacities},
        facts{family.features + more_features, family.errata + more_errata, hazards, family.counts_records} {}

  Processor processor;
  isa::ProcessorFacts facts;
};

constexpr Row rows[] = {
    // name    LLVM's other names          ELF   CUs  family  hazards             more features, more errata
    {"gfx600", "tahiti",                   0x20, 32,  gcn1,   HazardTable::gfx6},
    {"gfx601", "pitcairn verde",           0x21, 20,  gcn1,   HazardTable::gfx6},
    {"gfx602", "hainan oland",             0x3a, 6,   gcn1,   HazardTable::gfx6},
    {"gfx700", "kaveri",                   0x22, 8,   gcn2,   HazardTable::gfx7},
    {"gfx701", "hawaii",                   0x23, 44,  gcn2,   HazardTable::gfx7},
    {"gfx702", "",                         0x24, 44,  gcn2,   HazardTable::gfx7},
    {"gfx703", "kabini mullins",           0x25, 2,   gcn2,   HazardTable::gfx7},
    {"gfx704", "bonaire",                  0x26, 14,  gcn2,   HazardTable::gfx7},
    {"gfx705", "",                         0x3b, 2,   gcn2,   HazardTable::gfx7},
    {"gfx801", "carrizo",                  0x28, 8,   gcn3,   HazardTable::gfx8,  {xnack}},
    {"gfx802", "iceland tonga",            0x29, 32,  gcn3,   HazardTable::gfx8,  {}, {Erratum::sgpr_init}},
    {"gfx803", "fiji polaris10 polaris11", 0x2a, 64,  gcn3,   HazardTable::gfx8},
    {"gfx805", "tongapro",                 0x3c, 32,  gcn3,   HazardTable::gfx8,  {}, {Erratum::sgpr_init}},
    {"gfx810", "stoney",                   0x2b, 3,   gcn3,   HazardTable::gfx8,  {xnack, packed_d16, own_opcodes}},
    {"gfx900", "",                         0x2c, 64,  gcn5,   HazardTable::gfx9},
    {"gfx902", "",                         0x2d, 11,  gcn5,   HazardTable::gfx9},
    {"gfx904", "",                         0x2e, 20,  gcn5,   HazardTable::gfx9,  {own_opcodes}},
    {"gfx906", "",                         0x2f, 64,  gcn5,   HazardTable::gfx9,  {own_opcodes, sramecc}},
    {"gfx908", "",                         0x30, 120, cdna1,  HazardTable::gfx908},
    {"gfx909", "",                         0x31, 3,   gcn5,   HazardTable::gfx9},
    {"gfx90a", "",                         0x3f, 110, cdna2,  HazardTable::gfx90a},
    {"gfx90c", "",                         0x32, 8,   gcn5,   HazardTable::gfx9},
    {"gfx942", "",                         0x4c, 304, cdna3,  HazardTable::gfx942},
    {"gfx950", "",                         0x4f, 256, cdna4,  HazardTable::gfx950},
};
// clang-format on

constexpr auto table = [] {
  std::array<Processor, std::size(rows)> all{};
  std::ranges::transform(rows, all.begin(), [](const Row& row) {
    Processor processor = row.processor;
    processor.facts = &row.facts;
    processor.has_xnack = has(processor, xnack);
    processor.has_sramecc = has(processor, sramecc);
    processor.has_agprs = has(processor, agprs);
    processor.unified_vgprs = has(processor, unified_vgprs);
    return processor;
  });
  return all;
}();

}  // namespace processor_rows

std::span<const Processor> processors() { return processor_rows::table; }

bool Processor::m0_limits_lds() const { return has(*this, Feature::m0_limits_lds); }
bool Processor::has_dpp() const { return has(*this, Feature::dpp); }
bool Processor::has_flat() const { return has(*this, Feature::flat); }
bool Processor::replays_gws() const { return has(*this, Feature::replays_gws); }

}  // namespace gcnkit
