// Turns the options into a problem that is known to be sound.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <variant>

#include <gcnkit/wave.hpp>

namespace wave {

using namespace gcnkit::wave;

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

/// The built-in scene: a beam of plane waves meets a round lens, which brings it to a focus. It scales to any size.
namespace scene {

inline constexpr Size default_size{1280, 640};
inline constexpr float open_velocity = 0.5F;  ///< outside the lens

Rows initial(Size size);
Rows velocity(Size size);

/// How far the waves should travel, in cells, for the best picture.
double travel(Size size);

}  // namespace scene
}  // namespace wave
