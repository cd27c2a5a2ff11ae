#include "tests/asm/analysis/random_code.hpp"

#include <ranges>
#include <set>

#include <fmt/args.h>
#include <fmt/format.h>

namespace gcnkit::test {
namespace {

enum Chips : unsigned {
  gfx6 = 1,
  gfx7 = 2,
  gfx8 = 4,
  gfx9 = 8,
  gfx908 = 16,
  gfx90a = 32,
  gfx942 = 64,
  gfx950 = 128,
  gfx942_up = gfx942 | gfx950,
  gfx90a_up = gfx90a | gfx942_up,
  cdna = gfx908 | gfx90a_up,
  gfx9_up = gfx9 | cdna,
  gfx8_up = gfx8 | gfx9_up,
  gfx7_up = gfx7 | gfx8_up,
  all = gfx6 | gfx7_up,
};

/// An operand is a file and a number of registers. A row may have several instructions, separated by ';'.
struct Row {
  unsigned chips;
  const char* operands;
  const char* text;
  const char* machine_ir;
};

// "~x" stands for ", implicit $x", and "=x" for ", implicit-def $x". M0 is only ever a copy of s52, which nothing
// writes, so that the assembler can always give it back.
// clang-format off
constexpr Row rows[] = {
    {all, "", "s_nop 1", ""},
    {all, "", "s_waitcnt vmcnt(1)", ""},
    {all, "", "s_waitcnt lgkmcnt(1)", ""},
    {all, "", "s_waitcnt vmcnt(0)", ""},
    {all, "", "s_waitcnt lgkmcnt(0)", ""},
    {all, "", "s_mov_b32 m0, s52", ""},
    {all, "s1 s1", "s_mov_b32 {0}, {1}", "{0} = S_MOV_B32 {1}"},
    {all, "s1", "s_mov_b32 vcc_lo, {0}", "$vcc_lo = S_MOV_B32 {0}"},
    {all, "s2", "s_mov_b64 vcc, {0}", "$vcc = S_MOV_B64 {0}"},
    {all, "s2", "s_mov_b64 exec, {0}", "$exec = S_MOV_B64 {0}"},
    {all, "s1", "s_movrels_b32 {0}, s32", "{0} = S_MOVRELS_B32 $sgpr32~m0~sgpr32_sgpr33_sgpr34_sgpr35"},
    {all, "s1", "s_setreg_b32 hwreg(1, 0, 4), {0}", "S_SETREG_B32 {0}, 6145=mode~mode"},
    {all, "s1", "s_getreg_b32 {0}, hwreg(1, 0, 4)", "{0} = S_GETREG_B32 6145~mode"},
    {all, "", "s_sendmsg sendmsg(1)", "S_SENDMSG 1~exec~m0"},
    {all, "", "s_barrier", "S_BARRIER"},
    {all, "s1 s2", "s_load_dword {0}, {1}, 0", "{0} = S_LOAD_DWORD_IMM {1}, 0, 0"},
    {all, "s2 s2", "s_load_dwordx2 {0}, {1}, 0", "{0} = S_LOAD_DWORDX2_IMM {1}, 0, 0"},
    {all, "s1 s4 s1", "s_buffer_load_dword {0}, {1}, {2}", "{0} = S_BUFFER_LOAD_DWORD_SGPR {1}, {2}, 0"},
    {all, "s2", "s_memtime {0}", "{0} = S_MEMTIME"},
    {all, "", "s_dcache_inv", "S_DCACHE_INV"},
    {gfx8_up, "s1 s2", "s_store_dword {0}, {1}, 0", "S_STORE_DWORD_IMM {0}, {1}, 0, 0"},
    {all, "v1 s1", "v_mov_b32 {0}, {1}", "{0} = V_MOV_B32_e32 {1}~exec"},
    {all, "v1 v1 v1", "v_add_f32 {0}, {1}, {2}", "{0} = V_ADD_F32_e32 {1}, {2}~mode~exec"},
    {all, "v2 v2 v2", "v_fma_f64 {0}, {1}, {2}, {0}", "{0} = V_FMA_F64_e64 0, {1}, 0, {2}, 0, {0}, 0, 0~mode~exec"},
    {all, "v1 v1", "v_cmp_eq_u32 vcc, {0}, {1}", "V_CMP_EQ_U32_e32 {0}, {1}=vcc~exec"},
    {all, "s2 v1", "v_cmp_eq_u32 {0}, 0, {1}", "{0} = V_CMP_EQ_U32_e64 0, {1}~exec"},
    {all, "v1", "v_cmpx_eq_u32 vcc, 0, {0}", "V_CMPX_EQ_U32_e32 0, {0}=vcc=exec~exec"},
    {all, "s1 v1", "v_readfirstlane_b32 {0}, {1}", "{0} = V_READFIRSTLANE_B32 {1}~exec"},
    {all, "s1 v1 s1", "v_readlane_b32 {0}, {1}, {2}", "{0} = V_READLANE_B32 {1}, {2}"},
    {all, "v1 s1", "v_writelane_b32 {0}, 0, {1}", "{0} = V_WRITELANE_B32 0, {1}, {0}"},
    {all, "v1 v1", "v_div_fmas_f32 {0}, {1}, {1}, {1}", "{0} = V_DIV_FMAS_F32_e64 0, {1}, 0, {1}, 0, {1}, 0, 0~mode~vcc~exec"},
    {gfx6 | gfx7 | gfx8, "v1", "v_movrels_b32 {0}, v4", "{0} = V_MOVRELS_B32_e32 $vgpr4~m0~exec~vgpr4_vgpr5_vgpr6_vgpr7"},
    {gfx9_up, "s1 v1", "s_set_gpr_idx_on {0}, 1;v_mov_b32 {1}, v4;s_set_gpr_idx_off",
     "S_SET_GPR_IDX_ON {0}, 1=m0=mode~m0~mode;{1} = V_MOV_B32_indirect_read $vgpr4~exec~m0~vgpr4_vgpr5_vgpr6_vgpr7;S_SET_GPR_IDX_OFF implicit-def $mode~mode"},
    {gfx9_up, "v1 v1", "v_swap_b32 {0}, {1}", "{0}, {1} = V_SWAP_B32 {1}, {0}~exec"},
    {gfx8_up, "v1 v1", "v_mov_b32_dpp {0}, {1} row_shr:1", "{0} = V_MOV_B32_dpp {0}, {1}, 273, 15, 15, 0~exec"},
    {gfx8_up, "v1 v1 v1", "v_add_f32_dpp {0}, {1}, {2} row_shr:1", "{0} = V_ADD_F32_dpp {0}, 0, {1}, 0, {2}, 273, 15, 15, 0~mode~exec"},
    {all, "v1 v1 s4 s1", "buffer_load_dword {0}, {1}, {2}, {3} offen", "{0} = BUFFER_LOAD_DWORD_OFFEN {1}, {2}, {3}, 0, 0, 0~exec"},
    {all, "v1 s4", "buffer_store_dword {0}, off, {1}, 0", "BUFFER_STORE_DWORD_OFFSET {0}, {1}, 0, 0, 0, 0~exec"},
    {all, "v4 s4", "buffer_store_dwordx4 {0}, off, {1}, 0", "BUFFER_STORE_DWORDX4_OFFSET {0}, {1}, 0, 0, 0, 0~exec"},
    {all & ~gfx942_up, "v1 s4", "buffer_atomic_add {0}, off, {1}, 0 glc", "{0} = BUFFER_ATOMIC_ADD_OFFSET_RTN {0}, {1}, 0, 0, 1~exec"},
    {gfx942_up, "v1 s4", "buffer_atomic_add {0}, off, {1}, 0 sc0", "{0} = BUFFER_ATOMIC_ADD_OFFSET_RTN {0}, {1}, 0, 0, 1~exec"},
    {gfx7_up, "s4", "buffer_load_dword off, {0}, 0 lds", "BUFFER_LOAD_DWORD_LDS_OFFSET {0}, 0, 0, 0, 0~exec~m0 :: (store (s32), addrspace 3)"},
    {all & ~gfx942_up, "", "buffer_wbinvl1", "BUFFER_WBINVL1 implicit $exec"},
    {gfx90a, "", "buffer_invl2", "BUFFER_INVL2 implicit $exec"},
    {gfx7_up, "v1 v2", "flat_load_dword {0}, {1}", "{0} = FLAT_LOAD_DWORD {1}, 0, 0~exec~flat_scr :: (load (s32))"},
    {gfx7_up, "v2 v4", "flat_store_dwordx4 {0}, {1}", "FLAT_STORE_DWORDX4 {0}, {1}, 0, 0~exec~flat_scr :: (store (s128))"},
    {gfx9_up, "v1 v1 s2", "global_load_dword {0}, {1}, {2}", "{0} = GLOBAL_LOAD_DWORD_SADDR {2}, {1}, 0, 0~exec"},
    {gfx9_up, "v2 v1", "global_store_dword {0}, {1}, off", "GLOBAL_STORE_DWORD {0}, {1}, 0, 0~exec"},
    {gfx9_up, "v1 s1", "scratch_load_dword {0}, off, {1}", "{0} = SCRATCH_LOAD_DWORD_SADDR {1}, 0, 0~exec~flat_scr"},
    {all, "v1 v1", "ds_read_b32 {0}, {1}", "{0} = DS_READ_B32 {1}, 0, 0~m0~exec :: (load (s32), addrspace 3)"},
    {all, "v1 v1", "ds_write_b32 {0}, {1}", "DS_WRITE_B32 {0}, {1}, 0, 0~m0~exec :: (store (s32), addrspace 3)"},
    {all, "v1 v1", "ds_swizzle_b32 {0}, {1}", "{0} = DS_SWIZZLE_B32 {1}, 0, 0~exec"},
    {gfx9_up, "v1", "ds_read_addtid_b32 {0}", "{0} = DS_READ_ADDTID_B32 0, 0~m0~exec"},
    {all & ~gfx90a_up, "v1 v1", "ds_add_u32 {0}, {1} gds", "DS_ADD_U32 {0}, {1}, 0, 1~m0~exec"},
    {all & ~gfx90a_up, "v1 v1", "ds_read_b32 {0}, {1} gds", "{0} = DS_READ_B32 {1}, 0, 1~m0~exec"},
    {all, "", "ds_gws_sema_v gds", "DS_GWS_SEMA_V 0~m0~exec"},
    {cdna, "v1 v1 v1", "v_dot4_i32_i8 {0}, {1}, {1}, {2}", "{0} = V_DOT4_I32_I8 8, {1}, 8, {1}, 8, {2}, 0, 0, 0~exec"},
    {cdna, "v1 v1", "v_dot8_i32_i4 {0}, {1}, {1}, {0}", "{0} = V_DOT8_I32_I4 8, {1}, 8, {1}, 8, {0}, 0, 0, 0~exec"},
    {cdna, "v1 a1", "v_accvgpr_read_b32 {0}, {1}", "{0} = V_ACCVGPR_READ_B32_e64 {1}~exec"},
    {cdna, "a1 v1", "v_accvgpr_write_b32 {0}, {1}", "{0} = V_ACCVGPR_WRITE_B32_e64 {1}~exec"},
    {cdna, "a4 v1 a1 a4", "v_mfma_f32_4x4x1f32 {0}, {1}, {2}, {3}", "{0} = V_MFMA_F32_4X4X1F32_e64 {1}, {2}, {3}, 0, 0, 0~mode~exec"},
    {cdna, "a4 v1 a4", "v_mfma_f32_16x16x4f32 {0}, {1}, {1}, {2}", "{0} = V_MFMA_F32_16X16X4F32_e64 {1}, {1}, {2}, 0, 0, 0~mode~exec"},
    {cdna, "a16 v1", "v_mfma_f32_32x32x2f32 {0}, {1}, {1}, {0}", "{0} = V_MFMA_F32_32X32X2F32_e64 {1}, {1}, {0}, 0, 0, 0~mode~exec"},
    {gfx90a_up, "v4 v1 v4", "v_mfma_f32_4x4x1f32 {0}, {1}, {1}, {2}", "{0} = V_MFMA_F32_4X4X1F32_vgprcd_e64 {1}, {1}, {2}, 0, 0, 0~mode~exec"},
    {gfx90a_up, "a2 v2 a2", "v_mfma_f64_4x4x4f64 {0}, {1}, {1}, {2}", "{0} = V_MFMA_F64_4X4X4F64_e64 {1}, {1}, {2}, 0, 0, 0~mode~exec"},
    {gfx90a_up, "a8 a2", "v_mfma_f64_16x16x4f64 {0}, {1}, {1}, {0}", "{0} = V_MFMA_F64_16X16X4F64_e64 {1}, {1}, {0}, 0, 0, 0~mode~exec"},
    {gfx90a_up, "v2 a1", "global_store_dword {0}, {1}, off", "GLOBAL_STORE_DWORD {0}, {1}, 0, 0~exec"},
    {gfx90a_up, "a1 v2", "global_load_dword {0}, {1}, off", "{0} = GLOBAL_LOAD_DWORD {1}, 0, 0~exec"},
    {gfx942_up, "", "buffer_inv sc1", "BUFFER_INV 16~exec"},
    {gfx942_up, "", "buffer_wbl2 sc1", "BUFFER_WBL2 16~exec"},
    {gfx942_up, "v2", "global_load_lds_dword {0}, off", "GLOBAL_LOAD_LDS_DWORD {0}, 0, 0~exec~m0 :: (load (s32), addrspace 1), (store (s32), addrspace 3)"},
    {gfx942_up, "v1 v1 s1", "scratch_load_dword {0}, {1}, {2}", "{0} = SCRATCH_LOAD_DWORD_SVS {1}, {2}, 0, 0~exec~flat_scr"},
    {gfx942_up, "v1 v1", "v_rcp_f32 {0}, {1}", "{0} = V_RCP_F32_e32 {1}~mode~exec"},
    {gfx942_up, "v1 v1", "v_addc_co_u32 {0}, vcc, 0, {1}, vcc", "{0} = V_ADDC_U32_e32 0, {1}=vcc~vcc~exec"},
    {gfx942_up, "v1 v1 s2", "v_cndmask_b32 {0}, 0, {1}, {2}", "{0} = V_CNDMASK_B32_e64 0, 0, 0, {1}, {2}~exec"},
    {gfx942_up, "v1 v1", "v_mov_b32_sdwa {0}, {1} dst_sel:WORD_1 dst_unused:UNUSED_PAD", "{0} = V_MOV_B32_sdwa 0, {1}, 0, 5, 0, 6~exec"},
    {gfx942_up, "v1 v1", "v_add_i16 {0}, {1}, {1} op_sel:[0,0,1]", "{0} = V_ADD_I16_e64 8, {1}, 0, {1}, 0, 0~exec"},
    {gfx942_up, "v1 v1", "v_cvt_sr_fp8_f32 {0}, {1}, {1} op_sel:[0,0,1,0]", "{0} = V_CVT_SR_FP8_F32_e64 0, {1}, 0, {1}, 4, {0}, 0~mode~exec"},
    {gfx942_up, "v4 v2 v4", "v_mfma_f32_4x4x4_16b_f16 {0}, {1}, {1}, {2}", "{0} = V_MFMA_F32_4X4X4F16_vgprcd_e64 {1}, {1}, {2}, 0, 0, 0~mode~exec"},
    {gfx942_up, "v4 v2 v4", "v_mfma_f32_16x16x16_f16 {0}, {1}, {1}, {2}", "{0} = V_MFMA_F32_16X16X16F16_vgprcd_e64 {1}, {1}, {2}, 0, 0, 0~mode~exec"},
    {gfx942_up, "a4 v2 a4", "v_mfma_f32_16x16x32_fp8_fp8 {0}, {1}, {1}, {2}", "{0} = V_MFMA_F32_16X16X32_FP8_FP8_e64 {1}, {1}, {2}, 0, 0, 0~mode~exec"},
    {gfx942_up, "a16 v2", "v_mfma_f32_32x32x8_f16 {0}, {1}, {1}, {0}", "{0} = V_MFMA_F32_32X32X8F16_e64 {1}, {1}, {0}, 0, 0, 0~mode~exec"},
    {gfx942_up, "a32 v2", "v_mfma_f32_32x32x4_2b_f16 {0}, {1}, {1}, {0}", "{0} = V_MFMA_F32_32X32X4F16_e64 {1}, {1}, {0}, 0, 0, 0~mode~exec"},
    {gfx942_up, "v4 a2 v4 v1", "v_smfmac_f32_16x16x32_f16 {0}, {1}, {2}, {3}", "{0} = V_SMFMAC_F32_16X16X32_F16_e64 {1}, {2}, {3}, 0, 0, {0}~mode~exec"},
    {gfx942, "a4 v2 a4", "v_mfma_f32_16x16x8_xf32 {0}, {1}, {1}, {2}", "{0} = V_MFMA_F32_16X16X8XF32_e64 {1}, {1}, {2}, 0, 0, 0~mode~exec"},
    {gfx950, "v4 v8 v4", "v_mfma_f32_16x16x128_f8f6f4 {0}, {1}, {1}, {2}", "{0} = V_MFMA_F32_16X16X128_F8F6F4_f8_f8_vgprcd_e64 {1}, {1}, {2}, 0, 0~mode~exec"},
    {gfx950, "a4 v4 a4 v1", "v_mfma_scale_f32_16x16x128_f8f6f4 {0}, {1}, {1}, {2}, {3}, {3} cbsz:4 blgp:4",
     "{0} = V_MFMA_SCALE_F32_16X16X128_F8F6F4_f4_f4_e64 {1}, {1}, {2}, 4, 4, {3}, {3}, 0, 0~mode~exec"},
    {gfx950, "v1 v1", "v_permlane32_swap_b32 {0}, {1}", "{0}, {1} = V_PERMLANE32_SWAP_B32_e32 {0}, {1}~exec"},
    {gfx950, "v1 v1", "v_cvt_scalef32_pk_fp4_f32 {0}, {1}, {1}, {1}", "{0} = V_CVT_SCALEF32_PK_FP4_F32_e64 0, {1}, 0, {1}, 0, {1}, {0}, 0~mode~exec"},
    {gfx950, "v2 v1", "ds_read_b64_tr_b16 {0}, {1}", "{0} = DS_READ_B64_TR_B16 {1}, 0, 0~exec :: (load (s64), addrspace 3)"},
};
// clang-format on

unsigned chip_of(const Processor& processor) {
  if (processor.name == "gfx942") return gfx942;
  if (processor.name == "gfx950") return gfx950;
  return processor.unified_vgprs ? gfx90a : processor.has_agprs ? gfx908 : 1U << (processor.generation - 6);
}

std::vector<std::string> pieces(std::string_view text, char separator) {
  std::vector<std::string> all;
  for (const auto piece : std::views::split(text, separator)) all.emplace_back(piece.begin(), piece.end());
  return all;
}

std::string with_implicit_operands(std::string_view text) {
  std::string whole;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool defines = text[i] == '=' && text[i + 1] != ' ';
    whole += defines ? ", implicit-def $" : text[i] == '~' ? ", implicit $" : std::string(1, text[i]);
  }
  return whole;
}

void append(const Row& row, std::mt19937& random, std::vector<RandomInstruction>& block) {
  constexpr unsigned registers_in_play = 8, first_sgpr = 32;
  fmt::dynamic_format_arg_store<fmt::format_context> names, ir_names;
  for (const std::string& operand : pieces(row.operands, ' ')) {
    const char file = operand[0];
    const unsigned count = std::stoi(operand.substr(1));
    const unsigned first = random() % registers_in_play / count * count + (file == 's' ? first_sgpr : 0);
    std::string ir_name;
    for (unsigned i = 0; i < count; ++i) ir_name += fmt::format("{}{}gpr{}", i == 0 ? '$' : '_', file, first + i);
    names.push_back(fmt::format("{}[{}:{}]", file, first, first + count - 1));
    ir_names.push_back(ir_name);
  }
  const auto texts = pieces(fmt::vformat(row.text, names), ';');
  const auto irs = pieces(with_implicit_operands(fmt::vformat(row.machine_ir, ir_names)), ';');
  for (size_t i = 0; i < texts.size(); ++i) block.push_back({texts[i], irs.empty() ? "" : irs[i]});
}

}  // namespace

