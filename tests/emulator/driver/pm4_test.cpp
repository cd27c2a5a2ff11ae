// The command processor's packets, sent through the render node. The encodings are written out from Mesa's sid.h.
#include <numeric>

#include <gmock/gmock.h>

#include "tests/emulator/driver/jobs.hpp"

namespace gcnkit::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Dwords = std::vector<uint32_t>;

Dwords operator+(Dwords first, const Dwords& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Dwords pm4_packet(uint32_t opcode, const Dwords& body) {
  return Dwords{0xc0000000 | static_cast<uint32_t>(body.size() - 1) << 16 | opcode << 8} + body;
}

Dwords write_data(uint32_t address, uint32_t value) { return pm4_packet(0x37, {5 << 8, address, 0, value}); }

class Pm4 : public Jobs {
 protected:
  Pm4() : Jobs(AMDGPU_HW_IP_COMPUTE) {}
};

TEST_F(Pm4, CopiesAndFills) {
  std::iota(low.begin(), low.begin() + 4, 1);
  const Dwords copy = pm4_packet(0x50, {0, base, 0, base + half, 0, 12});
  const Dwords fill = pm4_packet(0x50, {2 << 29, 9, 0, base + half + 16, 0, 8});
  const Dwords copy_qword = pm4_packet(0x40, {1 | 5 << 8 | 1 << 16, base + 8, 0, base + half + 24, 0});
  EXPECT_EQ(run(copy + fill + copy_qword), "");
  EXPECT_THAT(high.first(9), ElementsAre(1, 2, 3, 0, 9, 9, 3, 4, 0));
}

TEST_F(Pm4, AChainedBufferTakesThePlaceOfTheRest) {
  const Dwords last = write_data(base, 1);
  std::ranges::copy(last, high.begin());
  const auto size = static_cast<uint32_t>(last.size());
  EXPECT_EQ(run(pm4_packet(0x3f, {base + half, 0, size | 1 << 20}) + write_data(base + 4, 2)), "");
  EXPECT_THAT(low.first(2), ElementsAre(1, 0));
  EXPECT_EQ(run(pm4_packet(0x3f, {base + half, 0, size}) + write_data(base + 4, 2)), "");
  EXPECT_THAT(low.first(2), ElementsAre(1, 2));
}

TEST_F(Pm4, SkipsByAConditionOrAPredicate) {
  high[2] = 1;
  const auto if_set = [](uint32_t address, const Dwords& then) {
    return pm4_packet(0x22, {address, 0, 0, static_cast<uint32_t>(then.size())}) + then;
  };
  const auto predicated = [](uint32_t address, Dwords then) {
    constexpr uint32_t if_qword_is_set = 3 << 16 | 1 << 8;
    then[0] |= 1;
    return pm4_packet(0x20,
                      generation() >= 9 ? Dwords{if_qword_is_set, address, 0} : Dwords{address, if_qword_is_set}) +
           then;
  };
  const uint32_t clear = base + half, set = clear + 8;
  EXPECT_EQ(run(if_set(clear, write_data(base, 1)) + if_set(set, write_data(base + 4, 2)) +
                predicated(set, write_data(base + 8, 3)) + predicated(clear, write_data(base + 12, 4)) +
                write_data(base + 16, 5)),
            "");
  EXPECT_THAT(low.first(5), ElementsAre(0, 2, 3, 0, 5));
}

TEST_F(Pm4, AMaskTakesComputeUnitsAway) {
  constexpr uint32_t s_endpgm = 0xbf810000;
  high[0] = s_endpgm;
  const auto dispatch_under = [](uint32_t mask) {
    const auto set = [](uint32_t first, const Dwords& values) { return pm4_packet(0x76, Dwords{first} + values); };
    return set(0x207, {1, 1, 1}) + set(0x20c, {(base + half) >> 8, 0}) + set(0x212, {0, 0}) + set(0x22d, {0}) +
           set(0x215, {0, 0, mask, 0, 0, 0}) + set(0x225, {0, 0, 0, 0}) + pm4_packet(0x15, {1, 1, 1, 5});
  };
  EXPECT_EQ(run(dispatch_under(1)), "");
  EXPECT_THAT(run(dispatch_under(1U << 31)), HasSubstr("no compute unit"));
}

TEST_F(Pm4, ASparseRangeReadsAsZerosAndMayBeRebound) {
  const auto change = [&](uint32_t operation, uint32_t flags, uint32_t page) {
    return call(DRM_IOCTL_AMDGPU_GEM_VA,
                drm_amdgpu_gem_va{
                    .operation = operation, .flags = flags, .va_address = base + half + 4096 * page, .map_size = 4096});
  };
  const auto fetch = [](uint32_t page) {
    return pm4_packet(0x40, {1 | 5 << 8, base + half + 4096 * page, 0, base + 4 * page, 0});
  };
  for (uint32_t page = 0; page < 3; ++page) high[1024 * page] = low[page] = page + 1;
  EXPECT_EQ(change(AMDGPU_VA_OP_MAP, AMDGPU_VM_PAGE_PRT, 1), EINVAL);
  EXPECT_EQ(change(AMDGPU_VA_OP_REPLACE, AMDGPU_VM_PAGE_PRT, 1), 0);
  EXPECT_EQ(run(fetch(0) + fetch(1) + fetch(2)), "");
  EXPECT_THAT(low.first(3), ElementsAre(1, 0, 3));
  EXPECT_EQ(change(AMDGPU_VA_OP_CLEAR, 0, 2), 0);
  EXPECT_EQ(change(AMDGPU_VA_OP_MAP, AMDGPU_VM_PAGE_PRT, 2), 0);
}

TEST_F(Pm4, RefusesByNameWhatItDoesNotDo) {
  EXPECT_THAT(run(pm4_packet(0x69, {0, 0})), HasSubstr("PM4 packet 0x69"))
      << "only the graphics ring has these registers";
  EXPECT_THAT(run(pm4_packet(0x50, {1 << 20, base, 0, 0, 0, 4})), HasSubstr("GDS"));
  EXPECT_THAT(run(pm4_packet(0x15, {1, 1, 1, 1 | 1 << 3})), HasSubstr("ordered append"));
  EXPECT_THAT(run(write_data(base + 2, 1)), HasSubstr("not a multiple of 4"));
  EXPECT_THAT(run(pm4_packet(0x16, {0, 1})), HasSubstr("needs a base"));
  EXPECT_THAT(run(pm4_packet(0x3c, {3, 0, 0})), HasSubstr("malformed"));
}

}  // namespace
}  // namespace gcnkit::test
