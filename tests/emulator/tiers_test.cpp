// `cpu` interprets a long kernel at first, and compiles it whole when that pays. No result may depend on when.
#include <unistd.h>

#include <filesystem>

#include <fmt/format.h>

#include "tests/emulator/settings.hpp"
#include "tests/support/devices.hpp"

namespace gcnkit {
namespace {

using testing::HasSubstr;

constexpr uint32_t additions = 1000;

/// Each turn adds the work-item's number so many times, to a sum that is in memory between turns.
Kernel long_kernel(const Device& device) {
  return device
      .load(assemble(fmt::format(R"(
.kernel sums
.args sums: u32*, turns: u32
.group 64
.vgpr id, at, sum
    v_lshl_add_u32 id, group_id_x, 6, local_id_x
    v_lshlrev_b32 at, 2, id
1:  global_load_dword sum, at, sums
.rept {}
    v_add_u32 sum, id, sum
.endr
    global_store_dword at, sum, sums
    s_sub_u32 turns, turns, 1
    s_cmp_lg_u32 turns, 0
    s_cbranch_scc1 1b
.end_kernel
)",
                                 additions)))
      .kernel();
}

void expect_sums(const Device& device, const Kernel& kernel, uint32_t items, uint32_t turns) {
  const auto sums = device.upload(std::vector<uint32_t>(items, 7));
  kernel.launch({.grid = {items}, .timeout = Seconds(30)}, sums, turns).wait();
  const std::vector<uint32_t> got = sums.download();
  for (uint32_t id = 0; id < items; ++id) ASSERT_EQ(got[id], 7 + id * additions * turns) << id;
}

/// Each test has a disk cache of its own, in which no kernel has been compiled whole.
class Tiers : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(cache_); }

  const std::string cache_ = fmt::format("{}gcnkit-tiers-{}", testing::TempDir(), getpid());
  const test::ScopedSetting own_cache_{"XDG_CACHE_HOME", cache_};
  const Device device_ = Device::open({.kind = DeviceKind::cpu, .threads = 2});
};

// The interpreter would need minutes for these two, and LLVM makes one multiplication of the additions.
TEST_F(Tiers, ALaunchOfLongWavesStartsAgainFromTheMemoryThatItFound) {
  expect_sums(device_, long_kernel(device_), 128, 30'000'000);
}

TEST_F(Tiers, ALaunchOfManyWorkgroupsChangesOverOnTheWay) {
  expect_sums(device_, long_kernel(device_), 64 * 20'000, 3000);
}

TEST_F(Tiers, LaterLaunchesAgreeWithTheFirst) {
  const Kernel kernel = long_kernel(device_);
  for (int launch = 0; launch < 3; ++launch) expect_sums(device_, kernel, 256, 1000);
}

TEST_F(Tiers, ACompilationIsWatchedAndCanBeGivenUp) {
  const auto whole = test::in_tier("whole");
  bool is_patient = false;
  const auto watch = [&](std::string_view what, Seconds) {
    if (!is_patient) throw Error(ErrorCode::cancelled, fmt::format("gave up {}", what));
  };
  const Device device = Device::open({.kind = DeviceKind::cpu, .on_compile = watch});
  const Kernel kernel = device
                            .load(assemble(R"(
.kernel sines
.args out: f32*
.group 64
.vgpr at, x
    v_lshlrev_b32 at, 2, local_id_x
    global_load_dword x, at, out
.rept 40
    v_sin_f32 x, x
.endr
    global_store_dword at, x, out
.end_kernel
)"))
                            .kernel();
  const auto out = device.upload(std::vector<float>(64, 0.25F));
  EXPECT_EQ(test::message_of<Error>([&] { kernel.launch({.grid = {64}}, out); }), "gave up kernel 'sines'");
  is_patient = true;
  kernel.launch({.grid = {64}}, out).wait();
  EXPECT_THAT(out.download(), testing::Each(0.0F));  // A quarter of a turn gives 1, and a whole turn 0.
}

TEST_F(Tiers, AnUnknownOneIsRefused) {
  const auto unknown = test::in_tier("quick");
  EXPECT_THAT(test::message_of<Error>([&] { expect_sums(device_, long_kernel(device_), 64, 1); }),
              HasSubstr("GCNKIT_CPU_TIER must be 'interpreter' or 'whole'"));
}

}  // namespace
}  // namespace gcnkit
