// A kernel's launch and its random inputs.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace bench {

struct Input {
  std::shared_ptr<const void> data;
  size_t bytes;
};

/// The first argument of every kernel, which starts as zeros.
struct Output {
  enum class Type : uint8_t { integers, f32, f64 };
  Type type;
  size_t bytes;
};

struct Grid {
  std::array<uint32_t, 2> groups;
  std::array<uint32_t, 2> group;
};

struct Problem {
  Grid grid;
  Output output;
  std::vector<std::variant<Input, uint32_t, float, double>> arguments{};
  bool has_grid_barrier = false;
};

/// Picks the first of two sizes for a CPU, and the second for a GPU.
struct Size {
  bool is_for_gpu;
  uint32_t operator()(uint32_t for_cpu, uint32_t for_gpu) const { return is_for_gpu ? for_gpu : for_cpu; }
};

struct Entry {
  std::string kernel;
  std::function<Problem(Size)> make;
};

std::span<const Entry> tuned_problems();
/// These were chosen before any tuning and took no part in it, so they show whether its gains are general.
std::span<const Entry> held_out_problems();

inline uint32_t groups_for(uint32_t count, uint32_t group) { return (count + group - 1) / group; }
inline Grid workgroups(uint32_t count) { return {{count, 1}, {256, 1}}; }
inline Grid row(uint32_t items) { return workgroups(groups_for(items, 256)); }
inline Grid tiles(uint32_t width, uint32_t height, uint32_t tile_width = 16) {
  return {{groups_for(width, tile_width), groups_for(height, 256 / tile_width)}, {tile_width, 256 / tile_width}};
}

inline Output bytes(size_t count) { return {Output::Type::integers, count}; }
inline Output words(size_t count) { return bytes(4 * count); }
inline Output floats(size_t count) { return {Output::Type::f32, 4 * count}; }
inline Output doubles(size_t count) { return {Output::Type::f64, 8 * count}; }

/// Random values from `low` up to `high`.
template <class T = float>
Input noise(size_t count, double low = -1, double high = 1) {
  static uint64_t state = 1;
  const auto values = std::make_shared_for_overwrite<T[]>(count);
  for (size_t i = 0; i < count; ++i) {
    state = state * 6364136223846793005 + 1442695040888963407;
    values[i] = static_cast<T>(low + (high - low) * 0x1p-32 * static_cast<uint32_t>(state >> 32));
  }
  return {{values, values.get()}, count * sizeof(T)};
}

inline Input indices(size_t count, double end = 0x1p32) { return noise<uint32_t>(count, 0, end); }
inline Input pixels(size_t count, double end = 256) { return noise<uint8_t>(count, 0, end); }

/// The running sums of random steps, which are below `longest`.
inline Input rising(size_t count, uint32_t longest) {
  const Input steps = indices(count, longest);
  const auto* step = static_cast<const uint32_t*>(steps.data.get());
  const auto sums = std::make_shared_for_overwrite<uint32_t[]>(count);
  std::exclusive_scan(step, step + count, sums.get(), 0U);
  return {{sums, sums.get()}, steps.bytes};
}

inline Problem nbody_problem(uint32_t n) { return {row(n), floats(4 * n), {noise(4 * n, 0, 1), 0.01F, n}}; }

}  // namespace bench
