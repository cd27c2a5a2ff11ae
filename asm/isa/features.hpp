// How the processors differ. Code asks for a named feature or erratum, and never compares a generation, so that a new
// processor is one row of the table in processors.cpp.
#pragma once

#include <cstdint>

#include <gcnkit/target.hpp>

#include "asm/support/enum_set.hpp"

namespace gcnkit::isa {

enum class Feature : uint8_t {
  // Encodings.
  gcn3_encoding,         ///< The layout that gfx8 brought: other opcodes, and SMEM with byte offsets in place of SMRD.
  smem_literal_offset,   ///< An SMRD offset can be a literal.
  smem_signed_offset,    ///< An SMEM offset can be negative, and can be added to an SGPR.
  vop3p,                 ///< Packed arithmetic has an encoding of its own.
  flat,                  ///< There are flat_* instructions.
  flat_segments,         ///< There are global_* and scratch_* instructions, and all three kinds take an offset.
  dpp,                   ///< Vector instructions take DPP and SDWA modifiers.
  dpp_row_broadcast,     ///< DPP has row_newbcast.
  sdwa_scalar_operands,  ///< An SDWA source can be an SGPR or a constant.
  sdwa_compare_clamp,    ///< An SDWA comparison has a clamp bit, where later ones name their result.
  inverse_two_pi,        ///< 1/(2 pi) is an inline constant.
  lds_direct,            ///< A vector instruction can read LDS as a source.
  image_a16,             ///< The bit of an image instruction that was R128 means 16-bit addresses.
  snorm_ogl,             ///< Number format 6 of a typed buffer access is defined.
  system_coherence_bit,  ///< Vector memory instructions have the `scc` modifier.
  scope_bits,            ///< They have sc0 and sc1, which state a scope, and nt, in place of glc, scc and slc.
  wide_vmcnt,            ///< The counter of vector memory operations has 6 bits, not 4.
  own_opcodes,           ///< The processor has opcodes that the others of its generation lack.

  // Registers.
  xnack,                   ///< A memory instruction can be replayed after a page fault.
  xnack_mask,              ///< XNACK_MASK lies between FLAT_SCRATCH and VCC, whether or not XNACK is on.
  special_sgprs_apart,     ///< VCC, XNACK_MASK and FLAT_SCRATCH can be allocated on top of all addressable SGPRs.
  sixteen_ttmps,           ///< The trap handler's two addresses gave their registers to its temporaries.
  aperture_registers,      ///< The apertures of flat addresses can be read from registers.
  absolute_flat_scratch,   ///< FLAT_SCRATCH holds an address, not an offset from a register of the driver's.
  architected_scratch,     ///< The hardware sets FLAT_SCRATCH, and a wave gets no SGPRs that describe its scratch.
  packed_local_ids,        ///< A wave starts with all three local ids in v0.
  wave_number_in_info,     ///< Bits 24:20 of the SGPR that describes the workgroup give the wave's number in it.
  agprs,                   ///< There are matrix instructions, with accumulation registers.
  unified_vgprs,           ///< The AGPRs follow the VGPRs in one file.
  aligned_vgpr_tuples,     ///< A tuple of vector registers, and a GWS operand, starts at an even register.
  agpr_memory_operands,    ///< Memory instructions take AGPRs. The bit that says so was TFE.
  matrix_scalar_operands,  ///< The matrix unit takes VGPRs as accumulators, and values from the scalar unit.

  // The kernel descriptor.
  fp16_overflow_mode,  ///< MODE can make fp16 overflow saturate.
  rsrc3,               ///< COMPUTE_PGM_RSRC3 exists.
  kernarg_preload,     ///< Arguments can arrive in SGPRs.

  // Memory. Linux turns the unaligned mode on, and LLVM relies on it as far as the first three say.
  unaligned_buffers,
  unaligned_lds,
  unaligned_scratch,
  three_dword_access,        ///< *_dwordx3 works. LLVM encodes it for gfx6 too, whose hardware lacks it.
  m0_limits_lds,             ///< An LDS access at or past M0 is out of range.
  format_extends_stride,     ///< With ADD_TID, an untyped access takes DATA_FORMAT as bits 17:14 of the stride.
  checks_only_index,         ///< Only a record's index is range-checked, and with ADD_TID but no idxen nothing is.
  swizzles_dwords,           ///< A buffer descriptor has no ELEMENT_SIZE, and a swizzle moves dwords.
  packed_d16,                ///< A d16 format instruction has two channels in a register, not one.
  sramecc,                   ///< Registers can have ECC, and then a d16 load clears the other half.
  stores_hold_data,          ///< A store reads its VGPRs late, and counts on expcnt until it has.
  flat_counts_out_of_order,  ///< A flat access may leave its two counters in either order.
  barrier_backs_off,         ///< s_barrier needs no wait for memory before it.
  workgroup_shares_waits,    ///< A wave's wait for vector memory covers the earlier accesses of its workgroup.
  replays_gws,               ///< The hardware repeats a GWS operation that was refused. Elsewhere the kernel must.

