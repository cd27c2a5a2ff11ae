// What `gcnkit dis --short` leaves as a number either follows an edit, or makes that edit an error.
#include <gmock/gmock.h>

#include <gcnkit/disassemble.hpp>

#include "tests/asm/assembler/helpers.hpp"

namespace gcnkit::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// Each source has `s_sleep 1` where it is edited.
std::string listing_of(const std::string& code, const std::string& settings = "", std::string_view target = "gfx900") {
  const CodeObject original = assemble(lines(llvm_kernel(code, settings)), options_for(target));
  std::string text = disassemble(original, {.short_form = true});
  const CodeObject again = assemble(text);
  EXPECT_EQ(words_of(again), words_of(original)) << text;
  EXPECT_EQ(again.kernel().descriptor.group_segment_fixed_size, original.kernel().descriptor.group_segment_fixed_size);
  EXPECT_EQ(again.kernel().descriptor.private_segment_fixed_size,
            original.kernel().descriptor.private_segment_fixed_size);
  return text;
}

std::string with_edit(const std::string& text, const std::string& code) { return replaced(text, "s_sleep 1", code); }

TEST(EditedOffsets, FollowWhereTheyAreUnderstood) {
  struct Case {
    std::string code;  ///< `{0}` is the distance, and `{1}` is edited.
    int distance;
  };
  const std::string to_end = " / s_setpc_b64 s[0:1] / {1} / s_barrier";
  const Case cases[] = {
      {"s_getpc_b64 s[0:1] / s_add_u32 s0, s0, {0} / s_addc_u32 s1, s1, 0" + to_end, 16},
      {"s_getpc_b64 s[0:1] / s_add_u32 s0, {0}, s0" + to_end, 12},
      {"s_getpc_b64 s[2:3] / s_mov_b64 s[4:5], s[2:3] / s_add_u32 s0, s4, {0} / s_addc_u32 s1, s5, 0" + to_end, 20},
      {"{1} / s_getpc_b64 s[0:1] / s_sub_u32 s0, s0, {0} / s_subb_u32 s1, s1, 0 / s_setpc_b64 s[0:1]", 8},
      {"{1} / s_getpc_b64 s[0:1] / s_add_u32 s0, s0, -{0} / s_addc_u32 s1, s1, -1 / s_setpc_b64 s[0:1]", 8},
      // The second address from one s_getpc_b64.
      {"s_getpc_b64 s[2:3] / s_add_u32 s0, s2, 12 / s_addc_u32 s1, s3, 0 / s_setpc_b64 s[0:1] / "
       "s_add_u32 s0, s2, {0} / s_addc_u32 s1, s3, 0" +
           to_end,
       28},
      // A test of the sign chooses the sum.
      {"s_getpc_b64 s[0:1] / s_add_i32 s2, lit({0} - 4), 4 / s_cmp_ge_i32 s2, 0 / s_cbranch_scc1 ahead / "
       "s_abs_i32 s2, s2 / s_sub_u32 s0, s0, s2 / s_subb_u32 s1, s1, 0 / s_setpc_b64 s[0:1] / "
       "ahead: s_add_u32 s0, s0, s2 / s_addc_u32 s1, s1, 0" +
           to_end,
       48},
  };
  for (const auto& [code, distance] : cases) {
    const std::string text = listing_of(fmt::format(fmt::runtime(code), distance, "s_sleep 1"));
    const std::string longer = "s_sleep 1 / s_sleep 2";
    EXPECT_EQ(outcome(with_edit(text, longer)),
              outcome(llvm_kernel(fmt::format(fmt::runtime(code), distance + 4, longer))))
        << text;
  }
}

TEST(EditedOffsets, AnInlineConstantGrowsIntoALiteral) {
  const std::string code = "s_getpc_b64 s[0:1] / s_add_u32 s0, s0, {} / s_addc_u32 s1, s1, 0 / s_setpc_b64 s[0:1] / {}";
  const std::string filler = ".rept 20 / s_sleep 2 / .endr";
  EXPECT_EQ(outcome(with_edit(listing_of(fmt::format(fmt::runtime(code), 16, "s_sleep 1")), filler)),
            outcome(llvm_kernel(fmt::format(fmt::runtime(code), 8 + 4 + 4 + 80, filler))));
}

