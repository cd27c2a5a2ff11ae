#pragma once

#include <cstdint>

#include "solver.hpp"

namespace wave {

struct Size {
  uint32_t width = 0;
  uint32_t height = 0;

  uint64_t cells() const { return uint64_t{width} * height; }
  bool operator==(const Size&) const = default;
};

using Rows = Problem::Rows;

}  // namespace wave
