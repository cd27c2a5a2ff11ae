// Each kind of failure carries its code, whatever the wording of its message.
#include "tests/support/devices.hpp"

namespace gcnkit {
namespace {

using test::throws_code;

/// A loop whose turns all differ, so that it is no deadlock.
constexpr const char* counts_for_ever = R"(
.kernel k
.args out: u32*
.vgpr zero, count
    v_mov_b32 zero, 0
    v_mov_b32 count, 0
again:
    v_add_u32 count, 1, count
    global_store_dword zero, count, out
    s_branch again
.end_kernel
)";

TEST(ErrorCodesOfOpening, AMissingDevice) {
  EXPECT_THAT([] { Device::open({.kind = DeviceKind::rocr}); }, throws_code(ErrorCode::no_device));
  EXPECT_THAT([] { Device::open({.kind = DeviceKind::cpu, .index = 1}); }, throws_code(ErrorCode::no_device));
  EXPECT_THAT([] { parse_device("abacus"); }, throws_code(ErrorCode::invalid_argument));
}

GCNKIT_ON_EACH_DEVICE(ErrorCodes);

TEST_P(ErrorCodes, OfARefusal) {
  const Kernel meet = kernel(".kernel k\n.cooperative\n.group 64\n.end_kernel");
  const uint32_t too_many = meet.residency().largest_grid().x + 64;
  EXPECT_THAT([&] { meet.launch({.grid = {too_many}}); }, throws_code(ErrorCode::not_resident));
  EXPECT_THAT([&] { meet.launch({.grid = {64}}, 1); }, throws_code(ErrorCode::invalid_argument));
  EXPECT_THAT([&] { meet.launch({.grid = {~0U, ~0U, ~0U}}); }, throws_code(ErrorCode::limit));
  EXPECT_THAT([&] { device().allocate_bytes(device().info().memory_bytes + 1); },
              throws_code(ErrorCode::out_of_memory));
}

TEST_P(ErrorCodes, OfAKernelThatCannotEnd) {
  const Event wild = kernel(counts_for_ever).launch({}, nullptr);
  EXPECT_THAT([&] { wild.wait(); }, throws_code<KernelError>(ErrorCode::fault));

  const Event starved =
      kernel(".kernel k\ns_mov_b32 m0, 0\nds_gws_sema_p gds\ns_waitcnt 0\n.end_kernel").launch({.gws_init = {{0, 0}}});
  EXPECT_THAT([&] { starved.wait(); }, throws_code<KernelError>(ErrorCode::deadlock));
}

TEST_P(ErrorCodes, OfAKernelThatIsStopped) {
  const Kernel count = kernel(counts_for_ever);
  const auto out = device().allocate<uint32_t>(1);
  EXPECT_THAT([&] { count.launch({.timeout = Seconds(0.05)}, out).wait(); },
              throws_code<KernelError>(ErrorCode::timeout));

  // The timeouts only keep a test that fails from hanging.
  const auto progress = device().allocate<uint32_t>(1);
  const Event running = count.launch({.timeout = Seconds(60)}, progress);
  const Event queued = count.launch({.timeout = Seconds(60)}, out);
  while (!running.wait_for(Seconds(0.001)) && progress.peek(0) == 0) continue;
  queued.cancel();
  running.cancel();
  EXPECT_THAT([&] { running.wait(); }, throws_code<KernelError>(ErrorCode::cancelled));
  EXPECT_THAT([&] { queued.wait(); }, throws_code<KernelError>(ErrorCode::cancelled));
}

}  // namespace
}  // namespace gcnkit
