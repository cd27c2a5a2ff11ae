// Under the simulated driver, allocations may adjoin, and one descriptor may span several of them.
#include <memory>
#include <numeric>

#include <gtest/gtest.h>

#include "emulator/cpu/lane_routines.hpp"
#include "emulator/cpu/memory.hpp"

namespace gcnkit::cpu {
namespace {

/// Each half of the words is a region.
struct TwoRegions : AddressMap {
  static constexpr uint64_t first = 0x10000, bytes_each = 512;

  std::optional<Region> find(uint64_t address) const override {
    if (address - first >= 2 * bytes_each) return std::nullopt;
    const uint64_t start = address & -bytes_each;
    return Region{start, bytes_each, reinterpret_cast<std::byte*>(words.data()) + (start - first)};
  }

  mutable std::array<uint32_t, 2 * bytes_each / 4> words{};
};

TEST(Regions, OneLoadMayReadFromTwo) {
  TwoRegions regions;
  std::iota(regions.words.begin(), regions.words.end(), 100);
  Memory memory;
  memory.attach(regions, false, nullptr);
  const auto context = std::make_unique<WorkerContext>();
  context->callbacks.lanes = lane_routines();
  Lanes offsets;
  for (uint32_t lane = 0; lane < wave_size; ++lane) offsets[lane] = 16 * lane;
  std::memcpy(context->offsets.data(), offsets.data(), sizeof offsets);
  for (const uint8_t bytes : {4, 8, 12, 16}) {
    constexpr uint32_t lanes_in_range = 60;
    ASSERT_FALSE(memory.access(*context, {.kind = {.bytes = bytes, .bounded = true},
                                          .base = TwoRegions::first,
                                          .limit = 16 * lanes_in_range,
                                          .active = ~uint64_t{0}}));
    for (uint32_t i = 0; i < regions.words.size(); ++i) {
      if (i % 4 >= bytes / 4U) continue;
      ASSERT_EQ(context->data[i % 4][i / 4], i / 4 < lanes_in_range ? regions.words[i] : 0) << i << " of " << +bytes;
    }
  }
}

}  // namespace
}  // namespace gcnkit::cpu
