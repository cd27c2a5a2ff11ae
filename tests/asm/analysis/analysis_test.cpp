#include "asm/analysis/analysis.hpp"

#include <sstream>

#include <gmock/gmock.h>

#include <gcnkit/error.hpp>

#include "tests/asm/machine_code.hpp"

namespace gcnkit::test {
namespace {

using analysis::Violation;
using testing::HasSubstr;
using testing::IsEmpty;

/// Statements are separated by '/'. Those that start with '+' are what the analysis must insert, and no more.
struct Schedule {
  const char* name;
  const char* target;
  const char* text;
};

constexpr Schedule schedules[] = {
    {"scalar_load", "gfx900",
     "s_load_dword s4, s[0:1], 0/v_mov_b32 v2, v0/+s_waitcnt lgkmcnt(0)/v_mov_b32 v1, s4/v_mov_b32 v2, s4"},
    {"loads_in_order", "gfx900:xnack-",
     "global_load_dword v2, v[0:1], off/global_load_dword v3, v[0:1], off/global_store_dword v[0:1], v0, off/"
     "+s_waitcnt vmcnt(2)/v_mov_b32 v4, v2/+s_waitcnt vmcnt(1)/v_mov_b32 v3, 0"},
    {"write_back_before_a_flag", "gfx942:xnack-",
     "buffer_wbl2 sc1/v_mov_b32 v2, 1/+s_waitcnt vmcnt(0)/global_atomic_add v[0:1], v2, off"},
    {"load_into_lds", "gfx950:xnack-",
     "s_mov_b32 m0, 0/+s_nop 0/global_load_lds_dwordx4 v[0:1], off/global_load_dword v2, v[0:1], off/"
     "+s_waitcnt vmcnt(1)/ds_read_b64_tr_b16 v[4:5], v0"},
    {"load_over_load", "gfx900",
     "global_load_dword v2, v[0:1], off/global_load_dword v2, v[0:1], off/+s_waitcnt vmcnt(0)/ds_read_b32 v2, v0"},
    {"lds_past_scalar", "gfx900",
     "ds_read_b32 v1, v0/s_load_dword s4, s[0:1], 0/ds_read_b32 v2, v0/+s_waitcnt lgkmcnt(0)/v_mov_b32 v3, v1/"
     "v_mov_b32 v3, s4"},
    {"flat", "gfx900",
     "flat_load_dword v2, v[0:1]/flat_load_dword v3, v[0:1]/+s_waitcnt vmcnt(0) lgkmcnt(0)/v_mov_b32 v4, v2"},
    {"shorter_path", "gfx900",
     "global_load_dword v2, v[0:1], off/global_load_dword v3, v[0:1], off/s_cbranch_scc0 a/"
     "global_load_dword v4, v[0:1], off/a:/+s_waitcnt vmcnt(1)/v_mov_b32 v5, v2"},
    {"round_a_loop", "gfx900",
     "a:/+s_waitcnt vmcnt(1)/v_mov_b32 v5, v2/global_load_dword v2, v[0:1], off/global_load_dword v3, v[0:1], "
     "off/s_cbranch_scc0 a"},
    {"wait_in_loop_serves_later_use", "gfx900",
     "global_load_dword v2, v[0:1], off/a:/+s_waitcnt vmcnt(0)/v_mov_b32 v5, v3/s_cbranch_scc1 b/b:/"
     "v_mov_b32 v5, v2/global_load_dword v3, v[0:1], off/s_cbranch_scc0 a"},
    {"store_data_on_gfx6", "gfx600", "buffer_store_dword v1, off, s[0:3], 0/+s_waitcnt expcnt(0)/v_mov_b32 v1, 0"},
    {"store_data_on_gfx7", "gfx701", "buffer_store_dword v1, off, s[0:3], 0/v_mov_b32 v1, 0"},
    {"barrier_on_gfx900", "gfx900", "global_load_dword v3, v[0:1], off/+s_waitcnt vmcnt(0)/s_barrier"},
    {"barrier", "gfx90a:xnack-",
     "ds_write_b32 v0, v1/global_store_dword v[0:1], v0, off/global_load_dword v3, v[0:1], off/+s_waitcnt vmcnt(1) "
     "lgkmcnt(0)/s_barrier"},
    {"gws", "gfx900",
     "global_store_dword v[0:1], v0, off/+s_waitcnt vmcnt(0)/+s_mov_b32 m0, 0/+s_nop 0/ds_gws_barrier v0 gds/"
     "+s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)/s_barrier"},
    {"m0_for_lds", "gfx803", "+s_mov_b32 m0, -1/v_mov_b32 v1, 0/a:/ds_write_b32 v1, v0/s_cbranch_scc0 a"},
    {"m0_shared", "gfx803",
     "s_mov_b32 m0, 0/a:/+s_mov_b32 m0, -1/ds_write_b32 v1, v0/+s_mov_b32 m0, 0/+s_nop 0/ds_gws_sema_v gds/"
     "s_waitcnt 0/s_cbranch_scc0 a"},
    {"m0_own_limit", "gfx701", "s_mov_b32 m0, 256/ds_write_b32 v1, v0"},
    {"dpp", "gfx803",
     "v_add_f32 v1, v0, v0/+s_nop 1/v_mov_b32_dpp v2, v1 row_shr:1/+s_nop 1/v_add_f32_dpp v3, v0, v2 row_shr:1"},
    {"dpp_round_a_loop", "gfx900", "a:/+s_nop 0/v_mov_b32_dpp v2, v1 row_shr:1/v_add_f32 v1, v0, v0/s_cbranch_scc0 a"},
    {"dpp_after_exec", "gfx900", "v_cmpx_eq_u32 vcc, 0, v0/s_nop 1/+s_nop 2/v_mov_b32_dpp v2, v1 row_shr:1"},
    {"a_wait_is_a_state", "gfx803",
     "flat_load_dword v2, v[0:1]/v_readfirstlane_b32 s4, v0/+s_waitcnt vmcnt(0) lgkmcnt(0)/+s_nop 3/"
     "buffer_store_dword v2, off, s[0:3], s4"},
    {"long_nop_on_gfx7", "gfx701", "v_readfirstlane_b32 s4, v0/s_nop 9/+s_nop 2/buffer_load_dword v1, off, s[0:3], s4"},
    {"long_nop_on_gfx8", "gfx803", "v_readfirstlane_b32 s4, v0/s_nop 9/buffer_load_dword v1, off, s[0:3], s4"},
    {"sgpr_to_memory_on_gfx7", "gfx701", "v_readfirstlane_b32 s4, v0/+s_nop 4/buffer_load_dword v1, off, s[0:3], s4"},
    {"sgpr_to_scalar_load", "gfx600", "v_readfirstlane_b32 s4, v0/+s_nop 3/s_load_dword s5, s[0:1], s4"},
    {"fresh_descriptor", "gfx600", "s_mov_b32 s3, 0/+s_nop 3/s_buffer_load_dword s5, s[0:3], 0"},
    {"lane_select", "gfx900", "v_readfirstlane_b32 s4, v0/+s_nop 3/v_readlane_b32 s5, v0, s4"},
    {"div_fmas", "gfx900", "v_cmp_eq_u32 vcc, 0, v0/+s_nop 3/v_div_fmas_f32 v1, v2, v3, v4"},
    {"vccz_as_data", "gfx900", "v_cmp_eq_u32 vcc, 0, v0/+s_nop 4/v_mov_b32 v1, src_vccz"},
    {"wide_store", "gfx900", "global_store_dwordx4 v[0:1], v[4:7], off/+s_nop 0/v_mov_b32 v5, 0"},
    {"setreg", "gfx900",
     "s_setreg_b32 hwreg(1, 0, 4), s0/+s_nop 1/s_getreg_b32 s1, hwreg(1)/s_getreg_b32 s1, hwreg(3)"},
    {"movrel", "gfx900", "s_mov_b32 m0, 1/+s_nop 0/s_movrels_b32 s1, s2"},
    {"vccz_bug", "gfx701",
     "s_load_dword s4, s[0:1], 0/v_cmp_eq_u32 vcc, 0, v0/+s_waitcnt lgkmcnt(0)/+s_mov_b64 vcc, vcc/s_cbranch_vccz "
     "a/a:"},
    {"replayed_run", "gfx900:xnack+", "s_load_dword s4, s[0:1], 0/+s_nop 0/s_load_dword s0, s[2:3], 0"},
    {"run_without_xnack", "gfx900:xnack-", "s_load_dword s4, s[0:1], 0/s_load_dword s0, s[2:3], 0"},
    {"matrix_result", "gfx908",
     "v_mfma_f32_16x16x4f32 a[0:3], v0, v1, a[0:3]/v_mfma_f32_16x16x4f32 a[0:3], v0, v1, a[0:3]/+s_nop 7/+s_nop 1/"
     "v_accvgpr_read_b32 v2, a1"},
    {"matrix_to_store", "gfx90a",
     "v_mov_b32 v0, 0/+s_nop 1/v_mfma_f32_4x4x1f32 v[4:7], v0, v1, v[4:7]/+s_nop 4/ds_write_b32 v0, v5"},
    {"half_of_vcc_in_an_earlier_block", "gfx900",
     "s_mov_b32 vcc_hi, s0/s_cbranch_scc0 a/a:/+s_mov_b64 vcc, vcc/s_cbranch_vccz b/b:/s_cbranch_vccz c/c:"},
    {"store_over_scalar_load", "gfx900",
     "s_load_dword s4, s[0:1], 0/+s_waitcnt lgkmcnt(0)/global_store_dword v0, v1, s[0:1]"},
    {"load_into_a_call", "gfx900",
     "global_load_dword v2, v[0:1], off/global_load_dword v3, v[0:1], off/s_call_b64 s[4:5], f/+s_waitcnt "
     "vmcnt(0)/v_mov_b32 v4, v5/"
     "s_endpgm/f:/+s_waitcnt vmcnt(1)/v_mov_b32 v4, v2/global_load_dword v5, v[0:1], off/s_setpc_b64 s[4:5]"},
    {"hazard_out_of_a_call", "gfx90a",
     "s_call_b64 s[4:5], f/+s_nop 7/+s_nop 1/v_accvgpr_read_b32 v1, a3/s_endpgm/f:/v_mfma_f32_16x16x4f32 a[0:3], v0, "
     "v0, 0/s_setpc_b64 s[4:5]"},
    {"call_to_who_knows_where", "gfx900",
     "global_load_dword v2, v[0:1], off/v_readfirstlane_b32 s8, v0/+s_waitcnt vmcnt(0)/+s_nop 3/s_swappc_b64 s[4:5], "
     "s[0:1]/v_mov_b32 v1, v2"},
    {"m0_out_of_a_call", "gfx803",
     "s_getpc_b64 s[4:5]/s_branch f/+s_mov_b32 m0, -1/ds_write_b32 v0, v0/s_endpgm/f:/s_mov_b32 m0, s0/"
     "v_movrels_b32 v1, v2/s_add_u32 s4, s4, 4/s_setpc_b64 s[4:5]"},
    {"indexed_read", "gfx900",
     "global_load_dword v9, v[0:1], off/global_load_dword v2, v[0:1], off/s_set_gpr_idx_on s0, 1/s_cbranch_scc0 "
     "a/a:/+s_waitcnt vmcnt(1)/v_mov_b32 v1, v4/"
     "s_set_gpr_idx_off/v_mov_b32 v1, v0"},
    {"indexed_write", "gfx701",
     "buffer_load_dword v9, off, s[0:3], 0/s_mov_b32 m0, s0/+s_waitcnt vmcnt(0)/v_movreld_b32 v4, v0"},
    {"constant_index", "gfx900",
     "ds_read_b32 v6, v0/ds_read_b32 v7, v0/s_set_gpr_idx_on 2, 1/+s_waitcnt lgkmcnt(1)/v_mov_b32 v1, v4"},
    {"indexed_sgpr", "gfx900",
     "s_mov_b32 m0, s0/s_load_dword s9, s[0:1], 0/+s_waitcnt lgkmcnt(0)/s_movrels_b32 s2, s4"},
    {"dpp_after_indexed_write", "gfx803",
     "s_mov_b32 m0, s0/v_movreld_b32 v4, v0/+s_nop 1/v_mov_b32_dpp v1, v7 row_shr:1"},
    {"m0_after_indexing", "gfx803",
     "s_set_gpr_idx_on s0, 1/v_mov_b32 v1, v4/s_set_gpr_idx_off/+s_mov_b32 m0, -1/ds_write_b32 v0, v1"},
    {"lds_while_indexing", "gfx803",
     "s_set_gpr_idx_on s0, 8/+s_mov_b32 m0, -1/ds_write_b32 v0, v1/+s_set_gpr_idx_on s0, 8/v_mov_b32 v4, 0"},
    {"gws_after_indexing", "gfx900",
     "s_set_gpr_idx_on s0, 1/s_set_gpr_idx_off/+s_mov_b32 m0, 0/+s_nop 0/ds_gws_sema_v gds/s_waitcnt 0/s_nop 0"},
    {"m0_from_an_sgpr", "gfx701",
     "s_mov_b32 m0, s3/+s_mov_b32 m0, -1/ds_write_b32 v0, v1/+s_mov_b32 m0, s3/v_movrels_b32 v1, v4"},
    {"m0_back_before_its_source_goes", "gfx701",
     "s_mov_b32 m0, s3/+s_mov_b32 m0, -1/ds_write_b32 v0, v1/+s_mov_b32 m0, s3/s_mov_b32 s3, 0/v_movrels_b32 v1, v4"},
    {"m0_back_before_paths_meet", "gfx701",
     "s_mov_b32 m0, 1/+s_mov_b32 m0, -1/ds_write_b32 v0, v1/+s_mov_b32 m0, 1/s_cbranch_scc0 a/s_mov_b32 m0, "
     "2/a:/v_movrels_b32 v1, v4"},
    {"m0_saved_and_restored", "gfx701",
     "s_mov_b32 m0, 2/v_movrels_b32 v1, v4/s_mov_b32 s0, m0/s_mov_b32 m0, 0/s_mov_b32 m0, s0/+s_mov_b32 m0, "
     "-1/ds_write_b32 v0, v1"},
    {"m0_used_only_once_restored", "gfx701",
     "s_mov_b32 m0, 2/+s_mov_b32 m0, -1/ds_write_b32 v0, v1/+s_mov_b32 m0, 2/s_mov_b32 s0, m0/s_mov_b32 m0, "
     "s0/v_movrels_b32 v1, v4"},
    {"m0_own_limit_saved", "gfx701",
     "s_mov_b32 m0, 64/ds_write_b32 v0, v1/s_mov_b32 s0, m0/s_mov_b32 m0, s0/ds_write_b32 v0, v1"},
    {"m0_meant_for_another_path", "gfx701",
     "s_mov_b32 m0, 2/s_cbranch_scc0 a/v_movrels_b32 v1, v4/s_endpgm/a:/+s_mov_b32 m0, -1/ds_write_b32 v0, v1"},
};

std::vector<std::string> statements(const char* text) {
  std::vector<std::string> all;
  std::istringstream stream(std::string(text) + "/s_endpgm");
  for (std::string statement; std::getline(stream, statement, '/');) all.push_back(statement);
  return all;
}

analysis::KernelReport analyse_text(const std::string& source, const char* target,
                                    const analysis::Options& options = {}) {
  return analysis::analyse(Target::parse(target), machine_code(source, target), 0, options);
}

class Insertions : public testing::TestWithParam<Schedule> {};

TEST_P(Insertions, AreTheLeastThatServe) {
  const char* target = GetParam().target;
  const analysis::Options inserting{.inserts = [](uint64_t) { return true; }};
  std::string bare, whole;
  std::vector<std::pair<uint64_t, std::string>> expected, found;
  uint64_t address = 0;
  for (const std::string& statement : statements(GetParam().text)) {
    const bool is_inserted = statement.starts_with('+');
    whole += statement.substr(is_inserted ? 1 : 0) + '\n';
    if (is_inserted) {
      expected.emplace_back(address, statement.substr(1));
    } else {
      bare += statement + '\n';
      address += statement.find("branch") != std::string::npos || statement.starts_with("s_call")
                     ? 4
                     : machine_code(statement, target).size();
    }
  }
  for (const Violation& violation : analyse_text(bare, target, inserting).violations) {
    found.emplace_back(violation.address, violation.fix);
  }
  EXPECT_EQ(found, expected);
  for (const Violation& violation : analyse_text(whole, target).violations) ADD_FAILURE() << violation.message;
}

INSTANTIATE_TEST_SUITE_P(Analysis, Insertions, testing::ValuesIn(schedules),
                         [](const auto& each) { return each.param.name; });

/// Code as it is written, and a part of the one warning that it draws, if any.
struct Judgement {
  const char* name;
  const char* target;
  const char* text;
  const char* warning = nullptr;
};

constexpr Judgement judgements[] = {
    {"store_after_cmpx", "gfx900", "v_cmpx_eq_u32 vcc, 0, v0/global_store_dword v0, v1, s[0:1]"},
    {"other_operands_of_dpp", "gfx900", "v_mov_b32 v1, 0/v_add_f32_dpp v1, v0, v1 row_shr:1"},
    {"load_over_store_on_gfx6", "gfx600", "buffer_store_dword v1, off, s[0:3], 0/buffer_load_dword v1, off, s[0:3], 0"},
    {"overflown_counter", "gfx900", "ds_read_b32 v1, v0/.rept 15/ds_write_b32 v0, v0/.endr/v_mov_b32 v2, v1"},
    {"lds_counted_past_scalar", "gfx900",
     "ds_read_b32 v1, v0/s_load_dword s4, s[0:1], 0/ds_read_b32 v2, v0/s_waitcnt lgkmcnt(1)/v_mov_b32 v3, v1"},
    {"agpr_straight_to_lds", "gfx908", "v_accvgpr_read_b32 v1, a0/ds_write_b32 v0, v1"},
    {"matrix_unit_stalls", "gfx908",
     "v_mfma_f32_16x16x4f32 a[0:3], v0, v0, a[0:3]/.rept 2/v_mfma_f32_16x16x4f32 a[4:7], v0, v0, "
     "a[4:7]/.endr/v_accvgpr_read_b32 v1, a0"},
    {"exec_during_gds", "gfx803", "s_mov_b32 m0, 4/s_nop 0/ds_add_u32 v0, v1 gds/s_mov_b64 exec, -1",
     "exec is overwritten"},
    {"fma_after_double_matrix", "gfx90a", "v_mfma_f64_4x4x4f64 a[0:1], v[0:1], v[0:1], 0/v_fma_f64 v[2:3], 0, 0, 0",
     "needs 2 wait states"},
    {"negative_scratch_offset", "gfx906", "scratch_load_dword v1, off, s2 offset:-4", "negative offset"},
    {"negative_offset_from_vgpr", "gfx906", "scratch_load_dword v1, v0, off offset:-4"},
    {"clause_over_a_label", "gfx900:xnack+",
     "s_cbranch_scc0 a/s_load_dword s4, s[0:1], 0/a:/s_load_dword s0, s[2:3], 0", "XNACK"},
    {"load_left_by_callee", "gfx900",
     "s_call_b64 s[4:5], f/v_mov_b32 v2, v1/s_endpgm/f:/ds_read_b32 v1, v0/s_setpc_b64 s[4:5]", "v1 is read"},
    {"load_of_another_caller", "gfx900",
     "s_call_b64 s[4:5], f/v_mov_b32 v2, v1/ds_read_b32 v1, v0/s_call_b64 s[4:5], f/s_endpgm/f:/s_setpc_b64 s[4:5]"},
    {"same_test_twice", "gfx900",
     "ds_read_b32 v1, v0/s_cmp_eq_u32 s2, 1/s_cbranch_scc1 a/s_waitcnt 0/a:/s_cmp_lt_u32 s2, 2/s_cbranch_scc1 "
     "b/v_mov_b32 v2, v1/b:"},
    {"test_of_a_changed_register", "gfx900",
     "ds_read_b32 v1, v0/s_cmp_eq_u32 s2, 1/s_cbranch_scc1 a/s_waitcnt 0/a:/s_add_u32 s2, s2, 1/s_cmp_eq_u32 s2, "
     "1/s_cbranch_scc1 b/v_mov_b32 v2, v1/b:",
     "v1 is read"},
    {"tests_that_leave_a_gap", "gfx900",
     "ds_read_b32 v1, v0/s_cmp_le_i32 s2, 1/s_cbranch_scc1 a/s_waitcnt 0/a:/s_cmp_lt_u32 s2, 2/s_cbranch_scc1 "
     "b/v_mov_b32 v2, v1/b:",
     "v1 is read"},
    {"flag", "gfx900",
     "s_mov_b32 s4, 0/s_cbranch_execz a/ds_read_b32 v1, v0/s_mov_b32 s4, 1/a:/s_cmp_lg_u32 s4, 0/s_cbranch_scc1 "
     "b/v_mov_b32 v2, v1/b:"},
    {"indexed_row", "gfx900",
     "ds_read_b32 v4, v0/ds_read_b32 v5, v0/s_waitcnt lgkmcnt(1)/s_set_gpr_idx_on s0, 1/v_mov_b32 v1, v4",
     "v5 is read"},
    {"transcendental", "gfx942", "v_rcp_f32 v1, v0/v_mov_b32 v2, v1", "transcendental instruction needs 1"},
    {"transcendental_twice", "gfx942", "v_rcp_f32 v1, v0/v_exp_f32 v2, v1"},
    {"placed_result", "gfx942", "v_cvt_pk_fp8_f32 v1, v0, v0 op_sel:[0,0,1]/v_mov_b32 v2, v1", "op_sel placed needs 1"},
    {"sgpr_as_operand", "gfx942", "v_readfirstlane_b32 s4, v0/v_mov_b32 v1, s4", "needs 2 wait states"},
    {"sgpr_as_lane_mask", "gfx942", "v_cmp_eq_u32 vcc, 0, v0/v_cndmask_b32 v1, 0, v0, vcc"},
    {"sgpr_as_carry", "gfx942", "v_add_co_u32 v1, vcc, 1, v0/v_addc_co_u32 v2, vcc, 0, v0, vcc"},
    {"sgpr_written_again", "gfx942", "v_readfirstlane_b32 s4, v0/s_lshl_b32 s4, s4, 2/v_mov_b32 v1, s4"},
    {"lane_after_cmpx", "gfx942", "v_cmpx_eq_u32 vcc, 0, v0/s_nop 1/v_readfirstlane_b32 s4, v0", "2 are missing"},
    {"exec_written_again", "gfx942", "v_cmpx_eq_u32 vcc, 0, v0/s_mov_b64 exec, -1/v_readfirstlane_b32 s4, v0"},
    {"result_on_gfx942", "gfx942", "v_mfma_f32_32x32x8_f16 v[0:15], a[0:1], a[0:1], 0/v_mov_b32 v20, v0", "needs 11"},
    {"result_on_gfx950", "gfx950", "v_mfma_f32_32x32x8_f16 v[0:15], a[0:1], a[0:1], 0/v_mov_b32 v20, v0", "needs 12"},
    {"longest_gap", "gfx950",
     "v_mfma_f32_32x32x64_f8f6f4 v[0:15], a[0:7], a[0:7], 0/s_nop 15/s_nop 2/v_mov_b32 v20, v0", "1 is missing"},
    {"late_scale", "gfx950", "v_mov_b32 v9, 127/v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], a[0:7], a[0:7], 0, v8, v9",
     "needs 2 wait states"},
    {"store_at_an_sgpr_offset", "gfx950", "buffer_store_dwordx4 v[0:3], off, s[0:3], s4/v_mov_b32 v1, 0", "needs 1"},
    {"swapped_lanes", "gfx950", "v_mov_b32 v1, 0/v_permlane32_swap_b32 v1, v2", "needs 2 wait states"},
    {"buffer_load_after_m0", "gfx942", "s_mov_b32 m0, 0/buffer_load_dword off, s[0:3], 0 lds"},
    {"global_load_after_m0", "gfx942", "s_mov_b32 m0, 0/global_load_lds_dword v[0:1], off", "use of M0"},
    {"write_for_a_later_barrier", "gfx942", "ds_write_b32 v0, v0/s_waitcnt lgkmcnt(8)/s_barrier"},
    {"miscounted_write", "gfx942", "ds_write_b32 v0, v0/s_waitcnt lgkmcnt(1)/s_barrier", "write to LDS"},
    {"load_past_an_indexed_row", "gfx900", "ds_read_b32 v8, v0/s_set_gpr_idx_on s0, 1/v_mov_b32 v1, v4"},
};

class Warnings : public testing::TestWithParam<Judgement> {};

TEST_P(Warnings, AreOnlyOfWhatAllSourcesForbid) {
  std::string source;
  for (const std::string& statement : statements(GetParam().text)) source += statement + '\n';
  std::vector<std::string> messages;
  for (const Violation& violation : analyse_text(source, GetParam().target).violations) {
    messages.push_back(violation.message);
  }
  if (GetParam().warning == nullptr) {
    EXPECT_THAT(messages, IsEmpty());
  } else {
    EXPECT_THAT(messages, testing::ElementsAre(HasSubstr(GetParam().warning)));
  }
}

INSTANTIATE_TEST_SUITE_P(Analysis, Warnings, testing::ValuesIn(judgements),
                         [](const auto& each) { return each.param.name; });

TEST(Analysis, RefusesToLoseM0) {
  const auto kernel = [](const char* first) {
    return std::string(".kernel k\n.group 64\n") + first + "\n ds_write_b32 v0, v0\n v_movrels_b32 v1, v0\n.end_kernel";
  };
  const AssembleOptions options{.target = Target::parse("gfx803")};
  EXPECT_NO_THROW(assemble(kernel("s_mov_b32 m0, 0"), options));
  EXPECT_THAT([&] { assemble(kernel("s_lshl_b32 m0, 1, 1"), options); },
              testing::ThrowsMessage<Error>(HasSubstr("set M0 again")));
}

TEST(Analysis, RefusesToMoveAJumpsTargetFromUnderItsOffset) {
  const auto kernel = [](const std::string& offset) {
    return R"(.kernel k
      .group 64
            ds_read_b32 v1, v0
            s_getpc_b64 s[20:21]
      from: v_mov_b32 v2, v1
            s_branch f
      back: v_mov_b32 v3, v2
            s_endpgm
      f:    s_add_u32 s20, s20, )" +
           offset + R"(
            s_addc_u32 s21, s21, 0
            s_setpc_b64 s[20:21]
      .end_kernel)";
  };
  EXPECT_NO_THROW(assemble(kernel("back - from")));
  EXPECT_THAT([&] { assemble(kernel("8")); }, testing::ThrowsMessage<Error>(HasSubstr("move this jump's target")));
}

