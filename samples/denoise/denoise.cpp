#include <algorithm>
#include <cmath>

#include <gcnkit/files.hpp>

#include "picture.hpp"
#include "sample.hpp"

extern const std::string_view denoise_source;

namespace samples {
namespace {

constexpr uint32_t colours = 3;
constexpr int patch_radius = 2, search_radius = 5;
constexpr int patch_pixels = (2 * patch_radius + 1) * (2 * patch_radius + 1);
constexpr size_t most_checked = 20000;  // the check is far slower than the kernel

Picture noisy_squares(uint32_t width, uint32_t height, float noise) {
  constexpr uint32_t side = 24;
  constexpr float light = 200, dark = 60;
  Picture picture{width, height};
  const auto random = random_floats(colours * picture.pixels(), 1);
  for (size_t i = 0; i < random.size(); ++i) {
    const bool is_light = (i % width / side + i / width % height / side + i / picture.pixels()) % 3 == 0;
    picture.planes[i] = std::clamp((is_light ? light : dark) + std::sqrt(3.0F) * noise * random[i], 0.0F, 255.0F);
  }
  return picture;
}

float denoise_on_host(const Picture& picture, size_t index, float falloff) {
  const float* plane = &picture.planes[index - index % picture.pixels()];
  const auto near = [&, x = index % picture.width, y = index % picture.pixels() / picture.width](int dx, int dy) {
    return plane[std::clamp<int>(y + dy, 0, picture.height - 1) * picture.width +
                 std::clamp<int>(x + dx, 0, picture.width - 1)];
  };
  const auto distance_to = [&](int dx, int dy) {
    double distance = 0;
    for (int y = -patch_radius; y <= patch_radius; ++y) {
      for (int x = -patch_radius; x <= patch_radius; ++x) distance += std::pow(near(dx + x, dy + y) - near(x, y), 2);
    }
    return distance;
  };
  double sum = 0, weights = 0;
  for (int dy = -search_radius; dy <= search_radius; ++dy) {
    for (int dx = -search_radius; dx <= search_radius; ++dx) {
      const double weight = std::exp2(falloff * distance_to(dx, dy));
      sum += weight * near(dx, dy);
      weights += weight;
    }
  }
  return sum / weights;
}

}  // namespace

void denoise(Run& run) {
  if (!run.output.empty()) gcnkit::check_writable(run.output);
  const Picture noisy = run.input.empty() ? noisy_squares(run.size[0], run.size[1], run.noise) : read_png(run.input);
  // Two patches that differ by noise alone get a weight of about a quarter.
  const float falloff = -1 / (patch_pixels * std::max(run.noise * run.noise, 1e-6F));

  const auto in = run.device.upload(noisy.planes);
  const auto out = run.device.upload(noisy.planes);  // the kernel leaves the alpha plane as it is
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
