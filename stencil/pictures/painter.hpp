// How a field looks: crests glow orange and troughs blue, over a ground that is lighter where the medium is slower.
// A field of one sign has the colours of a crest.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include <gcnkit/recording.hpp>

namespace gcnkit::stencil::detail {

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
auto tabulate(auto function) {
  std::vector<decltype(function(Shade{}))> table(UINT16_MAX + 1);
  for (size_t tone = 0; tone < table.size(); ++tone) table[tone] = function(shade_of(tone));
  return table;
}

struct PictureSize {
  uint32_t width;
  uint32_t height;
};

class Painter {
 public:
  /// Shows as many of the rows and columns as fit. Throws Error for a field that has no picture.
  Painter(const Array& field, const Look& look, uint32_t largest_side);

  PictureSize size() const { return size_; }
  bool has_medium() const { return look_.medium.has_value(); }

  /// Fits the scale to the field as it is now. From one frame to the next the scale only falls slowly.
  void expose(uint32_t samples_a_side = 256);

  /// Paints a row's medium. It never changes, so an animation can keep the result.
  void paint_ground(uint32_t y, std::span<Tone> ground);
  /// Paints the field over that ground. The result lasts until the next call.
  std::span<const Tone> paint_waves(uint32_t y, std::span<const Tone> ground);

 private:
  /// Reads a row of the section that is shown into `values_`.
  void read_row(const Array& array, uint64_t row);
  /// The cells that a row of pixels shows.
  std::span<const float> cells_of(const Array& array, uint32_t y);

  Array field_;
  Look look_;
  uint64_t stride_ = 1;
  PictureSize size_{};
  float least_ = std::numeric_limits<float>::max();  ///< what is black, in a field of one sign
  float scale_ = 0;
  std::vector<float> values_;
  std::vector<Tone> tones_;
};

}  // namespace gcnkit::stencil::detail
