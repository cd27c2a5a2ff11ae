#include <png.h>

#include <algorithm>
#include <cmath>

#include <gcnkit/error.hpp>
#include <gcnkit/files.hpp>

#include "samples/sample.hpp"

extern const std::string_view denoise_source;

namespace samples {
namespace {

constexpr uint32_t colours = 3;
constexpr uint64_t most_pixels = 1 << 28;
constexpr size_t most_checked = 20000;  // the check is far slower than the kernel

/// Planes of red, green, blue and alpha, from 0 to 255.
struct Picture {
  size_t pixels() const { return size_t{width} * height; }

  uint32_t width, height;
  std::vector<float> planes = std::vector<float>(4 * pixels(), 255);
};

Picture read_png(const std::filesystem::path& path) {
  const std::vector<std::byte> file = gcnkit::read_file(path);
  png_image png{.version = PNG_IMAGE_VERSION};
  const auto failure = [&](const char* why) {
    png_image_free(&png);
    return gcnkit::Error("cannot read " + path.string() + ": " + why);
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
    throw gcnkit::Error("cannot encode " + path.string() + ": " + png.message);
  }
  gcnkit::write_file(path, std::span(file).first(size));
}

Picture noisy_squares(uint32_t width, uint32_t height, float noise) {
  Picture picture{width, height};
  const auto random = random_floats(colours * picture.pixels(), 1);
  for (size_t i = 0; i < random.size(); ++i) {
    const bool is_light = (i % width / 24 + i / width % height / 24 + i / picture.pixels()) % 3 == 0;
    picture.planes[i] = std::clamp((is_light ? 200 : 60) + std::sqrt(3.0F) * noise * random[i], 0.0F, 255.0F);
  }
  return picture;
}

float denoise_on_host(const Picture& picture, size_t index, float falloff) {
  const float* plane = &picture.planes[index - index % picture.pixels()];
  const auto near = [&, x = index % picture.width, y = index % picture.pixels() / picture.width](int dx, int dy) {
    return plane[std::clamp<int>(y + dy, 0, picture.height - 1) * picture.width +
                 std::clamp<int>(x + dx, 0, picture.width - 1)];
  };
  double sum = 0, weights = 0;
  for (int patch = 0; patch < 11 * 11; ++patch) {
    const int dx = patch % 11 - 5, dy = patch / 11 - 5;
    double distance = 0;
    for (int i = 0; i < 5 * 5; ++i) {
      distance += std::pow(near(dx + i % 5 - 2, dy + i / 5 - 2) - near(i % 5 - 2, i / 5 - 2), 2);
    }
    const double weight = std::exp2(falloff * distance);
    sum += weight * near(dx, dy);
    weights += weight;
  }
  return sum / weights;
}

}  // namespace

void denoise(Run& run) {
  if (!run.output.empty()) gcnkit::check_writable(run.output);
  const Picture noisy = run.input.empty() ? noisy_squares(run.size[0], run.size[1], run.noise) : read_png(run.input);
  // Two patches that differ by noise alone get a weight of about a quarter.
  const float falloff = -1 / (25 * std::max(run.noise * run.noise, 1e-6F));

  const auto in = run.device.upload(noisy.planes);
  const auto out = run.device.upload(noisy.planes);  // which keeps the alpha
  const gcnkit::Kernel kernel = run.load(denoise_source, "denoise.s").kernel();
  const gcnkit::Dim3 grid{16 * divide_up(noisy.width, 16), 16 * divide_up(noisy.height, 16), colours};
  const auto time = kernel.launch({.grid = grid}, in, out, noisy.width, noisy.height, falloff).wait();
  const Picture clean{noisy.width, noisy.height, out.download()};

  std::vector<float> actual, expected;
  const size_t values = colours * noisy.pixels();
  for (size_t i = 0; i < values; i += 1 + values / most_checked) {
    actual.push_back(clean.planes[i]);
    expected.push_back(denoise_on_host(noisy, i, falloff));
  }
  expect_close("denoise", actual, expected, 0.01F);
  run.passed("denoise", time);
  if (!run.output.empty()) write_png(run.output, clean);
}

}  // namespace samples
