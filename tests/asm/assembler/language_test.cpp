// LLVM's syntax, and what gcnkit says of bad input.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/asm/assembler/helpers.hpp"

namespace gcnkit::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::StartsWith;

struct Case {
  std::string source;
  std::string expected;
  const char* target = "gfx900";
};

size_t count_of(const std::string& text, std::string_view word) {
  size_t count = 0;
  for (size_t at = 0; (at = text.find(word, at)) != std::string::npos; ++at) ++count;
  return count;
}

TEST(Language, GivesTheRightWords) {
  const Case cases[] = {
      // Names that are defined after their use, and names for registers.
      {"s_nop 0 / s_mov_b32 s0, n / n = 5", "bf800000 be800085"},
      {"v_mad_u32_u24 v0, v1, v2, n / n = 5", "d1c30000 02160501"},
      {"s_mov_b32 s[a], b / a = c + 1 / b = a * 1000 / c = 2", "be8300ff 00000bb8"},
      {"ds_read_b32 v0, v1 offset:n / n = 8", "d86c0008 00000001"},
      {"s_mov_b32 s0, end - start / start: s_nop 0 / end:", "be8000ff 00000004 bf800000"},
      {"start: s_nop 0 / end: s_mov_b32 s0, end - start", "bf800000 be800084"},
      {".set acc, v5 / v_mov_b32 v0, acc", "7e000305"},
      {"saved = s[10:11] / s_and_saveexec_b64 saved, vcc", "be8a206a"},
      {"half = 0.5 / v_mov_b32 v0, half / v_mov_b32 v0, -half", "7e0002f0 7e0002f1"},
      {"offset = 4 / lds = 2 / ds_write_b32 v0, v1 offset:offset / s_mov_b32 s0, lds", "d81a0004 00000100 be800082"},
      {"V1 = 7 / v_mov_b32 v0, V1", "7e000287"},
      // Files as people save them.
      {"\xef\xbb\xbfV_MOV_B32 V0, V1 ; a\r\n.REPT 1\r\nS_WAITCNT VMCNT(0) // b\r\n.ENDR\r\n", "7e000301 bf8c0f70"},
      {"s_nop /* a */ 1 /* b\nc */\n# d", "bf800001"},
      {"v_mov_b32_sdwa v1, v0 DST_SEL:byte_0 dst_unused:UNUSED_PAD src0_sel:dword", "7e0202f9 00060000"},
      // Branches.
      {"a: s_branch a / s_branch b / s_branch . / b: s_branch 3", "bf82ffff bf820001 bf82ffff bf820003"},
      {"s_branch 8 + . / s_branch (.) / s_branch . + 8", "bf820001 bf82ffff bf820001"},
      {"1: s_branch 1f / s_branch 1b / 1: s_branch 1b", "bf820001 bf82fffe bf82ffff"},
      {".scope / s_branch x / x: / .end_scope / s_branch x / s_nop 0 / x:", "bf820000 bf820001 bf800000"},
      // Data.
      {".byte 1 / .p2align 4 / s_endpgm", "00000001 bf800000 bf800000 bf800000 bf810000"},
      {".long 010, 0b11, 'a', 1 + 2 << 3, 7 % 4, 2 > 1, !0",
       "00000008 00000003 00000061 00000011 00000003 ffffffff 00000001"},
      {".float 1, -2.5 / .fill 2, 2, 0xabcd / .ascii \"a;\\n\\0\"", "3f800000 c0200000 abcdabcd 000a3b61"},
      // Macros.
      {".macro m a, b=2, c:vararg / .long \\a, \\b, \\c / .endm / m 1 + 1,, 3, 4",
       "00000002 00000002 00000003 00000004"},
      {".macro m n / .if \\n / .long \\n / m \\n-1 / .endif / .endm / m 2", "00000002 00000001"},
      {".macro m / .irp r, 1, 2 / x\\r\\()y\\@ = \\r / .endr / .endm / m / .long x2y0", "00000002"},
      {".if 0 / .if 1 / .long 1 / .endif / .elseif 1 / .long 2 / .else / .long 3 / .endif", "00000002"},
      {".if 1 / .long 1 / .elseif 1 / .long 2 / .elseif a.endif / .long 3 / .endif", "00000001"},
      {".altmacro / .macro m n / .long 1\\n / .endm / m %(2 + 3)", "0000000f"},
      {".altmacro / n = 5 / .macro m n / .long n / .endm / m 3", "00000003"},
      {".altmacro / n = 5 / .macro m vmcnt, n / s_waitcnt vmcnt(\\vmcnt) / .long n / .endm / m 3, 4",
       "bf8c0f73 00000005"},
      {".macro m / .long 1 / .exitm / .long 2 / .endm / m / .irpc c, 34 / .long \\c / .endr",
       "00000001 00000003 00000004"},
      // gcnc's spelling of GWS.
      {"gs_gws_init v2 offset0:1 / gs_gws_barrier offset0:1", "d8660001 00000002 d8760001 00000000", "tahiti"},
  };
  for (const Case& each : cases) {
    EXPECT_EQ(outcome(each.source, each.target), each.expected) << each.source;
  }
}