TEST(EditedOffsets, AreAssertedWhereTheyAreNot) {
  const std::string sum = "s_add_u32 s0, s0, s2 / s_addc_u32 s1, s1, 0 / s_setpc_b64 s[0:1] / s_sleep 1 / s_barrier";
  for (const std::string& code : {
           "s_getpc_b64 s[0:1] / " + sum,
           "s_mov_b32 s2, 16 / s_getpc_b64 s[0:1] / " + sum,
           "s_getpc_b64 s[0:1] / s_movk_i32 s2, 20 / " + sum,
           "s_getpc_b64 s[0:1] / s_lshl_b32 s2, 5, 2 / " + sum,
           "s_getpc_b64 s[0:1] / s_cselect_b32 s2, 20, 24 / " + sum,
           "s_getpc_b64 s[0:1] / s_mov_b32 s2, lit(28) / v_mov_b32 v1, s2 / " + sum,
           "s_getpc_b64 s[0:1] / s_add_u32 s0, s0, lit(24) / s_addc_u32 s1, s1, 0 / " + sum,
           std::string("s_getpc_b64 s[0:1] / v_mov_b32 v1, s0 / s_sleep 1"),
           std::string("s_getpc_b64 s[0:1] / s_load_dword s2, s[0:1], 16 / s_sleep 1 / s_endpgm / .long 7"),
           std::string("s_call_b64 s[0:1], f / s_sleep 1 / s_endpgm / f: s_add_u32 s0, s0, 4 / s_setpc_b64 s[0:1]"),
           std::string("s_branch 2 / s_sleep 1 / s_mov_b32 s0, 0xbf810000"),
       }) {
    const std::string text = listing_of(code);
    EXPECT_THAT(outcome(with_edit(text, "s_sleep 1 / s_sleep 2")), HasSubstr("the code depends on a distance")) << text;
    EXPECT_THAT(outcome(with_edit(text, "s_sleep 2")), Not(HasSubstr("error"))) << text;
  }
}

TEST(EditedOffsets, AJumpToBeforeTheCodeStillAssemblesBack) {
  listing_of(
      "s_getpc_b64 s[0:1] / s_swappc_b64 s[0:1], s[2:3] / s_sub_u32 s0, s0, 32 / s_subb_u32 s1, s1, 0 / "
      "s_setpc_b64 s[0:1]");
}

TEST(EditedOffsets, AreAssertedWithTheInsertedWaitsInPlace) {
  const std::string text = listing_of("s_getpc_b64 s[0:1] / v_mov_b32 v1, s0 / ds_read_b32 v2, v0 / s_sleep 1");
  EXPECT_THAT(outcome(with_edit(text, ".waits auto / v_mov_b32 v1, v2 / .waits manual")),
              HasSubstr("the code depends on a distance"));
}

TEST(EditedOffsets, CannotChangeDirectionWithoutALiteralForTheHighHalf) {
  const std::string text = listing_of(
      "s_sleep 1 / s_getpc_b64 s[0:1] / s_add_u32 s0, s0, lit(16) / s_addc_u32 s1, s1, 0 / s_setpc_b64 s[0:1] / "
      "there:");
  EXPECT_THAT(outcome(with_edit(replaced(text, "there:", ""), "there: s_sleep 1")), HasSubstr("on the order"));
}

TEST(EditedOffsets, AnIndexIntoDataAndTheHighHalfAloneLeaveTheCodeFree) {
  for (const char* code : {"s_getpc_b64 s[0:1] / s_mov_b32 s0, 0 / s_load_dword s2, s[0:1], 64 / s_sleep 1",
                           "s_getpc_b64 s[0:1] / s_add_u32 s0, s0, 32 / s_addc_u32 s1, s1, 0 / s_add_u32 s0, s0, s2 / "
                           "s_addc_u32 s1, s1, 0 / s_load_dword s2, s[0:1], 0 / s_sleep 1 / s_endpgm / .long 1, 2"}) {
    EXPECT_THAT(listing_of(code), Not(HasSubstr(".assert_distance")));
  }
}

TEST(EditedOffsets, TheEntryOfPreloadedArgumentsStaysWhereFirmwareExpectsIt) {
  const std::string text = listing_of("s_sleep 1 / s_branch body / .p2align 8 / body: s_barrier",
                                      ".amdhsa_accum_offset 4 / .amdhsa_user_sgpr_kernarg_preload_length 1", "gfx942");
  EXPECT_THAT(outcome(with_edit(text, "s_sleep 1 / s_sleep 2"), "gfx942"), Not(HasSubstr("error")));
  EXPECT_THAT(outcome(with_edit(text, ".rept 64 / s_sleep 2 / .endr"), "gfx942"), HasSubstr("a distance of 256 bytes"));
}

