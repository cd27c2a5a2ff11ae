#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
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

/// A kernel's launch and the test of its result. Its first argument is the output, which starts as zeros.
struct Problem {
  std::string kernel;
  std::array<uint32_t, 2> groups;
  std::array<uint32_t, 2> group;
  size_t output_bytes;
  /// Says what is wrong with an output, or nothing.
  std::function<std::string(const std::byte*)> fault_in;
  std::vector<std::variant<Input, uint32_t, float, double>> arguments;
  bool has_grid_barrier = false;
};

enum class Size : uint8_t { for_cpu, for_gpu };

struct Entry {
  std::string_view name;
  Problem (*make)(Size);
  bool has_barriers = false;
  bool is_held_out = false;  ///< of tuning, to show whether its gains are general
};

std::span<const Entry> the_dozen();

Problem nbody_problem(uint32_t bodies);
Problem empty_problem();
Problem meeting_problem(uint32_t groups, uint32_t group, uint32_t turns, bool passing);

}  // namespace bench
