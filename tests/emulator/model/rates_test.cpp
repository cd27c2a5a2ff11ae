// Issue rates and latencies, as a kernel sees them, against published figures.
#include "tests/emulator/model/trial.hpp"

namespace gcnkit::test {
namespace {

/// The cycles that one more of `lines` takes in each wave of a workgroup.
double cycles_of_each(const std::string& processor, const std::string& lines, uint32_t group = 64,
                      unsigned count = 128) {
  const auto cycles = [&](unsigned n) {
    return Trial{.body = "v_mov_b32 x[15], 0\n" + times(n, lines), .processor = processor, .group = group}.cycles();
  };
  return static_cast<double>(cycles(2 * count) - cycles(count)) / count;
}

struct PublishedRate {
  const char* processor;
  const char* instruction;
  unsigned cycles;
};

TEST(Rates, AreThoseOfClrxAndTheMatrixCalculator) {
  const PublishedRate rates[] = {
      {"gfx600", "v_add_f32 x[0], x[0], x[1]", 4},
      {"gfx600", "v_fma_f32 x[0], x[0], x[1], x[2]", 4},
      {"gfx803", "v_fma_f32 x[0], x[0], x[1], x[2]", 16},
      {"gfx803", "v_mul_lo_u32 x[0], x[0], x[1]", 16},
      {"gfx803", "v_mul_u32_u24 x[0], x[0], x[1]", 4},
      {"gfx900", "v_sqrt_f32 x[0], x[1]", 16},
      {"gfx701", "v_add_f64 x[0:1], x[0:1], x[2:3]", 4},
      {"gfx600", "v_add_f64 x[0:1], x[0:1], x[2:3]", 8},
      {"gfx702", "v_mul_f64 x[0:1], x[0:1], x[2:3]", 32},
      {"gfx900", "v_fma_f64 x[0:1], x[0:1], x[2:3], x[4:5]", 64},
      {"gfx90a", "v_fma_f64 x[0:1], x[0:1], x[2:3], x[4:5]", 4},
      {"gfx702", "v_rcp_f64 x[0:1], x[2:3]", 32},
      {"gfx803", "v_lshlrev_b64 x[0:1], 1, x[0:1]", 32},
      {"gfx803", "v_div_fixup_f32 x[0], x[0], x[1], x[2]", 16},
      {"gfx803", "v_qsad_pk_u16_u8 x[0:1], x[2:3], x[4], x[6:7]", 16},
      {"gfx900", "v_swap_b32 x[0], x[1]", 8},
      {"gfx900", "v_pk_fma_f16 x[0], x[0], x[1], x[2]", 4},
      {"gfx900", "s_mul_i32 n, n, n", 4},
      {"gfx900", "s_or_saveexec_b64 before, exec", 8},
      {"gfx900", "s_load_dwordx8 s, in, 0", 8},
      {"gfx803", "ds_write_b32 at, id", 8},
      {"gfx803", "ds_write2_b32 at, id, id offset1:64", 12},
      {"gfx900", "global_store_dword at, id, out", 16},
      {"gfx908", "v_mfma_f32_32x32x2f32 a[0:15], x[0], x[1], a[0:15]", 64},
      {"gfx90a", "v_mfma_f64_16x16x4f64 sum[0:7], x[0:1], x[2:3], sum[0:7]", 32},
      {"gfx90a", "v_mfma_f32_32x32x8f16 sum, x[0:1], x[2:3], 0", 64},
      {"gfx90a", "v_mfma_f32_4x4x4f16 sum[0:3], x[0:1], x[2:3], sum[0:3]", 8},
      {"gfx942", "v_mfma_f32_32x32x8_f16 sum, x[0:1], x[2:3], sum", 32},
      {"gfx942", "v_mfma_f32_16x16x4_f32 sum[0:3], x[0], x[1], sum[0:3]", 32},
  };
  for (const auto& [processor, instruction, cycles] : rates) {
    SCOPED_TRACE(std::string(processor) + ": " + instruction);
    const std::string_view text = instruction;
    const auto cost = instruction_cost(*Target::parse(processor).processor, text.substr(0, text.find(' ')));
    EXPECT_EQ(cost.value().cycles, cycles);
    // The assembler makes a scalar load wait for the last one to its registers.
    if (!text.starts_with("s_load")) {
      EXPECT_EQ(cycles_of_each(processor, instruction), cycles);
    }
  }
}

// A run of these would also show the banks, or the waits for their results.
TEST(Rates, OfAccessesAreThoseOfClrx) {
  const std::pair<const char*, unsigned> rates[] = {
      {"s_load_dwordx16", 16},
      {"ds_read_b32", 4},
      {"ds_read2_b32", 8},
      {"ds_read_b128", 16},
      {"ds_write_b96", 16},
      {"ds_write_b128", 20},
      {"ds_add_u64", 12},
      {"ds_cmpst_rtn_b32", 12},
      {"ds_add_src2_u32", 4},
      {"ds_add_src2_u64", 8},
      {"ds_write_src2_b32", 12},
      {"ds_write_src2_b64", 20},
      {"buffer_load_dword", 8},
      {"buffer_load_dwordx2", 18},
      {"buffer_load_dwordx4", 16},
      {"buffer_atomic_add", 16},
      {"buffer_atomic_cmpswap", 32},
  };
  for (const auto& [mnemonic, cycles] : rates) {
    EXPECT_EQ(instruction_cost(*Target::parse("gfx803").processor, mnemonic).value().cycles, cycles) << mnemonic;
  }
}

TEST(Rates, BranchesAndScalarHazardsAreThoseOfClrx) {
  EXPECT_EQ(cycles_of_each("gfx803", "s_branch 1f\ns_nop 0\n1:"), 20);
  EXPECT_EQ(cycles_of_each("gfx803", "s_cbranch_execz 1f\n1:"), 4);
  EXPECT_EQ(cycles_of_each("gfx803", "s_cmp_eq_u32 n, n\ns_cbranch_scc0 1f\n1:"), 4 + 4 + 4);
  EXPECT_EQ(cycles_of_each("gfx803", "v_readfirstlane_b32 n, id\ns_mov_b32 s[0], 0"), 16 + 4);
}

TEST(Rates, WavesShareASimdButNotItsKindsOfUnit) {
  const std::string vector = "v_add_f32 x[0], x[0], x[1]\n", scalar = "s_add_u32 n, n, 1\n";
  EXPECT_EQ(cycles_of_each("gfx900", vector, 256), 4);
  EXPECT_EQ(cycles_of_each("gfx900", vector, 512), 8);
  EXPECT_EQ(cycles_of_each("gfx900", vector + scalar, 256), 8);
  EXPECT_EQ(cycles_of_each("gfx900", vector + scalar, 512), 8);
}

// The reads go to different registers, or the assembler would wait between them.
TEST(Rates, LdsTakesAReadInTwoCycles) {
  std::string reads;
  for (unsigned i = 64; i < 96; ++i) reads += fmt::format("ds_read_b32 v{}, at\n", i);
  EXPECT_EQ(cycles_of_each("gfx900", reads, 256, 8), 32 * 4 * 2);
}

TEST(Rates, VectorWorkRunsBesideHalfPrecisionProductsOnly) {
  const std::string beside = times(3, "v_add_f32 x[8], x[8], x[9]");
  EXPECT_EQ(cycles_of_each("gfx942", "v_mfma_f32_32x32x8_f16 sum, x[0:1], x[2:3], sum\n" + beside), 32);
  EXPECT_EQ(cycles_of_each("gfx942", "v_mfma_f32_32x32x2_f32 sum, x[0], x[1], sum\n" + beside), 64 + 12);
}

// gpu-benches' figures.
TEST(Latency, OfADependentLoadIsThePublishedOne) {
  const std::string chase = "global_load_dword x[15], x[15], in";
  EXPECT_NEAR(cycles_of_each("gfx908", chase), 134, 6);
  EXPECT_NEAR(cycles_of_each("gfx90a", chase), 128, 6);
  EXPECT_NEAR(cycles_of_each("gfx942", chase), 118, 6);
  EXPECT_NEAR(cycles_of_each("gfx908", chase + " glc"), 263, 6);
  EXPECT_NEAR(cycles_of_each("gfx90a", chase + " glc"), 250, 6);
  EXPECT_NEAR(cycles_of_each("gfx942", chase + " nt"), 213, 6);
}

TEST(Costs, NeedNoRun) {
  const Processor& processor = *Target::parse("gfx942").processor;
  EXPECT_EQ(describe(instruction_cost(processor, "V_EXP_F32_e32").value()), "16 cycles of the vector ALU");
  EXPECT_EQ(instruction_cost(processor, "scratch_load_dwordx4").value().cycles, 16);
  EXPECT_EQ(instruction_cost(processor, "ds_read_b128").value().unit, Unit::lds);
  EXPECT_FALSE(instruction_cost(processor, "v_nothing"));
}

TEST(Chips, EveryProcessorHasOne) {
  for (const Processor& processor : processors()) {
    EXPECT_EQ(instruction_cost(processor, "v_mov_b32").value().cycles, 4) << processor.name;
    const Device device = Device::open({.kind = DeviceKind::model, .target = Target::parse(processor.name)});
    EXPECT_THAT(device.info().name, testing::StartsWith("estimates for the "));
  }
}

}  // namespace
}  // namespace gcnkit::test