RandomKernel random_kernel(const Processor& processor, std::mt19937& random) {
  constexpr unsigned block_count = 5, longest_block = 16, rows_a_kernel = 9, longest_burst = 70;
  // A few kinds at a time meet each other far more often than all of them would.
  std::vector<const Row*> chosen;
  while (chosen.size() < rows_a_kernel) {
    const Row& row = rows[random() % std::size(rows)];
    if ((row.chips & chip_of(processor)) != 0) chosen.push_back(&row);
  }
  RandomKernel blocks(block_count + 1);
  blocks.front() = {{"s_sleep 0", "S_SLEEP 0"}, {"s_mov_b32 m0, s52", ""}};
  blocks.back() = {{"s_endpgm", "S_ENDPGM 0"}};
  std::set<unsigned> loop_heads;
  for (unsigned index = block_count; index-- > 0;) {
    auto& block = blocks[index];
    for (unsigned left = random() % longest_block; left > 0; --left) {
      append(*chosen[random() % chosen.size()], random, block);
    }
    // Now and then a counter overflows.
    for (unsigned left = random() % 40 == 0 ? random() % longest_burst : 0; left > 0; --left) {
      block.push_back(
          index % 2 == 0
              ? RandomInstruction{"ds_write_b32 v9, v9",
                                  "DS_WRITE_B32 $vgpr9, $vgpr9, 0, 0, implicit $m0, implicit $exec"}
              : RandomInstruction{
                    "buffer_store_dword v9, off, s[48:51], 0",
                    "BUFFER_STORE_DWORD_OFFSET $vgpr9, $sgpr48_sgpr49_sgpr50_sgpr51, 0, 0, 0, 0, implicit $exec"});
    }
    // No loop has a preheader, where LLVM would wait early in order to save time.
    const unsigned target = 1 + random() % block_count;
    if (target == index + 1 && !loop_heads.contains(target)) {
      append(*chosen[random() % chosen.size()], random, block);
      // Insertions follow the label, so what must come before it has to be told apart from them.
      if (block.back().machine_ir.empty() || block.back().text.starts_with("ds_gws")) {
        block.push_back({"s_mov_b32 s53, 0", "$sgpr53 = S_MOV_B32 0"});
      }
      continue;
    }
    const unsigned to = target == index + 1 ? block_count : target;
    if (to <= index) loop_heads.insert(to);
    block.push_back(random() % 2 == 0 ? RandomInstruction{fmt::format("s_cbranch_vccz b{}", to),
                                                          fmt::format("S_CBRANCH_VCCZ %bb.{}, implicit $vcc", to)}
                                      : RandomInstruction{fmt::format("s_cbranch_scc0 b{}", to),
                                                          fmt::format("S_CBRANCH_SCC0 %bb.{}, implicit $scc", to)});
  }
  return blocks;
}

}  // namespace gcnkit::test
