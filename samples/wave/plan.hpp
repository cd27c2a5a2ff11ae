#pragma once

#include <cstdint>
#include <string>

#include <gcnkit/device.hpp>

#include "field.hpp"

namespace wave {

enum class Method : uint8_t { plain, tuned };

/// Which kernel solves a problem, and in what shape. Every plan gives the same bits.
struct Plan {
  enum class Kernel : uint8_t { plain, tiles, strips, bands };

  static Plan choose(const gcnkit::Device& device, uint32_t width, uint32_t height, Method method);
  std::string description() const;
  /// Whether a pass overwrites the fields that it reads, and so needs no spare pair.
  bool in_place() const { return kernel == Kernel::plain || kernel == Kernel::bands; }

  Kernel kernel = Kernel::plain;
  unsigned depth = 1;  ///< steps between global barriers
  unsigned cells = 0;  ///< to a lane: rows of a tile, or columns of a strip or of a band's block
  unsigned waves = 4;  ///< in a workgroup
  /// The most workgroups to launch. Fewer are, if no more are resident or the field has no work for them.
  unsigned groups = UINT32_MAX;
  unsigned ahead = 2;    ///< rows that a strip loads early
  bool in_runs = false;  ///< a workgroup of `plain` has a run of cells to itself
};

}  // namespace wave