const std::string metadata =
    " / .amdgpu_metadata / amdhsa.version: [1, 2] / amdhsa.kernels: / - .name: k /   .kernarg_segment_size: 8 / "
    "  .kernarg_segment_align: 8 /   .private_segment_fixed_size: 0 /   .wavefront_size: 64 /   .sgpr_count: 8 / "
    "  .max_flat_workgroup_size: 64 / ";

std::string with_metadata(const char* symbol, int vgprs, int lds, const char* more = "", const char* code = "",
                          const char* settings = "") {
  return llvm_kernel(code, settings) + metadata +
         fmt::format(
             "  .symbol: {} /   .vgpr_count: {} /   .group_segment_fixed_size: {} /   {} / .end_amdgpu_metadata",
             symbol, vgprs, lds, more);
}

TEST(Language, GivesOneClearError) {
  const Case cases[] = {
      {"s_mov_b32 s0, (1<<63)/-1", "1:22: error: this division overflows"},
      {"s_mov_b32 s0, 1 % 0", "division by zero"},
      {"s_mov_b32 s0, " + std::string(1000, '(') + "1", "nests more than"},
      {".rept 1 << 40 / s_nop 0 / .endr", "expands to more than"},
      {".rept 1 << 20 / .rept 1 << 20 / s_nop 0 / .endr / .endr", "expands to more than"},
      {".fill 1 << 62, 8, 1", "larger than"},
      {".macro m / m / .endm / m", "nest more than"},
      {".macro m a / m \\a\\a / .endm / m x", "this line expands"},
      {".macro m n / .if \\n / m (\\n-1) / m (\\n-1) / .endif / .endm / m 40", "macro calls are nested"},
      {"s_mov_b32 s0, x@rel32@lo / .section .other / x:", "not loaded"},
      {".amdgpu_metadata / a: &x [*x] / .end_amdgpu_metadata", "aliases"},
      {"s_movk_i32 s0, 70000", "does not fit in the 16 bits"},
      {"s_mov_b64 s[0:1], 0x123456789", "does not fit in the 32 bits"},
      {".amdhsa_code_object_version 7", "from 2 to 6"},
      {"a = b / b = a / .long a", "defined in terms of itself"},
      {"a: .fill 1 - (b - a) / b:", "do not settle"},
      {".if n / .endif / n = 1", "defined further down"},
      {"v_mov_b32 v0, nothing", "1:15: error: unknown name 'nothing'"},
      {"s_branch nowhere", "1:10: error: unknown label 'nowhere'"},
      {"s_branch far / .fill 40000, 4, 0 / far:", "reaches 32767"},
      {"a: / a:", "2:1: error: 'a' is already defined, at k.s:1"},
      {"buffer_load_dword v1, off, s[0:3], 0 offset:4100", "offset must be from 0 to 4095"},
      {"tbuffer_load_format_x v1, off, s[0:3], 0 offset:4096", "offset must be from 0 to 4095"},
      {"buffer_load_dword v1, v0, s[0:3], 0 offset:4 offen", "modifiers go in this order"},
      {"s_nop 100000", "must be from -32768 to 65535"},
      {"v_mov_b32 v0, v1 row_shr:1 row_mask:16", "row_mask must be"},
      {".byte 256", "does not fit"},
      {".byte 1 / s_nop 0", "multiple of 4"},
      {"v_mov_b32 v256, 0", "out of range"},
      {"v_mvo_b32 v0, 0", "did you mean"},
      {".if 1", "has no .endif"},
      {".macro m", "has no .endm"},
      {"/* s_nop 0", "comment has no end"},
      {".include \"missing.inc\"", "cannot find 'missing.inc'"},
      {".amdgcn_target \"amdgcn-amd-amdhsa--gfx803\"", "for gfx803, but the target is gfx900"},
      {"v_add_i32 v3, vcc, v1, v2", "gfx803 spells this instruction v_add_u32", "gfx803"},
      {"v_add_u32 v3, vcc, v1, v2", "gfx900 spells this instruction v_add_co_u32"},
      {"v_lshl_b32 v3, v1, v2", "write v_lshlrev_b32"},
      {"global_load_dword v1, v[2:3], off lds", "has no destination"},
      {"global_load_dwordx2 v[3:4], v[0:1], off", "must start at an even register", "gfx90a"},
      {"saved = s[47:48] / s_and_saveexec_b64 saved, vcc", "s[47:48] is not aligned"},
      {llvm_kernel("", ".amdhsa_reserve_xnack_mask 0"), "pass -mcpu=gfx900:xnack-"},
      {llvm_kernel("", ".amdhsa_accum_offset 4 / .amdhsa_ieee_mode 0"), "needs gfx90a", "gfx906"},
      {llvm_kernel("", ".amdhsa_group_segment_fixed_size 100000"), "at most 65536 bytes of LDS"},
      {llvm_kernel("", ".amdhsa_accum_offset 4 / .amdhsa_group_segment_fixed_size 163841"), "at most 163840", "gfx950"},
      {llvm_kernel("", ".amdhsa_accum_offset 4 / .amdhsa_reserve_flat_scratch 0"), "sets scratch up by itself",
       "gfx942"},
      {llvm_kernel("", ".amdhsa_enable_private_segment 1"), "needs gfx942 or later"},
      {"buffer_wbinvl1_vol", "write buffer_inv sc1", "gfx942"},
      {"flat_load_dword v0, v[0:1] sc1", "gfx900 has no scope bits; write glc"},
      {llvm_kernel("v_mov_b32 v40, 0"), "2:1: error: this needs 41 VGPRs, but kernel 'k' is given 4"},
      {llvm_kernel("s_mov_b32 s16, 0"), "this needs 17 SGPRs"},
      {with_metadata("other.kd", 4, 0), "no kernel has the descriptor 'other.kd'"},
      {with_metadata("k.kd", 99, 0), ".vgpr_count is 99 here"},
      {with_metadata("k.kd", 4, 4096), ".group_segment_fixed_size is 4096 here"},
      {with_metadata("k.kd", 4, 0, ".args: [{.offset: 64, .size: 8, .value_kind: by_value}]"), "ends at byte 72"},
      {with_metadata("k.kd", 4, 0, ".args: [{.offset: 0, .size: 8}]"), "lacks .value_kind"},
      {with_metadata("k.kd", 4, 0, ".args: [{"), "invalid YAML"},
      {with_metadata("k.kd", 4, 0, ".reqd_workgroup_size: [64, 2, 1]"), "make 1 to 64 work-items"},
      {with_metadata("k.kd", 4, 0, ".args: [{.offset: 0, .size: 4, .value_kind: by_value, .pointee_align: 3}]"),
       "power of 2"},
      {"v_mov_b32 v0, .:1", "1:16: error: unknown token"},
      {"global_store_dword v[0:1], a0, off", "gfx908 cannot load or store an AGPR", "gfx908"},
      {"ds_read_b32 a0, v0", "gfx908 cannot load or store an AGPR", "gfx908"},
      {"v_add_f32 v0, a0, v1", "gfx90a cannot use an AGPR here", "gfx90a"},
      {"v_add_f32 v0, v0, 1.6", "swap the two sources\n"},
      {"v_sub_f32 v0, v0, 1.6", "swap the two sources, and write v_subrev_f32"},
      {"v_cmp_lt_u32 vcc, v0, 1000", "swap the two sources, and write v_cmp_gt_u32"},
      {"v_ldexp_f32 v0, v0, 1000", "put the value in a register"},
      {".amdcl2 / .gpu GFX803 / .kernel k / .config / .dims x", "1:1: error: this is the dialect of CLRX"},
      {"1 = 2", "a number cannot be set"},
      {".uax.uav9", "for gfx6 or gfx7"},
      {"group_barrier", "needs .include \"gcnkit/fences.inc\""},
      {".kernel k / .vgpr i / absolute_id i / .end_kernel", "needs .include \"gcnkit/ids.inc\""},
      {".macro m / .kernel k\\@ / .end_kernel / .endm / .rept 70000 / m / .endr", "more than 65536 kernels"},
  };
  for (const Case& each : cases) {
    const std::string errors = outcome(each.source, each.target);
    EXPECT_THAT(errors, HasSubstr(each.expected));
    EXPECT_THAT(errors, ContainsRegex("^k.s:[0-9]+:[0-9]+: error: "));
    EXPECT_EQ(count_of(errors, ": error: "), 1) << errors;
  }
  EXPECT_EQ(outcome(with_metadata("k.kd", 4, 0)), "bf810000");
}

