// The short form, against the same code written out in LLVM's syntax.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/asm/assembler/helpers.hpp"

namespace gcnkit::test {
namespace {

using testing::HasSubstr;

struct Expansion {
  std::string body;
  std::string expected;
  const char* target = "gfx900";
};

std::string kernel(const std::string& body) { return ".kernel k / " + body + " / .end_kernel"; }

TEST(ShortForm, StandsFor) {
  const Expansion cases[] = {
      {".args a: f32*, n: u32 / s_mov_b32 n, a[1]",
       "s_load_dwordx2 s[2:3], s[0:1], 0 / s_load_dword s4, s[0:1], 8 / s_waitcnt lgkmcnt(0) / s_mov_b32 s4, s3"},
      {".vgpr x, t[2] / .sgpr a, q[4], p[2] / v_lshlrev_b64 t, 1, 0 / s_mov_b64 p, q[2:3]",
       "v_lshlrev_b64 v[1:2], 1, 0 / s_mov_b64 s[2:3], s[6:7]"},
      {".vgpr x, t[2] / v_lshlrev_b64 t, 1, 0", "v_lshlrev_b64 v[2:3], 1, 0", "gfx90a"},
      {".vgpr x, r[2] / .set i, 0 / .rept 2 / v_mov_b32 r[i], i / .set i, i + 1 / .endr",
       "v_mov_b32 v1, 0 / v_mov_b32 v2, 1"},
      {".scope / .vgpr x / .end_scope / .vgpr y / v_mov_b32 y, 0", "v_mov_b32 v0, 0"},
      {".vgpr x / .scope / v_mov_b32 x, 0 / .vgpr x / v_mov_b32 x, 1 / .end_scope / v_mov_b32 x, 2",
       "v_mov_b32 v0, 0 / v_mov_b32 v1, 1 / v_mov_b32 v0, 2"},
      {".vgpr r[3] / .alias x, r[1] / v_mov_b32 x, 0 / .alias x, r[2] / v_mov_b32 x, 0",
       "v_mov_b32 v1, 0 / v_mov_b32 v2, 0"},
      // A macro's argument means what the caller meant.
      {".macro m a, l / .scope / .vgpr x / v_mov_b32 x, \\a / s_cbranch_scc0 \\l / out: / .end_scope / .endm / "
       ".vgpr x / m x, out / s_nop 0 / out:",
       "v_mov_b32 v1, v0 / s_cbranch_scc0 1 / s_nop 0"},
      // Names keep clear of raw registers, even of those further down.
      {".vgpr x / v_mov_b32 x, 0 / v_mov_b32 v0, 1", "v_mov_b32 v1, 0 / v_mov_b32 v0, 1"},
      {".vgpr x / v_mov_b32 x, 0 / a: v_mov_b32 v0, b - a / b:", "v_mov_b32 v1, 0 / v_mov_b32 v0, lit(8)"},
      {".alias row, v[0:3] / .vgpr x / s_mov_b32 m0, 2 / v_movrels_b32 x, row[0]",
       "s_mov_b32 m0, 2 / v_movrels_b32 v4, v0", "hawaii"},
      {".sgpr a / s_mov_b32 a, 0 / s_cbranch_i_fork vcc, b / b:", "s_mov_b32 s24, 0 / s_cbranch_i_fork vcc, 0"},
      {"v_mov_b32 v0, 1 / v_mov_b32 v0, local_id_x", "v_mov_b32 v1, v0 / v_mov_b32 v0, 1 / v_mov_b32 v0, v1"},
      {"v_mov_b32 local_id_x, local_id_y", "v_bfe_u32 v1, v0, 10, 10 / v_bfe_u32 v0, v0, 0, 10 / v_mov_b32 v0, v1",
       "gfx90a"},
      {".group 8, 2 / .lds a: u8[3], b: f32[group_size + 1] / s_mov_b32 m0, b + b.size", "s_mov_b32 m0, 16 + 68"},
      // Waits.
      {".vgpr x, y / ds_read_b32 x, x / ds_read_b32 y, y / v_mov_b32 x, x",
       "ds_read_b32 v0, v0 / ds_read_b32 v1, v1 / s_waitcnt lgkmcnt(1) / v_mov_b32 v0, v0"},
      {".vgpr x / top: v_mov_b32 x, x / ds_read_b32 x, x / s_cbranch_scc0 top",
       "top: s_waitcnt lgkmcnt(0) / v_mov_b32 v0, v0 / ds_read_b32 v0, v0 / s_cbranch_scc0 top"},
      {".vgpr x / v_mov_b32 x, 0 / v_mov_b32 x, x row_shr:1", "v_mov_b32 v0, 0 / s_nop 1 / v_mov_b32 v0, v0 row_shr:1"},
      {".vgpr x / .scope / .waits manual / ds_read_b32 x, x / v_mov_b32 x, x / s_waitcnt 0 / .end_scope / "
       "ds_read_b32 x, x / v_mov_b32 x, x",
       "ds_read_b32 v0, v0 / v_mov_b32 v0, v0 / s_waitcnt 0 / ds_read_b32 v0, v0 / s_waitcnt lgkmcnt(0) / v_mov_b32 "
       "v0, v0"},
      {".vgpr x / ds_write_b32 x, x", "s_mov_b32 m0, -1 / ds_write_b32 v0, v0", "gfx803"},
      // Older generations.
      {".vgpr t[3] / .sgpr d[4] / buffer_load_dwordx3 t, t[0], d, 0 offen",
       "buffer_load_dword v2, v0, s[0:3], 0 offen offset:8 / buffer_load_dwordx2 v[0:1], v0, s[0:3], 0 offen",
       "tahiti"},
      {".vgpr x / v_add_co_u32 x, vcc, 1, x", "v_add_i32 v0, vcc, 1, v0", "tahiti"},
      {".vgpr x / v_add_u32 x, 1, x", "v_add_u32_e64 v0, s[0:1], 1, v0", "gfx803"},
      {".sgpr p[2] / s_load_dword p[0], p, 16", "s_load_dword s0, s[0:1], 4", "hawaii"},
      {".sgpr p[2] / a: s_load_dword p[0], p, b - a / s_nop 0 / b:", "s_load_dword s0, s[0:1], 2 / s_nop 0", "hawaii"},
      {".vgpr x / v_min_f32 x, 1.0, x", "v_min_f32 v0, 1.0, v0", "gfx803"},
      {".vgpr x / v_min_f32 x, 1.0, x / .denormals flush", "v_min_f32 v0, 1.0, v0 / v_subrev_f32 v0, 0, v0", "gfx803"},
      {"buffer_wbinvl1_vol / s_dcache_inv_vol", "buffer_wbinvl1 / s_dcache_inv", "tahiti"},
      {".vgpr p[2] / v_lshlrev_b64 p, 2, p", "v_lshl_b64 v[0:1], v[0:1], 2", "hawaii"},
  };
  for (const Expansion& each : cases) {
    EXPECT_EQ(outcome(kernel(each.body), each.target), outcome(each.expected + " / s_endpgm", each.target))
        << each.body;
  }
}

TEST(ShortForm, EndsOnlyAKernelThatCanRunOn) {
  EXPECT_EQ(outcome(kernel("s_endpgm")), "bf810000");
  EXPECT_EQ(outcome(kernel("s_cbranch_scc0 out / s_endpgm / out:")), "bf840001 bf810000 bf810000");
}

TEST(ShortForm, Refuses) {
  const Expansion cases[] = {
      {".vgpr x, x", "'x' is already defined"},
      {".vgpr v3", "'v3' is reserved"},
      {".vgpr r[4] / v_mov_b32 r[4], 0", "index 4 is outside 'r'"},
      {".vgpr r[250], t[7]", "no room for 7 more VGPRs"},
      {".scope / .vgpr x / .end_scope / v_mov_b32 x, 0", "unknown name 'x'"},
      {".scope", "has no .end_scope"},
      {".macro inner / .vgpr x / .endm / .macro m a / .scope / inner / v_mov_b32 \\a, 0 / .end_scope / .endm / .vgpr x "
       "/ m x",
       "would hide the 'x'"},
      {".args a: float", "expected a type"},
      {".group 64, 32", "at most 1024"},
      {".group 1024 / .vgpr r[65]", "at most 768 work-items"},
      {".lds a: f32[10000]", "gives a workgroup 32768", "tahiti"},
      {".lds a: f32[group_size_x]", "'group_size_x' is a register"},
      {"s_branch 2", "needs a label"},
      {".sgpr a / s_mul_hi_u32 a, a, a", "gfx803 has no instruction s_mul_hi_u32", "gfx803"},
      {".vgpr x / v_mov_b32 x, x row_shr:1", "DPP", "hawaii"},
  };
  for (const Expansion& each : cases) EXPECT_THAT(outcome(kernel(each.body), each.target), HasSubstr(each.expected));
  EXPECT_THAT(outcome(".kernel k"), HasSubstr("has no .end_kernel"));
}

TEST(ShortForm, KeepsOnlyWhatIsReadLater) {
  const std::string add = ".scope / .keep scc / s_add_u32 s9, s9, 1 / .end_scope";
  const std::string saved_add = "s_cselect_b32 s0, 1, 0 / s_add_u32 s9, s9, 1 / s_cmp_lg_u32 s0, 0";
  const std::string send = ".scope / .keep m0 / s_mov_b32 m0, 1 / s_mov_b32 s8, m0 / .end_scope";
  const std::string saved_send = "s_mov_b32 s0, m0 / s_mov_b32 m0, 1 / s_mov_b32 s8, m0 / s_mov_b32 m0, s0";
  const Expansion cases[] = {
      {add + " / s_cmp_eq_u32 s9, 0 / s_mov_b32 s9, scc",
       "s_add_u32 s9, s9, 1 / s_cmp_eq_u32 s9, 0 / s_mov_b32 s9, scc"},
      {add + " / " + add + " / s_mov_b32 s9, scc", saved_add + " / " + saved_add + " / s_mov_b32 s9, scc"},
      {"a: s_cbranch_scc1 b / " + add + " / s_branch a / b:",
       "a: s_cbranch_scc1 b / " + saved_add + " / s_branch a / b:"},
      {".scope / .keep scc / " + add + " / s_nop 0 / .end_scope / s_mov_b32 s9, scc",
       "s_cselect_b32 s0, 1, 0 / s_add_u32 s9, s9, 1 / s_nop 0 / s_cmp_lg_u32 s0, 0 / s_mov_b32 s9, scc"},
      {".scope / .keep scc / s_cmp_eq_u32 s9, 0 / " + add + " / s_mov_b32 s9, scc / .end_scope",
       "s_cmp_eq_u32 s9, 0 / " + saved_add + " / s_mov_b32 s9, scc"},
      {"s_call_b64 s[10:11], f / s_mov_b32 s9, scc / s_endpgm / f: " + add + " / s_setpc_b64 s[10:11] / end:",
       "s_call_b64 s[10:11], f / s_mov_b32 s9, scc / s_endpgm / f: " + saved_add + " / s_setpc_b64 s[10:11]"},
      {"s_mov_b32 m0, 64 / " + send + " / ds_write_b32 v0, v0",
       "s_mov_b32 m0, 64 / " + saved_send + " / ds_write_b32 v0, v0", "gfx701"},
      {"s_mov_b32 m0, s9 / " + send + " / .sgpr x / s_mov_b32 x, 0 / ds_write_b32 v0, v0 / s_mov_b32 s8, m0",
       "s_mov_b32 m0, s9 / " + saved_send +
           " / s_mov_b32 s1, 0 / s_mov_b32 m0, -1 / ds_write_b32 v0, v0 / s_mov_b32 m0, s0 / s_mov_b32 s8, m0",
       "gfx701"},
      {send + " / ds_write_b32 v0, v0", "s_mov_b32 m0, 1 / s_mov_b32 s8, m0 / s_mov_b32 m0, -1 / ds_write_b32 v0, v0",
       "gfx701"},
  };
  for (const Expansion& each : cases) {
    EXPECT_EQ(outcome(kernel(each.body), each.target), outcome(each.expected + " / s_endpgm", each.target))
        << each.body;
  }
}

TEST(ShortForm, RefusesABranchPastTheRestoreOfAKeep) {
  const std::string keep = ".scope / .keep scc / s_cmp_eq_u32 s9, 1 / ", read = "s_cselect_b32 s9, 1, 2";
  for (const std::string& body : {
           keep + "s_cbranch_scc1 out / s_nop 0 / .end_scope / out: " + read,
           keep + "s_cbranch_scc1 out / .end_scope / s_endpgm / out: " + read,
           "top: " + keep + "s_cbranch_scc1 top / .end_scope / " + read,
           ".func f / " + keep + "ret / .end_scope / .end_func / call f / " + read,
           std::string(
               ".scope / .keep m0 / s_mov_b32 m0, 1 / s_branch out / .end_scope / s_nop 0 / out: s_mov_b32 s9, m0"),
       }) {
    EXPECT_THAT(outcome(kernel(body)), HasSubstr("would miss the restore")) << body;
  }
  for (const std::string& body : {
           keep + "s_cbranch_scc1 last / s_nop 0 / last: / .end_scope / " + read,
           ".scope / .keep scc / top: s_cmp_eq_u32 s9, 1 / s_cbranch_scc1 top / .end_scope / " + read,
           keep + "s_cbranch_scc1 out / .end_scope / " + read + " / out: s_mov_b32 s9, 0",
       }) {
    EXPECT_THAT(outcome(kernel(body)), testing::Not(HasSubstr("error"))) << body;
  }
}

TEST(ShortForm, TheMacrosForCalTakeExpressions) {
  const auto with = [](const char* bytes, const char* at, const char* count, const char* index) {
    return outcome(
        ".include \"gcnkit/cal.inc\" / " +
        kernel(fmt::format(".group 64 / .vgpr x[4] / cal_lds {0} / cal_shared_registers {2} / .lds last: u32 / "
                           "cal_lds_read x, local_id_x, {1} / cal_lds_write x, {1} / "
                           "cal_shared_read x[0], {3} / cal_shared_update add_u32, {3}, x[0] / "
                           "v_mov_b32 x[0], last",
                           bytes, at, count, index)));
  };
  EXPECT_THAT(with("32", "16", "3", "2"), testing::Not(HasSubstr("error")));
  EXPECT_EQ(with("16+16", "20-4", "1+2", "1+1"), with("32", "16", "3", "2"));
}

TEST(ShortForm, LeavesRoomForTheFlatScratchThatScratchInstructionsRead) {
  const std::string access = "scratch_store_dword off, v0, s43";
  for (const std::string& body :
       {access, "s_call_b64 s[0:1], f / .end_kernel / f: " + access + " / s_setpc_b64 s[0:1] / .kernel other"}) {
    EXPECT_THAT(outcome(".kernel k / " + body + " / .end_kernel", "gfx900:xnack-"), testing::Not(HasSubstr("error")));
  }
}

TEST(ShortForm, NamesAMisspeltBranch) {
  EXPECT_THAT(outcome(".kernel k / top: s_cbranch_scc2 top / .end_kernel"), HasSubstr("invalid instruction"));
  EXPECT_THAT(outcome("top: s_brunch top"), HasSubstr("invalid instruction"));
}

TEST(ShortForm, GivesOneErrorForAMistakeInADeclaration) {
  const std::string uses =
      " / .vgpr x[group_size_x] / .alias y, r[1] / v_mov_b32 r[0], t + t.size / v_add_f32 y, -r[1], |q| / "
      "ds_read_b32 q, r[0] offset:u / s_mov_b64 a, a / s_mov_b32 a[0], n / .if u / .endif / .end_kernel";
  const std::string sound =
      ".kernel k / .args a: u32*, n: u32 / .group 2 / .lds t: u32[4], u: u8[group_size] / .vgpr r[2], w / .alias q, w";
  EXPECT_THAT(outcome(sound + uses), testing::Not(HasSubstr("error")));
  const std::pair<std::string, std::string> mistakes[] = {
      {"u32[4]", "u32[-4]"},
      {"u32[4]", "u32[100000]"},
      {"u32[4]", "u32[length]"},
      {"u32[4]", "u32[4"},
      {"t: u32", "t: int"},
      {"t: u32", "t u32"},
      {"u32[4],", "u32[4]"},
      {"u32[4]", "u32[min(1.5, 2)]"},
      {"a: u32*", "a: int*"},
      {"a: u32*,", "a: u32*"},
      {"n: u32", "n"},
      {"n: u32", "n: lds u32"},
      {".group 2", ".group 0"},
      {".group 2", ".group 64, 64"},
      {".group 2", ".group size"},
      {".group 2", ".group 2 2"},
      {"r[2]", "r[0]"},
      {"r[2]", "r[count]"},
      {"r[2],", "r[2]"},
      {"r[2]", "r[2], r"},
      {"r[2]", "v7, r[2]"},
      {".vgpr", ".agpr"},
      {".vgpr r[2]", ".sgpr r[200]"},
      {"q, w", "q, 5"},
      {"q, w", "q w"},
      {"q, w", "q, w[3]"},
      {".kernel k", ".kernel"},
      {".kernel k", ".kernel j / .kernel k"},
      {".kernel k", ".kernel k / .end_kernel / .kernel k"},
  };
  for (const auto& [right, wrong] : mistakes) {
    const std::string errors = outcome(std::string(sound).replace(sound.find(right), right.size(), wrong) + uses);
    EXPECT_NE(errors.find(": error: "), std::string::npos) << wrong;
    EXPECT_EQ(errors.find(": error: "), errors.rfind(": error: ")) << errors;
  }
}

TEST(ShortForm, RefusesAConstantOfTheWrongType) {
  const auto with_x = [](const std::string& body) { return outcome(kernel(".vgpr x, p[2] / " + body)); };
  const Expansion refused[] = {
      {".set w, 8/5 / v_mul_f32 x, w, x", "write 8.0 / 5"},
      {"v_mul_f32 x, w, x / w = -(1/2)", "write 1.0 / 2"},
      {"v_mul_f32 x, 1/3 * 2.0, x", "write 1.0 / 3"},
      {"v_add_f32 x, 100, x", "write 100.0"},
      {"v_fma_f64 p, p, p, -2", "write -2.0"},
      {"v_add_f16 x, x, |3|", "write 3.0"},
      {"v_madak_f32 x, x, x, 1 << 10", "write 1024.0"},
      {"v_cmp_lt_f32 vcc, 1, x", "write 1.0"},
      {"v_cvt_u32_f32 x, 7", "write 7.0"},
      {"v_ldexp_f32 x, 1, x", "write 1.0"},
      {"v_mul_lo_u32 x, 2.0, x", "takes integers"},
      {"v_cvt_f32_i32 x, 4.0", "takes integers"},
  };
  for (const Expansion& each : refused) EXPECT_THAT(with_x(each.body), HasSubstr(each.expected)) << each.body;
  for (const char* body :
       {"v_add_f32 x, 0, x", "v_add_f32 x, 0x1, x", "w = 0x3f800000 + 1 / v_add_f32 x, w, x", "v_or_b32 x, 1.0, x",
        "v_mul_f32 x, (127 + 5) << 23, x", "v_ldexp_f32 x, x, 3", "v_cmp_class_f32 vcc, x, 3", "v_cvt_f32_u32 x, 7",
        "v_add_f32 x, x, x mul:2", "v_add_f32 x, x, x quad_perm:[1,0,3,2]", "v_mul_f32 x, 8.0/5, x"}) {
    EXPECT_THAT(with_x(body), testing::Not(HasSubstr("error"))) << body;
  }
}

TEST(ShortForm, DerivesDescriptorAndMetadata) {
  const CodeObject object = assemble(lines(
      kernel(
          ".args n: u16, a: f64* / .args t: lds f32* / .group 32, 2 / .lds x: f32[5] / .denormals flush / .vgpr r[9] / "
          "v_add_u32 r[0], group_id_y, local_id_y") +
      " / .kernel other / .end_kernel"));
  const KernelInfo& info = object.kernel("k");
  std::string arguments;
  for (const ArgumentInfo& each : info.arguments) {
    arguments += fmt::format("{} {} {} {}+{};", each.name, each.type_name, each.value_kind, each.offset, each.size);
  }
  EXPECT_EQ(arguments, "n ushort by_value 0+2;a double* global_buffer 8+8;t float* dynamic_shared_pointer 16+4;");
  EXPECT_EQ(info.required_group, (std::array<uint32_t, 3>{32, 2, 1}));
  EXPECT_EQ(info.descriptor.group_segment_fixed_size, 20);
  EXPECT_EQ(info.descriptor.kernarg_size, 20);
  EXPECT_EQ(info.vgpr_count, 11);
  EXPECT_EQ(info.descriptor.compute_pgm_rsrc1 & 0xf003f, 0xc0002);  // denormals for f64 only; 12 VGPRs
  EXPECT_EQ(info.descriptor.compute_pgm_rsrc2, 0x904);              // local ids x and y, group id y, two user SGPRs
  EXPECT_EQ(info.descriptor.kernel_code_properties, 8);
  EXPECT_EQ(object.kernel("other").entry_address % 256, 0);
  EXPECT_EQ(object.kernel("other").max_group_size, 1024);
}

TEST(ShortForm, MarksCooperativeKernels) {
  const auto is_marked = [](const std::string& source, bool no_gws = false) {
    return assemble(lines(source), {.no_gws = no_gws}).kernel("k").cooperative;
  };
  EXPECT_FALSE(is_marked(kernel("")));
  EXPECT_TRUE(is_marked(kernel(".cooperative")));
  EXPECT_TRUE(is_marked(".cooperative k / " + kernel("")));
  EXPECT_FALSE(is_marked(kernel(".cooperative other") + " / .kernel other / .end_kernel"));
  for (const bool no_gws : {false, true}) {
    EXPECT_TRUE(
        is_marked(".include \"gcnkit/barrier.inc\" / " + kernel(".args s: u32* / grid_barrier_init s"), no_gws));
  }
  EXPECT_THAT(outcome(kernel(".cooperative j")), HasSubstr("there is no kernel 'j'"));
  EXPECT_THAT(outcome(".cooperative"), HasSubstr("needs the name of a kernel"));
}

TEST(ShortForm, ListsWhatItInserts) {
  std::string listing;
  assemble(lines(kernel(".vgpr x / ds_read_b32 x, local_id_x / v_mov_b32 x, x")),
           {.on_listing = [&](std::string_view text) { listing = text; }}, "k.s");
  EXPECT_THAT(
      listing,
      testing::ContainsRegex(
          "ds_read_b32 v1, v0 +// k.s:3  ds_read_b32 x, local_id_x\n.* \\+ s_waitcnt lgkmcnt\\(0\\) +// inserted\n"));
}

}  // namespace
}  // namespace gcnkit::test
