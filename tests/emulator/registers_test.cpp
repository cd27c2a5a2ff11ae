// Where the AGPRs lie among the VGPRs.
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

}  // namespace
}  // namespace gcnkit