TEST(Language, MetadataAlwaysNamesTheTarget) {
  EXPECT_THAT(assemble(lines(with_metadata("k.kd", 4, 0))).metadata_text(),
              ContainsRegex("amdhsa.target: +amdgcn-amd-amdhsa--gfx900"));
}

TEST(Language, MetadataMayHaveSpacesBeforeItsBrackets) {
  const CodeObject object = assemble(lines(with_metadata(
      "k.kd", 4, 0,
      ".reqd_workgroup_size: [ 8, 4, 2 ] /   .args: [ { .value_kind: by_value, .offset: 0, .size: 8 } ]")));
  EXPECT_EQ(object.kernel().required_group, (std::array<uint32_t, 3>{8, 4, 2}));
  EXPECT_EQ(object.kernel().arguments.at(0).size, 8);
}

TEST(Language, MetadataMayListItsPaddingAndOverstateItsSgprs) {
  std::string source = with_metadata("k.kd", 4, 0, ".args: [{.offset: 8, .size: 4, .value_kind: by_value}]");
  constexpr std::string_view count = ".sgpr_count: 8";
  source.insert(source.find(count) + count.size(), "0");
  EXPECT_THAT(warnings_of(source), testing::AllOf(HasSubstr("ends at byte 12"), HasSubstr(".sgpr_count is 80 here")));
  EXPECT_EQ(assemble(lines(source)).kernel().kernarg_size, 12);
}

