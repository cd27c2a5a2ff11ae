#include "picture.hpp"

#include <png.h>

#include <cmath>

#include <gcnkit/error.hpp>
#include <gcnkit/files.hpp>

namespace samples {

Picture read_png(const std::filesystem::path& path) {
  constexpr uint64_t most_pixels = 1 << 28;
  const std::vector<std::byte> file = gcnkit::read_file(path);
  png_image png{.version = PNG_IMAGE_VERSION};
  const auto failure = [&](const char* why) {
    png_image_free(&png);
    return gcnkit::Error(gcnkit::ErrorCode::bad_format, "cannot read " + path.string() + ": " + why);
  };
  if (png_image_begin_read_from_memory(&png, file.data(), file.size()) == 0) throw failure(png.message);
  if (uint64_t{png.width} * png.height > most_pixels) throw failure("it has more than 2^28 pixels");
  png.format = PNG_FORMAT_RGBA;
  png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
  std::vector<uint8_t> rgba(PNG_IMAGE_SIZE(png));
  if (png_image_finish_read(&png, nullptr, rgba.data(), 0, nullptr) == 0) throw failure(png.message);
  Picture picture{png.width, png.height};
  for (size_t i = 0; i < rgba.size(); ++i) picture.planes[i % 4 * picture.pixels() + i / 4] = rgba[i];
  return picture;
}

void write_png(const std::filesystem::path& path, const Picture& picture) {
  std::vector<uint8_t> rgba(picture.planes.size());
  for (size_t i = 0; i < rgba.size(); ++i) rgba[i] = std::lround(picture.planes[i % 4 * picture.pixels() + i / 4]);
  png_image png{
      .version = PNG_IMAGE_VERSION, .width = picture.width, .height = picture.height, .format = PNG_FORMAT_RGBA};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::vector<std::byte> file(size);
  if (png_image_write_to_memory(&png, file.data(), &size, 0, rgba.data(), 0, nullptr) == 0) {
    throw gcnkit::Error(gcnkit::ErrorCode::file, "cannot encode " + path.string() + ": " + png.message);
  }
  gcnkit::write_file(path, std::span(file).first(size));
}

}  // namespace samples
