#pragma once

#include <cstdint>
#include <functional>
#include <span>

namespace wave {

inline constexpr uint32_t least_side = 3;

struct Size {
  uint32_t width = 0;
  uint32_t height = 0;

  uint64_t cells() const { return uint64_t{width} * height; }
  bool operator==(const Size&) const = default;
};

/// A field that is given a row at a time, so that only the device holds it whole.
using Rows = std::function<void(uint32_t y, std::span<float> row)>;

inline uint32_t divide_up(uint64_t count, uint64_t size) { return (count + size - 1) / size; }

}  // namespace wave
