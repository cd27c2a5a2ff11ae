#include "gif_file.hpp"

#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <new>

#include <fmt/core.h>

#include <gcnkit/error.hpp>

namespace wave {
namespace {

// The palette is a table of media by waves. An odd number of waves puts one at zero.
constexpr int wave_levels = 41;
constexpr int medium_levels = 6;
constexpr int palette_bits = 8;

GifPixelType palette_index(Shade shade) {
  return std::lrint(shade.medium * (medium_levels - 1)) * wave_levels +
         std::lrint((shade.wave + 1) / 2 * (wave_levels - 1));
}

std::array<GifColorType, 1 << palette_bits> make_palette() {
  std::array<GifColorType, 1 << palette_bits> palette{};
  for (int medium = 0; medium < medium_levels; ++medium) {
    for (int wave = 0; wave < wave_levels; ++wave) {
      const Shade shade{2.0F * wave / (wave_levels - 1) - 1, 1.0F * medium / (medium_levels - 1)};
      const Colour colour = colour_of(shade);
      palette[palette_index(shade)] = {colour.red, colour.green, colour.blue};
    }
  }
  return palette;
}

int append(GifFileType* gif, const GifByteType* data, int size) {
  auto& encoded = *static_cast<std::vector<std::byte>*>(gif->UserData);
  const auto bytes = std::as_bytes(std::span(data, size));
  encoded.insert(encoded.end(), bytes.begin(), bytes.end());
  return size;
}

}  // namespace

GifWriter::GifWriter(const std::filesystem::path& path, Painter& painter)
    : painter_(painter),
      palette_indices_(tabulate(palette_index)),
      file_(path),
      gif_(EGifOpen(&encoded_, append, nullptr), [](GifFileType* gif) { EGifCloseFile(gif, nullptr); }) {
  if (!gif_) throw std::bad_alloc();
  auto palette = make_palette();
  const ColorMapObject colours{static_cast<int>(palette.size()), palette_bits, false, palette.data()};
  EGifSetGifVersion(gif_.get(), true);
  check(EGifPutScreenDesc(gif_.get(), painter.size().width, painter.size().height, palette_bits, 0, &colours));

  constexpr std::string_view looping_extension = "NETSCAPE2.0";
  constexpr std::array<GifByteType, 3> forever{1, 0, 0};
  check(EGifPutExtensionLeader(gif_.get(), APPLICATION_EXT_FUNC_CODE));
  check(EGifPutExtensionBlock(gif_.get(), looping_extension.size(), looping_extension.data()));
  check(EGifPutExtensionBlock(gif_.get(), forever.size(), forever.data()));
  check(EGifPutExtensionTrailer(gif_.get()));
}

void GifWriter::add_frame(unsigned hundredths_of_a_second) {
  const GraphicsControlBlock control{DISPOSE_DO_NOT, false, static_cast<int>(hundredths_of_a_second),
                                     NO_TRANSPARENT_COLOR};
  std::array<GifByteType, 4> extension{};
  EGifGCBToExtension(&control, extension.data());
  check(EGifPutExtension(gif_.get(), GRAPHICS_EXT_FUNC_CODE, extension.size(), extension.data()));

  const Size size = painter_.size();
  check(EGifPutImageDesc(gif_.get(), 0, 0, size.width, size.height, false, nullptr));
  painter_.expose();
  std::vector<GifPixelType> pixels(size.width);
  for (uint32_t y = 0; y < size.height; ++y) {
    std::ranges::transform(painter_.row(y), pixels.begin(), [&](Tone tone) { return palette_indices_[tone]; });
    check(EGifPutLine(gif_.get(), pixels.data(), size.width));
  }
  flush();
}

void GifWriter::commit() {
  gif_.reset();
  flush();
  file_.commit();
}

void GifWriter::check(int status) const {
  if (status != GIF_OK) {
    throw gcnkit::Error(fmt::format("cannot encode the animation: {}", GifErrorString(gif_->Error)));
  }
}

void GifWriter::flush() {
  file_.write(encoded_);
  encoded_.clear();
}

}  // namespace wave