TEST(Language, TheDescriptorOutranksAStaleCount) {
  const auto reported = [](int stated) {
    return assemble(lines(with_metadata("k.kd", stated, 0, "", "", ".amdhsa_compute_pgm_rsrc1 0x43")))
        .kernel()
        .vgpr_count;
  };
  EXPECT_EQ(reported(14), 14);
  EXPECT_EQ(reported(12), 16);
}

TEST(Language, VgprsPastTheAgprsStartAreNoFaultAlone) {
  EXPECT_THAT(warnings_of(llvm_kernel("v_mov_b32 v4, 1", ".amdhsa_accum_offset 4"), "gfx90a"),
              Not(HasSubstr("one register")));
}

TEST(Language, ALearntShapeStillFindsEveryInlineConstant) {
  const uint32_t patterns[] = {0x3fe00000, 0xbfe00000, 0x3ff00000, 0xbff00000, 0x40000000, 0xc0000000,
                               0x40100000, 0xc0100000, 0x3fc45f30, 0x3f000000, 0x3f800000, 0xbf800000,
                               0x40800000, 0x3e22f983, 0x3c003c00, 0x3c000000, 0x3c00,     0x3118,
                               0x3f80,     0xc400,     0xfff0,     0xffff,     0xfffffff0, 0x10001};
  for (const char* start : {"v_floor_f64 v[0:1]", "v_floor_f32 v0", "v_floor_f16 v0", "s_mov_b64 s[0:1]",
                            "s_mov_b32 s0", "v_cvt_f16_u16 v0", "v_cvt_f32_f64 v0"}) {
    std::string lesson;
    for (unsigned i = 0; i < 40; ++i) lesson += fmt::format("{}, {}\n", start, 0x1230 + i);
    const std::string learnt = outcome(lesson);
    for (const uint32_t pattern : patterns) {
      const std::string line = fmt::format("{}, {:#x}", start, pattern), alone = outcome(line);
      const std::string after = outcome(lesson + line);
      if (alone.starts_with("k.s")) {
        EXPECT_THAT(after, StartsWith("k.s")) << line;
      } else {
        EXPECT_EQ(after, learnt + " " + alone) << line;
      }
    }
  }
}

