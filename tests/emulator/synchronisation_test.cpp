// Barriers, semaphores and hand-made waits: that they make progress, and what is said when they cannot.
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>
#include <numeric>
#include <thread>

#include "tests/support/devices.hpp"

namespace gcnkit {
namespace {

using namespace std::chrono_literals;
using test::message_of;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

/// The body starts at line 10, with `zero` and `one` set, `id` the global id and `at` four times that.
std::string with_prologue(unsigned group, const std::string& body) {
  return ".kernel k\n.args out: u32*, state: u32*, n: u32\n.group " + std::to_string(group) + R"(
.vgpr operand[2], zero, one, id, at, x
    s_mul_i32 m0, group_id_x, group_size_x
    v_add_u32 id, m0, local_id_x
    v_lshlrev_b32 at, 2, id
    v_mov_b32 zero, 0
    v_mov_b32 one, 1)" +
         body + ".end_kernel\n";
}

class Synchronisation : public test::OnEachDevice {
 protected:
  /// Nothing here may run for ever, even if the detection of deadlocks is broken.
  std::vector<uint32_t> run(unsigned group, const std::string& body, LaunchOptions options, uint32_t n = 0) const {
    const auto out = device().allocate<uint32_t>(options.grid.x);
    if (!options.timeout) options.timeout = 20s;
    kernel(with_prologue(group, body)).launch(options, out, device().allocate<uint32_t>(4), n);
    return out.download();
  }

  /// Also checks that the device still works afterwards.
  std::string failure(unsigned group, const std::string& body, const LaunchOptions& options, uint32_t n = 0) const {
    std::string message = message_of<KernelError>([&] { run(group, body, options, n); });
    EXPECT_THAT(run(64, "\n global_store_dword at, one, out\n", {.grid = {640}}), Each(1));
    return message;
  }
};
GCNKIT_RUN_ON_EACH_DEVICE(Synchronisation);

// Each round, every work-item takes the value of one in another workgroup. A round that overtook another would show.
TEST_P(Synchronisation, TheGridBarrierWorksLaunchAfterLaunch) {
  const std::string source = ".include \"gcnkit/barrier.inc\"\n" + with_prologue(128, R"(
    grid_barrier_init state
.vgpr from
    v_add_u32 from, 1000, id
    v_and_b32 from, 4095, from
    v_lshlrev_b32 from, 2, from
round:
    global_load_dword x, from, out
    grid_barrier
    global_store_dword at, x, out
    grid_barrier
    s_sub_u32 n, n, 1
    s_cmp_lg_u32 n, 0
    s_cbranch_scc1 round
)");
  for (const bool no_gws : {false, true}) {
    const Kernel rotate = device().load(assemble(source, {.no_gws = no_gws})).kernel();
    EXPECT_EQ(rotate.uses_gws(), !no_gws);
    std::vector<uint32_t> wanted(4096);
    std::iota(wanted.begin(), wanted.end(), 0);
    const auto values = device().upload(wanted);
    const auto state = device().allocate<uint32_t>(4);
    for (const unsigned stale : {0, 5, 31, 4095}) {
      rotate.launch({.grid = {4096}, .gws_init = {{0, stale}}, .timeout = 20s}, values, state, 50);
    }
    std::ranges::rotate(wanted, wanted.begin() + 4 * 50 * 1000 % 4096);
    EXPECT_EQ(values.download(), wanted);
  }
}

TEST_P(Synchronisation, ABarrierIsRearmedByItsLastArrival) {
  // All eight waves meet, and size the next round for the two that go on.
  const auto out = run(64, R"(
    s_mov_b32 m0, 0x20000
    v_mov_b32 operand[0], 1
    ds_gws_barrier operand[0] offset:1 gds
    s_cmp_ge_u32 group_id_x, 2
    s_cbranch_scc1 done
    ds_gws_barrier operand[0] offset:1 gds
    global_store_dword at, one, out
done:
)",
                       {.grid = {512}, .gws_init = {{3, 7}}});
  EXPECT_EQ(std::ranges::count(out, 1), 128);
}

constexpr const char* unguarded_increment = R"(
    global_load_dword x, zero, out glc
    v_add_u32 x, 1, x
    global_store_dword zero, x, out
    s_waitcnt vmcnt(0)
)";

