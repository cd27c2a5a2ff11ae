#include "painter.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

namespace wave {
namespace {

using Light = std::array<float, 3>;

/// From the deepest trough to the highest crest.
constexpr std::array<Light, 9> ramp{{{205, 250, 255},
                                     {70, 195, 245},
                                     {30, 115, 205},
                                     {20, 50, 115},
                                     {9, 11, 22},
                                     {105, 28, 52},
                                     {205, 70, 45},
                                     {250, 160, 55},
                                     {255, 240, 190}}};
constexpr Light wall{200, 208, 220};

constexpr uint32_t exposure_samples_a_side = 256;
/// This share of the moving cells stays below the scale.
constexpr double exposure_quantile = 0.98;
constexpr float slowest_fade = 0.95F;

uint32_t divide_up(uint32_t length, uint32_t step) { return (length - 1) / step + 1; }

}  // namespace

Colour colour_of(Shade shade) {
  const float position = (shade.wave + 1) / 2 * (ramp.size() - 1);
  const size_t below = std::min(static_cast<size_t>(position), ramp.size() - 2);
  const float veil = shade.medium * (0.55F + 0.45F * shade.medium * shade.medium);
  const auto channel = [&](size_t i) {
    const float light = ramp[below][i] + (ramp[below + 1][i] - ramp[below][i]) * (position - below);
    return static_cast<uint8_t>(light + (wall[i] - light) * veil);
  };
  return {channel(0), channel(1), channel(2)};
}

Painter::Painter(const Inputs& inputs, Rows field, uint32_t stride)
    : inputs_(inputs),
      field_(std::move(field)),
      stride_(stride),
      size_{divide_up(inputs.size.width, stride), divide_up(inputs.size.height, stride)},
      values_(inputs.size.width),
      velocities_(inputs.size.width),
      shades_(size_.width) {}

void Painter::expose() {
  const Size size = inputs_.size;
  std::vector<float> magnitudes{0};
  for (uint32_t y = 1; y < size.height; y += divide_up(size.height, exposure_samples_a_side)) {
    field_(y, values_);
    for (uint32_t x = 1; x < size.width; x += divide_up(size.width, exposure_samples_a_side)) {
      if (std::isfinite(values_[x])) magnitudes.push_back(std::abs(values_[x]));
    }
  }
  std::ranges::sort(magnitudes);
  const auto moving = std::ranges::lower_bound(magnitudes, magnitudes.back() / 100);
  const float scale =
      moving[static_cast<ptrdiff_t>(exposure_quantile * static_cast<double>(magnitudes.end() - moving))];
  scale_ = std::max({scale, scale_ * slowest_fade, std::numeric_limits<float>::min()});
}

std::span<const Shade> Painter::row(uint32_t y) {
  field_(y * stride_, values_);
  inputs_.velocity(y * stride_, velocities_);
  for (size_t x = 0; x < shades_.size(); ++x) {
    // A soft limit keeps both a focus and a faint echo readable.
    const float value = values_[x * stride_] / scale_;
    const float wave = std::isfinite(value) ? value / (0.5F + std::abs(value)) : 0;
    shades_[x] = {wave,
                  inputs_.fastest == 0 ? 0 : std::max(0.0F, 1 - std::abs(velocities_[x * stride_]) / inputs_.fastest)};
  }
  return shades_;
}

}  // namespace wave