  // Arithmetic.
  mac_keeps_high_half,        ///< v_mac_f16, v_madak_f16 and v_madmk_f16 leave the high half of their result alone.
  integer_clamp,              ///< Integer addition can saturate.
  swizzle_modes,              ///< ds_swizzle_b32 has the FFT and rotate modes.
  wide_trigonometry,          ///< v_sin_f32 and v_cos_f32 take angles beyond 256 turns.
  min_max_flush,              ///< v_min_f32 and its kin obey the denormal mode.
  matrix_flushes_f16,         ///< Matrix instructions flush fp16 denormals.
  matrix_keeps_denormals,     ///< They flush nothing but fp32 factors, whatever MODE says.
  matrix_saturates,           ///< With MODE.FP16_OVFL, their sums do not overflow.
  matrix_sums_captured,       ///< The exact rounding of their sums is known, from an MI300X.
  matrix_negates_f64,         ///< The BLGP field of a 64-bit matrix instruction negates its sources.
  matrix_double_rate,         ///< The matrix unit makes half the passes for a shape with Trait::matrix_one_block.
  matrix_f64_half_rate,       ///< It makes twice the passes for 16x16 in 64 bits.
  unfused_mad,                ///< v_mad_f32, v_mac_f32 and their kin exist.
  fp8_without_negative_zero,  ///< FP8 and BF8 have one zero and one NaN, and a bias that is one more than OCP's.

  // The chip around the compute units.
  graphics,              ///< It has a graphics engine, and so may be driving a display.
  eight_shader_engines,  ///< There are masks of compute units for eight shader engines, not four.
  trap_handler_sgprs,    ///< ROCm installs a trap handler, which takes 16 SGPRs of every wave.
  portable_code,         ///< It runs the code of any processor of its generation.
  several_dies,          ///< Its compute units may lie on several dies, whose L2 caches are not coherent.
  long_cache_lines,      ///< A line of the vector L1 has 128 bytes, not 64.
  wide_lds,              ///< LDS has 64 banks, not 32.
  gws_avoided,           ///< ROCm builds its grid barrier from atomics, and sets no GWS up.

  count,
};

enum class Erratum : uint8_t {
  negative_lds_base,        ///< An LDS access is out of range if its VGPR is, even where the offset wraps it back.
  inexact_fract_and_frexp,  ///< v_fract, v_frexp and v_div_scale_f64 mishandle some inputs.
  smem_corrupts_vccz,       ///< VCCZ can be wrong if VCC is written while a scalar load is in flight.
  sgpr_init,                ///< Every kernel must be given exactly 96 SGPRs.
  negative_scratch_offset,  ///< A scratch access with an SGPR address and a negative offset faults.
  shift64_last_vgpr,        ///< A 64-bit shift misreads an amount that is in the last allocated VGPR.
  uneven_placement,         ///< Workgroups are spread unevenly, so a cooperative launch cannot count on every CU.

  count,
};

/// Which rules for wait states hold. analysis/hazard_rules.cpp has a column for each.
enum class HazardTable : uint8_t { gfx6, gfx7, gfx8, gfx9, gfx908, gfx90a, gfx942, gfx950, count };

/// With a stride of 0, NUM_RECORDS always counts bytes. This says when it counts records otherwise.
enum class CountsRecords : uint8_t { always, if_swizzled, if_indexed };

/// The private part of a Processor.
struct ProcessorFacts {
  EnumSet<Feature> features;
  EnumSet<Erratum> errata;
  HazardTable hazards;
  CountsRecords counts_records;
};

constexpr bool has(const Processor& processor, Feature feature) { return processor.facts->features.contains(feature); }
constexpr bool has(const Processor& processor, Erratum erratum) { return processor.facts->errata.contains(erratum); }

}  // namespace gcnkit::isa

namespace gcnkit {
using isa::Erratum;
using isa::Feature;
}  // namespace gcnkit
