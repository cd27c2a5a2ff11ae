#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "inputs.hpp"

namespace wave::scene {
namespace {

// Lengths are fractions of the width.
constexpr double wavelength = 0.016;
constexpr double least_wavelength_in_cells = 8;
constexpr double beam_end = 0.33;
constexpr double lens_x = 0.46;
constexpr double lens_radius = 0.125;
constexpr double lens_index = 1.3;

double smooth_step(double t) {
  t = std::clamp(t, 0.0, 1.0);
  return t * t * (3 - 2 * t);
}

/// The indices of a row along the axes before the last.
std::vector<uint64_t> place_of(uint64_t row, const Shape& shape) {
  return shape.size() == 3 ? std::vector{row / shape[1], row % shape[1]} : std::vector{row};
}

}  // namespace

// The field starts at rest, so half of it runs left, turns at the edge and follows the other half.
Array initial(const Shape& shape) {
  // The profile waits for its first use, by which time the device has found room for the field.
  return Array::from_rows(shape, [shape, profile = std::vector<float>()](uint64_t y, std::span<float> row) mutable {
    const double period = std::max(wavelength * row.size(), least_wavelength_in_cells);
    const double end = std::max(beam_end * row.size(), 2.0);
    for (size_t x = profile.size(); x < row.size(); ++x) {
      const double envelope = smooth_step((end - x) / (0.5 * end));
      profile.push_back(static_cast<float>(std::sin(2 * std::numbers::pi * x / period) * envelope));
    }
    float taper = 1;
    for (size_t axis = 0; const uint64_t at : place_of(y, shape)) {
      const uint64_t length = shape[axis++];
      taper *= static_cast<float>(smooth_step(std::min(at, length - 1 - at) / (0.4 * length)));
    }
    std::ranges::transform(profile, row.begin(), [taper](float value) { return value * taper; });
  });
}

Array velocity(const Shape& shape, float outside_the_lens) {
  return Array::from_rows(shape, [=](uint64_t y, std::span<float> row) {
    const int width = row.size();
    const double radius = lens_radius * width;
    double aside = 0;  // the square of the distance from the beam's axis
    for (size_t axis = 0; const uint64_t at : place_of(y, shape)) aside += std::pow(at - (shape[axis++] - 1) / 2.0, 2);
    const double reach = std::sqrt(std::max(0.0, radius * radius + 4 * radius - aside));
    const auto column = [&](double across) { return std::clamp<int>(lens_x * width + across, 0, width); };
    std::ranges::fill(row, outside_the_lens);
    for (int x = column(-reach), end = column(reach + 1); x < end; ++x) {
      const double across = x - lens_x * width;
      // A rim a few cells wide reflects less than a sharp one.
      const double inside = smooth_step(0.5 + (radius * radius - across * across - aside) / (8 * radius));
      row[x] = static_cast<float>(outside_the_lens * (1 + inside * (1 / lens_index - 1)));
    }
  });
}

double travel(const Shape& shape) { return 0.57 * shape.back(); }

}  // namespace wave::scene