TEST_P(Synchronisation, ASemaphoreIsAMutex) {
  const std::string body = std::string("\n s_mov_b32 m0, 0\n s_mov_b64 exec, 1\nagain:\n ds_gws_sema_p gds") +
                           unguarded_increment +
                           "ds_gws_sema_v gds\n s_sub_u32 n, n, 1\n s_cmp_lg_u32 n, 0\n s_cbranch_scc1 again\n";
  EXPECT_EQ(run(128, body, {.grid = {128 * 16}, .gws_init = {{0, 1}}}, 50)[0], 2U * 16 * 50);
}

TEST_P(Synchronisation, ALockOfAtomicsIsAMutex) {
  const std::string body = std::string(R"(
    s_mov_b64 exec, 1
lock:
    global_atomic_swap x, zero, one, state glc
    v_cmp_ne_u32 vcc, 0, x
    s_cbranch_vccnz lock)") +
                           unguarded_increment + "global_store_dword zero, zero, state\n";
  EXPECT_EQ(run(128, body, {.grid = {128 * 100}})[0], 200U);
}

TEST_P(Synchronisation, BulkAndFullReleasesFreeTheirWaiters) {
  // Workgroup 0 gives five permits for the others' first wait, and then frees them until all are past the second.
  const auto out = run(64, R"(
    s_mov_b32 m0, 0
    s_mov_b64 exec, 1
    s_cmp_eq_u32 group_id_x, 0
    s_cbranch_scc1 give
    ds_gws_sema_p gds
    ds_gws_sema_p offset:1 gds
    global_atomic_add zero, one, out
    s_endpgm
give:
    ds_gws_init zero offset:1 gds
    ds_gws_init zero gds
    v_mov_b32 operand[0], 5
    ds_gws_sema_br operand[0] gds
release:
    ds_gws_sema_release_all offset:1 gds
    global_load_dword x, zero, out glc
    v_cmp_gt_u32 vcc, 5, x
    s_cbranch_vccnz release
)",
                       {.grid = {64 * 6}});
  EXPECT_EQ(out[0], 5U);
}

TEST_P(Synchronisation, WavesThatEndStopCountingAtAWorkgroupBarrier) {
  const auto out = run(256, R"(
.lds word: u32[1]
    v_cmp_gt_u32 vcc, 128, local_id_x
    s_cbranch_vccz done
    v_cmpx_eq_u32 vcc, 127, local_id_x
    ds_write_b32 zero, id
    s_mov_b64 exec, -1
    s_barrier
    ds_read_b32 x, zero
    global_store_dword at, x, out
done:
)",
                       {.grid = {512}});
  EXPECT_THAT((std::array{out[0], out[128], out[256]}), ElementsAre(127, 0, 383));
}

TEST_P(Synchronisation, AGwsDeadlockSaysWhoWaitsWhere) {
  EXPECT_THAT(
      failure(128, R"(
    s_mov_b32 m0, 0
    v_cmp_eq_u32 vcc, 0, local_id_x
    s_cbranch_vccz rejoin
    ds_gws_barrier zero gds
rejoin:
    s_barrier
)",
              {.grid = {128 * 5}, .gws_init = {{0, 9}}}),
      AllOf(
          HasSubstr("kernel 'k' deadlocked"),
          HasSubstr("test.s:13: 5 waves are waiting at GWS barrier 0, which has 5 of 10 arrivals (workgroup 0 wave 0;"),
          HasSubstr("test.s:15: 5 waves are waiting at s_barrier (workgroup 0 wave 1;")));
}

TEST_P(Synchronisation, ADeadlockInAnIncludeNamesTheUsersLineToo) {
  EXPECT_THAT(
      failure(64, R"(
.include "gcnkit/barrier.inc"
    grid_barrier_init state
    grid_barrier
    s_cmp_eq_u32 group_id_x, 0
    s_cbranch_scc1 done
    grid_barrier
done:
)",
              {.grid = {128}}),
      AllOf(HasSubstr("(after test.s:14): 1 wave is waiting"), HasSubstr("has opened before, and now has 1 of 2")));
}

