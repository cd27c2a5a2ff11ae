// Kernels that read the modelled clock, or wait for each other by it.
#include "tests/emulator/model/trial.hpp"

namespace gcnkit::test {
namespace {

using testing::HasSubstr;

const std::string store_time = "v_mov_b32 x[0], after[0]\nglobal_store_dword at, x[0], out\n";

uint32_t ticks_of(const std::string& clock, const std::string& work, const char* processor) {
  const std::string body =
      fmt::format("{0} before\n{1}{0} after\ns_sub_u32 after[0], after[0], before[0]\n", clock, work);
  return Trial{body + store_time, processor}.run().out[0];
}

std::string failure_of(const Trial& trial, ErrorCode code) {
  try {
    trial.run();
  } catch (const KernelError& error) {
    EXPECT_EQ(error.code(), code);
    return error.what();
  }
  return "no failure";
}

TEST(Clock, CountsSleepInCyclesAndInRealTime) {
  const std::string sleep = times(256, "s_sleep 10");
  constexpr double cycles = 256 * 640;
  EXPECT_NEAR(ticks_of("s_memtime", sleep, "gfx900"), cycles, 8);
  EXPECT_NEAR(ticks_of("s_memrealtime", sleep, "gfx942"), cycles / 2100 * 100, 2);
  EXPECT_NEAR(ticks_of("s_memrealtime", sleep, "gfx90a"), cycles / 1700 * 25, 2);
}

TEST(Clock, EndsALoopThatWaitsForIt) {
  const auto result =
      Trial{"poll:\ns_memtime after\ns_cmp_lt_u32 after[0], 50000\ns_cbranch_scc1 poll\n" + store_time}.run();
  EXPECT_NEAR(result.out[0], 50050, 50);
  EXPECT_NEAR(result.estimate.cycles, 50500, 500);
}

// Wave 0 sleeps, and then sets a flag. The others spin on it, and note when they saw it.
TEST(Clock, AFlagIsSeenSoonAfterItIsSet) {
  const auto seen = [](const std::string& set, const std::string& get, uint32_t groups, uint32_t group) {
    const std::string body = fmt::format(R"(v_mov_b32 x[1], 0
      v_mov_b32 x[2], 7
      v_readfirstlane_b32 n, id
      s_cmp_eq_u32 n, 0
      s_cbranch_scc0 poll
      s_sleep 100
      {}
    poll:
      {}
      v_cmp_eq_u32 vcc, 7, x[0]
      s_cbranch_vccz poll
      s_memtime after
    )",
                                         set, get);
    return Trial{body + store_time, "gfx900", groups, group}.run().out[64];
  };
  EXPECT_NEAR(seen("global_store_dword x[1], x[2], in", "global_load_dword x[0], x[1], in glc", 2, 64), 7200, 500);
  EXPECT_NEAR(seen("ds_write_b32 x[1], x[2]", "ds_read_b32 x[0], x[1]", 1, 128), 6900, 400);
}

TEST(Clock, NobodyLeavesABarrierBeforeTheLastArrives) {
  const std::string late = "v_readfirstlane_b32 n, id\ns_cmp_eq_u32 n, 192\ns_cbranch_scc0 meet\ns_sleep 100\nmeet:\n";
  const std::string leave = "\ns_memtime after\n" + store_time;
  const std::string by_gws = "s_mov_b32 m0, 0\nv_mov_b32 x[0], 3\nds_gws_barrier x[0] gds\ns_waitcnt 0";
  for (const Trial& trial :
       {Trial{late + "s_barrier" + leave, "gfx900", 1, 256}, Trial{late + by_gws + leave, "gfx900", 4}}) {
    const std::vector<uint32_t> out = trial.run().out;
    for (unsigned wave = 0; wave < 4; ++wave) EXPECT_NEAR(out[64 * wave], 7000, 600);
  }
}

TEST(Failures, AreReportedAsOnCpu) {
  const std::string spin = "poll:\nglobal_load_dword x[0], at, in glc\nv_cmp_eq_u32 vcc, 7, x[0]\ns_cbranch_vccz poll";
  EXPECT_THAT(failure_of({spin, "gfx900", 20}, ErrorCode::deadlock), HasSubstr("trial.s:"));
  EXPECT_THAT(failure_of({"s_mov_b32 m0, 0\nds_gws_sema_p offset:1 gds\ns_waitcnt 0", "gfx900"}, ErrorCode::deadlock),
              HasSubstr("GWS"));
  EXPECT_THAT(failure_of({.body = "global_store_dword at, id, out", .groups = 9, .words = 512}, ErrorCode::fault),
              HasSubstr("at offset 2048 of a buffer of 2048 bytes"));
  const Trial endless{.body = "on:\ns_add_u32 n, n, 1\ns_branch on", .timeout = Seconds(0.05)};
  EXPECT_THAT(failure_of(endless, ErrorCode::timeout), HasSubstr("timed out"));
  const Kernel on_cpu = Device::open({.kind = DeviceKind::cpu}).load(assemble(".kernel k\n.end_kernel")).kernel();
  EXPECT_THROW(estimate(on_cpu, {}, {}), Error);
}

TEST(Profile, NamesTheLoadThatAWaitIsFor) {
  const Estimate estimate = Trial{R"(ds_read_b32 x[1], at
    global_load_dword x[0], at, in
    s_waitcnt vmcnt(0) lgkmcnt(0))"}
                                .run({.timeline = true})
                                .estimate;
  const auto wait = std::ranges::find_if(
      estimate.lines, [](const LineEstimate& line) { return line.instruction == "s_waitcnt vmcnt(0) lgkmcnt(0)"; });
  ASSERT_NE(wait, estimate.lines.end());
  EXPECT_EQ(wait->stalls.at(0).stall, Stall::vector_memory);
  EXPECT_EQ(wait->waits_for.at(0).location.line, wait->location.line - 1);

  // Every cycle of the wave is some line's, and is drawn once.
  uint64_t counted = 0, reached = estimate.timeline.front().start;
  for (const LineEstimate& line : estimate.lines) counted += line.issue_cycles + line.stall_cycles;
  for (const TimelineSlice& slice : estimate.timeline) EXPECT_EQ(slice.start, std::exchange(reached, slice.end));
  EXPECT_EQ(reached, estimate.cycles);
  EXPECT_EQ(counted, reached - estimate.timeline.front().start);
}

TEST(Profile, NamesTheUnitThatBoundsAKernel) {
  const auto bound_of = [](const std::string& turn) {
    return Trial{.body = loop(64, times(8, turn)), .group = 1024}.run().estimate.bound;
  };
  EXPECT_EQ(bound_of("v_exp_f32 x[0], x[1]"), "vector ALU");
  EXPECT_EQ(bound_of("s_add_u32 s[0], s[0], 1"), "scalar unit");
  EXPECT_EQ(bound_of("v_mfma_f32_32x32x8_f16 sum, x[0:1], x[2:3], sum"), "matrix unit");
  EXPECT_EQ(bound_of("ds_write_b32 at, id"), "LDS");
  EXPECT_EQ(bound_of("global_load_dword x[0], at, in"), "L1 cache");
  EXPECT_EQ(bound_of("s_sleep 1"), "latency");
  EXPECT_EQ(Trial{""}.run().estimate.bound, "launch");
}

}  // namespace
}  // namespace gcnkit::test
