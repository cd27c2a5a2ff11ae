// Operands that come from other lanes, from parts of registers, or from registers chosen at run time.
#include <fmt/core.h>

#include "tests/emulator/instructions/check.hpp"

namespace gcnkit::test {
namespace {

Checks lane_checks() {
  const auto dpp = [](const char* control, uint32_t (*source)(unsigned), const char* target = "gfx803") {
    return Check{target, fmt::format("v_mov_b32 v32, 99 / v_mov_b32_dpp v32, v0 {}", control),
                 [source](unsigned l) { return Expectations{source(l)}; }};
  };
  const auto swizzle = [](unsigned pattern, uint32_t (*source)(unsigned)) {
    return Check{"gfx900", fmt::format("ds_swizzle_b32 v32, v0 offset:{}", pattern),
                 [source](unsigned l) { return Expectations{source(l)}; }};
  };
  return {
      dpp("quad_perm:[3,3,0,1]", [](unsigned l) { return l / 4 * 4 + (l % 4 < 2 ? 3 : l % 4 - 2); }),
      dpp("row_shl:3", [](unsigned l) { return l % 16 < 13 ? l + 3 : 99; }),
      dpp("row_shr:2 bound_ctrl:1", [](unsigned l) { return l % 16 >= 2 ? l - 2 : 0; }),
      dpp("row_ror:1 row_mask:0x5 bank_mask:0x3",
          [](unsigned l) { return l % 32 >= 8   ? 99
                                  : l % 16 == 0 ? l + 15
                                                : l - 1; }),
      dpp("wave_shl:1", [](unsigned l) { return l < 63 ? l + 1 : 99; }),
      dpp("wave_shr:1", [](unsigned l) { return l > 0 ? l - 1 : 99; }),
      dpp("wave_rol:1", [](unsigned l) { return (l + 1) % 64; }),
      dpp("wave_ror:1", [](unsigned l) { return (l + 63) % 64; }),
      dpp("row_mirror", [](unsigned l) { return l / 16 * 16 + 15 - l % 16; }),
      dpp("row_half_mirror", [](unsigned l) { return l / 8 * 8 + 7 - l % 8; }),
      dpp("row_bcast:15 row_mask:0xa", [](unsigned l) { return l / 16 % 2 == 1 ? l / 16 * 16 - 1 : 99; }),
      dpp("row_bcast:31 row_mask:0xc", [](unsigned l) { return l >= 32 ? 31U : 99; }),
      dpp(
          "row_newbcast:5", [](unsigned l) { return l / 16 * 16 + 5; }, "gfx90a"),
      {"gfx900", "v_mov_b32 v32, 99 / s_mov_b64 exec, 0xd / v_mov_b32_dpp v32, v0 row_shr:1",
       [](unsigned l) { return Expectations{l == 3 ? 2U : 99}; }},
      {"gfx90a", "v_cvt_f64_u32 v[2:3], v0 / v_cvt_u32_f64_dpp v32, v[2:3] row_newbcast:2",
       [](unsigned l) { return Expectations{l / 16 * 16 + 2}; }},
      swizzle(0x801b, [](unsigned l) { return l ^ 3; }),
      swizzle(0x401f, [](unsigned l) { return l ^ 16; }),
      swizzle(0x00b8, [](unsigned l) { return (l & 0x38) | 5; }),
      swizzle(0xc020, [](unsigned l) { return l / 32 * 32 + (l + 1) % 32; }),
      swizzle(0xe010, [](unsigned l) { return (l & 48) | (l & 1) << 3 | (l & 2) << 1 | (l & 4) >> 1 | (l & 8) >> 3; }),
      {"gfx803", "v_mul_u32_u24 v1, 12, v0 / ds_bpermute_b32 v32, v1, v0 offset:4",
       [](unsigned l) { return Expectations{(3 * l + 1) % 64}; }},
      {"gfx803", "v_and_b32 v1, 62, v0 / v_lshlrev_b32 v1, 2, v1 / ds_permute_b32 v32, v1, v0 offset:4",
       [](unsigned l) { return Expectations{l % 2 == 1 ? l : 0}; }},
      {"gfx900", "v_mbcnt_lo_u32_b32 v32, 15, 0 / v_mbcnt_hi_u32_b32 v32, 1, v32",
       [](unsigned l) { return Expectations{std::min(l, 4U) + (l > 32 ? 1 : 0)}; }},
      {"gfx600",
       "s_mov_b64 exec, 48 / v_readfirstlane_b32 s4, v0 / v_readlane_b32 s5, v0, 63 / "
       "s_mov_b64 exec, -1 / v_mov_b32 v32, s4 / v_writelane_b32 v32, s5, 7",
       [](unsigned l) { return Expectations{l == 7 ? 63U : 4}; }},
      {"gfx900", "v_mov_b32 v32, 5 / v_mov_b32 v33, v0 / v_swap_b32 v32, v33 / v_nop / v_clrexcp / ds_nop",
       [](unsigned l) { return Expectations{l, 5}; }},
      {"gfx90a",
       "v_accvgpr_write_b32 a1, v0 / v_accvgpr_mov_b32 a2, a1 / v_lshlrev_b32 v1, 2, v0 / ds_write_b32 v1, a2 / "
       "ds_read_b32 a3, v1 / v_accvgpr_read_b32 v32, a3",
       [](unsigned l) { return Expectations{l}; }},
  };
}

/// v32 starts as the lane's number, and v33 as that plus 100.
Checks lane_swap_checks() {
  const auto swap = [](const std::string& code, Expectations (*expected)(unsigned)) {
    return Check{"gfx950", "v_mov_b32 v32, v0 / v_add_u32 v33, 100, v0 / " + code, expected};
  };
  const std::string without_lane_32 = "s_mov_b32 exec_hi, -2 / v_permlane32_swap_b32_e64 v32, v33";
  return {
      swap("v_permlane16_swap_b32 v32, v33",
           [](unsigned l) { return l / 16 % 2 == 1 ? Expectations{84 + l, 100 + l} : Expectations{l, l + 16}; }),
      swap("v_permlane32_swap_b32 v32, v33",
           [](unsigned l) { return l >= 32 ? Expectations{68 + l, 100 + l} : Expectations{l, l + 32}; }),
      swap(without_lane_32, [](unsigned l) { return l % 32 == 0 ? Expectations{l, 100 + l} : Expectations(); }),
      swap(without_lane_32 + " bound_ctrl:1", [](unsigned l) { return l == 0 ? Expectations{0, 0} : Expectations(); }),
      swap(without_lane_32 + " fi:1", [](unsigned l) { return l == 0 ? Expectations{0, 32} : Expectations(); }),
  };
}

Check indexed_agpr_check(const char* target) {
  return {target,
          "v_accvgpr_write_b32 a1, 7 / v_accvgpr_write_b32 a100, v0 / v_readlane_b32 s4, v0, 40 / "
          "s_set_gpr_idx_on s4, gpr_idx(SRC0) / v_accvgpr_read_b32 v32, a60 / s_set_gpr_idx_mode gpr_idx(DST) / "
          "v_accvgpr_write_b32 a1, 9 / s_set_gpr_idx_off / v_accvgpr_read_b32 v33, a41 / v_accvgpr_read_b32 v34, a1",
          [](unsigned l) { return Expectations{l, 9, 7}; }};
}

Checks source_checks() {
  return {
      indexed_agpr_check("gfx908"),
      indexed_agpr_check("gfx950"),
      {"gfx942", "v_mov_b32 v1, 2.0 / v_fmamk_f32 v32, v1, 0x40400000, v1 / v_fmaak_f32 v33, v1, v1, 0x40400000",
       always({bits(8), bits(7)})},
      {"gfx942",
       "v_mov_b32 v1, 0xc8504840 / v_cvt_f32_fp8_sdwa v32, v1 src0_sel:BYTE_3 / "
       "v_cvt_f32_bf8_sdwa v33, v1 src0_sel:BYTE_1 / v_cvt_pk_f32_fp8_sdwa v[34:35], v1 src0_sel:WORD_1",
       always({bits(-2), bits(4), bits(4), bits(-2)})},
      {"gfx950",
       "v_mov_b32 v1, 3.0 / v_mov_b32 v32, 0 / v_cvt_scalef32_pk_fp8_f32 v32, -v1, 1.0, 0.5 / "
       "v_cvt_f32_bf16 v33, 2.0 / v_cvt_pk_bf16_f32 v34, -v1, 0.5 / v_cvt_pk_f16_f32 v35, -v1, v1 clamp / "
       "v_mov_b32 v36, 1.0 / v_mov_b32 v2, 0x40403f80 / v_dot2c_f32_bf16_e64 v36, -v2, v2",
       always({0x40cc, bits(2), 0x3f00c040, 0x3c000000, bits(9)})},
      {"gfx803",
       "v_mov_b32 v1, 0x80ff0201 / v_mov_b32 v32, v1 / "
       "v_add_u32_sdwa v32, vcc, sext(v1), v1 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_2 "
       "src1_sel:WORD_0 / "
       "v_mov_b32_sdwa v33, v1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_3 / "
       "v_mov_b32_sdwa v34, v1 dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:BYTE_1",
       always({0x80ff0001, 0xffff8000, 0x20000})},
      {"gfx803",
       "v_mov_b32 v1, 0x300 / v_cmp_lt_u32_sdwa vcc, v0, v1 src0_sel:DWORD src1_sel:BYTE_1 / "
       "v_cndmask_b32 v32, 0, 1, vcc",
       [](unsigned l) { return Expectations{l < 3}; }},
      {"gfx900",
       "v_mov_b32 v1, -2.0 / v_add_f32 v32, -|v1|, |v1| / "
       "v_cndmask_b32_e64 v33, v1, -v1, exec / v_cvt_f64_f32 v[2:3], v1 / "
       "v_mul_f64 v[2:3], -v[2:3], 0.5 / v_cvt_i32_f64 v34, v[2:3]",
       always({0, bits(2), 1})},
      {"gfx803",
       "v_mov_b32 v1, 2.0 / v_madmk_f32 v32, v1, 0x40400000, v1 / "
       "v_madak_f32 v33, v1, v1, 0x40400000 / v_mov_b32 v1, 0x4000 / "
       "v_madmk_f16 v34, v1, 0x4200, v1 / v_madak_f16 v35, v1, v1, 0x4200",
       always({bits(8), bits(7), 0x4800, 0x4700})},
      {"gfx900",
       "s_movk_i32 s4, 0xfffe / s_addk_i32 s4, 5 / s_mulk_i32 s4, 0xffff / s_cmp_eq_u32 0, 1 / s_cmovk_i32 s4, 9 / "
       "v_mov_b32 v32, s4",
       always({~2U})},
      {"gfx900", "s_mov_b64 vcc, 0 / v_mov_b32 v32, src_vccz / v_mov_b32 v33, src_execz", always({1, 0})},
      {"gfx701",
       "v_mov_b32 v1, 8 / v_mov_b32 v2, 0x8180 / ds_write_b32 v1, v2 / s_mov_b32 m0, 0x40009 / "
       "v_mov_b32 v32, src_lds_direct / s_mov_b32 m0, 0x20008 / v_mov_b32 v33, src_lds_direct",
       always({0xffffff81, 0x8180})},
      {"gfx701",
       "v_mov_b32 v4, 10 / v_mov_b32 v5, 11 / v_mov_b32 v6, v0 / v_readlane_b32 s30, v0, 2 / s_mov_b32 m0, s30 / "
       "v_movrels_b32 v32, v4 / v_movreld_b32 v31, v5 / v_movrelsd_b32 v32, v2",
       [](unsigned l) { return Expectations{l, 11, 10}; }},
      {"gfx900",
       "s_mov_b32 s6, 6 / s_mov_b32 s7, 7 / v_readlane_b32 s30, v0, 2 / s_mov_b32 m0, s30 / "
       "s_movrels_b64 s[10:11], s[4:5] / s_movreld_b64 s[12:13], s[10:11] / "
       "s_movrels_b32 s20, s13 / s_movreld_b32 s20, s14 / v_mov_b32 v32, s20 / "
       "v_mov_b32 v33, s22",
       always({7, 6})},
      {"gfx900",
       "v_mov_b32 v4, 10 / v_mov_b32 v5, v0 / v_mov_b32 v6, 12 / v_readlane_b32 s4, v0, 1 / "
       "s_set_gpr_idx_on s4, gpr_idx(SRC1) / v_add_u32 v32, v4, v4 / "
       "s_set_gpr_idx_mode gpr_idx(SRC0,DST) / s_set_gpr_idx_idx 2 / v_mov_b32 v31, v4 / "
       "s_set_gpr_idx_off / v_mov_b32 v34, v4",
       [](unsigned l) { return Expectations{10 + l, 12, 10}; }},
      {"gfx900",
       "v_mov_b32 v32, 1 / v_mov_b32 v33, 2 / v_mov_b32 v34, 3 / s_set_gpr_idx_on 1, gpr_idx(SRC0) / "
       "v_swap_b32 v32, v33 / s_set_gpr_idx_off",
       always({3, 2, 1})},
      // M0 says which operands are indexed, whatever has written it. The settings give this a kernel of its own.
      {"gfx900",
       "v_mov_b32 v4, 10 / v_mov_b32 v5, 11 / v_mov_b32 v33, 0 / s_set_gpr_idx_on 1, gpr_idx(SRC0) / "
       "v_mov_b32 v32, v4 / s_mov_b32 m0, 0x8001 / s_nop 0 / v_mov_b32 v33, v4 / s_mov_b32 m0, 1 / s_nop 0 / "
       "v_mov_b32 v35, v4 / s_set_gpr_idx_off",
       always({11, 0, 10, 10}), [](unsigned) { return Words(); }, "; indexing"},
  };
}

/// The registers start with 0xabcd above a half of 1.
Check high_half_check(const char* target, uint32_t kept) {
  return {target,
          "v_mov_b32 v1, 0x4000 / v_mov_b32 v32, 0xabcd3c00 / v_mov_b32 v33, v32 / v_mov_b32 v34, v32 / "
          "v_mov_b32 v35, v32 / v_mov_b32 v36, v32 / v_mov_b32 v37, v32 / v_mac_f16 v32, v1, v1 / "
          "v_mac_f16_e64 v33, -v1, v1 / v_madak_f16 v34, v1, v1, 0x3c00 / v_madmk_f16 v35, v1, 0x3c00, v1 / "
          "v_mac_f16_dpp v36, v1, v1 row_mirror / v_add_f16 v37, v1, v1",
          always({kept | 0x4500, kept | 0xc200, kept | 0x4500, kept | 0x4400, kept | 0x4500, 0x4400})};
}

Checks half_checks() {
  return {
      high_half_check("gfx803", 0),
      high_half_check("gfx900", 0xabcd0000),
      high_half_check("gfx90a", 0xabcd0000),
      // An inline integer fills the dword. An inline float is a half below zeros, or for integers a single.
      {"gfx900",
       "v_mov_b32 v1, 0 / v_pk_add_u16 v32, -2, v1 / v_pk_add_u16 v33, 5, v1 / v_pk_add_f16 v34, 1.0, v1 / "
       "v_pk_add_u16 v35, 1.0, v1",
       always({0xfffffffe, 5, 0x3c00, 0x3f800000})},
  };
}

}  // namespace

Checks operand_checks() {
  return joined(joined(joined(lane_checks(), lane_swap_checks()), source_checks()), half_checks());
}

}  // namespace gcnkit::test
