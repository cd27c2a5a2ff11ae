// The copy engine's packets, sent through the render node. The encodings are written out from Linux's
// tonga_sdma_pkt_open.h and vega10_sdma_pkt_open.h, and from ROCr's sdma_registers.h.
#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include <gmock/gmock.h>

#include "tests/emulator/driver/jobs.hpp"

namespace gcnkit::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Sdma : public Jobs {
 protected:
  Sdma() : Jobs(AMDGPU_HW_IP_DMA) {}

  static uint32_t count(uint32_t n) { return generation() >= 9 ? n - 1 : n; }
};

TEST_F(Sdma, AWriteMayOverwriteItsOwnCount) { EXPECT_EQ(run({2, commands_address + 12, 0, count(1), 0xfffff}), ""); }

TEST_F(Sdma, CopiesAndFillsOver4MibOnlyOnGfx90a) {
  constexpr uint32_t dwords = (5 << 20) / 4;
  std::iota(low.begin(), low.end(), 1);
  const std::string of_copy = run({1, count(4 * dwords), 0, base, 0, base + half, 0});
  const std::string of_fill = run({11 | 2U << 30, base, 0, 0, count(4 * dwords)});
  if (options().target.processor->name != "gfx90a") {
    EXPECT_THAT(of_copy, HasSubstr("an SDMA linear copy with the bits 0x00400000 in dword 1 is not simulated"));
    EXPECT_THAT(of_fill, HasSubstr("an SDMA fill with the bits 0x00400000 in dword 4 is not simulated"));
    return;
  }
  EXPECT_EQ(of_copy + of_fill, "");
  EXPECT_THAT(high.subspan(dwords - 2, 3), ElementsAre(dwords - 1, dwords, 0));
  EXPECT_THAT(low.subspan(dwords - 1, 2), ElementsAre(0, dwords + 1));
}

TEST_F(Sdma, CopiesASubWindow) {
  std::iota(low.begin(), low.begin() + 1000, 0);
  const auto pitch = [](uint32_t elements) { return (elements - 1) << (generation() >= 9 ? 13 : 16); };
  const uint32_t bias = generation() >= 8 ? 1 : 0;
  // 2 x 2 x 2 dwords go from (3, 2, 1) of slices of 10 x 10 to (1, 0, 0) of slices of 3 x 2.
  EXPECT_EQ(run({1 | 4 << 8 | 2 << 29, base, 0, 3 | 2 << 16, 1 | pitch(10), 99, base + half, 0, 1, pitch(3), 5,
                 (2 - bias) | (2 - bias) << 16, 2 - bias}),
            "");
  EXPECT_THAT(high.first(13), ElementsAre(0, 123, 124, 0, 133, 134, 0, 223, 224, 0, 233, 234, 0));
}

TEST_F(Sdma, FillsAndWritesFromOneBufferIntoTheNext) {
  const auto around_the_seam = [&] { return std::vector{low[low.size() - 2], low.back(), high[0], high[1]}; };
  // ROCr and libdrm differ in the low bits of the count.
  for (const uint32_t bytes : {generation() >= 9 ? 4U : 8U, count(8)}) {
    EXPECT_EQ(run({11 | 2U << 30, base + half - 4, 0, bytes, bytes}), "");
    EXPECT_THAT(around_the_seam(), ElementsAre(0, bytes, bytes, 0));
  }
  EXPECT_EQ(run({2, base + half - 4, 0, count(2), 5, 6}), "");
  EXPECT_THAT(around_the_seam(), ElementsAre(0, 5, 6, 0));
  EXPECT_EQ(run({11, base + half - 1, 0, 0x12ab, count(3)}), "");
  EXPECT_THAT(around_the_seam(), ElementsAre(0, 0xab000005, 0xabab, 0));
}

TEST_F(Sdma, PollsAddsAndTellsTheTime) {
  low[0] = 0x1207;
  low[3] = 1;
  const uint32_t forever = 0xfff << 16 | 4;
  EXPECT_EQ(run({8 | 3 << 28 | 1U << 31,
                 base,
                 0,
                 7,
                 0xff,
                 forever,  // until the low byte is 7
                 8,
                 0,
                 0x80000000,
                 0,
                 0,
                 0,  // ROCr's flush of the host's cache
                 10 | 47U << 25,
                 base + 8,
                 0,
                 ~0U,
                 ~0U,
                 0,
                 0,
                 0,  // a 64-bit decrement
                 2 << 16,
                 ~0U,
                 ~0U,  // a NOP with two more dwords
                 13 | 2 << 8,
                 base + 32,
                 0,
                 5,
                 base + 4,
                 0,
                 9,
                 6,
                 0}),  // a timestamp, a fence and a trap
            "");
  EXPECT_THAT(low.first(4), ElementsAre(0x1207, 9, ~0U, 0));
  EXPECT_NE(low[8] | low[9], 0);
}

TEST_F(Sdma, RefusesByNameWhatItDoesNotDo) {
  const std::pair<std::vector<uint32_t>, const char*> cases[] = {
      {{1 | 1 << 27, 4, 0, base, 0, base + 8, 0}, "linear copy with the bits 0x08000000 in dword 0"},  // a broadcast
      {{1, 4, 1 << 16, base, 0, base + 8, 0}, "linear copy with the bits 0x00010000 in dword 2"},      // a byte swap
      {{1, 4, 0, base}, "linear copy has 7 dwords, but only 4 were submitted"},
      {{1 | 1 << 8}, "SDMA opcode 1 with sub-opcode 1"},
      {{11 | 1 << 30, base, 0, 1, 4}, "fill with the bits 0x40000000 in dword 0"},
      {{5, base + 2, 0, 1}, "fence with the bits 0x00000002 in dword 1"},
      {{10 | 15 << 25, base, 0, 1, 0, 0, 0, 0}, "SDMA atomic operation 15"},
      {{8 | 3 << 28, 0x100, 0, 1, 1, 0xfff << 16}, "poll of a register"},
      {{8 | 3 << 28 | 1U << 31, base, 0, 1, 1, 5 << 16}, "poll that gives up"},
  };
  for (const auto& [words, message] : cases) EXPECT_THAT(run(words), HasSubstr(message));
  EXPECT_THAT(low.first(4), testing::Each(0));
}

}  // namespace
}  // namespace gcnkit::test
