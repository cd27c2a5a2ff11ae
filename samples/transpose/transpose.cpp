#include "sample.hpp"

extern const std::string_view transpose_source;

void samples::transpose(Run& run) {
  const uint32_t width = run.size[0];
  const uint32_t height = run.size[1];
  const auto matrix = random_floats(size_t{width} * height, 1);
  std::vector<float> expected(matrix.size());
  for (size_t y = 0; y < height; ++y) {
    for (size_t x = 0; x < width; ++x) expected[x * height + y] = matrix[y * width + x];
  }

  const gcnkit::Module module = run.load(transpose_source, "transpose.s");
  const auto in = run.device.upload(matrix);
  const gcnkit::Dim3 grid{32 * divide_up(width, 32), 8 * divide_up(height, 32)};
  for (const std::string_view name : {"with_conflicts", "without_conflicts"}) {
    const auto out = run.device.allocate<float>(matrix.size());
    const auto time = module.kernel(name).launch({.grid = grid}, in, out, width, height).wait();
    expect_close(name, out.download(), expected, 0);
    run.passed(name, time);
  }
}
