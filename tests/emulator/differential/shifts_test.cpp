// Constant shifts of 64-bit values, which `cpu` does in dwords.
#include <random>

#include "tests/emulator/differential/hosts.hpp"

namespace gcnkit::test {
namespace {

GCNKIT_ON_EACH_HOST(Shifts);

TEST_P(Shifts, MoveBitsBetweenTheHalvesByEachCount) {
  const Kernel shift = kernel(R"(
    .kernel shift
    .args in: u32*, out: u32*
    .group 64
    .vgpr at, x[2], left[2], right[2]
      v_lshlrev_b32 at, 2, local_id_x
      global_load_dword x[0], at, in
      global_load_dword x[1], at, in offset:256
    .for count, 0, 64
      v_lshlrev_b64 left, count, x
      v_lshrrev_b64 right, count, x
      v_sub_u32 left[0], left[0], right[1]
      v_sub_u32 left[1], left[1], right[0]
      v_lshl_add_u32 left[0], left[1], 1, left[0]
      global_store_dword at, left[0], out
      v_add_u32 at, 256, at
    .end_for
    .end_kernel)");
  std::vector<uint32_t> in(2 * wave_size), wanted;
  std::ranges::generate(in, std::mt19937(1));  // NOLINT(bugprone-random-generator-seed)
  for (unsigned count = 0; count < 64; ++count) {
    for (unsigned lane = 0; lane < wave_size; ++lane) {
      const uint64_t x = uint64_t{in[wave_size + lane]} << 32 | in[lane], left = x << count, right = x >> count;
      wanted.push_back(left - (right >> 32) + 2 * ((left >> 32) - right));
    }
  }
  const auto out = device().allocate<uint32_t>(wanted.size());
  shift.launch({.grid = {wave_size}}, device().upload(in), out).wait();
  EXPECT_EQ(out.download(), wanted);
}

}  // namespace
}  // namespace gcnkit::test
