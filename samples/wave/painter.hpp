// How a field looks: crests glow orange and troughs blue, over a ground that is lighter where the medium is slower.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <gcnkit/wave.hpp>

#include "inputs.hpp"

namespace wave {

struct Colour {
  uint8_t red, green, blue;
};

struct Shade {
  float wave;    ///< from -1 to 1
  float medium;  ///< 0 where waves are fastest, 1 where they cannot go
};

Colour colour_of(Shade shade);

/// A shade in steps too fine to see, so that a table can give its colour.
using Tone = uint16_t;

Shade shade_of(Tone tone);

/// What `function` makes of the shade of each tone.
template <class Result>
std::vector<Result> tabulate(Result function(Shade)) {
  std::vector<Result> table(UINT16_MAX + 1);
  for (size_t tone = 0; tone < table.size(); ++tone) table[tone] = function(shade_of(tone));
  return table;
}

class Painter {
 public:
  /// Shows every `stride`th row and column of `field`.
  Painter(const Inputs& inputs, Rows field, uint32_t stride);

  Size size() const { return size_; }

  /// Fits the scale to the field as it is now. From one frame to the next the scale only falls slowly.
  void expose(uint32_t samples_a_side = 256);

  /// Paints a row's medium. It never changes, so an animation can keep the result.
  void paint_ground(uint32_t y, std::span<Tone> ground);
  /// Paints the field over that ground. The result lasts until the next call.
  std::span<const Tone> paint_waves(uint32_t y, std::span<const Tone> ground);

 private:
  /// The cells that a row of pixels shows.
  std::span<const float> cells_of(const Rows& rows, uint32_t y);

  const Inputs& inputs_;
  Rows field_;
  uint32_t stride_;
  Size size_;
  float scale_ = 0;
  std::vector<float> values_;
  std::vector<Tone> tones_;
};

}  // namespace wave
