#include <algorithm>

#include <fmt/core.h>

#include <gcnkit/error.hpp>

#include "sample.hpp"

extern const std::string_view gemm_source;

namespace {

constexpr uint32_t tile = 128, stage = 64;

/// Eighths from -1 to 1. Their products and sums are exact, so the order in which a device adds them does not matter.
std::vector<float> random_eighths(size_t count, uint32_t seed) {
  std::vector<float> values;
  for (const uint32_t word : samples::random_words(count, seed)) {
    values.push_back(static_cast<float>(word % 17) / 8 - 1);
  }
  return values;
}

}  // namespace

void samples::gemm(Run& run) {
  const auto [m, n, k] = run.size;
  if (m % tile != 0 || n % tile != 0 || k % stage != 0) {
    throw gcnkit::Error(
        fmt::format("gemm takes an M and an N that are multiples of {}, and a K that is one of {}, not {},{},{}", tile,
                    stage, m, n, k));
  }
  if (const gcnkit::Processor& processor = *run.device.target().processor; !processor.unified_vgprs) {
    throw gcnkit::Error(fmt::format("gemm needs gfx90a, gfx942 or gfx950, not {}", processor.name));
  }
  const auto a = random_eighths(size_t{m} * k, 1);
  const auto b = random_eighths(size_t{n} * k, 2);
  const auto in_halves = [&](const std::vector<float>& values) {
    std::vector<_Float16> halves;
    for (const float value : values) halves.push_back(static_cast<_Float16>(value));
    return run.device.upload(halves);
  };
  const auto c = run.device.allocate<float>(size_t{m} * n);

  const gcnkit::Kernel kernel = run.load(gemm_source, "gemm.s").kernel();
  const auto time = kernel.launch({.grid = {n / tile * 256, m / tile}}, in_halves(a), in_halves(b), c, m, n, k).wait();

  std::vector<float> transposed(b.size()), expected(c.size());
  for (size_t i = 0; i < b.size(); ++i) transposed[i % k * n + i / k] = b[i];
  for (size_t row = 0; row < m; ++row) {
    for (size_t i = 0; i < k; ++i) {
      for (size_t column = 0; column < n; ++column) {
        expected[row * n + column] += a[row * k + i] * transposed[i * n + column];
      }
    }
  }
  expect_close("gemm", c.download(), expected, 0);
  run.passed("gemm", time);
}
