// The names of instructions: how they differ between generations, and the suffixes that pick an encoding.
#pragma once

#include <span>
#include <string_view>
#include <utility>

namespace gcnkit::isa {

/// Each generation's mnemonic for one instruction. It is empty where the generation lacks the instruction.
struct Spelling {
  std::string_view gfx6, gfx7, gfx8, gfx9;

  constexpr std::string_view on(unsigned generation) const {
    return generation == 6 ? gfx6 : generation == 7 ? gfx7 : generation == 8 ? gfx8 : gfx9;
  }
};

inline constexpr Spelling spellings[] = {
    {"v_add_i32", "v_add_i32", "v_add_u32", "v_add_co_u32"},
    {"v_sub_i32", "v_sub_i32", "v_sub_u32", "v_sub_co_u32"},
    {"v_subrev_i32", "v_subrev_i32", "v_subrev_u32", "v_subrev_co_u32"},
    {"v_addc_u32", "v_addc_u32", "v_addc_u32", "v_addc_co_u32"},
    {"v_subb_u32", "v_subb_u32", "v_subb_u32", "v_subb_co_u32"},
    {"v_subbrev_u32", "v_subbrev_u32", "v_subbrev_u32", "v_subbrev_co_u32"},
    {"", "", "v_mad_f16", "v_mad_legacy_f16"},
    {"", "", "v_mad_u16", "v_mad_legacy_u16"},
    {"", "", "v_mad_i16", "v_mad_legacy_i16"},
    {"", "", "v_fma_f16", "v_fma_legacy_f16"},
    {"", "", "v_div_fixup_f16", "v_div_fixup_legacy_f16"},
    {"", "", "v_interp_p2_f16", "v_interp_p2_legacy_f16"},
};

/// The instructions that gfx942 spells anew, each with the name that it had.
inline constexpr std::pair<std::string_view, std::string_view> respelt[] = {
    {"v_mfma_f32_32x32x1_2b_f32", "v_mfma_f32_32x32x1f32"},
    {"v_mfma_f32_16x16x1_4b_f32", "v_mfma_f32_16x16x1f32"},
    {"v_mfma_f32_4x4x1_16b_f32", "v_mfma_f32_4x4x1f32"},
    {"v_mfma_f32_32x32x2_f32", "v_mfma_f32_32x32x2f32"},
    {"v_mfma_f32_16x16x4_f32", "v_mfma_f32_16x16x4f32"},
    {"v_mfma_f32_32x32x4_2b_f16", "v_mfma_f32_32x32x4f16"},
    {"v_mfma_f32_16x16x4_4b_f16", "v_mfma_f32_16x16x4f16"},
    {"v_mfma_f32_4x4x4_16b_f16", "v_mfma_f32_4x4x4f16"},
    {"v_mfma_f32_32x32x8_f16", "v_mfma_f32_32x32x8f16"},
    {"v_mfma_f32_16x16x16_f16", "v_mfma_f32_16x16x16f16"},
    {"v_mfma_f32_32x32x4_2b_bf16", "v_mfma_f32_32x32x4bf16_1k"},
    {"v_mfma_f32_16x16x4_4b_bf16", "v_mfma_f32_16x16x4bf16_1k"},
    {"v_mfma_f32_4x4x4_16b_bf16", "v_mfma_f32_4x4x4bf16_1k"},
    {"v_mfma_f32_32x32x8_bf16", "v_mfma_f32_32x32x8bf16_1k"},
    {"v_mfma_f32_16x16x16_bf16", "v_mfma_f32_16x16x16bf16_1k"},
    {"v_mfma_i32_32x32x4_2b_i8", "v_mfma_i32_32x32x4i8"},
    {"v_mfma_i32_16x16x4_4b_i8", "v_mfma_i32_16x16x4i8"},
    {"v_mfma_i32_4x4x4_16b_i8", "v_mfma_i32_4x4x4i8"},
    {"v_mfma_f64_16x16x4_f64", "v_mfma_f64_16x16x4f64"},
    {"v_mfma_f64_4x4x4_4b_f64", "v_mfma_f64_4x4x4f64"},
};

/// gfx9's name for what a generation calls `mnemonic`.
constexpr std::string_view common_name(unsigned generation, std::string_view mnemonic) {
  for (const Spelling& row : spellings) {
    if (row.on(generation) == mnemonic) return row.gfx9;
  }
  for (const auto& [spelling, name] : respelt) {
    if (spelling == mnemonic) return name;
  }
  return mnemonic;
}

/// The text of each Suffix.
inline constexpr std::string_view suffixes[] = {"", "_e32", "_e64", "_dpp", "_sdwa"};

constexpr std::string_view base_name(std::string_view mnemonic) {
  for (const std::string_view suffix : std::span(suffixes).subspan(1)) {
    if (mnemonic.ends_with(suffix)) return mnemonic.substr(0, mnemonic.size() - suffix.size());
  }
  return mnemonic;
}

}  // namespace gcnkit::isa
