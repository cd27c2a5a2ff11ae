// EXEC, branches, calls and the modes of a wave.
#include <fmt/core.h>

#include "tests/emulator/instructions/check.hpp"

namespace gcnkit::test {
namespace {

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
    checks.push_back(
        {"gfx900",
         fmt::format("s_mov_b64 exec, 10 / s_{}_b64 s[4:5], 12 / s_mov_b32 s6, exec_lo / s_mov_b64 exec, -1 / "
                     "v_mov_b32 v32, s6 / v_mov_b32 v33, s4 / v_mov_b32 v34, src_scc",
                     name),
         always({result, saves ? 10 : result, 1})});
  }
  return checks;
}

Checks flow_checks() {
  Checks checks = {
      {"gfx900",
       "v_mov_b32 v32, 0 / v_readlane_b32 s6, v0, 3 / 1: s_call_b64 s[4:5], 2f / "
       "s_sub_u32 s6, s6, 1 / s_cmp_lg_u32 s6, 0 / s_cbranch_scc1 1b / s_call_b64 s[4:5], 2f / "
       "s_branch 3f / 2: v_add_u32 v32, v32, v0 / s_setpc_b64 s[4:5] / 3:",
       [](unsigned l) { return Expectations{4 * l}; }},
      {"gfx701",
       "s_getpc_b64 s[6:7] / 1: s_add_u32 s6, s6, 2f - 1b / s_addc_u32 s7, s7, 0 / s_swappc_b64 s[4:5], s[6:7] / "
       "s_branch 3f / 2: v_mov_b32 v32, 7 / s_setpc_b64 s[4:5] / 3:",
       always({7})},
      {"gfx803",
       "v_readlane_b32 s8, v0, 16 / s_getpc_b64 s[6:7] / s_add_u32 s6, s6, s8 / "
       "s_addc_u32 s7, s7, 0 / s_setpc_b64 s[6:7] / s_branch 1f / s_branch 2f / "
       "1: v_mov_b32 v32, 1 / s_branch 3f / 2: v_mov_b32 v32, 2 / 3:",
       always({2})},
      {"gfx900",
       "v_cmp_gt_u32 s[10:11], 5, v0 / s_mov_b32 s12, 0 / s_cbranch_i_fork s[10:11], 1f / "
       "v_mov_b32 v32, 1 / s_branch 2f / 1: v_mov_b32 v32, 2 / 2: s_cbranch_join s12",
       [](unsigned l) { return Expectations{l < 5 ? 2U : 1}; }},
      {"gfx701",
       "v_cmp_gt_u32 s[10:11], 50, v0 / s_mov_b32 s12, 0 / s_getpc_b64 s[6:7] / 3: s_add_u32 s6, s6, 1f - 3b / "
       "s_addc_u32 s7, s7, 0 / s_cbranch_g_fork s[10:11], s[6:7] / "
       "v_mov_b32 v32, 1 / s_branch 2f / 1: v_mov_b32 v32, 2 / 2: s_cbranch_join s12",
       [](unsigned l) { return Expectations{l < 50 ? 2U : 1}; }},
      {"gfx900",
       "v_mov_b32 v32, 1 / v_readlane_b32 s4, v0, 2 / s_setvskip s4, 1 / v_mov_b32 v32, 2 / s_setvskip s4, 0 / "
       "v_mov_b32 v33, 3",
       always({1, 3})},
      {"gfx906",
       "v_mov_b32 v32, 1 / s_setvskip 1, 0 / s_getreg_b32 s4, hwreg(HW_REG_MODE, 28, 1) / s_branch 1f / "
       "1: v_mov_b32 v32, 2 / s_setreg_imm32_b32 hwreg(HW_REG_MODE, 28, 1), 0 / v_mov_b32 v33, s4",
       always({1, 1})},
      {"gfx942",
       "v_mov_b32 v32, 1 / v_readlane_b32 s4, v0, 2 / s_setvskip s4, 1 / v_add_u32 v32, 2, v32 / s_setvskip s4, 0 / "
       "v_add_u32 v32, 4, v32 / s_setvskip 0, 0 / s_getreg_b32 s4, hwreg(HW_REG_XCC_ID) / v_mov_b32 v33, s4",
       always({5, 0})},
      {"gfx900",
       "s_getreg_b32 s4, hwreg(HW_REG_MODE) / v_mov_b32 v32, s4 / v_add_f32 v33, v16, v16 / "
       "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 6), 0x31 / v_add_f32 v34, v16, v16 / "
       "v_add_f32 v35, 1.0, v16 / v_cvt_f32_u32 v36, v17 / "
       "s_setreg_b32 hwreg(HW_REG_MODE, 0, 8), s4 / v_add_f32 v37, 1.0, v16",
       always({0x3c0, 0, 2, bits(1) + 1, bits(0x1p24F) + 1, bits(1)}), [](unsigned) { return Words{1, 0x1000001}; },
       "; modes"},
      {"gfx900",
       "s_cmp_eq_u32 0, 0 / s_mov_b64 vcc, 0 / s_getreg_b32 s4, hwreg(HW_REG_STATUS, 0, 11) / v_mov_b32 v32, s4 / "
       "s_getreg_b32 s4, hwreg(HW_REG_LDS_ALLOC, 12, 9) / v_mov_b32 v33, s4",
       always({0x401, 16})},
      {"gfx900",
       "s_memtime s[4:5] / s_sleep 1 / s_memrealtime s[8:9] / s_memtime s[6:7] / "
       "s_sub_u32 s4, s6, s4 / s_subb_u32 s5, s7, s5 / v_mov_b32 v32, src_scc",
       always({0})},
      {"gfx900",
       "v_mov_b32 v32, 1 / s_nop 1 / s_setprio 1 / s_wakeup / s_icache_inv / s_incperflevel 1 / "
       "s_decperflevel 1 / s_sendmsg 1 / s_ttracedata / s_atc_probe 0, s[40:41], 0 / "
       "s_atc_probe_buffer 0, s[44:47], 0 / s_dcache_discard s[40:41], 0 / "
       "s_dcache_discard_x2 s[40:41], 0 / s_dcache_inv / s_dcache_inv_vol / s_dcache_wb / "
       "s_dcache_wb_vol / buffer_wbinvl1 / buffer_wbinvl1_vol / s_barrier",
       always({1})},
      {"gfx942", "v_mov_b32 v32, 1 / buffer_wbl2 sc1 / buffer_inv sc0 sc1", always({1})},
      {"gfx90a", "v_mov_b32 v32, 1 / buffer_wbl2 / buffer_invl2", always({1})},
      {"gfx600", "v_mov_b32 v32, 1 / buffer_wbinvl1_sc", always({1})},
      {"gfx900",
       "v_mov_b32 v32, 1 / v_readlane_b32 s4, v0, 0 / s_cmp_eq_u32 s4, 0 / s_cbranch_scc1 1f / s_cbranch_vccz 2f / "
       "s_endpgm_saved / 2: s_trap 2 / s_sendmsghalt 1 / s_endpgm_ordered_ps_done / 1:",
       always({1})},
      {"gfx900",
       "s_mov_b32 m0, 0 / v_mov_b32 v1, 1 / ds_gws_init v1 offset:1 gds / "
       "ds_gws_sema_p offset:1 gds / ds_gws_sema_v offset:1 gds / "
       "ds_gws_sema_br v1 offset:1 gds / ds_gws_sema_p offset:1 gds / "
       "ds_gws_sema_p offset:1 gds / ds_gws_sema_release_all offset:1 gds / v_mov_b32 v1, 0 / "
       "ds_gws_init v1 gds / ds_gws_barrier v1 gds / v_mov_b32 v32, 1",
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
    checks.push_back(
        {"gfx900",
         fmt::format("v_mov_b32 v32, 1 / v_cmp_eq_u32 vcc, 64, v0 / s_cmp_eq_u64 vcc, 0 / s_cbranch_{} 1f / "
                     "v_mov_b32 v32, 0 / 1:",
                     name),
         always({taken})});
  }
  return checks;
}

}  // namespace

Checks control_checks() { return joined(exec_checks(), flow_checks()); }

}  // namespace gcnkit::test
