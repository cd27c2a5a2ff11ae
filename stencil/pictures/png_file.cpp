#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <new>
#include <optional>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include <gcnkit/error.hpp>
#include <gcnkit/files.hpp>

#include "stencil/pictures/field_file.hpp"
#include "stencil/pictures/painter.hpp"

namespace gcnkit::stencil::detail {
namespace {

/// libpng lets an error handler throw in place of longjmp.
[[noreturn]] void fail_png(png_structp /*png*/, png_const_charp message) {
  throw Error(ErrorCode::file, fmt::format("cannot encode the picture: {}", message));
}

void append_png(png_structp png, png_bytep bytes, size_t size) {
  static_cast<OutputFile*>(png_get_io_ptr(png))->write(std::as_bytes(std::span(bytes, size)));
}

struct Encoder {
  ~Encoder() { png_destroy_write_struct(&png, &info); }

  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, fail_png, nullptr);
  png_infop info = png_create_info_struct(png);
};

void write_png(OutputFile& file, Painter& painter, const std::function<void()>& on_part) {
  const PictureSize size = painter.size();
  const Encoder encoder;
  if (encoder.info == nullptr) throw std::bad_alloc();
  png_set_write_fn(encoder.png, &file, append_png, [](png_structp) {});
  png_set_user_limits(encoder.png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_IHDR(encoder.png, encoder.info, size.width, size.height, 8, PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  // The defaults take several times as long, for a slightly smaller file.
  png_set_compression_strategy(encoder.png, Z_RLE);
  png_set_filter(encoder.png, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP);
  png_write_info(encoder.png, encoder.info);

  painter.expose();
  const std::vector<Colour> table = tabulate(colour_of);
  std::vector<Tone> ground(size.width);
  std::vector<Colour> colours(size.width);
  for (uint32_t y = 0; y < size.height; ++y) {
    on_part();
    painter.paint_ground(y, ground);
    std::ranges::transform(painter.paint_waves(y, ground), colours.begin(), [&](Tone tone) { return table[tone]; });
    png_write_row(encoder.png, reinterpret_cast<png_const_bytep>(colours.data()));
  }
  png_write_end(encoder.png, nullptr);
}

class PngFile final : public FieldFile {
 public:
  PngFile(std::filesystem::path path, const Array& field, const Look& look)
      : path_(std::move(path)), painter_(field, look, PNG_UINT_31_MAX) {}

  void finish(const std::function<void()>& on_part) override { write_png(file_.emplace(path_), painter_, on_part); }
  void commit() override { file_.value().commit(); }

 private:
  std::filesystem::path path_;
  Painter painter_;
  std::optional<OutputFile> file_;
};

}  // namespace

std::unique_ptr<FieldFile> open_png(const std::filesystem::path& path, const Array& field, const Look& look) {
  return std::make_unique<PngFile>(path, field, look);
}

}  // namespace gcnkit::stencil::detail
