#include <png.h>
#include <zlib.h>

#include <algorithm>
#include <new>
#include <vector>

#include <fmt/core.h>

#include <gcnkit/error.hpp>
#include <gcnkit/files.hpp>

#include "picture_files.hpp"

namespace wave {
namespace {

/// libpng lets an error handler throw in place of longjmp.
[[noreturn]] void fail(png_structp /*png*/, png_const_charp message) {
  throw gcnkit::Error(gcnkit::ErrorCode::file, fmt::format("cannot encode the picture: {}", message));
}

void append(png_structp png, png_bytep bytes, size_t size) {
  static_cast<gcnkit::OutputFile*>(png_get_io_ptr(png))->write(std::as_bytes(std::span(bytes, size)));
}

struct Encoder {
  ~Encoder() { png_destroy_write_struct(&png, &info); }

  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, fail, nullptr);
  png_infop info = png_create_info_struct(png);
};

}  // namespace

void write_png(const std::filesystem::path& path, Painter& painter) {
  const Size size = painter.size();
  gcnkit::OutputFile file(path);
  const Encoder encoder;
  if (encoder.info == nullptr) throw std::bad_alloc();
  png_set_write_fn(encoder.png, &file, append, [](png_structp) {});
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
    painter.paint_ground(y, ground);
    std::ranges::transform(painter.paint_waves(y, ground), colours.begin(), [&](Tone tone) { return table[tone]; });
    png_write_row(encoder.png, reinterpret_cast<png_const_bytep>(colours.data()));
  }
  png_write_end(encoder.png, nullptr);
  file.commit();
}

}  // namespace wave