TEST(Analysis, WarnsOfAShiftByTheLastAllocatedVgpr) {
  const auto findings = [](const char* target, uint32_t granules) {
    const KernelDescriptor descriptor{.compute_pgm_rsrc1 = granules - 1};
    return analyse_text("v_mov_b32 v7, 1\n v_lshrrev_b64 v[0:1], v7, 1", target, {.descriptor = &descriptor})
        .violations;
  };
  EXPECT_EQ(findings("gfx90a", 1).at(0).kind, Violation::Kind::erratum);
  EXPECT_THAT(findings("gfx90a", 2), IsEmpty());
  EXPECT_THAT(findings("gfx908", 2), IsEmpty());
}

TEST(Analysis, WarnsOfAShortKernelsLoadThatXnackReplaysOverItsAddress) {
  const analysis::Options short_form{.inserts = [](uint64_t) { return true; }};
  const char* load = "s_load_dwordx4 s[0:3], s[0:1], 0";
  EXPECT_EQ(analyse_text(load, "gfx900:xnack+", short_form).violations.at(0).kind, Violation::Kind::erratum);
  EXPECT_THAT(analyse_text(load, "gfx900:xnack-", short_form).violations, IsEmpty());
}

TEST(Analysis, FollowsUnsetRegistersThroughCalls) {
  const KernelDescriptor descriptor{};
  const auto findings = analyse_text(R"(
      s_call_b64 s[4:5], f
      v_add_f32 v0, v1, v2
      s_endpgm
      f: v_mov_b32 v1, v3
      s_setpc_b64 s[4:5])",
                                     "gfx900", {.descriptor = &descriptor})
                            .violations;
  ASSERT_EQ(findings.size(), 2U);
  EXPECT_THAT(findings[0].message, HasSubstr("v2 is read"));
  EXPECT_THAT(findings[1].message, HasSubstr("v3 is read"));
}

