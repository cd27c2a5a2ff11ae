#include <gif_lib.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <new>
#include <vector>

#include <fmt/core.h>

#include <gcnkit/error.hpp>
#include <gcnkit/files.hpp>

#include "stencil/pictures/field_file.hpp"
#include "stencil/pictures/lzw.hpp"
#include "stencil/pictures/painter.hpp"

namespace gcnkit::stencil::detail {
namespace {

constexpr int palette_bits = 8;
constexpr uint8_t unpainted = 255;
constexpr size_t longest_block = 255;
constexpr uint32_t largest_frame_side = 1024;
constexpr unsigned frame_hundredths = 4;
constexpr unsigned last_frame_hundredths = 150;
/// A few samples are enough, since a frame inherits most of its scale from the one before.
constexpr uint32_t exposure_samples_a_frame_side = 96;

/// A table of media by waves. An odd number of waves puts one at zero.
struct Palette {
  GifPixelType index_of(Shade shade) const {
    return std::lrint(shade.medium * (media - 1)) * waves + std::lrint((shade.wave + 1) / 2 * (waves - 1));
  }

  std::array<GifColorType, 1 << palette_bits> colours() const {
    std::array<GifColorType, 1 << palette_bits> table{};
    for (int medium = 0; medium < media; ++medium) {
      for (int wave = 0; wave < waves; ++wave) {
        const Shade shade{2.0F * wave / (waves - 1) - 1, 1.0F * medium / std::max(media - 1, 1)};
        const Colour colour = colour_of(shade);
        table[index_of(shade)] = {colour.red, colour.green, colour.blue};
      }
    }
    return table;
  }

  int media;
  int waves;
};

constexpr Palette with_medium{6, 41}, without_medium{1, 127};

int append_gif(GifFileType* gif, const GifByteType* data, int size) {
  auto& encoded = *static_cast<std::vector<std::byte>*>(gif->UserData);
  const auto bytes = std::as_bytes(std::span(data, size));
  encoded.insert(encoded.end(), bytes.begin(), bytes.end());
  return size;
}

/// An animation that loops.
class GifFile final : public FieldFile {
 public:
  GifFile(const std::filesystem::path& path, const Array& field, const Look& look);

  void add_frame() override { put_frame(frame_hundredths); }
  void finish(const std::function<void()>& on_part) override;
  void commit() override { file_.commit(); }

 private:
  struct Box {
    uint32_t left, top, right, bottom;
  };

  /// Brings `screen_` up to date. Returns a box round all that changed, of at least a pixel.
  Box paint();
  void put_image(Box box);
  void put_frame(unsigned hundredths_of_a_second);
  void check(int status) const;
  void flush();

  Painter painter_;
  Palette palette_;
  std::vector<uint8_t> palette_indices_;  ///< by tone
  std::vector<Tone> ground_;
  std::vector<uint8_t> screen_;  ///< what the frames so far show
  LzwEncoder lzw_;
  OutputFile file_;
  std::vector<std::byte> encoded_;
  std::unique_ptr<GifFileType, void (*)(GifFileType*)> gif_;
};

GifFile::GifFile(const std::filesystem::path& path, const Array& field, const Look& look)
    : painter_(field, look, largest_frame_side),
      palette_(painter_.has_medium() ? with_medium : without_medium),
      palette_indices_(tabulate([this](Shade shade) { return palette_.index_of(shade); })),
      ground_(painter_.size().width * painter_.size().height),
      screen_(ground_.size(), unpainted),
      file_(path),
      gif_(EGifOpen(&encoded_, append_gif, nullptr), [](GifFileType* gif) { EGifCloseFile(gif, nullptr); }) {
  if (!gif_) throw std::bad_alloc();
  const auto [width, height] = painter_.size();
  for (uint32_t y = 0; y < height; ++y) painter_.paint_ground(y, std::span(ground_).subspan(y * width, width));

  auto palette = palette_.colours();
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

GifFile::Box GifFile::paint() {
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

void GifFile::put_image(Box box) {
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

void GifFile::put_frame(unsigned hundredths_of_a_second) {
  const GraphicsControlBlock control{DISPOSE_DO_NOT, false, static_cast<int>(hundredths_of_a_second),
                                     NO_TRANSPARENT_COLOR};
  std::array<GifByteType, 4> extension{};
  EGifGCBToExtension(&control, extension.data());
  check(EGifPutExtension(gif_.get(), GRAPHICS_EXT_FUNC_CODE, extension.size(), extension.data()));
  put_image(paint());
  flush();
}

void GifFile::finish(const std::function<void()>& /*on_part*/) {
  put_frame(last_frame_hundredths);
  gif_.reset();
  flush();
}

void GifFile::check(int status) const {
  if (status != GIF_OK) {
    throw Error(ErrorCode::file, fmt::format("cannot encode the animation: {}", GifErrorString(gif_->Error)));
  }
}

void GifFile::flush() {
  file_.write(encoded_);
  encoded_.clear();
}

}  // namespace

std::unique_ptr<FieldFile> open_gif(const std::filesystem::path& path, const Array& field, const Look& look) {
  return std::make_unique<GifFile>(path, field, look);
}

}  // namespace gcnkit::stencil::detail
