// The smallest kernels for the known faults of LLVM and ptxas, and what becomes of a failure inside LLVM.
#include <fmt/format.h>
#include <llvm/ADT/Twine.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/Support/ErrorHandling.h>

#include "emulator/cuda/passes.hpp"
#include "emulator/lifter/llvm_failure.hpp"
#include "tests/emulator/differential/hosts.hpp"

namespace gcnkit::test {
namespace {

using testing::HasSubstr;

/// Runs enough workgroups to be optimised, all of which do the same. v1 is the lane, and v2 its input.
template <class Out>
std::vector<Out> run_on_lanes(const Device& device, std::string_view body, uint32_t (*input)(uint32_t lane),
                              Out filler = 0) {
  std::vector<uint32_t> in;
  for (unsigned lane = 0; lane < wave_size; ++lane) in.push_back(input(lane));
  const auto out = device.upload(std::vector<Out>(wave_size, filler));
  const std::string source = fmt::format(R"(
.kernel k
.args in: u32*, out: u{}*
.group 64
  v_mbcnt_lo_u32_b32 v1, -1, 0
  v_mbcnt_hi_u32_b32 v1, -1, v1
  v_lshlrev_b32 v2, 2, v1
  global_load_dword v2, v2, in
  v_mul_u32_u24 v9, {}, v1
  {}
.end_kernel)",
                                         8 * sizeof(Out), sizeof(Out), body);
  device.load(assemble(source)).kernel().launch({.grid = {17 * wave_size}}, device.upload(in), out);
  return out.download();
}

uint32_t hashed(uint32_t lane) { return (lane + 1) * 0x9e3779b1; }

GCNKIT_ON_EACH_HOST(CompilerFaults);

// LLVM would narrow a product of two vectors to 32 bits, so one factor is a scalar.
TEST_P(CompilerFaults, AProductOfNarrowFactorsKeepsItsSign) {
  for (const unsigned shift : {16, 24, 32}) {
    const std::string product = fmt::format(
        "v_readlane_b32 s20, v2, 1\ns_sext_i32_i16 s20, s20\nv_ashrrev_i32 v2, 16, v2\n"
        "v_mad_i64_i32 v[2:3], vcc, v2, s20, 0\nv_lshrrev_b64 v[2:3], {}, v[2:3]\n",
        shift);
    const auto halves =
        run_on_lanes<uint16_t>(device(), product + "v_add_u16 v2, 1, v2\nglobal_store_short v9, v2, out", hashed);
    const auto wholes = run_on_lanes<uint64_t>(device(), product + "global_store_dwordx2 v9, v[2:3], out", hashed);
    for (unsigned lane = 0; lane < wave_size; ++lane) {
      const uint64_t exact = int64_t{static_cast<int16_t>(hashed(1))} * static_cast<int16_t>(hashed(lane) >> 16);
      ASSERT_EQ(halves[lane], static_cast<uint16_t>((exact >> shift) + 1)) << "lane " << lane << ", shift " << shift;
      ASSERT_EQ(wholes[lane], exact >> shift) << "lane " << lane << ", shift " << shift;
    }
  }
}

template <class Out>
void expect_one_lane_a_row(const Device& device, const char* width) {
  const std::string body = fmt::format(
      "v_mad_u64_u32 v[2:3], vcc, v2, v2, 0\nv_lshrrev_b64 v[2:3], 9, v[2:3]\nv_and_b32 v1, 15, v1\nv_cmpx_eq_u32 vcc, "
      "3, v1\nglobal_store_{} v9, v2, out",
      width);
  const auto out = run_on_lanes<Out>(device, body, hashed, 7);
  for (unsigned lane = 0; lane < wave_size; ++lane) {
    EXPECT_EQ(out[lane], static_cast<Out>(lane % 16 == 3 ? uint64_t{hashed(lane)} * hashed(lane) >> 9 : 7))
        << width << " " << lane;
  }
}

TEST_P(CompilerFaults, AStoreOfOneLaneLeavesItsNeighbours) {
  expect_one_lane_a_row<uint8_t>(device(), "byte");
  expect_one_lane_a_row<uint16_t>(device(), "short");
  expect_one_lane_a_row<uint32_t>(device(), "dword");
}

TEST_P(CompilerFaults, AMaskMayBeReadAsHalves) {
  constexpr uint64_t one = 0x3c00;
  const auto out = run_on_lanes<uint64_t>(device(), R"(
  v_cmp_ne_u32 s[20:21], 0, v2
  v_pk_fma_f16 v3, s20, 2.0, s20 op_sel:[1,0,0] neg_lo:[0,1,1] neg_hi:[1,1,0] clamp
  global_store_dword v9, v3, out
  v_max3_i16 v3, 1, s20, v2
  global_store_short v9, v3, out offset:4
  v_pk_add_f16 v3, 1.0, s20 op_sel:[1,0] op_sel_hi:[0,0] neg_hi:[0,1] clamp
  v_or_b32_sdwa v3, v3, v3 src0_sel:WORD_1
  global_store_short v9, v3, out offset:6)",
                                          [](uint32_t lane) -> uint32_t { return one >> lane % 16 & 1; });
  EXPECT_THAT(out, testing::Each(one << 48 | one << 32 | one << 16));
}