TEST(Analysis, NamesTheLoadOnce) {
  const auto findings =
      analyse_text("s_nop 0\n s_load_dword s4, s[0:1], 0\n v_mov_b32 v1, s4\n v_mov_b32 v2, s4", "gfx900").violations;
  ASSERT_EQ(findings.size(), 1U);
  EXPECT_EQ(findings[0].kind, Violation::Kind::missing_wait);
  EXPECT_EQ(findings[0].cause, 4U);
  EXPECT_THAT(findings[0].message, HasSubstr("s4 is read before"));
}

TEST(Analysis, DoesNotCountOnAWaitThatNobodyInserts) {
  const auto findings = analyse_text("s_load_dword s4, s[0:1], 0\n v_mov_b32 v1, s4\n v_mov_b32 v2, s4", "gfx900",
                                     {.inserts = [](uint64_t address) { return address != 8; }})
                            .violations;
  ASSERT_EQ(findings.size(), 2U);
  EXPECT_EQ(findings[1].address, 12U);
}

TEST(Analysis, M0MattersForLdsUpToGfx8AndForGdsAlways) {
  EXPECT_EQ(analyse_text("ds_write_b32 v1, v0", "gfx803").violations.at(0).kind, Violation::Kind::m0_unset);
  EXPECT_THAT(analyse_text("ds_write_b32 v1, v0", "gfx900").violations, IsEmpty());
  EXPECT_THAT(analyse_text("ds_swizzle_b32 v1, v0", "gfx803").violations, IsEmpty());
  EXPECT_THAT(analyse_text("ds_write_b32 v1, v0 gds", "gfx900").violations.at(0).message, HasSubstr("GDS"));
}

