// One source gives on gfx6 to gfx8, gfx942 and gfx950 what it gives on gfx900, or an error.
#include <random>

#include <fmt/format.h>

#include "tests/asm/assembler/helpers.hpp"
#include "tests/support/devices.hpp"

namespace gcnkit::test {
namespace {

using testing::HasSubstr;

struct Sample {
  std::string_view code;
  unsigned oldest = 6;
  bool is_aligned = true;  ///< Its tuples start at even registers.
};

// Each starts with random bits in r, an offset in `at` and an address in `p` of the lane's own 64 bytes, and random
// bits in `z`. Every register is compared afterwards, and so is memory.
constexpr Sample samples[] = {
    {"v_add_u32 r[0], r[1], r[2] / v_sub_u32 r[1], 1000, r[1] / v_subrev_u32 r[2], z[0], r[0] / v_add_u32 r[3], r[3], "
     "1.0"},
    {"v_add_i32 r[0], r[1], r[2] / v_sub_i32 r[1], vcc_lo, r[1] / v_add_u32 r[2], 2f - 1f, r[2] / 1: / 2:"},
    {"v_add_co_u32 r[0], vcc, r[0], r[1] / v_addc_co_u32 r[1], vcc, r[2], r[3], vcc"},
    {"v_sub_co_u32 r[0], z[0:1], r[0], r[1] / v_subbrev_co_u32 r[1], z[2:3], r[2], r[3], z[0:1]"},
    {"v_add_u32 r[0], r[1], r[2] clamp / v_sub_u32 r[1], r[1], r[3] clamp", 8},
    {"v_add_u32 r[0], r[1], r[2] row_shr:1 / v_subrev_u32 r[1], r[1], r[3] row_ror:3 bank_mask:5", 8},
    {"v_add_u32 r[0], r[1], r[2] dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE src0_sel:WORD_1", 8},
    {"v_lshl_add_u32 r[0], r[1], r[0], r[0] / v_add_lshl_u32 r[1], r[1], z[0], r[1] / v_add3_u32 r[2], z[1], 3, r[2]"},
    {"v_lshl_or_b32 r[0], z[0], 8, r[0] / v_and_or_b32 r[1], r[2], r[1], r[1] / v_xad_u32 r[2], r[2], -1, z[2]"},
    {"v_or3_b32 r[0], r[1], r[0], r[3] / v_swap_b32 r[1], r[2] / v_swap_b32 r[3], r[3]"},
    {"v_ashrrev_i64 r[2:3], z[0], r[2:3] / v_lshrrev_b64 r[0:1], r[0], z[2:3] / v_lshlrev_b64 r[2:3], r[0], r[2:3]"},
    {"v_mad_u16 r[0], r[1], r[0], r[2] / v_mad_i16 r[1], r[1], r[2], 3 clamp / v_mad_legacy_u16 r[2], r[2], r[3], 1",
     8},
    {"v_fma_f16 r[0], r[0], 0.5, -r[1] / v_mad_f16 r[1], |r[1]|, 2.0, 1.0 / v_div_fixup_f16 r[2], r[2], 1.0, 2.0", 8},
    {"v_mac_f16 r[0], 0.5, r[1] / v_madak_f16 r[1], r[2], r[1], 3.0 / v_madmk_f16 r[2], r[2], 3.0, r[3]", 8},
    {"v_mac_f16 r[0], r[1], r[2] row_shr:1 / v_add_f16 r[1], 1.0, r[1] / v_mul_lo_u16 r[2], r[2], r[3]", 8},
    {"v_sin_f32 r[0], r[0] / v_cos_f32 r[1], -|r[1]| / v_sin_f32 r[2], 1000.25 / v_sin_f32 r[3], 0x80000000"},
    {"v_cvt_f32_i32 r[0], r[0] / v_ldexp_f32 r[0], r[0], -16 / v_sin_f32 r[1], r[0] / v_cos_f32 r[2], r[0] clamp"},
    {"v_fract_f32 r[0], r[0] / v_fract_f32 r[1], -|r[1]| / v_fract_f32 r[2], z[0] clamp"},
    {"v_mov_b32 r[0], 0x7f800000 / v_fract_f32 r[0], r[0] / v_cmp_u_f32 vcc, r[0], r[0] / v_mov_b32 r[0], 0"},
    {"s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 0 / v_and_b32 r[0], 0x80ffffff, r[0] / v_and_b32 r[1], 0x80ffffff, "
     "r[1] / "
     "v_max_f32 r[2], r[0], r[1] / v_med3_f32 r[1], r[0], r[1], 0 / s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 2), 3"},
    {"v_cvt_f32_i32 r[0], r[0] / v_cvt_f32_i32 r[1], r[1] / v_min_f32 r[2], r[0], r[1] row_shr:3 / v_max_f32 r[3], "
     "r[0], r[1] row_shl:1 bound_ctrl:1",
     8},
    {"s_cmp_eq_u64 z[0:1], z[0:1] / s_cselect_b32 z[0], 1, 2 / s_cmp_lg_u64 z[2:3], 0"},
    {"s_load_dwordx2 z[0:1], in, 8 / s_load_dword z[2], in, 2048 / s_mov_b32 z[3], 12 / s_load_dword z[3], in, z[3] "
     "offset:8"},
    {"global_load_dwordx2 r[0:1], at, in offset:4 / global_load_sbyte r[2], p, off offset:3 / global_load_ushort at, "
     "at, in offset:2"},
    {"global_load_dword r[0], at, in offset:1 / global_store_dwordx2 p, r[2:3], off offset:6", 7},
    {"v_add_u32 at, 200, at / global_load_dword r[0], at, in offset:-196 / global_store_short at, r[1], in "
     "offset:-190"},
    // The VGPR and the offset add up to more than 32 bits.
    {"s_sub_u32 z[0], in[0], -16 / s_subb_u32 z[1], in[1], 0 / v_mov_b32 r[0], -16 / "
     "global_load_dword r[1], r[0], z[0:1] offset:32 / global_load_dwordx2 r[2:3], r[0], z[0:1] offset:12 / "
     "s_mov_b64 z[0:1], 0 / s_cmp_eq_u32 0, 0"},
    {"global_store_dwordx3 at, r[0:2], in offset:8 / v_mov_b32 r[1], at / global_load_dwordx3 r[1:3], r[1], in "
     "offset:4",
     6, false},
    {"global_atomic_add r[0], at, r[0], in glc / global_atomic_cmpswap r[2], p, r[2:3], off offset:4 glc / "
     "global_atomic_xor_x2 at, r[2:3], in offset:8"},
    {"flat_load_dwordx2 r[0:1], p offset:8 / flat_store_dword p, r[2] offset:4 / flat_atomic_umax r[3], p, r[3] "
     "offset:16 glc",
     7},
    {"global_load_dword r[0], at, in sc1 / global_store_dword at, r[1], in offset:4 sc0 sc1 nt / buffer_wbl2 sc1 / "
     "global_atomic_add r[2], at, r[2], in sc0 / global_load_dword r[3], at, in glc slc"},
    {"ds_write_b128 at, r offset:4096 / ds_write_b128 at, r offset:4112 / ds_read_b128 r, at offset:4112 / "
     "ds_write_b128 at, r / ds_read_b32 r[0], at offset:12"},
};

constexpr unsigned sample_words = 16;

std::string kernel_for(const Processor& processor) {
  std::string source =
      ".kernel k / .args in: u32*, out: u32* / .group 64 / .lds t: u8[8192] / .vgpr r[4], p[2], at, to, x / .sgpr z[4] "
      "/ ";
  for (unsigned index = 0; const Sample& sample : samples) {
    if (sample.oldest > processor.generation || (processor.unified_vgprs && !sample.is_aligned)) continue;
    source += fmt::format(
        "v_lshlrev_b32 at, 6, local_id_x / v_add_u32 to, {}, at / global_load_dwordx4 r, at, in offset:32 / "
        "v_mov_b32 p[1], in[1] / v_add_co_u32 p[0], vcc, in[0], at / v_addc_co_u32 p[1], vcc, 0, p[1], vcc / "
        "s_load_dwordx4 z, in, 48 / s_mov_b64 vcc, z[0:1] / s_cmp_eq_u32 {}, 0 / {} / "
        "global_store_dwordx4 to, r, out / global_store_dword to, at, out offset:16 / "
        "v_subrev_u32 x, in[0], p[0] / global_store_dword to, x, out offset:20 / .set word, 6 / "
        ".irp value, z[0], z[1], z[2], z[3], vcc_lo, vcc_hi, scc / v_mov_b32 x, \\value / "
        "global_store_dword to, x, out offset:4 * word / .set word, word + 1 / .endr / ",
        index * 64 * 4 * sample_words, index % 2, sample.code);
    ++index;
  }
  return lines(source + ".end_kernel");
}

std::vector<uint32_t> results_of(const std::string& source, std::string_view target) {
  const Device device = Device::open({.kind = DeviceKind::cpu, .target = Target::parse(target)});
  std::vector<uint32_t> words(64 * sample_words);
  std::ranges::generate(words, std::mt19937(words.size()));
  const auto in = device.upload(words);
  const auto out = device.allocate<uint32_t>(std::size(samples) * words.size());
  device.load(assemble(source, options_for(target))).kernel().launch({.grid = {64}}, in, out);
  words = out.download();
  std::ranges::copy(in.download(), std::back_inserter(words));
  return words;
}

TEST(Translation, GivesWhatGfx900Gives) {
  for (const std::string_view target : {"gfx600", "gfx701", "gfx803", "gfx942", "gfx950"}) {
    const std::string source = kernel_for(*Target::parse(target).processor);
    const std::vector<uint32_t> expected = results_of(source, "gfx900"), found = results_of(source, target);
    const size_t index = std::ranges::mismatch(expected, found).in1 - expected.begin();
    ASSERT_EQ(index, expected.size()) << fmt::format("{}: sample {} of its own, word {}: {:#x} for {:#x}", target,
                                                     index / (64 * sample_words), index % sample_words, found[index],
                                                     expected[index]);
  }
}

// The factors lie about the smallest normal number, where flushing shows, and their product needs rounding.
TEST(Translation, MultipliesAndAddsAsGfx900Does) {
  for (const char* mode : {".denormals keep", ".denormals flush", "s_setreg_imm32_b32 hwreg(1, 4, 2), 1"}) {
    std::string source = fmt::format(
        ".kernel k / .args in: u32*, out: u32* / .group 64 / {} / .vgpr r[4], x[8], at / "
        "v_lshlrev_b32 at, 6, local_id_x / global_load_dwordx4 r, at, in / v_and_b32 r[0], 0x81ffffff, r[0] / "
        "v_and_b32 r[1], 0x80ffffff, r[1] / v_or_b32 r[1], 0x3f000000, r[1] / v_and_b32 r[2], 0x81ffffff, r[2] / "
        "v_mad_f32 x[0], r[0], r[1], -r[2] / v_mad_legacy_f32 x[1], 0, r[3], r[2] / "
        "v_madak_f32 x[2], r[1], r[1], -0.7 / v_madmk_f32 x[3], r[0], 0.3, r[2] / v_mov_b32 x[4], r[2] / "
        "v_mac_f32 x[4], 1.7, r[0] / v_mov_b32 x[5], r[2] / v_mac_f32 x[5], -r[0], r[1] row_shr:3 bank_mask:7 / "
        "v_mad_f32 x[6], r[1], r[1], -0.5 clamp / v_add_f32 x[7], r[0], r[2] / "
        "global_store_dwordx4 at, x[0:3], out / global_store_dwordx4 at, x[4:7], out offset:16 / .end_kernel",
        mode);
    EXPECT_EQ(results_of(lines(source), "gfx942"), results_of(lines(source), "gfx900")) << mode;
  }
}

TEST(Translation, SaysEachCachePolicyInTheTargetsTerms) {
  const std::array<const char*, 3> cases[] = {
      {"gfx942", "global_load_dword v1, v[2:3], off glc", "global_load_dword v1, v[2:3], off sc0 sc1"},
      {"gfx942", "flat_store_dword v[2:3], v1 offset:4 glc slc", "flat_store_dword v[2:3], v1 offset:4 sc0 sc1 nt"},
      {"gfx942", "buffer_atomic_add v1, off, s[0:3], 0 glc scc", "buffer_atomic_add v1, off, s[0:3], 0 sc0 sc1"},
      {"gfx942", "buffer_load_dword off, s[0:3], 0 glc lds", "buffer_load_dword off, s[0:3], 0 sc0 sc1 lds"},
      {"gfx942", "global_load_dword v[2:3], off lds", "global_load_lds_dword v[2:3], off"},
      {"gfx942", "global_load_dword v1, v[2:3], off sc0", "global_load_dword v1, v[2:3], off sc0"},
      {"gfx942", "s_load_dword s1, s[2:3], 0 glc", "s_load_dword s1, s[2:3], 0 glc"},
      {"gfx950", "buffer_wbinvl1 / buffer_invl2 / buffer_wbl2",
       "buffer_inv sc1 / buffer_inv sc0 sc1 / buffer_wbl2 sc0 sc1"},
      {"gfx900", "global_load_dword v1, v[2:3], off sc1 nt", "global_load_dword v1, v[2:3], off glc slc"},
      {"gfx900", "global_load_dword v1, v[2:3], off sc0", "global_load_dword v1, v[2:3], off"},
      {"gfx900", "global_atomic_add v[2:3], v1, off sc1", "global_atomic_add v[2:3], v1, off"},
      {"gfx900", "global_load_lds_dword v[2:3], off sc1", "global_load_dword v[2:3], off glc lds"},
      {"gfx900", "buffer_wbl2 sc0 sc1 / buffer_inv sc0 / buffer_inv sc0 sc1", "buffer_wbinvl1_vol"},
      {"gfx90a", "buffer_wbl2 sc1 / buffer_wbl2 sc0 sc1 / buffer_inv sc0 sc1",
       "buffer_wbl2 / buffer_invl2 / buffer_wbinvl1_vol"},
      {"gfx600", "buffer_inv sc1", "buffer_wbinvl1"},
      {"gfx942", "nt = 3 / s_mov_b32 s0, nt / flat_load_dword v1, v[2:3] nt",
       "s_mov_b32 s0, 3 / flat_load_dword v1, v[2:3] nt"},
  };
  for (const auto& [target, written, meant] : cases) {
    const std::string expected = outcome(fmt::format("{} / s_endpgm", meant), target);
    ASSERT_THAT(expected, testing::EndsWith("bf810000"));
    EXPECT_EQ(outcome(fmt::format(".kernel k / .waits manual / {} / .end_kernel", written), target), expected)
        << written;
  }
}

TEST(Translation, AvoidsTheErrataOfAddresses) {
  const std::array<const char*, 3> cases[] = {
      {"gfx900", "scratch_load_dword v1, off, s2 offset:-4 glc",
       "v_mov_b32 v0, s2 / scratch_load_dword v1, v0, off offset:-4 glc"},
      {"gfx90a", "scratch_store_dword off, v1, s2 offset:-8",
       "v_mov_b32 v0, s2 / scratch_store_dword v0, v1, off offset:-8"},
      {"gfx942", "scratch_load_dword v1, v0, s2 offset:-4 glc",
       "v_add_u32 v2, s2, v0 / scratch_load_dword v1, v2, off offset:-4 sc0 sc1"},
      {"gfx942", "scratch_load_lds_dword off, s2 offset:-4",
       "v_mov_b32 v0, s2 / scratch_load_lds_dword v0, off offset:-4"},
      {"gfx900", "scratch_load_dword v1, off, s2 offset:4", "scratch_load_dword v1, off, s2 offset:4"},
      {"gfx900", "scratch_load_dword v1, v0, off offset:-4", "scratch_load_dword v1, v0, off offset:-4"},
      {"gfx900:xnack+", "s_load_dwordx2 s[0:1], s[0:1], 8",
       "s_mov_b64 s[2:3], s[0:1] / s_load_dwordx2 s[0:1], s[2:3], 8"},
      {"gfx801", "s_load_dwordx2 s[0:1], s[2:3], s1", "s_mov_b32 s4, s1 / s_load_dwordx2 s[0:1], s[2:3], s4"},
      {"gfx900", "s_buffer_load_dwordx4 s[0:3], s[0:3], s2",
       "s_mov_b64 s[4:5], s[0:1] / s_mov_b64 s[6:7], s[2:3] / s_mov_b32 s8, s2 / "
       "s_buffer_load_dwordx4 s[0:3], s[4:7], s8"},
      {"gfx900:xnack-", "s_load_dwordx2 s[0:1], s[0:1], 8", "s_load_dwordx2 s[0:1], s[0:1], 8"},
      {"gfx900:xnack+", "s_load_dword s0, s[0:1], 8", "s_load_dword s0, s[0:1], 8"},
  };
  for (const auto& [target, written, meant] : cases) {
    const std::string source = fmt::format(".kernel k / .waits manual / {} / .end_kernel", written);
    const std::string expected = outcome(fmt::format("{} / s_endpgm", meant), target);
    ASSERT_THAT(expected, testing::EndsWith("bf810000"));
    EXPECT_EQ(outcome(source, target), expected) << written;
    EXPECT_THAT(warnings_of(source, target), testing::Not(testing::ContainsRegex("negative offset|XNACK"))) << written;
  }
}

TEST(Translation, NeverTakesGlcForSc0) {
  const std::string load = "global_load_dword v1, v[2:3], off glc";
  for (const std::string& source : {load, ".kernel k / .translations off / " + load + " / .end_kernel"}) {
    EXPECT_THAT(outcome(source, "gfx942"), HasSubstr("gfx942 has no glc; write sc1"));
  }
}

// Half of the lanes are off, which the matrix unit ignores. The bf16 factors are 0, 2 or -2, so every sum is exact.
TEST(Translation, PadsTheMatrixShapesThatGfx942Dropped) {
  const std::pair<const char*, unsigned> shapes[] = {
      {"f32_32x32x2bf16", 32}, {"f32_16x16x2bf16", 16}, {"f32_4x4x2bf16", 4}, {"f32_32x32x4bf16", 16},
      {"f32_16x16x8bf16", 4},  {"i32_32x32x8i8", 16},   {"i32_16x16x16i8", 4}};
  std::string source =
      ".kernel k / .args in: u32*, out: u32* / .group 64 / .vgpr r[2], d[32], at / v_lshlrev_b32 at, 7, local_id_x / "
      "v_lshrrev_b32 r[0], 1, at / global_load_dwordx2 r, r[0], in / v_and_b32 r[0], 0xc000c000, r[0] / "
      "v_and_b32 r[1], 0xc000c000, r[1] / ";
  for (const auto& [shape, dwords] : shapes) {
    source += fmt::format(
        "s_mov_b32 exec_lo, 0 / v_mfma_{0} d[0:{1}], r[0], r[1], 0 / s_mov_b32 exec_lo, -1 / .set i, 0 / .rept {2} / "
        "global_store_dwordx4 at, d[i:i+3], out offset:4*i / .set i, i + 4 / .endr / v_add_u32 at, 8192, at / ",
        shape, dwords - 1, dwords / 4);
  }
  source = lines(source + ".end_kernel");
  EXPECT_EQ(results_of(source, "gfx942"), results_of(source, "gfx90a"));
}

TEST(Translation, RefusesWhatItCannotSay) {
  const std::array<const char*, 3> cases[] = {
      {"global_load_dword x, x, b offset:1", "multiple of 4", "gfx600"},
      {"global_store_short x, x, b offset:-3", "multiple of 2", "gfx600"},
      {"global_load_dwordx3 r[0:2], x, b offset:2", "multiple of 4", "gfx600"},
      {"ds_read_b128 r, x offset:4", "multiple of 8", "gfx600"},
      {"global_atomic_add x, x, x, b", "if it has glc", "gfx600"},
      {"global_atomic_add x, x, b glc", "if it has glc", "gfx600"},
      {"v_add_u32 x, x, x clamp", "cannot clamp", "gfx701"},
      {"v_add_co_u32 x, vcc, x, x clamp", "error", "gfx701"},
      {"v_mad_u32_u24 x, x, x, x clamp", "error", "gfx701"},
      {"v_sub_i32 x, x, x clamp", "cannot clamp", "gfx803"},
      {"v_mad_u16 x, x, x, x op_sel:[0,0,0,1]", "error", "gfx803"},
      {"v_add_u32 x, k@rel32@lo, x", "cannot take an address", "gfx803"},
      {"v_frexp_mant_f32 x, x", "wrong for some values", "gfx600"},
      {"v_sin_f32 x, x row_shr:1", "reduce the angle", "gfx803"},
      {"buffer_load_format_d16_x x, off, d, 0", "high half", "gfx803"},
      {"ds_swizzle_b32 x, x offset:0xe000", "FFT", "gfx803"},
      {"ds_swizzle_b32 x, x offset:swizzle(ROTATE, 0, 1)", "FFT", "gfx803"},
      {"s_set_gpr_idx_on 1, gpr_idx(DST) / v_add3_u32 r[0], x, x, x / s_set_gpr_idx_off", "would index those",
       "gfx803"},
      {"s_set_gpr_idx_on 1, gpr_idx(SRC1) / global_store_dword x, x, b / s_set_gpr_idx_off", "would index those",
       "gfx803"},
      {".waits manual / s_cbranch_scc0 2 / v_add3_u32 x, x, x, x", "needs a label", "gfx803"},
      {"1: v_swap_b32 x, r[0] / s_cbranch_scc0 . - 4", "needs a label", "gfx803"},
  };
  for (const auto& [body, message, target] : cases) {
    const std::string source = fmt::format(".kernel k / .vgpr x, r[4] / .sgpr b[2], d[4] / {} / .end_kernel", body);
    EXPECT_THAT(outcome(source, target), HasSubstr(message)) << body;
  }
}

TEST(Translation, CanBeSwitchedOffForAScope) {
  EXPECT_EQ(outcome(".kernel k / .scope / .translations off / v_sin_f32 v1, v0 / .end_scope / v_addc_co_u32 v1, vcc, "
                    "v1, v1, vcc / .end_kernel",
                    "gfx803"),
            outcome("v_sin_f32 v1, v0 / v_addc_u32 v1, vcc, v1, v1, vcc / s_endpgm", "gfx803"));
}

}  // namespace
}  // namespace gcnkit::test
