// Launches that are timed from a sample of their workgroups.
#include "tests/emulator/model/trial.hpp"

namespace gcnkit::test {
namespace {

/// It updates its buffer in place, so a sample that was not undone would show.
const Trial updating{.body = "global_load_dword x[0], at, out\n" + loop(24, times(8, "v_add_u32 x[0], x[0], id")) +
                             "global_store_dword at, x[0], out",
                     .groups = 4099,
                     .group = 256,
                     .lds_bytes = 4,
                     .words = 4099 * 256};

TEST(Sampling, LeavesTheResultsOfOneRunAndCostsLittleAccuracy) {
  const Trial::Result sampled = updating.run(), whole = updating.run({.samples = false});
  EXPECT_LT(sampled.estimate.timed_groups, updating.groups / 4);
  EXPECT_EQ(whole.estimate.timed_groups, updating.groups);
  EXPECT_NEAR(sampled.estimate.cycles, whole.estimate.cycles, 0.05 * whole.estimate.cycles);
  std::vector<uint32_t> expected(updating.words);
  for (uint32_t i = 0; i < expected.size(); ++i) expected[i] = 24 * 8 * i;
  EXPECT_TRUE(sampled.out == expected);
  EXPECT_TRUE(whole.out == expected);
}

// A second launch reads the counters. Workgroup 0 is in every sample.
TEST(Sampling, UndoesEveryKindOfUpdate) {
  const std::pair<std::string, std::string> kinds[] = {
      {"global_atomic_add at, x[1], in", "global_load_dword x[0], at, in"},
      {"s_mov_b32 s[0], 1\ns_atomic_add s[0], in, 0", "global_load_dword x[0], at, in"},
      {"s_load_dword s[0], in, 0\ns_add_u32 s[0], s[0], 1\ns_store_dword s[0], in, 0\ns_dcache_wb",
       "global_load_dword x[0], at, in"},
      {"s_mov_b32 m0, 1024\nds_add_u32 at, x[1] gds", "s_mov_b32 m0, 1024\nds_read_b32 x[0], at gds"},
  };
  for (const auto& [update, read] : kinds) {
    SCOPED_TRACE(update);
    const Device device = Device::open({.kind = DeviceKind::model, .target = Target::parse("gfx900")});
    const std::vector<Argument> buffers{device.allocate<uint32_t>(64), device.allocate<uint32_t>(64)};
    const auto run = [&](const std::string& body, uint32_t groups) {
      const Kernel kernel = device.load(assemble(Trial{body}.source(), {.target = device.target()})).kernel();
      return estimate(kernel, {.grid = {64 * groups}}, buffers).timed_groups;
    };
    const std::string in_first_group = "s_cmp_eq_u32 group_id_x, 0\ns_cbranch_scc0 done\n" + update + "\ndone:";
    EXPECT_LT(run(times(200, "v_mov_b32 x[1], 1") + in_first_group, 30000), 30000);
    run(read + "\nglobal_store_dword at, x[0], out", 1);
    uint32_t count = 0;
    std::get<RawBuffer>(buffers[1].content).read_bytes(std::as_writable_bytes(std::span(&count, 1)));
    EXPECT_EQ(count, 1);
  }
}

TEST(Sampling, GivesTheSameCyclesWhereverTheBuffersLie) {
  const Device device = Device::open({.kind = DeviceKind::model, .target = Target::parse(updating.processor)});
  const Kernel kernel = device.load(assemble(updating.source(), {.target = device.target()})).kernel();
  const auto time = [&] {
    const auto in = device.allocate<uint32_t>(updating.words), out = device.allocate<uint32_t>(updating.words);
    return kernel.launch({.grid = {updating.words}}, in, out).wait();
  };
  EXPECT_EQ(time(), time());
}

TEST(Sampling, SeesWorkThatGrowsAlongTheGrid) {
  const Trial triangle{.body = "s_lshr_b32 n, group_id_x, 8\nagain:\n" + times(16, "v_exp_f32 x[0], x[1]") +
                               "s_sub_u32 n, n, 1\ns_cbranch_scc0 again",
                       .processor = "gfx900",
                       .groups = 16384,
                       .lds_bytes = 4};
  // A turn holds one of the 256 SIMDs for 256 cycles, and a workgroup has 32.5 on average.
  constexpr double least = 16384 * 32.5;
  const Estimate estimate = triangle.run().estimate;
  EXPECT_LT(estimate.timed_groups, triangle.groups);
  EXPECT_NEAR(estimate.cycles, 1.05 * least, 0.1 * least);
}

// Each workgroup waits for the count of the one before it, in a loop whose barrier hides that it spins.
TEST(Sampling, GivesWayWhereAWorkgroupWaitsForAnother) {
  for (const std::string read : {"global_load_dword x[0], x[1], out glc", "global_atomic_or x[0], x[1], x[2], out glc",
                                 "buffer_wbinvl1\nglobal_load_dword x[0], x[1], out"}) {
    const Trial chain{.body = fmt::format(R"(s_mov_b64 exec, 1
        v_lshlrev_b32 x[1], 2, group_id_x
        v_mov_b32 x[2], 0
      again:
        {}
        s_barrier
        v_cmp_ne_u32 vcc, group_id_x, x[0]
        s_cbranch_vccnz again
        v_add_u32 x[0], 1, x[0]
        global_store_dword x[1], x[0], out offset:4)",
                                          read),
                      .processor = "gfx900",
                      .groups = 16,
                      .group = 128};
    const Trial::Result result = chain.run();
    EXPECT_EQ(result.estimate.timed_groups, chain.groups) << read;
    EXPECT_EQ(result.out[chain.groups], chain.groups) << read;
  }
}

TEST(Sampling, CountsEveryAtomicOnOneCounter) {
  const auto cycles = [](uint32_t groups) {
    return Trial{"v_mov_b32 at, 0\n" + times(4, "global_atomic_add at, id, out"), "gfx90a", groups, 256, 4}.cycles();
  };
  EXPECT_NEAR(static_cast<double>(cycles(65536)) / cycles(512), 128, 6);
}

}  // namespace
}  // namespace gcnkit::test