TEST(Language, ADescriptorAloneCanAskForADynamicStack) {
  EXPECT_TRUE(assemble(lines(llvm_kernel("", ".amdhsa_uses_dynamic_stack 1"))).kernel().uses_dynamic_stack);
}

TEST(Language, Warns) {
  const Case cases[] = {
      {"v_lshlrev_b32 v1, 2, v0 / ds_write_b32 v1, v0", "2:1: warning: M0", "gfx803"},
      {"v_mov_b32 v1, 0 / ds_write_b32 v1, v0 gds", "2:1: warning: M0"},
      {"v_mov_b32 v1, 0 / ds_write_b32 v1, v0 gds", "allocate"},
      {"v_add_f32 v1, v0, v0 / v_mov_b32_dpp v2, v1 row_shr:1", "2 wait states", "gfx803"},
      {"v_readfirstlane_b32 s4, v0 / buffer_load_dword v1, off, s[0:3], s4", "5 wait states", "gfx803"},
      {"s_load_dword s4, s[0:1], 0 / v_mov_b32 v1, s4", "lgkmcnt(0)"},
      {"s_load_dword s4, s[0:1], 0 / v_mov_b32 v1, s4", "k.s:1:1: note: "},
      {llvm_kernel("v_mov_b32 v3, v1"), "warning: v1"},
      {llvm_kernel("s_branch on / s_endpgm / on: s_nop 0 / .long -1"), "end it with s_endpgm"},
      {llvm_kernel("on: s_cmp_eq_u32 0, 1 / s_cbranch_scc1 on / .rodata"), "runs out"},
      {llvm_kernel("s_mov_b32 s8, 0"), "this needs 9 SGPRs, but kernel 'k' declares 8"},
      {llvm_kernel("v_mov_b32 v4, 1 / v_accvgpr_write_b32 a0, 2", ".amdhsa_accum_offset 4"),
       "v4 and a0 are one register", "gfx90a"},
      // Where scratch is architected, no SGPR follows the workgroup's id.
      {llvm_kernel("v_mov_b32 v1, s1", ".amdhsa_accum_offset 4 / .amdhsa_enable_private_segment 1"), "warning: s1",
       "gfx942"},
      {with_metadata("k.kd", 0, 0, "", "v_mov_b32 v3, 0"), ".vgpr_count is 0, but the code needs 4"},
      {with_metadata("k.kd", 4, 0, "", "", ".amdhsa_group_segment_fixed_size 64"),
       "is 0 here, but the kernel's descriptor gives 64"},
      {llvm_kernel("s_nop 0 / .long 0xc0020100, 0 / .long 0x7e020204"), "k.s:4:1: warning: s4"},
      {"#if 0 / s_nop 1 / #endif", "no C preprocessor"},
      {".amdhsa_code_object_version 2", "obsolete"},
      {"s_mov_b32 m0, 0 / s_nop 0 / ds_gws_sema_v offset:64 gds / s_waitcnt 0", "resource 0"},
  };
  for (const Case& each : cases) EXPECT_THAT(warnings_of(each.source, each.target), HasSubstr(each.expected));
  EXPECT_EQ(warnings_of("v_lshlrev_b32 v1, 2, v0 / ds_write_b32 v1, v0 / s_endpgm"), "");
}

