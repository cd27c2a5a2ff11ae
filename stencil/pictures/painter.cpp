#include "stencil/pictures/painter.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/core.h>

#include <gcnkit/error.hpp>

#include "stencil/schedules/stencil.hpp"

namespace gcnkit::stencil::detail {
namespace {

using schedules::divide_up;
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
/// A field has both signs if the weaker reaches this share of the stronger.
constexpr float signed_share = 0.05F;

// A tone's low bits are its wave, and the rest its medium. An odd number of waves puts one at zero.
constexpr int wave_bits = 9;
constexpr int zero_wave = (1 << (wave_bits - 1)) - 1;
constexpr int last_medium = UINT16_MAX >> wave_bits;

// NOLINTNEXTLINE(bugprone-incorrect-roundings): it is not negative, and lround would not be vectorised
int nearest(float value) { return static_cast<int>(value + 0.5F); }

/// The magnitude that all but the strongest of the moving cells stay below.
float wave_scale(std::vector<float> samples) {
  for (float& sample : samples) sample = std::abs(sample);
  samples.push_back(0);
  const float least_moving = still_share * std::ranges::max(samples);
  std::erase_if(samples, [&](float magnitude) { return magnitude < least_moving; });
  const auto scale = samples.begin() + static_cast<ptrdiff_t>(exposure_quantile * samples.size());
  std::ranges::nth_element(samples, scale);
  return *scale;
}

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

Painter::Painter(const Array& field, const Look& look, uint32_t largest_side) : field_(field), look_(look) {
  const Shape& shape = field.shape;
  const auto refuse = [&](std::string_view why) {
    throw Error(fmt::format("cannot draw a field of shape {}: {}", to_string(shape), why));
  };
  if (shape.size() < 2 || shape.size() > 3 || count_cells(shape) == 0) refuse("a picture needs 2 or 3 axes");
  if (look.medium && look.medium->shape != shape) refuse("its medium has another");
  if (shape.size() == 3 && look.section >= shape[1]) refuse("the section lies outside it");
  stride_ = divide_up(std::max(shape.front(), shape.back()), largest_side);
  size_.width = divide_up(shape.back(), stride_);
  size_.height = divide_up(shape.front(), stride_);
  values_.resize(shape.back());
  tones_.resize(size_.width);
}

void Painter::read_row(const Array& array, uint64_t row) {
  const Shape& shape = array.shape;
  if (shape.size() == 3) row = row * shape[1] + look_.section.value_or(shape[1] / 2);
  array.read(row * values_.size(), values_);
}

void Painter::expose(uint32_t samples_a_side) {
  const uint64_t height = field_.shape.front(), width = field_.shape.back();
  std::vector<float> samples;
  // The outermost cells are often held at zero.
  for (uint64_t y = height > 2 ? 1 : 0; y < height; y += divide_up(height, samples_a_side)) {
    read_row(field_, y);
    for (uint64_t x = width > 2 ? 1 : 0; x < width; x += divide_up(width, samples_a_side)) {
      if (std::isfinite(values_[x])) samples.push_back(values_[x]);
    }
  }
  if (samples.empty()) samples.push_back(0);
  const auto [least, greatest] = std::ranges::minmax(samples);
  look_.as_waves |= std::min(-least, greatest) > signed_share * std::max(-least, greatest);
  least_ = std::min(least_, least);
  const float wanted = look_.as_waves ? wave_scale(samples) : greatest - least_;
  scale_ = std::max({wanted, scale_ * slowest_fade, std::numeric_limits<float>::min()});
}

std::span<const float> Painter::cells_of(const Array& array, uint32_t y) {
  read_row(array, y * stride_);
  const size_t stride = stride_;
  for (size_t x = 1; x < size_.width && stride > 1; ++x) values_[x] = values_[x * stride];
  return std::span(values_).first(size_.width);
}

// The comparisons here and in paint_waves() turn NaN into 0.
void Painter::paint_ground(uint32_t y, std::span<Tone> ground) {
  if (!look_.medium) return std::fill(ground.begin(), ground.end(), 0);
  std::ranges::transform(cells_of(*look_.medium, y), ground.begin(), [fastest = look_.fastest](float velocity) {
    const float medium = 1 - std::abs(velocity) / fastest;
    return nearest((medium > 0 ? medium : 0) * last_medium) << wave_bits;
  });
}

std::span<const Tone> Painter::paint_waves(uint32_t y, std::span<const Tone> ground) {
  const std::span values = cells_of(field_, y);
  const auto paint = [&](auto wave_of) {
    for (size_t x = 0; x < values.size(); ++x) {
      const float wave = wave_of(values[x]);
      tones_[x] = ground[x] | nearest(((std::abs(wave) <= 1 ? wave : 0) + 1) * zero_wave);
    }
  };
  if (look_.as_waves) {
    // A soft limit keeps both a focus and a faint echo readable.
    paint([scale = scale_](float value) { return value / (scale / 2 + std::abs(value)); });
  } else {
    paint([least = least_, scale = scale_](float value) { return std::clamp((value - least) / scale, 0.0F, 1.0F); });
  }
  return tones_;
}

}  // namespace gcnkit::stencil::detail