TEST_P(CompilerFaults, AHalfMayBeReadAsAMask) {
  constexpr uint32_t two = 0x4000;
  const auto out =
      run_on_lanes<uint32_t>(device(),
                             "v_readlane_b32 s20, v2, 5\nv_add_f16 v3, s20, s20\nv_readlane_b32 s20, v3, 0\ns_mov_b32 "
                             "s21, 0\nv_cndmask_b32 v3, 0, v1, s[20:21]\nglobal_store_dword v9, v3, out",
                             [](uint32_t) { return 0x3c00U; });
  for (unsigned lane = 0; lane < wave_size; ++lane) EXPECT_EQ(out[lane], uint64_t{1} << lane == two ? lane : 0);
}

TEST_P(CompilerFaults, AScalarMaximumIgnoresANaN) {
  const auto out = run_on_lanes<uint32_t>(device(), R"(
  v_readlane_b32 s20, v2, 0
  v_readlane_b32 s21, v2, 1
  v_cvt_f32_u32 v3, s21
  v_max_f32 v3, s20, v3
  global_store_dword v9, v3, out)",
                                          [](uint32_t lane) { return lane == 0 ? 0x7fc00000U : 1; });
  EXPECT_THAT(out, testing::Each(0x3f800000));
}

TEST_P(CompilerFaults, AnUpperBoundTakesANaNBeforeALowerOneCan) {
  for (const char* cap : {"v_min_f32 v2, 1.0, v2", "v_cmp_gt_f32 vcc, 1.0, v2\nv_cndmask_b32 v2, 1.0, v2, vcc"}) {
    const std::string body = fmt::format("{}\nv_max_f32 v2, 0, v2\nglobal_store_dword v9, v2, out", cap);
    EXPECT_THAT(run_on_lanes<uint32_t>(device(), body, [](uint32_t) { return 0x7fc00000U; }), testing::Each(0x3f800000))
        << cap;
  }
}

TEST_P(CompilerFaults, AHighHalfOutlivesAMaskedWriteOfTheLowOne) {
  const auto out = run_on_lanes<uint16_t>(device(), R"(
  v_cmpx_gt_u32 vcc, 40, v1
  v_min3_f16 v2, |v2|, 4.0, 4.0 op_sel:[1,0,0,0]
  s_mov_b64 exec, -1
  v_cvt_i16_f16 v2, -v2
  global_store_short v9, v2, out)",
                                          [](uint32_t) { return 0xc0003c00U; });
  for (unsigned lane = 0; lane < wave_size; ++lane) EXPECT_EQ(static_cast<int16_t>(out[lane]), lane < 40 ? -2 : -1);
}

TEST_P(CompilerFaults, TwoMaximaKeepTheSignOfANegatedSource) {
  const auto out = run_on_lanes<int32_t>(device(),
                                         "v_sub_u32 v3, 0, v1\nv_readlane_b32 s20, v2, 0\nv_max_i32 v3, v3, "
                                         "v2\nv_max_i32 v3, s20, v3\nglobal_store_dword v9, v3, out",
                                         hashed);
  for (int lane = 0; lane < int{wave_size}; ++lane) {
    EXPECT_EQ(out[lane], std::max({-lane, static_cast<int32_t>(hashed(lane)), static_cast<int32_t>(hashed(0))}))
        << lane;
  }
}

TEST_P(CompilerFaults, AShortLoadHasNoHighHalf) {
  const auto out = run_on_lanes<uint32_t>(device(), R"(
  global_load_ushort v2, v9, in
  v_cvt_f32_f16_sdwa v2, v2 src0_sel:WORD_1
  global_store_dword v9, v2, out)",
                                          hashed, 7);
  EXPECT_THAT(out, testing::Each(0));
}

TEST_P(CompilerFaults, AShortMedianWithZeroMayBeNegative) {
  const auto out = run_on_lanes<uint32_t>(device(), R"(
  v_readlane_b32 s20, v2, 0
  v_mov_b32 v3, s20
  v_med3_i16 v2, 0, v3, v2
  global_store_dword v9, v2, out)",
                                          [](uint32_t lane) { return hashed(lane) | 0x8000; });
  for (unsigned lane = 0; lane < wave_size; ++lane) {
    EXPECT_EQ(out[lane], (hashed(lane) & 0xffff0000) | 0x8000 | std::max(hashed(0) & 0x7fff, hashed(lane) & 0x7fff))
        << lane;
  }
}

