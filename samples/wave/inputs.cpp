#include "inputs.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

namespace wave {
namespace {

using gcnkit::Error;

constexpr double largest_default_steps = 1e5;
constexpr float usual_velocity = 0.5F;
/// Order 8 in three dimensions is unstable at the usual one.
constexpr float lower_velocity = 0.45F;

struct Magnitudes {
  float least = std::numeric_limits<float>::max();  ///< of those that are not 0
  float greatest = 0;
};

class FieldFile {
 public:
  explicit FieldFile(const std::filesystem::path& path) : name_(path), array_(Array::load(path)) {
    const Shape& shape = array_.shape;
    if (shape.size() < 2 || shape.size() > 3 || std::ranges::min(shape) < least_side ||
        std::ranges::max(shape) > largest_side) {
      throw Error(fmt::format(
          "'{}' has shape ({}), but a field is real, with shape (height, width) or (depth, height, width) and at least "
          "{} cells a side",
          name_, fmt::join(shape, ", "), least_side));
    }
  }

  const Array& array() const { return array_; }

  /// Sets the size, or checks it against the one that `origin` set.
  void agree_on(std::optional<Shape>& size, std::string& origin) const {
    if (!size) {
      size = array_.shape;
      origin = fmt::format("'{}'", name_);
    }
    if (*size == array_.shape) return;
    throw Error(fmt::format("'{}' is {} (width x height{}), but {} is {}", name_, size_text(array_.shape),
                            array_.shape.size() == 3 ? " x depth" : "", origin, size_text(*size)));
  }

  /// Throws Error at the first value that is not finite.
  Magnitudes magnitudes() const {
    Magnitudes found;
    std::vector<float> row(array_.shape.back());
    for (uint64_t y = 0, rows = gcnkit::stencil::count_cells(array_.shape) / row.size(); y < rows; ++y) {
      array_.read(y * row.size(), row);
      for (size_t x = 0; x < row.size(); ++x) {
        const float magnitude = std::abs(row[x]);
        if (magnitude == 0 || (magnitude >= found.least && magnitude <= found.greatest)) continue;
        if (!std::isfinite(magnitude)) refuse(row[x], y, x);
        found = {std::min(found.least, magnitude), std::max(found.greatest, magnitude)};
      }
    }
    return found;
  }

 private:
  [[noreturn]] void refuse(float value, uint64_t row, uint64_t column) const {
    const uint64_t height = array_.shape.rbegin()[1];
    throw Error(fmt::format("'{}' holds {} at {}row {}, column {}", name_,
                            std::isnan(value) ? "NaN" : "infinity, or a value too large for fp32,",
                            array_.shape.size() == 3 ? fmt::format("plane {}, ", row / height) : "", row % height,
                            column));
  }

  std::string name_;
  Array array_;
};

}  // namespace

std::string size_text(const Shape& shape) { return fmt::to_string(fmt::join(shape.rbegin(), shape.rend(), "x")); }

uint64_t Inputs::default_steps() const {
  const Shape& shape = survey.velocity.shape;
  const double cells_a_step = survey.courant_number(fastest);
  if (cells_a_step == 0) return 1;
  const double travel = survey.sources.empty() ? scene::travel(shape) : std::ranges::max(shape);
  return std::llround(std::min(std::max(travel / cells_a_step, wavelet_steps), largest_default_steps));
}

Inputs read_inputs(const InputOptions& options) {
  const auto* velocity_path = options.velocity ? std::get_if<std::filesystem::path>(&*options.velocity) : nullptr;
  std::optional<Shape> size = options.size;
  std::string size_origin = "--size";
  std::optional<FieldFile> initial;
  std::optional<FieldFile> velocity;
  if (options.initial) initial.emplace(*options.initial).agree_on(size, size_origin);
  if (velocity_path != nullptr) velocity.emplace(*velocity_path).agree_on(size, size_origin);
  const Shape shape = size.value_or(scene::default_shape);
  gcnkit::stencil::count_cells(shape);

  Inputs inputs{options.survey};
  Survey& survey = inputs.survey;
  const bool shows_the_beam = !initial && options.sources.empty();
  if (initial) initial->magnitudes();
  if (initial || shows_the_beam) survey.initial = initial ? initial->array() : scene::initial(shape);
  if (velocity) {
    const auto [least, greatest] = velocity->magnitudes();
    survey.velocity = velocity->array();
    inputs.slowest = std::min(least, greatest);
    inputs.fastest = greatest;
  } else {
    survey.velocity.shape = shape;
    const float unstated = usual_velocity <= survey.stability_limit() ? usual_velocity : lower_velocity;
    const float speed = options.velocity ? std::abs(std::get<float>(*options.velocity)) : unstated;
    survey.velocity = shows_the_beam && !options.velocity ? scene::velocity(shape, speed) : Array::filled(shape, speed);
    inputs.slowest = inputs.fastest = speed;
  }
  survey.check_stability(inputs.fastest);
  add_acquisition(options, inputs);
  return inputs;
}

}  // namespace wave
