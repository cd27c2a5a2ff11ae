#include "sample.hpp"

extern const std::string_view transform_source;

void samples::transform(Run& run) {
  const uint32_t n = run.size[0];
  const auto matrix = random_floats(16, 1);
  const auto columns = random_floats(4 * size_t{n}, 2);
  std::vector<float> expected(columns.size());
  for (size_t i = 0; i < 4; ++i) {
    for (size_t j = 0; j < 4; ++j) {
      for (size_t column = 0; column < n; ++column) {
        expected[i * n + column] += matrix[4 * i + j] * columns[j * n + column];
      }
    }
  }

  const gcnkit::Module module = run.load(transform_source, "transform.s");
  const auto small = run.device.upload(matrix);
  const auto in = run.device.upload(columns);
  for (const std::string_view name : {"through_lds", "through_sgprs"}) {
    const auto out = run.device.allocate<float>(columns.size());
    const auto time = module.kernel(name).launch({.grid = {256 * divide_up(n, 256)}}, small, in, out, n).wait();
    expect_close(name, out.download(), expected, 1e-6F);
    run.passed(name, time);
  }
}
