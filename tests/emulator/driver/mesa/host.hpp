// What the three programs share. Each runs a shader over one buffer, whose first half holds 0, 1, 2, ... and whose
// second half takes the results, and prints the results.
#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <iterator>
#include <numeric>
#include <string>
#include <string_view>

namespace gcnkit::test {

inline constexpr uint32_t group_size = 128;
inline constexpr uint32_t group_count = 3;
inline constexpr uint32_t item_count = group_size * group_count;

struct Values {
  Values() { std::iota(in.begin(), in.end(), 0); }

  void print() const {
    for (const uint32_t value : out) std::cout << value << ' ';
  }

  std::array<uint32_t, item_count> in{};
  std::array<uint32_t, item_count> out{};
};

inline void demand(bool condition, std::string_view what) {
  if (condition) return;
  std::cerr << "failed: " << what << '\n';
  std::exit(3);
}

inline std::string contents_of(const char* path) {
  std::ifstream file(path, std::ios::binary);
  demand(file.good(), path);
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace gcnkit::test