TEST_P(CompilerFaults, AChoiceKeepsANegativeZero) {
  for (const float one : {1.0F, -1.0F}) {
    const std::string body = fmt::format(R"(
  v_cmp_lt_f32 vcc, 0, v2
  v_bfrev_b32 v3, 1
  v_cndmask_b32 v3, v3, {:.1f}, vcc
  v_add_f32 v2, v2, v3
  global_store_dword v9, v2, out)",
                                         one);
    const auto out = run_on_lanes<uint32_t>(
        device(), body, [](uint32_t lane) { return std::bit_cast<uint32_t>(lane < 32 ? 4.0F : -0.0F); });
    for (unsigned lane = 0; lane < wave_size; ++lane) {
      EXPECT_EQ(out[lane], std::bit_cast<uint32_t>(lane < 32 ? 4 + one : -0.0F)) << lane;
    }
  }
}

TEST_P(CompilerFaults, TheNegationOfTheLeastShortSaturates) {
  const auto out = run_on_lanes<uint16_t>(device(), "v_sub_i16 v2, 0, v2 clamp\nglobal_store_short v9, v2, out",
                                          [](uint32_t lane) { return 0x8000 + lane; });
  for (unsigned lane = 0; lane < wave_size; ++lane) EXPECT_EQ(out[lane], std::min(0x8000 - lane, 0x7fffU)) << lane;
}

TEST(ShortNegations, AreDoneIn32Bits) {
  EXPECT_EQ(cuda::without_short_negations("\tabs.s16 \t%rs2, %rs1;\n\tneg.s32 \t%r2, %r1;"),
            "\t{ .reg .b32 wide; cvt.s32.s16 wide, %rs1; abs.s32 wide, wide; cvt.u16.u32 %rs2, wide; }\n"
            "\tneg.s32 \t%r2, %r1;\n");
}

TEST_P(CompilerFaults, AChoiceOfTheLeastHalfIsNotOne) {
  const auto out = run_on_lanes<uint32_t>(device(), R"(
  v_cmp_gt_u32 vcc, 32, v2
  v_cndmask_b32 v2, 0, 1, vcc
  v_cvt_f32_f16 v2, v2
  global_store_dword v9, v2, out)",
                                          [](uint32_t lane) { return lane; });
  for (unsigned lane = 0; lane < wave_size; ++lane) {
    EXPECT_EQ(std::bit_cast<float>(out[lane]), lane < 32 ? 0x1p-24F : 0) << lane;
  }
}

TEST_P(CompilerFaults, TheLowDwordOfAPositiveDoubleMayBeNegative) {
  const auto out = run_on_lanes<uint32_t>(device(), R"(
  v_cvt_f64_f32 v[2:3], v2 clamp
  v_max_f32 v2, 0, v2
  global_store_dword v9, v2, out)",
                                          [](uint32_t) { return 0x3f000006U; });
  EXPECT_THAT(out, testing::Each(0));
}

TEST_P(CompilerFaults, TheBitsOfAHalfAreATinyFloat) {
  const auto out = run_on_lanes<uint32_t>(
      device(), "v_add_f16 v2, v2, v2 clamp\nv_cvt_u32_f32 v2, v2\nglobal_store_dword v9, v2, out",
      [](uint32_t) { return 0x3c00U; }, 7);
  EXPECT_THAT(out, testing::Each(0));
}

class LlvmFailures : public testing::Test {
  void SetUp() override {
    if (LLVM_ADDRESS_SANITIZER_BUILD) GTEST_SKIP() << "a failure leaks what LLVM was working on";
  }
};

TEST_F(LlvmFailures, NameTheKernelAndLeaveTheDeviceUsable) {
  const Device device = Device::open({.kind = DeviceKind::cpu});
  const auto copy = [&] {
    return run_on_lanes<uint32_t>(device, "v_cvt_f32_u32 v2, v2\nglobal_store_dword v9, v2, out",
                                  [](uint32_t) { return 1U; });
  };
  {
    const ScopedSetting impossible = without_features("-64bit");
    EXPECT_THAT(message_of<Error>(copy), HasSubstr("cannot compile kernel 'k': LLVM failed: 64-bit code"));
  }
  EXPECT_THAT(copy(), testing::Each(0x3f800000));
}

TEST_F(LlvmFailures, OfEveryKindAreErrors) {
  const auto outcome = [](void (*fail)(llvm::LLVMContext&)) {
    return message_of<Error>([&] { lifter::with_llvm({}, fail); });
  };
  EXPECT_THAT(outcome([](llvm::LLVMContext&) { llvm::reportFatalInternalError("Cannot select\ndetails"); }),
              testing::EndsWith("LLVM failed: Cannot select"));
  EXPECT_THAT(outcome([](llvm::LLVMContext& context) { context.emitError("no registers"); }),
              HasSubstr("no registers"));
  EXPECT_THAT(outcome([](llvm::LLVMContext&) { llvm::report_bad_alloc_error("malloc"); }), HasSubstr("out of memory"));
}

}  // namespace
}  // namespace gcnkit::test
