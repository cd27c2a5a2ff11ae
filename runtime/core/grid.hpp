// How a grid falls into workgroups and waves.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include <gcnkit/launch.hpp>
#include <gcnkit/target.hpp>

namespace gcnkit::detail {

inline constexpr unsigned most_waves_in_group = max_group_size / wave_size;

/// The workgroups of a grid, partial ones included.
constexpr Dim3 group_counts(Dim3 grid, Dim3 group) {
  return {(grid.x - 1) / group.x + 1, (grid.y - 1) / group.y + 1, (grid.z - 1) / group.z + 1};
}

constexpr unsigned dimensions_of(Dim3 grid) { return grid.z > 1 ? 3 : grid.y > 1 ? 2 : 1; }

constexpr unsigned waves_in(Dim3 group) { return (group.volume() + wave_size - 1) / wave_size; }

/// Workgroups are numbered along x first.
constexpr std::array<uint32_t, 3> group_id_of(uint32_t number, Dim3 counts) {
  const uint32_t row = number / counts.x;
  return {number % counts.x, row % counts.y, row / counts.y};
}

/// A workgroup at the edge of the grid may have fewer waves than the others.
constexpr unsigned waves_of_group(const std::array<uint32_t, 3>& id, Dim3 grid, Dim3 group) {
  const auto size = [&](unsigned axis) { return std::min(group[axis], grid[axis] - id[axis] * group[axis]); };
  return waves_in({size(0), size(1), size(2)});
}

}  // namespace gcnkit::detail