TEST(EditedLds, NewArraysCannotTakeWhatTheCodeAddressesByNumber) {
  const std::string text =
      listing_of("ds_write_b32 v0, v0 offset:40 / s_sleep 1", ".amdhsa_group_segment_fixed_size 40");
  const std::string more = ".lds more: u32[4] / s_mov_b32 s0, more";
  EXPECT_THAT(outcome(with_edit(text, more)), HasSubstr("this would overlap 'dynamic_lds'"));
  EXPECT_THAT(outcome(replaced(text, ".lds static", more + " / .lds static")), HasSubstr("'static_lds' at offset 0"));
  EXPECT_THAT(outcome(replaced(text, "u8[40]", "u8[44]")), HasSubstr("'dynamic_lds' at offset 40"));
  EXPECT_EQ(assemble(replaced(text, "u8[40]", "u8[8]")).kernel().descriptor.group_segment_fixed_size, 40);

  const CodeObject sized = assemble(lines(with_edit(replaced(text, "u8[]", "u8[8]"), more)));
  EXPECT_EQ(sized.kernel().descriptor.group_segment_fixed_size, 64);
  EXPECT_THAT(disassemble(sized), HasSubstr("s_mov_b32 s0, 48"));
  EXPECT_THAT(listing_of("s_sleep 1"), Not(HasSubstr(".lds")));
}

TEST(EditedScratch, GrowsToHoldEachAccessAtAConstant) {
  struct Case {
    std::string code;
    uint32_t bytes;
    const char* target = "gfx900";
  };
  const Case cases[] = {
      {"buffer_store_dword v0, off, s[0:3], 0 offset:12", 16},
      {"buffer_store_dwordx2 v[0:1], off, s[0:3], 0 offset:32", 40},
      {"s_mov_b64 s[10:11], s[2:3] / s_branch on / on: buffer_store_byte v0, off, s[8:11], 0 offset:16", 20},
      {"s_mov_b32 s3, 0 / buffer_store_dword v0, off, s[0:3], 0 offset:64", 16},
      {"s_movk_i32 s5, 100 / scratch_load_dwordx4 v[0:3], off, s5 offset:4", 120},
      {"scratch_store_dword off, v0, off offset:60", 64, "gfx942"},
      {"scratch_store_dword v0, v0, off offset:60", 16, "gfx942"},
  };
  for (const auto& [code, bytes, target] : cases) {
    const std::string enable = target == std::string("gfx942")
                                   ? ".amdhsa_accum_offset 4 / .amdhsa_enable_private_segment 1"
                                   : ".amdhsa_user_sgpr_private_segment_buffer 1 / "
                                     ".amdhsa_system_sgpr_private_segment_wavefront_offset 1";
    const std::string text = listing_of("s_sleep 1", enable + " / .amdhsa_private_segment_fixed_size 16", target);
    EXPECT_EQ(assemble(lines(with_edit(text, code))).kernel().descriptor.private_segment_fixed_size, bytes) << code;
  }
}

TEST(EditedScratch, IsRefusedWhereItCannotGrow) {
  const auto edit = [](const std::string& settings, const std::string& code) {
    return outcome(with_edit(listing_of("s_sleep 1", ".amdhsa_accum_offset 4 / " + settings, "gfx942"), code),
                   "gfx942");
  };
  const std::string enable = ".amdhsa_enable_private_segment 1", store = "scratch_store_dword off, v0, off offset:16";
  EXPECT_THAT(edit("", store), HasSubstr("this kernel has no scratch"));
  EXPECT_THAT(edit(enable, "scratch_store_dword v0, v0, off"), HasSubstr("scratch has no bytes"));
  EXPECT_THAT(edit(enable + " / .amdhsa_private_segment_fixed_size 16 / .amdhsa_uses_dynamic_stack 1", store),
              HasSubstr("where its stack may lie"));
  EXPECT_THAT(listing_of(store, ".amdhsa_accum_offset 4", "gfx942"), HasSubstr("private_segment_fixed_size=0"));
}

}  // namespace
}  // namespace gcnkit::test
