// What a wave is given: where its AGPRs lie, its preloaded arguments, its scratch and its LDS.
#include <numeric>

#include <fmt/format.h>

#include "tests/support/devices.hpp"

namespace gcnkit {
namespace {

constexpr std::string_view writes_both_names = R"(
.text
.globl k
.p2align 8
.type k,@function
k:
  s_load_dwordx2 s[0:1], s[0:1], 0
  v_mov_b32 v1, 0
  v_mov_b32 v7, 1
  v_mov_b32 v8, 2
  v_accvgpr_write_b32 a0, 3
  v_accvgpr_write_b32 a1, 4
  v_mov_b32 v9, 5
  s_nop 4
  v_accvgpr_read_b32 v6, a1
  s_waitcnt lgkmcnt(0)
  global_store_dwordx4 v1, v[6:9], s[0:1]
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel k
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 8
  .amdhsa_next_free_vgpr 16
  .amdhsa_next_free_sgpr 8
  {}
.end_amdhsa_kernel
)";

GCNKIT_ON_EACH_DEVICE(Registers);

TEST_P(Registers, AgprsStartAtTheAccumOffset) {
  const auto stored = [&](std::string_view target, std::string_view setting) {
    const auto out = device().allocate<uint32_t>(4);
    kernel(fmt::format(writes_both_names, setting), target).launch({.grid = {1}, .group = {1}}, out);
    return out.download();
  };
  EXPECT_THAT(stored("gfx90a", ".amdhsa_accum_offset 8"), testing::ElementsAre(5, 1, 3, 5));
  EXPECT_THAT(stored("gfx90a", ".amdhsa_accum_offset 12"), testing::ElementsAre(4, 1, 2, 5));
  EXPECT_THAT(stored("gfx908", ""), testing::ElementsAre(4, 1, 2, 5));
}

/// The code is followed by the settings of its descriptor.
constexpr std::string_view mi300_kernel = R"(
.p2align 8
k:
{}
  s_endpgm
.rodata
.amdhsa_kernel k
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_next_free_vgpr 8
  .amdhsa_next_free_sgpr 16
  .amdhsa_accum_offset 8
  {}
.end_amdhsa_kernel
)";

TEST_P(Registers, PreloadedArgumentsFollowTheUserSgprsAndSkipThePrologue) {
  const std::string source =
      fmt::format(mi300_kernel, R"(
    s_trap 2
    .p2align 8
    s_add_u32 s4, s4, s5
    s_lshl_b32 s5, s5, 2
    v_mov_b32 v0, s5
    v_mov_b32 v1, s4
    global_store_dword v0, v1, s[2:3])",
                  ".amdhsa_user_sgpr_kernarg_preload_length 3\n.amdhsa_user_sgpr_kernarg_preload_offset 2");
  for (const char* target : {"gfx90a", "gfx942", "gfx950"}) {
    const auto out = device().allocate<uint32_t>(2);
    kernel(source, target).launch({.grid = {2}, .group = {1}}, uint64_t{5}, out, 70);
    EXPECT_THAT(out.download(), testing::ElementsAre(70, 71)) << target;
  }
}

TEST_P(Registers, EachWaveHasItsOwnArchitectedScratch) {
  const std::string source = fmt::format(mi300_kernel, R"(
    s_load_dwordx2 s[0:1], s[0:1], 0
    v_lshl_add_u32 v0, s2, 7, v0
    scratch_store_dword off, v0, off offset:4
    s_waitcnt 0
    s_barrier
    scratch_load_dword v1, off, off offset:4
    v_lshlrev_b32 v0, 2, v0
    s_waitcnt 0
    global_store_dword v0, v1, s[0:1])",
                                         ".amdhsa_enable_private_segment 1\n.amdhsa_private_segment_fixed_size 8");
  std::vector<uint32_t> ids(512);
  std::iota(ids.begin(), ids.end(), 0);
  const auto out = device().allocate<uint32_t>(ids.size());
  kernel(source, "gfx942").launch({.grid = {512}, .group = {128}}, out);
  EXPECT_EQ(out.download(), ids);
}

// On `cuda` the workgroups take turns in the scratch memory, and one that is told to stop waits for it no longer.
TEST_P(Registers, ALaunchThatSurvivesItsTimeoutHasKeptEachWavesScratch) {
  const std::string source = fmt::format(mi300_kernel, R"(
    s_load_dwordx2 s[0:1], s[0:1], 0
    v_mov_b32 v0, s2
    scratch_store_dword off, v0, off
    s_waitcnt 0
    s_sleep 1
    scratch_load_dword v1, off, off
    s_waitcnt 0
    v_cmpx_ne_u32 vcc, v0, v1
    v_mov_b32 v0, 0
    v_mov_b32 v1, 1
    global_store_dword v0, v1, s[0:1])",
                                         ".amdhsa_enable_private_segment 1\n.amdhsa_private_segment_fixed_size 4");
  const auto was_lost = device().allocate<uint32_t>(1);
  const std::string outcome = test::message_of<KernelError>([&] {
    kernel(source, "gfx942").launch({.grid = {1 << 28}, .group = {64}, .timeout = Seconds(0.001)}, was_lost).wait();
  });
  if (outcome == "nothing was thrown") {
    EXPECT_EQ(was_lost.peek(0), 0U);
  } else {
    EXPECT_THAT(outcome, testing::HasSubstr("timed out"));
  }
}

TEST_P(Registers, TheWorkgroupsInfoNumbersItsWaves) {
  const std::string source = fmt::format(mi300_kernel, R"(
    s_load_dwordx2 s[0:1], s[0:1], 0
    v_lshrrev_b32 v0, 6, v0
    v_lshlrev_b32 v0, 2, v0
    v_mov_b32 v1, s3
    s_waitcnt 0
    global_store_dword v0, v1, s[0:1])",
                                         ".amdhsa_system_sgpr_workgroup_info 1");
  for (const auto& [target, second] : {std::pair{"gfx90a", 0x42}, {"gfx942", 0x100042}}) {
    const auto out = device().allocate<uint32_t>(2);
    kernel(source, target).launch({.grid = {128}, .group = {128}}, out);
    EXPECT_THAT(out.download(), testing::ElementsAre(0x80000002, second)) << target;
  }
}

TEST_P(Registers, AWorkgroupOfGfx950MayTakeAllOfTheLds) {
  // The first lane loads into the last dword, and the second past the end.
  const std::string source = fmt::format(mi300_kernel, R"(
    s_load_dwordx2 s[0:1], s[0:1], 0
    s_mov_b32 m0, 163836
    v_lshlrev_b32 v0, 2, v0
    v_add_u32 v1, m0, v0
    s_waitcnt 0
    global_load_lds_dword v0, s[0:1]
    s_waitcnt 0
    ds_read_b32 v1, v1
    s_waitcnt 0
    global_store_dword v0, v1, s[0:1] offset:8)",
                                         ".amdhsa_group_segment_fixed_size 163840");
  const auto data = device().upload(std::vector<uint32_t>{5, 6, 7, 8});
  kernel(source, "gfx950").launch({.grid = {2}, .group = {2}}, data);
  EXPECT_THAT(data.download(), testing::ElementsAre(5, 6, 5, 0));
}

}  // namespace
}  // namespace gcnkit
