#include "inputs.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <numeric>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <gcnkit/error.hpp>
#include <gcnkit/npy.hpp>

namespace wave {
namespace {

using gcnkit::Error;

constexpr double largest_default_steps = 1e5;

float courant(float velocity, float dt, float dx) { return velocity * dt / dx; }

bool is_stable(float velocity, float dt, float dx) { return courant(velocity, dt, dx) <= std::sqrt(0.5); }

/// The search bisects in the solver's own arithmetic, so that the advice is accepted when it is followed.
float largest_stable_dt(float velocity, float dx) {
  float stable = 0;
  float unstable = std::numeric_limits<float>::max();
  while (std::nextafter(stable, unstable) != unstable) {
    const float middle = std::midpoint(stable, unstable);
    (is_stable(velocity, middle, dx) ? stable : unstable) = middle;
  }
  return stable;
}

void check_stability(const Inputs& inputs) {
  if (is_stable(inputs.fastest, inputs.dt, inputs.dx)) return;
  throw Error(fmt::format(
      "the step is unstable: v*dt/dx is {} where v is {}, which is above 1/sqrt(2); the largest stable --dt is {}",
      courant(inputs.fastest, inputs.dt, inputs.dx), inputs.fastest, largest_stable_dt(inputs.fastest, inputs.dx)));
}

class FieldFile {
 public:
  explicit FieldFile(const std::filesystem::path& path)
      : name_(path), reader_(std::make_shared<gcnkit::NpyReader>(path)) {
    const std::vector<uint64_t>& shape = reader_->layout().shape;
    if (shape.size() != 2 || std::ranges::min(shape) < least_side || std::ranges::max(shape) > largest_side) {
      throw Error(
          fmt::format("'{}' has shape ({}), but a field is real, with shape (height, width) of at least ({}, {})",
                      name_, fmt::join(shape, ", "), least_side, least_side));
    }
    size_ = {static_cast<uint32_t>(shape[1]), static_cast<uint32_t>(shape[0])};
  }

  /// Sets the size, or checks it against the one that `origin` set.
  void agree_on(std::optional<Size>& size, std::string& origin) const {
    if (!size) {
      size = size_;
      origin = fmt::format("'{}'", name_);
    }
    if (*size == size_) return;
    throw Error(fmt::format("'{}' is {}x{} (width x height), but {} is {}x{}", name_, size_.width, size_.height, origin,
                            size->width, size->height));
  }

  Rows rows() const {
    return [reader = reader_](uint32_t y, std::span<float> row) { reader->read_floats(y * row.size(), row); };
  }

  void check_finite() const { largest_magnitude(); }

  /// Throws Error at the first value that is not finite.
  float largest_magnitude() const {
    float largest = 0;
    std::vector<float> row(size_.width);
    for (uint32_t y = 0; y < size_.height; ++y) {
      reader_->read_floats(uint64_t{y} * size_.width, row);
      for (uint32_t x = 0; x < size_.width; ++x) {
        if (std::abs(row[x]) <= largest) continue;
        if (!std::isfinite(row[x])) {
          throw Error(fmt::format("'{}' holds {} at row {}, column {}", name_,
                                  std::isnan(row[x]) ? "NaN" : "infinity, or a value too large for fp32,", y, x));
        }
        largest = std::abs(row[x]);
      }
    }
    return largest;
  }

 private:
  std::string name_;
  std::shared_ptr<gcnkit::NpyReader> reader_;
  Size size_;
};

}  // namespace

Problem Inputs::problem() const {
  const auto courant_squared = [rows = velocity, dt = dt, dx = dx](uint32_t y, std::span<float> row) {
    rows(y, row);
    for (float& value : row) value = courant(value, dt, dx) * courant(value, dt, dx);
  };
  return {size.width, size.height, initial, courant_squared};
}

uint64_t Inputs::default_steps() const {
  const double cells_a_step = courant(fastest, dt, dx);
  return cells_a_step == 0 ? 1 : std::llround(std::min(scene::travel(size) / cells_a_step, largest_default_steps));
}

Inputs read_inputs(const InputOptions& options) {
  const auto* velocity_path = options.velocity ? std::get_if<std::filesystem::path>(&*options.velocity) : nullptr;
  std::optional<Size> size = options.size;
  std::string size_origin = "--size";
  std::optional<FieldFile> initial;
  std::optional<FieldFile> velocity;
  if (options.initial) initial.emplace(*options.initial).agree_on(size, size_origin);
  if (velocity_path != nullptr) velocity.emplace(*velocity_path).agree_on(size, size_origin);

  Inputs inputs{.size = size.value_or(scene::default_size), .dt = options.dt, .dx = options.dx};
  if (inputs.size.cells() > options.most_cells) {
    throw Error(gcnkit::ErrorCode::limit, fmt::format("a field of {}x{} has more than {} cells", inputs.size.width,
                                                      inputs.size.height, options.most_cells));
  }
  if (initial) initial->check_finite();
  inputs.initial = initial ? initial->rows() : scene::initial(inputs.size);
  if (velocity) {
    inputs.velocity = velocity->rows();
    inputs.fastest = velocity->largest_magnitude();
  } else if (options.velocity || initial) {
    inputs.fastest = options.velocity ? std::abs(std::get<float>(*options.velocity)) : scene::open_velocity;
    inputs.velocity = [value = inputs.fastest](uint32_t, std::span<float> row) { std::ranges::fill(row, value); };
  } else {
    inputs.velocity = scene::velocity(inputs.size);
    inputs.fastest = scene::open_velocity;
  }
  check_stability(inputs);
  return inputs;
}

}  // namespace wave
