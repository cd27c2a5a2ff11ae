#include "sample.hpp"

extern const std::string_view sgemm_source;

void samples::sgemm(Run& run) {
  const auto [m, n, k] = run.size;
  const auto a = random_floats(size_t{m} * k, 1);
  const auto b = random_floats(size_t{k} * n, 2);
  const auto c = run.device.allocate<float>(size_t{m} * n);

  const gcnkit::Kernel kernel = run.load(sgemm_source, "sgemm.s").kernel();
  const gcnkit::Dim3 grid{16 * divide_up(n, 64), 16 * divide_up(m, 64)};
  const auto time = kernel.launch({.grid = grid}, run.device.upload(a), run.device.upload(b), c, m, n, k).wait();

  std::vector<float> expected(c.size());
  for (size_t row = 0; row < m; ++row) {
    for (size_t i = 0; i < k; ++i) {
      for (size_t column = 0; column < n; ++column) expected[row * n + column] += a[row * k + i] * b[i * n + column];
    }
  }
  expect_close("sgemm", c.download(), expected, 1e-6F * k);
  run.passed("sgemm", time);
}
