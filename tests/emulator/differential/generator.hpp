#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/emulator/differential/model.hpp"

namespace gcnkit::test {

/// A kernel whose arguments are a buffer and the number 2. Only the first workgroup does anything.
struct RandomProgram {
  /// The same seed gives the same program with every compiler and library.
  static RandomProgram of(unsigned seed);

  std::string source() const;
  /// What the buffer must hold afterwards, unless the program has no one outcome.
  std::optional<std::vector<uint8_t>> expected() const;

  std::string target;
  unsigned groups = 1;  ///< the devices optimise only for a grid of many waves
  Wave start;
  Step prologue;
  std::vector<Step> steps;
};

}  // namespace gcnkit::test
