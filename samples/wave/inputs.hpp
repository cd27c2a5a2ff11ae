// Turns the options into a survey that is known to be sound.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <gcnkit/survey.hpp>

namespace wave {

using gcnkit::stencil::Array;
using gcnkit::stencil::Shape;
using gcnkit::wave::Survey;

inline constexpr uint64_t least_side = 3;
inline constexpr uint64_t largest_side = INT32_MAX;

struct InputOptions {
  Survey survey;  ///< the options that need no more work
  std::optional<Shape> size;
  std::optional<std::filesystem::path> initial;
  std::optional<std::variant<float, std::filesystem::path>> velocity;
  std::vector<std::string> sources;
  std::vector<std::string> receivers;
  std::optional<double> frequency;
  std::optional<std::filesystem::path> wavelet;
};

struct Inputs {
  /// Enough for the sources to sound, and for the fastest wave to cross most of the field.
  uint64_t default_steps() const;

  Survey survey;
  /// The extremes of the velocities that are not 0, whatever their sign.
  float slowest = 0;
  float fastest = 0;
  double wavelet_steps = 0;
};

/// Reads the files through once. Throws gcnkit::Error for sizes that disagree, a value that is not finite, or an
/// unstable step.
Inputs read_inputs(const InputOptions& options);

/// Places the sources and the receivers, and gives the sources their wavelet. Throws gcnkit::Error.
void add_acquisition(const InputOptions& options, Inputs& inputs);
/// A line for each kind of point that has some in the absorbing layers, which weaken them.
std::string warn_of_absorbed_points(const Survey& survey);

/// As --size has it: "640x480", with the width first.
std::string size_text(const Shape& shape);

/// The built-in scene: a beam of plane waves meets a round lens, which brings it to a focus. It scales to any size.
namespace scene {

inline const Shape default_shape{640, 1280};

Array initial(const Shape& shape);
Array velocity(const Shape& shape, float outside_the_lens);

/// How far the waves should travel, in cells, for the best picture.
double travel(const Shape& shape);

}  // namespace scene
}  // namespace wave
