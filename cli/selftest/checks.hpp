#pragma once

#include <span>
#include <string_view>

#include <gcnkit/device.hpp>

namespace gcnkit::cli {

/// Runs kernels and compares their results with plain C++.
struct Check {
  std::string_view name;
  bool needs_gws;
  /// Throws Error, saying what was wrong.
  void (*run)(const Device& device);
};

/// From the simplest up, so that the first failure says most.
std::span<const Check> selftest_checks();

}  // namespace gcnkit::cli