TEST(Language, ShowsBothLinesOfAnErrorInAMacro) {
  EXPECT_EQ(outcome(".macro m r /   v_mov_b32 \\r, oops / .endm / m v1"),
            "k.s:2:17: error: unknown name 'oops'\n  v_mov_b32 v1, oops\n                ^\n"
            "k.s:4:1: note: in macro 'm'\nm v1\n^");
}

TEST(Language, ReportsEveryErrorInOneRun) { EXPECT_EQ(count_of(outcome("a / s_nop 0 / b / .c"), ": error: "), 3); }

TEST(Language, GivesEachInstructionItsOwnLine) {
  const CodeObject object = assemble(lines(".macro m / s_nop 1 / .endm / " + llvm_kernel("s_nop 0 / m")), {}, "k.s");
  const auto line = [&](unsigned offset) {
    return object.source_location(object.kernel().entry_address + offset)->line;
  };
  EXPECT_THAT((std::array{line(0), line(4), line(8)}), testing::ElementsAre(5, 2, 7));
}

TEST(Language, CountsALibrarysInlinedCodeToTheUsersLine) {
  const std::string files =
      R"(.file 1 "/own" "main.py" / .file 2 "/own/venv" "sum.py" / .file 3 "/own" "helper.py" / )";
  const std::pair<const char*, const char*> cases[] = {
      {".loc 2 91 4 ; sum.py:91:4 @[ sum.py:70:1 @[ main.py:8:2 ] ]", "/own/main.py:8"},
      {".loc 2 91 4 ; sum.py:91:4 @[ helper.py:5:1 @[ main.py:8:2 ] ]", "/own/helper.py:5"},
      {".loc 3 6 4 ; helper.py:6:4 @[ main.py:8:2 ]", "/own/helper.py:6"},
      {".loc 2 91 4 ; sum.py:91:4 @[ unknown.py:8:2 @[ : ]", "/own/venv/sum.py:91"},
      {".loc 2 91 4", "/own/venv/sum.py:91"},
  };
  for (const auto& [location, expected] : cases) {
    const CodeObject object = assemble(lines(files + location + " / " + llvm_kernel("s_nop 0")), {}, "k.s");
    const SourceLocation found = object.source_location(object.kernel().entry_address).value();
    EXPECT_EQ(fmt::format("{}:{}", found.file, found.line), expected) << location;
  }
}

TEST(Language, TakesItsTargetFromTheSource) {
  const CodeObject object = assemble(".long .gcnkit.generation\n.amdgcn_target \"amdgcn-amd-amdhsa--gfx701\"");
  EXPECT_EQ(object.target().id(), "gfx701");
  EXPECT_EQ(words_of(object), "00000007");
}

