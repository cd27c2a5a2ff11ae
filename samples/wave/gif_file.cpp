#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <new>

#include <fmt/core.h>

#include <gcnkit/error.hpp>

#include "picture_files.hpp"

namespace wave {
namespace {

// The palette is a table of media by waves. An odd number of waves puts one at zero.
constexpr int wave_levels = 41;
constexpr int medium_levels = 6;
constexpr int palette_bits = 8;
constexpr uint8_t unpainted = wave_levels * medium_levels;
constexpr size_t longest_block = 255;
/// A few samples are enough, since a frame inherits most of its scale from the one before.
constexpr uint32_t exposure_samples_a_frame_side = 96;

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
      ground_(painter.size().cells()),
      screen_(ground_.size(), unpainted),
      file_(path),
      gif_(EGifOpen(&encoded_, append, nullptr), [](GifFileType* gif) { EGifCloseFile(gif, nullptr); }) {
  if (!gif_) throw std::bad_alloc();
  const auto [width, height] = painter.size();
  for (uint32_t y = 0; y < height; ++y) painter.paint_ground(y, std::span(ground_).subspan(y * width, width));

  auto palette = make_palette();
  const ColorMapObject colours{static_cast<int>(palette.size()), palette_bits, false, palette.data()};
  EGifSetGifVersion(gif_.get(), true);
  check(EGifPutScreenDesc(gif_.get(), width, height, palette_bits, 0, &colours));

  constexpr std::string_view looping_extension = "NETSCAPE2.0";
  constexpr std::array<GifByteType, 3> forever{1, 0, 0};
  check(EGifPutExtensionLeader(gif_.get(), APPLICATION_EXT_FUNC_CODE));
  check(EGifPutExtensionBlock(gif_.get(), looping_extension.size(), looping_extension.data()));
  check(EGifPutExtensionBlock(gif_.get(), forever.size(), forever.data()));
  check(EGifPutExtensionTrailer(gif_.get()));
}

GifWriter::Box GifWriter::paint() {
  painter_.expose(exposure_samples_a_frame_side);
  const auto [width, height] = painter_.size();
  const uint8_t* const indices = palette_indices_.data();
  std::vector<uint8_t> row(width);
  Box changed{width, height, 0, 0};
  for (uint32_t y = 0; y < height; ++y) {
    const std::span tones = painter_.paint_waves(y, std::span(ground_).subspan(y * width, width));
    std::ranges::transform(tones, row.begin(), [indices](Tone tone) { return indices[tone]; });
    const std::span shown = std::span(screen_).subspan(y * width, width);
    if (std::memcmp(row.data(), shown.data(), width) == 0) continue;
    while (std::memcmp(row.data(), shown.data(), changed.left) != 0) --changed.left;
    while (std::memcmp(row.data() + changed.right, shown.data() + changed.right, width - changed.right) != 0) {
      ++changed.right;
    }
    changed.top = std::min(changed.top, y);
    changed.bottom = y + 1;
    std::ranges::copy(row, shown.begin());
  }
  return changed.bottom != 0 ? changed : Box{0, 0, 1, 1};
}

void GifWriter::put_image(Box box) {
  const uint32_t width = box.right - box.left;
  check(EGifPutImageDesc(gif_.get(), box.left, box.top, width, box.bottom - box.top, false, nullptr));
  std::vector<uint8_t> pixels;
  for (uint32_t y = box.top; y < box.bottom; ++y) {
    const auto first = screen_.begin() + y * painter_.size().width + box.left;
    pixels.insert(pixels.end(), first, first + width);
  }
  for (std::span data = lzw_.encode(pixels); !data.empty();) {
    std::array<GifByteType, 1 + longest_block> block{static_cast<GifByteType>(std::min(data.size(), longest_block))};
    std::copy_n(data.begin(), block[0], &block[1]);
    check(EGifPutCodeNext(gif_.get(), block.data()));
    data = data.subspan(block[0]);
  }
  check(EGifPutCodeNext(gif_.get(), nullptr));
}

void GifWriter::add_frame(unsigned hundredths_of_a_second) {
  const GraphicsControlBlock control{DISPOSE_DO_NOT, false, static_cast<int>(hundredths_of_a_second),
                                     NO_TRANSPARENT_COLOR};
  std::array<GifByteType, 4> extension{};
  EGifGCBToExtension(&control, extension.data());
  check(EGifPutExtension(gif_.get(), GRAPHICS_EXT_FUNC_CODE, extension.size(), extension.data()));
  put_image(paint());
  flush();
}

void GifWriter::commit() {
  gif_.reset();
  flush();
  file_.commit();
}

void GifWriter::check(int status) const {
  if (status != GIF_OK) {
    throw gcnkit::Error(gcnkit::ErrorCode::file,
                        fmt::format("cannot encode the animation: {}", GifErrorString(gif_->Error)));
  }
}

void GifWriter::flush() {
  file_.write(encoded_);
  encoded_.clear();
}

}  // namespace wave