TEST_P(Synchronisation, AWaitForWhatNeverComesIsADeadlock) {
  EXPECT_THAT(failure(64, "\n s_mov_b32 m0, 0\n ds_gws_barrier zero offset:7 gds\n", {.grid = {64}}),
              AllOf(HasSubstr("deadlocked"), HasSubstr("GWS barrier 7, which was never initialised")));
  EXPECT_THAT(failure(64, "\n s_mov_b32 m0, 0\n ds_gws_sema_p gds\n", {.grid = {192}, .gws_init = {{0, 2}}}),
              AllOf(HasSubstr("1 wave is waiting at GWS semaphore 0, which has no permits"),
                    testing::EndsWith("2 of the 3 waves had ended")));
}

constexpr const char* spin_until_all_arrive = R"(
    s_mov_b64 exec, 1
    global_atomic_add zero, one, state
poll:
    global_load_dword x, zero, state glc
    v_cmp_gt_u32 vcc, n, x
    s_cbranch_vccnz poll
    global_store_dword at, x, out
)";

TEST_P(Synchronisation, ASpinBarrierEndsOnlyIfTheGridIsResident) {
  const uint32_t fits = kernel(with_prologue(64, spin_until_all_arrive)).residency().groups;
  EXPECT_EQ(run(64, spin_until_all_arrive, {.grid = {64 * 500}}, 500)[64 * 499], 500U);
  EXPECT_THAT(failure(64, spin_until_all_arrive, {.grid = {64 * (fits + 1)}}, fits + 1),
              AllOf(HasSubstr("deadlocked"), testing::ContainsRegex("test.s:15: [0-9]+ waves are spinning"),
                    HasSubstr("no room to begin: " + std::to_string(fits))));
}

TEST_P(Synchronisation, ASpinOnARealThatNeverChangesIsADeadlock) {
  EXPECT_THAT(failure(64, R"(
again:
    global_load_dword x, zero, state
    v_mul_f32 x, 2.0, x
    v_cmp_gt_f32 vcc, 1.0, x
    s_cbranch_vccnz again
)",
                      {.grid = {64}}),
              HasSubstr("deadlocked"));
}

// Waves that pass a turn back and forth look idle at nearly every poll, and one that counts never does.
TEST_P(Synchronisation, SlowProgressIsNoDeadlock) {
  const auto out = run(64, R"(
.sgpr turn, delay
    s_mov_b64 exec, 1
    s_mov_b32 turn, group_id_x
wait:
    global_load_dword x, zero, out glc
    v_cmp_ne_u32 vcc, turn, x
    s_cbranch_vccnz wait
    s_mov_b32 delay, 0
dawdle:
    s_sleep 1
    s_add_u32 delay, delay, 1
    s_cmp_lt_u32 delay, n
    s_cbranch_scc1 dawdle
    global_atomic_add zero, one, out
    s_add_u32 turn, turn, 2
    s_cmp_lt_u32 turn, 6
    s_cbranch_scc1 wait
)",
                       {.grid = {128}}, 1'500'000);
  EXPECT_EQ(out[0], 6U);
}

constexpr const char* count_for_years = R"(
.sgpr low, high
    s_mov_b32 low, 0
    s_mov_b32 high, 0
count:
    s_add_u32 low, low, 1
    s_addc_u32 high, high, 0
    s_cmp_lt_u32 high, n
    s_cbranch_scc1 count
)";

TEST_P(Synchronisation, ATimeoutEndsARunningKernel) {
  // Left alone it would take a minute or so.
  EXPECT_THAT(failure(64, count_for_years, {.grid = {64}, .timeout = 50ms}, 2),
              AllOf(HasSubstr("timed out after 0.05 s"), HasSubstr("test.s:17: 1 wave is running")));
}

TEST_P(Synchronisation, ATimeoutDoesNotCountTheWaitForAnotherQueue) {
  const Kernel slow = kernel(with_prologue(64, count_for_years));
  const auto launch = [&] {
    const auto out = device().allocate<uint32_t>(1);
    return slow.launch({.grid = {64}, .timeout = 100ms, .queue = device().create_queue()}, out, out, 2);
  };
  EXPECT_THROW(launch().wait(), KernelError);  // compiles it
  const auto start = std::chrono::steady_clock::now();
  std::jthread other([&] { EXPECT_THROW(launch().wait(), KernelError); });
  EXPECT_THROW(launch().wait(), KernelError);
  other.join();
  EXPECT_GE(Seconds(std::chrono::steady_clock::now() - start).count(), 0.2);
}

