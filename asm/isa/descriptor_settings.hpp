// The lines of an .amdhsa_kernel block, for the assembler and the disassembler.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>

#include <gcnkit/target.hpp>

#include "asm/isa/allocation.hpp"
#include "asm/isa/descriptor.hpp"

namespace gcnkit::isa {

/// The value of either FLOAT_DENORM_MODE.
inline constexpr uint32_t keep_denormals = 3;

/// The modes of a kernel whose .amdhsa_kernel block says nothing, and those of a short kernel.
inline constexpr uint32_t default_modes = rsrc1::float_denorm_mode_16_64.put(keep_denormals) |
                                          rsrc1::enable_dx10_clamp.put(1) | rsrc1::enable_ieee_mode.put(1);
inline constexpr uint32_t short_form_modes = default_modes | rsrc1::float_denorm_mode_32.put(keep_denormals);

enum class Word : uint8_t { rsrc1, rsrc2, rsrc3, properties, none };

/// A line of an .amdhsa_kernel block. Those with no word are used by name.
struct Setting {
  std::string_view name;
  Word word;
  BitField field;
  std::optional<Feature> needs{};
  std::optional<Feature> unless{};
};

inline constexpr Setting settings[] = {
    {"group_segment_fixed_size", Word::none, {0, 32}},
    {"private_segment_fixed_size", Word::none, {0, 32}},
    {"kernarg_size", Word::none, {0, 32}},
    {"user_sgpr_count", Word::none, {0, 5}},
    {"user_sgpr_private_segment_buffer", Word::properties, {0, 1}, {}, Feature::architected_scratch},
    {"user_sgpr_dispatch_ptr", Word::properties, {1, 1}},
    {"user_sgpr_queue_ptr", Word::properties, {2, 1}},
    {"user_sgpr_kernarg_segment_ptr", Word::properties, {3, 1}},
    {"user_sgpr_dispatch_id", Word::properties, {4, 1}},
    {"user_sgpr_flat_scratch_init", Word::properties, {5, 1}, {}, Feature::architected_scratch},
    {"user_sgpr_private_segment_size", Word::properties, {6, 1}},
    {"user_sgpr_kernarg_preload_length", Word::none, kernarg_preload::length, Feature::kernarg_preload},
    {"user_sgpr_kernarg_preload_offset", Word::none, kernarg_preload::offset, Feature::kernarg_preload},
    {"uses_dynamic_stack", Word::properties, {11, 1}},
    {"system_sgpr_private_segment_wavefront_offset",
     Word::rsrc2,
     rsrc2::enable_private_segment,
     {},
     Feature::architected_scratch},
    {"enable_private_segment", Word::rsrc2, rsrc2::enable_private_segment, Feature::architected_scratch},
    {"system_sgpr_workgroup_id_x", Word::rsrc2, {7, 1}},
    {"system_sgpr_workgroup_id_y", Word::rsrc2, {8, 1}},
    {"system_sgpr_workgroup_id_z", Word::rsrc2, {9, 1}},
    {"system_sgpr_workgroup_info", Word::rsrc2, rsrc2::enable_sgpr_workgroup_info},
    {"system_vgpr_workitem_id", Word::rsrc2, rsrc2::enable_vgpr_workitem_id},
    {"next_free_vgpr", Word::none, {0, 16}},
    {"next_free_sgpr", Word::none, {0, 16}},
    {"accum_offset", Word::none, {0, 16}, Feature::unified_vgprs},
    {"reserve_vcc", Word::none, {0, 1}},
    {"reserve_flat_scratch", Word::none, {0, 1}, {}, Feature::architected_scratch},
    {"reserve_xnack_mask", Word::none, {0, 1}, Feature::xnack_mask},
    {"float_round_mode_32", Word::rsrc1, rsrc1::float_round_mode_32},
    {"float_round_mode_16_64", Word::rsrc1, rsrc1::float_round_mode_16_64},
    {"float_denorm_mode_32", Word::rsrc1, rsrc1::float_denorm_mode_32},
    {"float_denorm_mode_16_64", Word::rsrc1, rsrc1::float_denorm_mode_16_64},
    {"dx10_clamp", Word::rsrc1, rsrc1::enable_dx10_clamp},
    {"ieee_mode", Word::rsrc1, rsrc1::enable_ieee_mode},
    {"fp16_overflow", Word::rsrc1, rsrc1::fp16_overflow, Feature::fp16_overflow_mode},
    {"tg_split", Word::rsrc3, {16, 1}, Feature::rsrc3},
    {"exception_fp_ieee_invalid_op", Word::rsrc2, {24, 1}},
    {"exception_fp_denorm_src", Word::rsrc2, {25, 1}},
    {"exception_fp_ieee_div_zero", Word::rsrc2, {26, 1}},
    {"exception_fp_ieee_overflow", Word::rsrc2, {27, 1}},
    {"exception_fp_ieee_underflow", Word::rsrc2, {28, 1}},
    {"exception_fp_ieee_inexact", Word::rsrc2, {29, 1}},
    {"exception_int_div_zero", Word::rsrc2, {30, 1}},
    // gcnkit's own: a whole word, for bits that LLVM has no line for.
    {"compute_pgm_rsrc1", Word::none, {0, 32}},
    {"compute_pgm_rsrc2", Word::none, {0, 32}},
    {"compute_pgm_rsrc3", Word::none, {0, 32}},
    {"kernel_code_properties", Word::none, {0, 16}},
};

constexpr bool takes(const Processor& processor, const Setting& setting) {
  return (!setting.needs || has(processor, *setting.needs)) && !(setting.unless && has(processor, *setting.unless));
}

consteval BitField field_of(std::string_view name) { return std::ranges::find(settings, name, &Setting::name)->field; }

template <class Integer>
constexpr void set_field(Integer& word, BitField field, uint32_t value) {
  word = (word & ~field.put(~0U)) | field.put(value);
}

}  // namespace gcnkit::isa
