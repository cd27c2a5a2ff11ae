#include "painter.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

namespace wave {
namespace {

using Light = std::array<float, 3>;

/// The colours from the deepest trough to the highest crest.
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

/// A cell below this share of the largest is not moving.
constexpr float still_share = 0.01F;
/// This share of the moving cells stays below the scale.
constexpr double exposure_quantile = 0.98;
constexpr float slowest_fade = 0.95F;

// A tone's low bits are its wave, and the rest its medium. An odd number of waves puts one at zero.
constexpr int wave_bits = 9;
constexpr int zero_wave = (1 << (wave_bits - 1)) - 1;
constexpr int last_medium = UINT16_MAX >> wave_bits;

// NOLINTNEXTLINE(bugprone-incorrect-roundings): it is not negative, and lround would not be vectorised
int nearest(float value) { return static_cast<int>(value + 0.5F); }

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

Shade shade_of(Tone tone) {
  const int wave = std::min(tone % (1 << wave_bits), 2 * zero_wave);
  return {static_cast<float>(wave - zero_wave) / zero_wave, static_cast<float>(tone >> wave_bits) / last_medium};
}

Painter::Painter(const Inputs& inputs, Rows field, uint32_t stride)
    : inputs_(inputs),
      field_(std::move(field)),
      stride_(stride),
      size_{divide_up(inputs.size.width, stride), divide_up(inputs.size.height, stride)},
      values_(inputs.size.width),
      tones_(size_.width) {}

void Painter::expose(uint32_t samples_a_side) {
  const Size size = inputs_.size;
  std::vector<float> magnitudes{0};
  for (uint32_t y = 1; y < size.height; y += divide_up(size.height, samples_a_side)) {
    field_(y, values_);
    for (uint32_t x = 1; x < size.width; x += divide_up(size.width, samples_a_side)) {
      if (std::isfinite(values_[x])) magnitudes.push_back(std::abs(values_[x]));
    }
  }
  const float least_moving = still_share * std::ranges::max(magnitudes);
  std::erase_if(magnitudes, [&](float magnitude) { return magnitude < least_moving; });
  const auto scale = magnitudes.begin() + static_cast<ptrdiff_t>(exposure_quantile * magnitudes.size());
  std::ranges::nth_element(magnitudes, scale);
  scale_ = std::max({*scale, scale_ * slowest_fade, std::numeric_limits<float>::min()});
}

std::span<const float> Painter::cells_of(const Rows& rows, uint32_t y) {
  rows(y * stride_, values_);
  const size_t stride = stride_;
  for (size_t x = 1; x < size_.width && stride > 1; ++x) values_[x] = values_[x * stride];
  return std::span(values_).first(size_.width);
}

// The comparisons here and in paint_waves() turn NaN into 0.
void Painter::paint_ground(uint32_t y, std::span<Tone> ground) {
  std::ranges::transform(cells_of(inputs_.velocity, y), ground.begin(), [fastest = inputs_.fastest](float velocity) {
    const float medium = 1 - std::abs(velocity) / fastest;
    return nearest((medium > 0 ? medium : 0) * last_medium) << wave_bits;
  });
}

std::span<const Tone> Painter::paint_waves(uint32_t y, std::span<const Tone> ground) {
  const std::span values = cells_of(field_, y);
  for (size_t x = 0; x < values.size(); ++x) {
    // A soft limit keeps both a focus and a faint echo readable.
    const float wave = values[x] / (scale_ / 2 + std::abs(values[x]));
    tones_[x] = ground[x] | nearest(((std::abs(wave) <= 1 ? wave : 0) + 1) * zero_wave);
  }
  return tones_;
}

}  // namespace wave
