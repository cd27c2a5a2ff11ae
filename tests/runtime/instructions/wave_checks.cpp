// What takes more than one instruction to show: lanes, modes, control flow, addressing and formats.
#include <bit>

#include <fmt/core.h>

#include "tests/runtime/instructions/check.hpp"

namespace gcnkit::test {
namespace {

using E = Expectations;

constexpr uint32_t bits(float value) { return std::bit_cast<uint32_t>(value); }

auto always(const E& words) {
  return [words](unsigned) { return words; };
}

Checks lane_checks() {
  const auto dpp = [](const char* control, uint32_t (*source)(unsigned), const char* target = "gfx803") {
    return Check{target, fmt::format("v_mov_b32 v32, 99 / v_mov_b32_dpp v32, v0 {}", control),
                 [source](unsigned l) { return E{source(l)}; }};
  };
  const auto swizzle = [](unsigned pattern, uint32_t (*source)(unsigned)) {
    return Check{"gfx900", fmt::format("ds_swizzle_b32 v32, v0 offset:{}", pattern),
                 [source](unsigned l) { return E{source(l)}; }};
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
       [](unsigned l) { return E{l == 3 ? 2U : 99}; }},
      {"gfx90a", "v_cvt_f64_u32 v[2:3], v0 / v_cvt_u32_f64_dpp v32, v[2:3] row_newbcast:2",
       [](unsigned l) { return E{l / 16 * 16 + 2}; }},
      swizzle(0x801b, [](unsigned l) { return l ^ 3; }),
      swizzle(0x401f, [](unsigned l) { return l ^ 16; }),
      swizzle(0x00b8, [](unsigned l) { return (l & 0x38) | 5; }),
      swizzle(0xc020, [](unsigned l) { return l / 32 * 32 + (l + 1) % 32; }),
      swizzle(0xe010, [](unsigned l) { return (l & 48) | (l & 1) << 3 | (l & 2) << 1 | (l & 4) >> 1 | (l & 8) >> 3; }),
      {"gfx803", "v_mul_u32_u24 v1, 12, v0 / ds_bpermute_b32 v32, v1, v0 offset:4",
       [](unsigned l) { return E{(3 * l + 1) % 64}; }},
      {"gfx803", "v_and_b32 v1, 62, v0 / v_lshlrev_b32 v1, 2, v1 / ds_permute_b32 v32, v1, v0 offset:4",
       [](unsigned l) { return E{l % 2 == 1 ? l : 0}; }},
      {"gfx900", "v_mbcnt_lo_u32_b32 v32, 15, 0 / v_mbcnt_hi_u32_b32 v32, 1, v32",
       [](unsigned l) { return E{std::min(l, 4U) + (l > 32 ? 1 : 0)}; }},
      {"gfx600",
       "s_mov_b64 exec, 48 / v_readfirstlane_b32 s4, v0 / v_readlane_b32 s5, v0, 63 / s_mov_b64 exec, -1 / v_mov_b32 "
       "v32, s4 / v_writelane_b32 v32, s5, 7",
       [](unsigned l) { return E{l == 7 ? 63U : 4}; }},
      {"gfx900", "v_mov_b32 v32, 5 / v_mov_b32 v33, v0 / v_swap_b32 v32, v33 / v_nop / v_clrexcp / ds_nop",
       [](unsigned l) { return E{l, 5}; }},
      {"gfx90a",
       "v_accvgpr_write_b32 a1, v0 / v_accvgpr_mov_b32 a2, a1 / v_lshlrev_b32 v1, 2, v0 / ds_write_b32 v1, a2 / "
       "ds_read_b32 a3, v1 / v_accvgpr_read_b32 v32, a3",
       [](unsigned l) { return E{l}; }},
  };
}

Checks operand_checks() {
  return {
      {"gfx803",
       "v_mov_b32 v1, 0x80ff0201 / v_mov_b32 v32, v1 / v_add_u32_sdwa v32, vcc, sext(v1), v1 dst_sel:BYTE_1 "
       "dst_unused:UNUSED_PRESERVE src0_sel:BYTE_2 src1_sel:WORD_0 / "
       "v_mov_b32_sdwa v33, v1 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_3 / v_mov_b32_sdwa v34, v1 "
       "dst_sel:WORD_1 dst_unused:UNUSED_PAD src0_sel:BYTE_1",
       always({0x80ff0001, 0xffff8000, 0x20000})},
      {"gfx803",
       "v_mov_b32 v1, 0x300 / v_cmp_lt_u32_sdwa vcc, v0, v1 src0_sel:DWORD src1_sel:BYTE_1 / v_cndmask_b32 v32, 0, 1, "
       "vcc",
       [](unsigned l) { return E{l < 3}; }},
      {"gfx900",
       "v_mov_b32 v1, -2.0 / v_add_f32 v32, -|v1|, |v1| / v_cndmask_b32_e64 v33, v1, -v1, exec / v_cvt_f64_f32 v[2:3], "
       "v1 / v_mul_f64 v[2:3], -v[2:3], 0.5 / v_cvt_i32_f64 v34, v[2:3]",
       always({0, bits(2), 1})},
      {"gfx803",
       "v_mov_b32 v1, 2.0 / v_madmk_f32 v32, v1, 0x40400000, v1 / v_madak_f32 v33, v1, v1, 0x40400000 / v_mov_b32 v1, "
       "0x4000 / v_madmk_f16 v34, v1, 0x4200, v1 / v_madak_f16 v35, v1, v1, 0x4200",
       always({bits(8), bits(7), 0x4800, 0x4700})},
      {"gfx900",
       "s_movk_i32 s4, 0xfffe / s_addk_i32 s4, 5 / s_mulk_i32 s4, 0xffff / s_cmp_eq_u32 0, 1 / s_cmovk_i32 s4, 9 / "
       "v_mov_b32 v32, s4",
       always({~2U})},
      {"gfx900", "s_mov_b64 vcc, 0 / v_mov_b32 v32, src_vccz / v_mov_b32 v33, src_execz", always({1, 0})},
      {"gfx701",
       "v_mov_b32 v1, 8 / v_mov_b32 v2, 0x8180 / ds_write_b32 v1, v2 / s_mov_b32 m0, 0x40009 / v_mov_b32 v32, "
       "src_lds_direct / s_mov_b32 m0, 0x20008 / v_mov_b32 v33, src_lds_direct",
       always({0xffffff81, 0x8180})},
      {"gfx701",
       "v_mov_b32 v4, 10 / v_mov_b32 v5, 11 / v_mov_b32 v6, v0 / v_readlane_b32 s30, v0, 2 / s_mov_b32 m0, s30 / "
       "v_movrels_b32 v32, v4 / v_movreld_b32 v31, v5 / v_movrelsd_b32 v32, v2",
       [](unsigned l) { return E{l, 11, 10}; }},
      {"gfx900",
       "s_mov_b32 s6, 6 / s_mov_b32 s7, 7 / v_readlane_b32 s30, v0, 2 / s_mov_b32 m0, s30 / s_movrels_b64 s[10:11], "
       "s[4:5] / s_movreld_b64 s[12:13], s[10:11] / s_movrels_b32 s20, s13 / s_movreld_b32 s20, s14 / "
       "v_mov_b32 v32, s20 / v_mov_b32 v33, s22",
       always({7, 6})},
      {"gfx900",
       "v_mov_b32 v4, 10 / v_mov_b32 v5, v0 / v_mov_b32 v6, 12 / v_readlane_b32 s4, v0, 1 / s_set_gpr_idx_on s4, "
       "gpr_idx(SRC1) / v_add_u32 v32, v4, v4 / "
       "s_set_gpr_idx_mode gpr_idx(SRC0,DST) / s_set_gpr_idx_idx 2 / v_mov_b32 v31, v4 / s_set_gpr_idx_off / v_mov_b32 "
       "v34, v4",
       [](unsigned l) { return E{10 + l, 12, 10}; }},
  };
}

Checks exec_checks() {
  Checks checks;
  for (const auto& [name, result] : {std::pair{"and_saveexec", 8U},
                                     {"or_saveexec", 14},
                                     {"xor_saveexec", 6},
                                     {"andn2_saveexec", 4},
                                     {"orn2_saveexec", ~2U},
                                     {"nand_saveexec", ~8U},
                                     {"nor_saveexec", ~14U},
                                     {"xnor_saveexec", ~6U},
                                     {"andn1_saveexec", 2},
                                     {"orn1_saveexec", ~4U},
                                     {"andn1_wrexec", 2},
                                     {"andn2_wrexec", 4}}) {
    const bool saves = std::string_view(name).ends_with("saveexec");
    checks.push_back({"gfx900",
                      fmt::format("s_mov_b64 exec, 10 / s_{}_b64 s[4:5], 12 / s_mov_b32 s6, exec_lo / s_mov_b64 exec, "
                                  "-1 / v_mov_b32 v32, s6 / v_mov_b32 v33, s4 / v_mov_b32 v34, src_scc",
                                  name),
                      always({result, saves ? 10 : result, 1})});
  }
  return checks;
}

Checks control_checks() {
  Checks checks = {
      {"gfx900",
       "v_mov_b32 v32, 0 / v_readlane_b32 s6, v0, 3 / 1: s_call_b64 s[4:5], 2f / s_sub_u32 s6, s6, 1 / s_cmp_lg_u32 "
       "s6, 0 / s_cbranch_scc1 1b / s_call_b64 s[4:5], 2f / s_branch 3f / "
       "2: v_add_u32 v32, v32, v0 / s_setpc_b64 s[4:5] / 3:",
       [](unsigned l) { return E{4 * l}; }},
      {"gfx701",
       "s_getpc_b64 s[6:7] / 1: s_add_u32 s6, s6, 2f - 1b / s_addc_u32 s7, s7, 0 / s_swappc_b64 s[4:5], s[6:7] / "
       "s_branch 3f / 2: v_mov_b32 v32, 7 / s_setpc_b64 s[4:5] / 3:",
       always({7})},
      {"gfx803",
       "v_readlane_b32 s8, v0, 16 / s_getpc_b64 s[6:7] / s_add_u32 s6, s6, s8 / s_addc_u32 s7, s7, 0 / s_setpc_b64 "
       "s[6:7] / s_branch 1f / s_branch 2f / "
       "1: v_mov_b32 v32, 1 / s_branch 3f / 2: v_mov_b32 v32, 2 / 3:",
       always({2})},
      {"gfx900",
       "v_cmp_gt_u32 s[10:11], 5, v0 / s_mov_b32 s12, 0 / s_cbranch_i_fork s[10:11], 1f / v_mov_b32 v32, 1 / s_branch "
       "2f / 1: v_mov_b32 v32, 2 / 2: s_cbranch_join s12",
       [](unsigned l) { return E{l < 5 ? 2U : 1}; }},
      {"gfx701",
       "v_cmp_gt_u32 s[10:11], 50, v0 / s_mov_b32 s12, 0 / s_getpc_b64 s[6:7] / 3: s_add_u32 s6, s6, 1f - 3b / "
       "s_addc_u32 s7, s7, 0 / s_cbranch_g_fork s[10:11], s[6:7] / "
       "v_mov_b32 v32, 1 / s_branch 2f / 1: v_mov_b32 v32, 2 / 2: s_cbranch_join s12",
       [](unsigned l) { return E{l < 50 ? 2U : 1}; }},
      {"gfx900",
       "v_mov_b32 v32, 1 / v_readlane_b32 s4, v0, 2 / s_setvskip s4, 1 / v_mov_b32 v32, 2 / s_setvskip s4, 0 / "
       "v_mov_b32 v33, 3",
       always({1, 3})},
      {"gfx900",
       "s_getreg_b32 s4, hwreg(HW_REG_MODE) / v_mov_b32 v32, s4 / v_add_f32 v33, v16, v16 / s_setreg_imm32_b32 "
       "hwreg(HW_REG_MODE, 0, 6), 0x31 / v_add_f32 v34, v16, v16 / v_add_f32 v35, 1.0, v16 / "
       "v_cvt_f32_u32 v36, v17 / s_setreg_b32 hwreg(HW_REG_MODE, 0, 8), s4 / v_add_f32 v37, 1.0, v16",
       always({0x3c0, 0, 2, bits(1) + 1, bits(0x1p24F) + 1, bits(1)}), [](unsigned) { return Words{1, 0x1000001}; },
       "; modes"},
      {"gfx900",
       "s_cmp_eq_u32 0, 0 / s_mov_b64 vcc, 0 / s_getreg_b32 s4, hwreg(HW_REG_STATUS, 0, 11) / v_mov_b32 v32, s4 / "
       "s_getreg_b32 s4, hwreg(HW_REG_LDS_ALLOC, 12, 9) / v_mov_b32 v33, s4",
       always({0x401, 16})},
      {"gfx900",
       "s_memtime s[4:5] / s_sleep 1 / s_memrealtime s[8:9] / s_memtime s[6:7] / s_sub_u32 s4, s6, s4 / s_subb_u32 s5, "
       "s7, s5 / v_mov_b32 v32, src_scc",
       always({0})},
      {"gfx900",
       "v_mov_b32 v32, 1 / s_nop 1 / s_setprio 1 / s_wakeup / s_icache_inv / s_incperflevel 1 / s_decperflevel 1 / "
       "s_sendmsg 1 / s_ttracedata / s_atc_probe 0, s[40:41], 0 / s_atc_probe_buffer 0, s[44:47], 0 / "
       "s_dcache_discard s[40:41], 0 / s_dcache_discard_x2 s[40:41], 0 / s_dcache_inv / s_dcache_inv_vol / s_dcache_wb "
       "/ s_dcache_wb_vol / buffer_wbinvl1 / buffer_wbinvl1_vol / s_barrier",
       always({1})},
      {"gfx90a", "v_mov_b32 v32, 1 / buffer_wbl2 / buffer_invl2", always({1})},
      {"gfx600", "v_mov_b32 v32, 1 / buffer_wbinvl1_sc", always({1})},
      {"gfx900",
       "v_mov_b32 v32, 1 / v_readlane_b32 s4, v0, 0 / s_cmp_eq_u32 s4, 0 / s_cbranch_scc1 1f / s_cbranch_vccz 2f / "
       "s_endpgm_saved / 2: s_trap 2 / s_sendmsghalt 1 / s_endpgm_ordered_ps_done / 1:",
       always({1})},
      {"gfx900",
       "s_mov_b32 m0, 0 / v_mov_b32 v1, 1 / ds_gws_init v1 offset:1 gds / ds_gws_sema_p offset:1 gds / ds_gws_sema_v "
       "offset:1 gds / ds_gws_sema_br v1 offset:1 gds / ds_gws_sema_p offset:1 gds / "
       "ds_gws_sema_p offset:1 gds / ds_gws_sema_release_all offset:1 gds / v_mov_b32 v1, 0 / ds_gws_init v1 gds / "
       "ds_gws_barrier v1 gds / v_mov_b32 v32, 1",
       always({1})},
  };
  for (const auto& [name, taken] : {std::pair{"scc0", false},
                                    {"scc1", true},
                                    {"vccz", true},
                                    {"vccnz", false},
                                    {"execz", false},
                                    {"execnz", true},
                                    {"cdbgsys", false},
                                    {"cdbguser", false},
                                    {"cdbgsys_or_user", false},
                                    {"cdbgsys_and_user", false}}) {
    checks.push_back({"gfx900",
                      fmt::format("v_mov_b32 v32, 1 / v_cmp_eq_u32 vcc, 64, v0 / s_cmp_eq_u64 vcc, 0 / s_cbranch_{} 1f "
                                  "/ v_mov_b32 v32, 0 / 1:",
                                  name),
                      always({taken})});
  }
  return checks;
}

/// Dword n of memory holds 0x100 + n, for the first 64.
const std::string counting =
    "v_lshlrev_b32 v1, 2, v0 / v_or_b32 v2, 0x100, v0 / buffer_store_dword v2, v1, s[44:47], 0 offen / s_waitcnt 0 / "
    "s_mov_b64 s[8:9], s[44:45] / s_mov_b64 s[10:11], s[46:47] / ";

Checks addressing_checks() {
  const auto through_flat = [](const char* target, const char* aperture) {
    return Check{
        target,
        fmt::format("{} / s_waitcnt 0 / v_and_b32 v4, 3, v0 / v_lshlrev_b32 v1, 2, v0 / v_or_b32 v2, s40, v1 / "
                    "v_mov_b32 v3, s41 / v_cmp_eq_u32 vcc, 1, v4 / v_mov_b32 v5, s4 / v_cndmask_b32 v2, v2, v1, vcc / "
                    "v_cndmask_b32 v3, v3, v5, vcc / v_cmp_eq_u32 vcc, 2, v4 / v_mov_b32 v5, s5 / v_cndmask_b32 v2, "
                    "v2, 8, vcc / v_cndmask_b32 v3, v3, v5, vcc / v_mov_b32 v5, 99 / ds_write_b32 v1, v5 / "
                    "buffer_store_dword v5, off, s[64:67], 0 offset:8 / "
                    "flat_store_dword v[2:3], v0 / flat_load_dword v32, v[2:3] / ds_read_b32 v33, v1 / "
                    "buffer_load_dword v34, off, s[64:67], 0 offset:8",
                    aperture),
        [](unsigned l) { return E{l, l % 4 == 1 ? l : 99, l % 4 == 2 ? l : 99}; }};
  };
  return {
      {"gfx900", counting + "s_mov_b32 s10, 40 / buffer_load_dwordx2 v[32:33], v1, s[8:11], 8 offen",
       [](unsigned l) { return E{l < 10 ? 0x102 + l : 0, l < 9 ? 0x103 + l : 0}; }},
      {"gfx701", counting + "s_mov_b32 s10, 40 / buffer_load_dword v32, v1, s[8:11], 8 offen",
       [](unsigned l) { return E{l < 8 ? 0x102 + l : 0}; }},
      {"gfx900",
       counting + "s_or_b32 s9, s9, 0x80000 / s_mov_b32 s10, 5 / buffer_load_dword v32, v0, s[8:11], 0 idxen offset:4",
       [](unsigned l) { return E{l < 5 ? 0x101 + 2 * l : 0}; }},
      {"gfx701",
       counting + "s_or_b32 s9, s9, 0x80080000 / s_mov_b32 s10, 32 / s_or_b32 s11, s11, 0x880000 / buffer_load_dword "
                  "v32, off, s[8:11], 0 offset:4",
       [](unsigned l) { return E{l < 32 ? 0x108 + l / 8 * 16 + l % 8 : 0}; }},
      {"gfx600",
       counting + "v_mov_b32 v2, 0 / buffer_load_dword v32, v[1:2], s[8:11], 0 addr64 / buffer_load_dword v[33:34], "
                  "off, s[8:11], 4 tfe",
       [](unsigned l) { return E{0x100 + l, 0x101, 0}; }},
      {"gfx900",
       counting +
           "s_mov_b32 m0, 256 / buffer_load_dword v1, s[8:11], 0 offen lds / s_mov_b32 m0, 512 / global_load_dword v1, "
           "s[40:41] lds / s_waitcnt 0 / ds_read2st64_b32 v[32:33], v1 offset0:1 offset1:2 / "
           "s_or_b32 s9, s9, 0x40000 / s_mov_b32 s11, 0x800000 / s_movk_i32 s4, 1024 / buffer_store_lds_dword s[8:11], "
           "s4 lds / buffer_load_dword v34, v1, s[44:47], s4 offen",
       [](unsigned l) { return E{0x100 + l, 0x100 + l, 0x100 + l}; }},
      {"gfx600",
       counting + "s_load_dwordx8 s[16:23], s[40:41], 1 / s_buffer_load_dwordx16 s[24:39], s[8:11], 2 / v_mov_b32 v32, "
                  "s23 / v_mov_b32 v33, s39 / s_mov_b32 s10, 8 / "
                  "s_buffer_load_dwordx8 s[16:23], s[8:11], 0 / s_load_dwordx16 s[24:39], s[40:41], 0 / v_mov_b32 v34, "
                  "s17 / v_mov_b32 v35, s18 / v_mov_b32 v36, s39",
       always({0x108, 0x111, 0x101, 0, 0x10f})},
      {"gfx900",
       "s_mov_b32 m0, 16 / ds_write_addtid_b32 v0 offset:4 / v_lshlrev_b32 v1, 2, v0 / ds_read_b32 v32, v1 offset:20 / "
       "s_mov_b32 m0, 20 / ds_read_addtid_b32 v33",
       [](unsigned l) { return E{l, l}; }},
      {"gfx900",
       "v_mov_b32 v1, 24 / ds_write_b32 v1, v1 / s_mov_b32 m0, 16 / v_mov_b32 v32, 0 / s_mov_b64 exec, 14 / ds_append "
       "v32 offset:8 / s_mov_b64 exec, -1 / ds_consume v33 offset:8 / ds_read_b32 v34, v1",
       [](unsigned l) { return E{l >= 1 && l <= 3 ? 24U : 0, 27, 27U - 64}; }},
      {"gfx803",
       "v_lshlrev_b32 v1, 2, v0 / ds_write_b32 v1, v0 / s_mov_b32 m0, 40 / ds_read_b32 v32, v1 / s_mov_b32 m0, -1 / "
       "ds_read_b32 v33, v1 offset:4096",
       [](unsigned l) { return E{l < 10 ? l : 0, 0}; }},
      {"gfx900",
       "v_mov_b32 v2, 0x44332211 / v_mov_b32 v3, 0x88776655 / buffer_store_dwordx2 v[2:3], off, s[64:67], 0 / "
       "v_and_b32 v1, 3, v0 / buffer_load_dword v32, v1, s[64:67], 0 offen / "
       "s_mov_b32 s4, 3 / scratch_load_ushort v33, off, s4",
       [](unsigned l) { return E{static_cast<uint32_t>(0x8877665544332211 >> 8 * (l % 4)), 0x5544}; }},
      through_flat("gfx900",
                   "s_mov_b64 s[6:7], src_shared_base / s_mov_b32 s4, s7 / s_mov_b64 s[6:7], src_private_base / "
                   "s_mov_b32 s5, s7"),
      through_flat("gfx803", "s_load_dwordx2 s[4:5], s[68:69], 0x40"),
  };
}

/// One element in memory, and the four channels that it holds.
Check format_check(unsigned data, unsigned number, const Words& memory, const E& channels) {
  std::string code =
      "v_lshlrev_b32 v1, 5, v0 / buffer_store_dwordx4 v[16:19], v1, s[44:47], 0 offen / v_mov_b32 v4, 0 / "
      "buffer_store_dword v4, v1, s[44:47], 16 offen / ";
  code += fmt::format(
      "tbuffer_load_format_xyzw v[32:35], v1, s[44:47], 0 format:{} offen / s_mov_b64 s[8:9], s[44:45] / s_mov_b32 "
      "s10, s46 / v_mov_b32 v4, {} / v_readlane_b32 s11, v4, 0 / ",
      data | number << 4, 0xfac | number << 12 | data << 15);
  code += "buffer_store_format_xyzw v[32:35], v1, s[8:11], 16 offen / buffer_load_dword v36, v1, s[44:47], 16 offen";
  E expected = channels;
  expected.emplace_back(memory[0]);
  return {"gfx900", code, always(expected), [memory](unsigned) {
            Words words = memory;
            words.resize(4);
            return words;
          }};
}

/// Each width of each typed instruction moves its channels of 16-bit integers.
Check typed_width_check(const char* target, const std::string& prefix, const std::string& kind, unsigned count) {
  const bool packed = kind == "d16_" && std::string(target) == "gfx900";
  const unsigned dwords = packed ? (count + 1) / 2 : count;
  const std::string suffix = "_format_" + kind + std::string("xyzw", count),
                    format = prefix == "tbuffer" ? "format:76" : "";
  const std::string code = fmt::format(
      "v_lshlrev_b32 v1, 4, v0 / buffer_store_dwordx2 v[16:17], v1, s[44:47], 0 offen / s_mov_b64 s[8:9], s[44:45] / "
      "s_mov_b32 s10, s46 / s_mov_b32 s11, 0x64fac / v_mov_b32 v32, 0 / "
      "{0}_load{1} v[32:{2}], v1, s[8:11], 0 {3} offen / {0}_store{1} v[32:{2}], v1, s[8:11], 8 {3} offen / "
      "buffer_load_dwordx2 v[{4}:{5}], v1, s[44:47], 8 offen",
      prefix, suffix, 31 + dwords, format, 32 + dwords, 33 + dwords);
  const auto channel = [count](unsigned i) { return i < count ? i + 1 : 0; };
  E expected;
  for (unsigned i = 0; i < dwords; ++i)
    expected.emplace_back(kind == "d16_hi_" ? 0x10000
                          : packed          ? channel(2 * i) | channel(2 * i + 1) << 16
                                            : channel(i));
  for (unsigned i = 0; i < 2; ++i) expected.emplace_back(channel(2 * i) | channel(2 * i + 1) << 16);
  return {target, code, always(expected), [](unsigned) { return Words{0x20001, 0x40003}; }};
}

Checks format_checks() {
  Checks checks = {
      format_check(1, 0, {0x33}, {bits(0.2F), 0, 0, 0}),                                          // 8 unorm
      format_check(3, 1, {0x7f81}, {bits(-1), bits(1), 0, 0}),                                    // 8_8 snorm
      format_check(5, 7, {0xc0003e00}, {bits(1.5), bits(-2), 0, 0}),                              // 16_16 float
      format_check(6, 7, {0x3c0 | 0x400 << 11 | 0x1c0 << 22}, {bits(1), bits(2), bits(0.5), 0}),  // 10_11_11 float
      format_check(9, 2, {5 | 6 << 10 | 7 << 20 | 2U << 30},
                   {bits(5), bits(6), bits(7), bits(2)}),                // 2_10_10_10 uscaled
      format_check(8, 3, {2 | 0x3ff << 2}, {bits(-2), bits(-1), 0, 0}),  // 10_10_10_2 sscaled
      format_check(10, 5, {0x80ff0201}, {1, 2, ~0U, ~127U}),             // 8_8_8_8 sint
      format_check(13, 4, {1, 2, 3, 4}, {1, 2, 3, 0}),                   // 32_32_32 uint
      {"gfx701", counting + "s_mov_b32 s11, 0x5c32d / buffer_load_format_xyzw v[32:35], off, s[8:11], 8",
       always({0x103, 0x103, 0x102, 1})},  // YYX1
      typed_width_check("gfx900", "buffer", "d16_hi_", 1),
  };
  for (const std::string prefix : {"buffer", "tbuffer"}) {
    for (unsigned count = 1; count <= 4; ++count) {
      checks.push_back(typed_width_check("gfx701", prefix, "", count));
      checks.push_back(typed_width_check(count == 3 ? "gfx803" : "gfx900", prefix, "d16_", count));
    }
  }
  return checks;
}

}  // namespace

Checks wave_checks() {
  Checks all;
  for (const Checks& some :
       {lane_checks(), operand_checks(), exec_checks(), control_checks(), addressing_checks(), format_checks()}) {
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

}  // namespace gcnkit::test