TEST_P(Synchronisation, CancellingEndsARunningKernel) {
  const auto out = device().allocate<uint32_t>(1);
  const Event event = kernel(with_prologue(64, count_for_years)).launch({.grid = {64}}, out, out, 2);
  EXPECT_FALSE(event.wait_for(30ms));
  EXPECT_EQ(out.peek(0), 0U);
  device().allocate<float>(1000);  // neither this nor freeing it may wait for the kernel
  EXPECT_FALSE(event.wait_for(0s));
  event.cancel();
  EXPECT_THAT(message_of<KernelError>([&] { event.wait(); }), HasSubstr("was cancelled"));
  EXPECT_NO_THROW(out.download()) << "the failure has been reported";
}

// The loop is too short for any wave to poll.
TEST(Cancelling, EndsAKernelBetweenTwoGridBarriers) {
  const Device device = Device::open({.kind = DeviceKind::cpu, .threads = 1});
  const CodeObject code = assemble(R"(
.include "gcnkit/barrier.inc"
.kernel k
.args state: u32*, steps: u32*
.group 256
.vgpr zero, step
    grid_barrier_init state
    v_mov_b32 zero, 0
    v_mov_b32 step, 0
again:
    grid_barrier
    v_add_u32 step, 1, step
    global_store_dword zero, step, steps
    v_cmp_gt_u32 vcc, 1000, step
    s_cbranch_vccnz again
.end_kernel)");
  const Kernel kernel = device.load(code).kernel();
  const auto steps = device.allocate<uint32_t>(1);
  const Event event = kernel.launch({.grid = kernel.residency().largest_grid()}, device.allocate<uint32_t>(4), steps);
  while (steps.peek(0) == 0 && !event.wait_for(1ms)) continue;
  event.cancel();
  EXPECT_THAT(message_of<KernelError>([&] { event.wait(); }), HasSubstr("was cancelled"));
}

// Waves that meet at a barrier need a stack each, and those that skip it share one.
TEST(Fibers, ALaunchThatGetsNoStacksLeavesTheDeviceUsable) {
  const Device device = Device::open({.kind = DeviceKind::cpu, .threads = 1});
  const CodeObject code = assemble(with_prologue(1024, R"(
    s_cmp_eq_u32 n, 0
    s_cbranch_scc1 met
    s_barrier
met:
    v_mov_b32 x, n
    global_store_dword at, x, out
)"));
  const Kernel kernel = device.load(code).kernel();
  const auto out = device.allocate<uint32_t>(1024);
  const auto launch = [&](uint32_t n) { kernel.launch({.grid = {1024}}, out, out, n).wait(); };
  launch(0);

  rlimit usual{};
  getrlimit(RLIMIT_AS, &usual);
  rlim_t pages_mapped = 0;
  std::ifstream("/proc/self/statm") >> pages_mapped;
  const rlimit tight{pages_mapped * getpagesize() + (6 << 20), usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_AS, &tight), 0);
  const std::string message = message_of<Error>([&] { launch(1); });
  setrlimit(RLIMIT_AS, &usual);
  EXPECT_THAT(message, HasSubstr("out of memory"));

  launch(2);
  EXPECT_THAT(out.download(), Each(2));
}

TEST_P(Synchronisation, AFaultFreesTheWavesThatWaitForIt) {
  EXPECT_THAT(failure(128, R"(
    s_mov_b32 m0, 0
    global_store_dword at, one, out offset:4
    s_barrier
    ds_gws_barrier zero gds
)",
                      {.grid = {128 * 3}, .gws_init = {{0, 5}}}),
              AllOf(HasSubstr("test.s:11: kernel 'k' faulted: workgroup 2 wave 1 lane 63 stored 4 bytes"),
                    HasSubstr("at offset 1536 of a buffer of 1536 bytes (argument 'out')")));
}

}  // namespace
}  // namespace gcnkit
