// Launches of many short waves, which `cpu` runs several to a call.
#include <gmock/gmock.h>

#include "tests/emulator/differential/hosts.hpp"

namespace gcnkit::test {
namespace {

GCNKIT_ON_EACH_HOST(Batches);

// Every 23rd wave loops for long enough to poll, which ends its batch at each place in a workgroup in turn.
TEST_P(Batches, EachWorkItemRunsOnce) {
  const Kernel count = kernel(R"(
    .kernel count
    .args counts: u32*, width: u32, height: u32
    .group 64, 3
    .sgpr turns
    .vgpr x, y, sum
      v_lshl_add_u32 x, group_id_x, 6, local_id_x
      v_mad_u32_u24 y, group_id_y, 3, local_id_y
      v_mov_b32 sum, height
      v_mad_u32_u24 y, group_id_z, sum, y
      v_mad_u32_u24 x, y, width, x
      v_lshlrev_b32 y, 2, x
      v_readfirstlane_b32 turns, x
      s_mul_i32 turns, turns, 0x9e3779b1
      s_cmp_lt_u32 turns, 0xffffffff / 23
      s_cselect_b32 turns, 5001, 1
      global_load_dword sum, y, counts
    again:
      v_xor_b32 sum, x, sum
      s_sub_u32 turns, turns, 1
      s_cmp_lg_u32 turns, 0
      s_cbranch_scc1 again
      global_store_dword y, sum, counts
    .end_kernel)");
  for (const Dim3 grid : {Dim3{64 * 700, 3, 1}, Dim3{64 * 9, 12, 5}, Dim3{64 * 70 + 5, 7, 2}, Dim3{64, 60, 1}}) {
    const auto counts = device().allocate<uint32_t>(grid.volume());
    count.launch({.grid = grid}, counts, grid.x, grid.y).wait();
    const std::vector<uint32_t> found = counts.download();
    for (uint32_t i = 0; i < found.size(); ++i) ASSERT_EQ(found[i], i) << "in a grid that is " << grid.x << " wide";
  }
}

TEST_P(Batches, AFaultNamesItsOwnWave) {
  const Kernel stray = kernel(R"(
    .kernel stray
    .args out: u32*, culprit: u32
    .group 256
    .vgpr i, far
      v_lshl_add_u32 i, group_id_x, 8, local_id_x
      v_cmpx_eq_u32 vcc, culprit, i
      v_mov_b32 far, 1 << 30
      global_store_dword far, i, out
    .end_kernel)");
  const auto out = device().allocate<uint32_t>(1);
  EXPECT_THAT([&] { stray.launch({.grid = {256 * 900}}, out, 256U * 13 + 64 * 2 + 7).wait(); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("workgroup 13 wave 2 lane 7 ")));
}

// Each wave but the last of a workgroup waits for the one after it.
TEST_P(Batches, AWaveMayWaitForALaterOne) {
  const Kernel relay = kernel(R"(
    .kernel relay
    .args flags: u32*
    .group 256
    .vgpr at, seen
      v_lshl_add_u32 at, group_id_x, 8, local_id_x
      v_lshlrev_b32 at, 2, at
      v_mov_b32 seen, 0
      v_cmp_gt_u32 vcc, 192, local_id_x
      s_cbranch_vccz pass_on
    wait:
      global_load_dword seen, at, flags offset:256 glc
      v_cmp_eq_u32 vcc, 0, seen
      s_cbranch_vccnz wait
    pass_on:
      v_add_u32 seen, 1, seen
      global_store_dword at, seen, flags
    .end_kernel)");
  constexpr uint32_t items = 256 * 40;
  const auto flags = device().allocate<uint32_t>(items);
  relay.launch({.grid = {items}}, flags).wait();
  const std::vector<uint32_t> found = flags.download();
  for (uint32_t i = 0; i < items; ++i) ASSERT_EQ(found[i], 4 - i / wave_size % 4) << "at " << i;
}

}  // namespace
}  // namespace gcnkit::test
