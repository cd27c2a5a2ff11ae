#pragma once

#include <cstdint>
#include <string>

#include <gcnkit/device.hpp>

namespace wave {

enum class Method : uint8_t { plain, tuned };

/// Which kernel solves a problem, and in what shape. Every plan gives the same bits.
struct Plan {
  enum class Kernel : uint8_t { plain, tiles, strips };

  static Plan choose(const gcnkit::DeviceInfo& device, uint32_t width, uint32_t height, Method method);
  std::string description() const;

  Kernel kernel = Kernel::plain;
  unsigned depth = 1;  ///< steps between global barriers
  unsigned cells = 0;  ///< that a lane holds of each step: rows of a tile, or columns of a strip
  unsigned waves = 4;  ///< in a workgroup
  /// The most workgroups to launch. Fewer are, if no more are resident or the field has no work for them.
  unsigned groups = UINT32_MAX;
  unsigned ahead = 2;  ///< rows that a strip loads early
};

}  // namespace wave