TEST(Analysis, FindsRegistersThatNoPathWrites) {
  const KernelDescriptor descriptor{.compute_pgm_rsrc2 = 2 << 1 | 1 << 7};  // s0 to s2, and v0
  const auto findings = analyse_text(R"(
      s_cmp_eq_u32 s2, 0
      s_cbranch_scc0 skip
      v_mov_b32 v2, s1
      skip: v_add_f32 v3, v2, v0
      v_mov_b32 v3, v1
      global_store_dword v[3:4], v0, off
      s_endpgm)",
                                     "gfx900", {.descriptor = &descriptor})
                            .violations;
  ASSERT_EQ(findings.size(), 2U);
  EXPECT_THAT(findings[0].message, HasSubstr("v1 is read"));
  EXPECT_THAT(findings[1].message, HasSubstr("v4 is read"));
}

TEST(Analysis, CountsTheRegistersOfCalledFunctionsButNotOfDeadCode) {
  const auto use = analyse_text(R"(
      s_getpc_b64 s[4:5]
      from: s_add_u32 s4, s4, f - from
      s_addc_u32 s5, s5, 0
      s_swappc_b64 s[30:31], s[4:5]
      s_endpgm
      v_mov_b32 v99, 0
      f: v_cmp_eq_u64 vcc, 0, v[40:41]
      s_setpc_b64 s[30:31])",
                                "gfx900")
                       .registers;
  EXPECT_EQ(use.vgprs.count, 42U);
  EXPECT_EQ(use.sgprs.count, 32U);
  EXPECT_TRUE(use.vcc);
  EXPECT_FALSE(use.flat_scratch);
}

}  // namespace
}  // namespace gcnkit::test