TEST(Language, ConvertsVersion2) {
  const CodeObject object = assemble(lines(
      ".hsa_code_object_version 2,1 / .hsa_code_object_isa 8,0,3,\"AMD\",\"AMDGPU\" / .amdgpu_hsa_kernel old / old: / "
      ".amd_kernel_code_t / enable_sgpr_kernarg_segment_ptr = 1 / is_ptr64 = 1 / priv = 1 / enable_exception_msb = 3 / "
      "compute_pgm_rsrc1_vgprs = 2 / "
      "granulated_wavefront_sgpr_count = 1 / user_sgpr_count = 2 / float_mode = 192 / kernarg_segment_byte_size = 12 / "
      "compute_pgm_rsrc2_tgid_x_en = 1 / workgroup_group_segment_byte_size = 64 / .end_amd_kernel_code_t / s_endpgm / "
      ".amd_amdgpu_hsa_metadata / { Version: [1, 0], Kernels: [ { Name: old, Attrs: { ReqdWorkGroupSize: [8, 4, 1] }, "
      "Args: [ / "
      "{ Name: n, Size: 4, Align: 4, ValueKind: ByValue }, { Size: 8, Align: 8, ValueKind: GlobalBuffer } ] } ] } / "
      ".end_amd_amdgpu_hsa_metadata"));
  const KernelInfo& kernel = object.kernel("old");
  EXPECT_EQ(object.target().id(), "gfx803");
  EXPECT_EQ(words_of(object), "bf810000");
  EXPECT_EQ(kernel.descriptor.compute_pgm_rsrc1, 0xc0042);
  EXPECT_EQ(kernel.descriptor.compute_pgm_rsrc2, 0x84);
  EXPECT_EQ(kernel.descriptor.kernel_code_properties, 8);
  EXPECT_EQ(kernel.descriptor.group_segment_fixed_size, 64);
  EXPECT_EQ(kernel.required_group, (std::array<uint32_t, 3>{8, 4, 1}));
  ASSERT_EQ(kernel.arguments.size(), 2);
  EXPECT_EQ(kernel.arguments[1].offset, 8);
  EXPECT_EQ(kernel.arguments[1].kind, ArgumentInfo::Kind::buffer);
}

TEST(Language, Version2GetsItsAgprsAndRoomForItsArguments) {
  const std::string source =
      "old: / .amd_kernel_code_t / compute_pgm_rsrc1_vgprs = 1 / kernarg_segment_byte_size = 4 / "
      ".end_amd_kernel_code_t / "
      "v_accvgpr_write_b32 a7, 0 / s_endpgm / .amd_amdgpu_hsa_metadata / "
      "Kernels: [{Name: old, Args: [{Size: 8, Align: 8, ValueKind: ByValue, ValueType: F64}]}] / "
      ".end_amd_amdgpu_hsa_metadata";
  EXPECT_THAT(warnings_of(source, "gfx908"), HasSubstr("the arguments take 8 bytes"));
  const KernelInfo kernel = assemble(lines(source), options_for("gfx908")).kernel();
  EXPECT_EQ(kernel.descriptor.kernarg_size, 8);
  EXPECT_EQ(kernel.arguments.at(0).value_type, "f64");
}

TEST(Language, NotesTheCommentsThatAcceptFindings) {
  SourceFacts facts;
  assemble("s_nop 0\r\ns_nop 0 // gcnkit: allow Race-LDS, hazard because\r\n/* gcnkit: allow trap */",
           {.facts = &facts}, "k.s");
  std::string noted;
  for (const auto& [where, kind] : facts.allowances) noted += fmt::format("{}:{} {};", where.file, where.line, kind);
  EXPECT_EQ(noted, "k.s:2 race-lds;k.s:2 hazard;k.s:3 trap;");
}

TEST(Language, NamesAnotherLanguageInOneError) {
  EXPECT_THAT([] { assemble("#include <hip/hip_runtime.h>\nint a;\nint b;", {}, "k.HIP"); },
              testing::ThrowsMessage<SourceError>(AllOf(HasSubstr("this is HIP"), Not(HasSubstr("\n")))));
}

TEST(Language, WritesVersion5UnlessToldOtherwise) {
  EXPECT_EQ(assemble("s_endpgm").version(), 5);
  EXPECT_EQ(assemble("s_endpgm", {.code_object_version = 6}).version(), 6);
  EXPECT_EQ(assemble(".amd_amdgpu_isa \"amdgcn-amd-amdhsa--gfx901\"").target().id(), "gfx900:xnack+");
}

TEST(Language, RefusesBytesThatAreNoText) {
  EXPECT_THROW(assemble(std::string("s\0_\0n\0", 6)), Error);
  EXPECT_EQ(outcome(std::string("s_nop 0 ; a\0b", 13)), "bf800000");
  EXPECT_THAT(outcome("\x01\xff"), StartsWith("k.s:1:1: error: "));
}

}  // namespace
}  // namespace gcnkit::test
