// From the options to a problem that is known to be sound.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <variant>

#include "field.hpp"
#include "solver.hpp"

namespace wave {

inline constexpr uint32_t largest_side = INT32_MAX;

struct InputOptions {
  std::optional<Size> size;
  std::optional<std::filesystem::path> initial;
  std::optional<std::variant<float, std::filesystem::path>> velocity;
  float dt = 1;
  float dx = 1;
  uint64_t most_cells = max_cells;
};

struct Inputs {
  Problem problem() const;
  /// Enough for the fastest wave to cross most of the field.
  uint64_t default_steps() const;

  Size size;
  Rows initial;
  Rows velocity;
  float fastest = 0;  ///< the largest velocity, whatever its sign
  float dt = 1;
  float dx = 1;
};

/// Reads the files through once. Throws gcnkit::Error for sizes that disagree, a value that is not finite, or an
/// unstable step.
Inputs read_inputs(const InputOptions& options);

}  // namespace wave
