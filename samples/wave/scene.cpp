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

}  // namespace

// The field starts at rest, so half of it runs left, turns at the edge and follows the other half.
Rows initial(Size size) {
  const double period = std::max(wavelength * size.width, least_wavelength_in_cells);
  const double end = std::max(beam_end * size.width, 2.0);
  std::vector<float> profile(size.width);
  for (uint32_t x = 0; x < size.width; ++x) {
    const double envelope = smooth_step((end - x) / (0.5 * end));
    profile[x] = static_cast<float>(std::sin(2 * std::numbers::pi * x / period) * envelope);
  }
  return [=](uint32_t y, std::span<float> row) {
    const auto taper = static_cast<float>(smooth_step(std::min(y, size.height - 1 - y) / (0.4 * size.height)));
    std::ranges::transform(profile, row.begin(), [taper](float value) { return value * taper; });
  };
}

Rows velocity(Size size) {
  return [size](uint32_t y, std::span<float> row) {
    const double radius = lens_radius * size.width;
    const double down = y - (size.height - 1) / 2.0;
    const double reach = std::sqrt(std::max(0.0, radius * radius + 4 * radius - down * down));
    const auto column = [&](double across) { return std::clamp<int>(lens_x * size.width + across, 0, size.width); };
    std::ranges::fill(row, open_velocity);
    for (int x = column(-reach), end = column(reach + 1); x < end; ++x) {
      const double across = x - lens_x * size.width;
      // A rim a few cells wide reflects less than a sharp one.
      const double inside = smooth_step(0.5 + (radius * radius - across * across - down * down) / (8 * radius));
      row[x] = static_cast<float>(open_velocity * (1 + inside * (1 / lens_index - 1)));
    }
  };
}

double travel(Size size) { return 0.57 * size.width; }

}  // namespace wave::scene
