#include "samples/sample.hpp"

#include <cmath>
#include <random>

#include <fmt/core.h>

#include <gcnkit/assemble.hpp>

namespace samples {
namespace {

template <class T>
void compare(std::string_view what, std::span<const T> actual, std::span<const T> expected, double tolerance) {
  if (actual.size() != expected.size()) {
    throw gcnkit::KernelError(fmt::format("{}: {} values, not {}", what, actual.size(), expected.size()));
  }
  for (size_t i = 0; i < actual.size(); ++i) {
    if (std::abs(static_cast<double>(actual[i]) - expected[i]) <= tolerance) continue;
    throw gcnkit::KernelError(fmt::format("{}: element {} is {}, but C++ gives {}", what, i, actual[i], expected[i]));
  }
}

}  // namespace

std::span<const Sample> all() {
  static const Sample samples[] = {
      {"sgemm", "A matrix product, in tiles of LDS", "M,N,K", {512, 512, 512}, 16384, sgemm},
      {"shared", "A shared sum, and LDS addresses with constant offsets", "", {}, 0, shared},
      {"nbody", "Gravity in tiles, with all the time steps in one launch", "BODIES,STEPS", {2048, 10}, 1 << 20, nbody},
      {"scan", "Scans and segmented scans of a wave, a workgroup and the grid", "N", {1 << 20}, 1 << 28, scan},
      {"transpose", "A transpose, with and without bank conflicts", "WIDTH,HEIGHT", {2048, 2048}, 16384, transpose},
      {"denoise", "Non-local-means denoising of a picture", "WIDTH,HEIGHT", {320, 200}, 16384, denoise},
      {"transform", "A 4x4 matrix, loaded once a workgroup or once a wave", "N", {8192}, 1 << 26, transform},
      {"cal", "The slots, shared registers and kernel arrays of the RV770", "WORKGROUPS", {10}, 4096, cal},
      {"jacobi", "A persistent solver in OpenCL C", "WIDTH,HEIGHT,SWEEPS", {256, 128, 10000}, 1 << 15, jacobi},
  };
  return samples;
}

gcnkit::Module Run::load(std::string_view source, std::string_view name,
                         const std::map<std::string, std::string>& definitions) const {
  const gcnkit::AssembleOptions options{
      .target = device.target(), .definitions = definitions, .warnings_are_errors = kernel_file.empty()};
  return device.load(kernel_file.empty() ? gcnkit::assemble(source, options, name)
                                         : gcnkit::assemble_file(kernel_file, options));
}

void Run::passed(std::string_view what, gcnkit::Seconds time) {
  report += fmt::format("{}: right, in {:.3f} ms\n", what, 1e3 * time.count());
}

std::vector<uint32_t> random_words(size_t count, uint32_t seed) {
  std::mt19937 generator(seed);
  std::vector<uint32_t> words(count);
  for (uint32_t& word : words) word = generator();
  return words;
}

std::vector<float> random_floats(size_t count, uint32_t seed) {
  const std::vector<uint32_t> words = random_words(count, seed);
  std::vector<float> floats(count);
  for (size_t i = 0; i < count; ++i) floats[i] = static_cast<float>(static_cast<int32_t>(words[i])) * 0x1p-31F;
  return floats;
}

void expect_equal(std::string_view what, std::span<const uint32_t> actual, std::span<const uint32_t> expected) {
  compare(what, actual, expected, 0);
}

void expect_close(std::string_view what, std::span<const float> actual, std::span<const float> expected,
                  float tolerance) {
  compare(what, actual, expected, tolerance);
}

}  // namespace samples
