// In a kernel that flushes fp32 denormals, an instruction must give what it gives in one that keeps them, once its
// operands and its result have been flushed by hand. That holds whether the device executes it or LLVM folds it.
#include <bit>
#include <cmath>

#include <fmt/format.h>

#include "tests/emulator/differential/hosts.hpp"

namespace gcnkit::test {
namespace {

uint32_t flushed_bits(uint32_t bits) { return (bits & 0x7f800000) == 0 ? bits & 0x80000000 : bits; }

/// Each reads some of v1, v2 and v3, and writes a float to v4.
constexpr std::array float_instructions{
    "v_add_f32 v4, v1, v2",
    "v_sub_f32 v4, v1, v2",
    "v_mul_f32 v4, v1, v2",
    "v_mul_f32 v4, -v1, |v2| clamp",
    "v_mul_legacy_f32 v4, v1, v2",
    "v_fma_f32 v4, v1, v2, v3",
    "v_fma_f32 v4, v2, v3, v1",
    "v_mad_f32 v4, v1, v2, v3",
    "v_min_f32 v4, v1, v2",
    "v_max_f32 v4, v1, v1",
    "v_max3_f32 v4, v1, v2, v3",
    "v_med3_f32 v4, v1, v2, v3",
    "v_floor_f32 v4, v1",
    "v_ceil_f32 v4, v1",
    "v_fract_f32 v4, v1",
    "v_frexp_mant_f32 v4, v1",
    "v_ldexp_f32 v4, v1, 0",
    "v_ldexp_f32 v4, v1, 30",
    "v_ldexp_f32 v4, v1, -3",
    "v_sin_f32 v4, v1",
    "v_sqrt_f32 v4, v1",
    "v_log_f32 v4, v1",
    "v_cubesc_f32 v4, v1, v2, v3",
    "v_cubetc_f32 v4, v2, v1, v3",
    "v_cubema_f32 v4, v1, v1, v1",
    "v_div_fixup_f32 v4, v1, v2, v3",
    "v_cvt_f64_f32 v[4:5], v1\nv_ldexp_f64 v[4:5], v[4:5], 9\nv_cvt_f32_f64 v4, v[4:5]",
    "v_frexp_exp_i32_f32 v4, v1\nv_cvt_f32_i32 v4, v4",
    "v_cmp_lt_f32 vcc, v1, v2\nv_cndmask_b32 v4, 0, 1.0, vcc"};

/// Operands that are constants; 0 stands for one that is loaded.
using Constants = std::array<uint32_t, 3>;
constexpr std::array<Constants, 4> constant_operands{
    {{0, 0, 0}, {0, 0x3f800000, 0x80000000}, {0x80000002, 0x40000000, 0}, {0x1e3ce508, 0x1e3ce508, 3}}};

std::string float_kernel(bool flushes, bool has_doubles) {
  std::string text =
      fmt::format(".kernel k\n.args in: u32*, out: u32*\n.group 64\n.denormals {}\nv_lshlrev_b32 v6, 2, local_id_x\n",
                  flushes ? "flush" : "keep");
  for (unsigned i = 0; i < 3; ++i) text += fmt::format("global_load_dword v{}, v6, in offset:{}\n", 8 + i, 256 * i);
  for (const Constants& constants : constant_operands) {
    for (unsigned i = 0; i < 3; ++i) {
      text += constants[i] == 0
                  ? fmt::format("v_mov_b32 v{}, v{}\n", 1 + i, 8 + i)
                  : fmt::format("v_mov_b32 v{}, {:#x}\n", 1 + i, flushes ? constants[i] : flushed_bits(constants[i]));
    }
    for (const std::string_view instruction : float_instructions) {
      if (has_doubles != (instruction.find("f64") != std::string_view::npos)) continue;
      text += fmt::format("{}\nglobal_store_dword v6, v4, out\nv_add_u32 v6, 256, v6\n", instruction);
    }
  }
  return text + ".end_kernel";
}

GCNKIT_ON_EACH_HOST(Flushing);

TEST_P(Flushing, IsThatOfTheOperandsAndTheResult) {
  constexpr std::array<uint32_t, 8> edges{2,        0x807fffff, 0x400000,   0x80800001,
                                          0xc00000, 0x1e3ce508, 0x3e800000, 0xc0000000};
  std::vector<uint32_t> inputs;
  for (unsigned i = 0; i < 3 * wave_size; ++i) inputs.push_back(edges[(i < 64 ? i : i < 128 ? i / 8 : i + i / 8) % 8]);
  std::vector<uint32_t> flushed_inputs(inputs.size());
  std::ranges::transform(inputs, flushed_inputs.begin(), flushed_bits);

  for (const bool has_doubles : {false, true}) {  // with them, `cpu` leaves nothing to the hardware
    const auto run = [&](bool flushes, unsigned groups) {
      const auto out = device().allocate<uint32_t>(wave_size * constant_operands.size() * float_instructions.size());
      kernel(float_kernel(flushes, has_doubles))
          .launch({.grid = {groups * wave_size}}, device().upload(flushes ? inputs : flushed_inputs), out);
      return out.download();
    };
    const std::vector<uint32_t> kept = run(false, 1);
    for (const unsigned groups : {1, 17}) {  // the devices optimise only for many waves
      const std::vector<uint32_t> got = run(true, groups);
      for (size_t i = 0; i < got.size(); ++i) {
        if (std::isnan(std::bit_cast<float>(got[i])) && std::isnan(std::bit_cast<float>(kept[i]))) continue;
        ASSERT_EQ(got[i], flushed_bits(kept[i]))
            << "lane " << i % wave_size << " of store " << i / wave_size << " in " << groups << " workgroups of\n"
            << float_kernel(true, has_doubles);
      }
    }
  }
}

// In LLVM's syntax, since the short form makes them flush on every chip.
TEST_P(Flushing, OfMinimaAndMaximaCameWithGfx9) {
  for (const auto& [target, flushes] : {std::pair{"gfx701", false}, {"gfx803", false}, {"gfx900", true}}) {
    const auto data = device().upload(std::vector<uint32_t>{0x80000002, 3, 0x7fc00000, 0xbf800000});
    kernel(R"(
.text
.globl k
.p2align 8
.type k,@function
k:
  s_load_dwordx2 s[0:1], s[0:1], 0
  s_waitcnt lgkmcnt(0)
  v_mov_b32 v8, s0
  v_mov_b32 v9, s1
  flat_load_dwordx4 v[0:3], v[8:9]
  s_waitcnt vmcnt(0) lgkmcnt(0)
  v_min_f32 v4, v0, v1
  v_max_f32 v5, v2, v0
  v_max3_f32 v6, v0, -v1, v3
  v_med3_f32 v7, v0, v1, |v3|
  flat_store_dwordx4 v[8:9], v[4:7]
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel k
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 8
  .amdhsa_next_free_vgpr 12
  .amdhsa_next_free_sgpr 8
  .amdhsa_float_denorm_mode_32 0
.end_amdhsa_kernel)",
           target)
        .launch({.grid = {1}, .group = {1}}, data);
    std::vector<uint32_t> expected{0x80000002, 0x80000002, 0x80000002, 3};
    if (flushes) std::ranges::transform(expected, expected.begin(), flushed_bits);
    EXPECT_EQ(data.download(), expected) << target;
  }
}

TEST_P(Flushing, MakesANegativeConstantEqualToAPositiveValue) {
  const auto data = device().upload(std::vector<uint32_t>{7, 0});
  kernel(R"(
.kernel k
.args data: u32*
.group 64
.denormals flush
  v_mov_b32 v8, 0
  global_load_ushort v2, v8, data
  v_add_f16 v3, v2, v2
  v_cmp_eq_f32 vcc, 0x80000010, v2
  v_cndmask_b32 v3, 0, v3, vcc
  global_store_dword v8, v3, data offset:4
.end_kernel)")
      .launch({.grid = {17 * wave_size}}, data);
  EXPECT_THAT(data.download(), testing::ElementsAre(7, 14));
}

TEST_P(Flushing, LeavesWhatIsOnlyMoved) {
  const auto data = device().upload(std::vector<uint32_t>{0x80000002, 0x3f800000, 0, 0});
  kernel(R"(
.kernel k
.args data: u32*
.group 64
.denormals flush
  v_mov_b32 v8, 0
  global_load_dwordx2 v[2:3], v8, data
  v_cmp_lt_f32 vcc, v2, v3
  v_cndmask_b32 v4, v3, v2, vcc
  v_cndmask_b32_e64 v5, v3, |v2|, vcc
  global_store_dwordx2 v8, v[4:5], data offset:8
.end_kernel)")
      .launch({.grid = {17 * wave_size}}, data);
  EXPECT_THAT(data.download(), testing::ElementsAre(0x80000002, 0x3f800000, 0x80000002, 2));
}

}  // namespace
}  // namespace gcnkit::test
