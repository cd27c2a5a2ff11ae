#include <algorithm>
#include <cmath>

#include "sample.hpp"

extern const std::string_view jacobi_source;

namespace {

constexpr float tolerance = 1e-4F;

uint32_t solve_on_host(std::vector<float>& now, size_t width, size_t height, uint32_t most_sweeps) {
  std::vector<float> next = now;
  for (uint32_t sweep = 1;; ++sweep) {
    float change = 0;
    for (size_t y = 1; y + 1 < height; ++y) {
      for (size_t i = y * width + 1; i + 1 < (y + 1) * width; ++i) {
        next[i] = ((now[i - width] + now[i + width]) + (now[i - 1] + now[i + 1])) / 4;
        change = std::max(change, std::abs(next[i] - now[i]));
      }
    }
    now.swap(next);
    if (change <= tolerance || sweep == most_sweeps) return sweep;
  }
}

}  // namespace

void samples::jacobi(Run& run) {
  const auto [width, height, most_sweeps] = run.size;
  std::vector<float> plate(size_t{width} * height, 1);
  std::fill_n(plate.begin(), width, 2);  // the top edge is hot

  const std::array fields{run.device.upload(plate), run.device.upload(plate)};
  const auto changes = run.device.allocate<uint32_t>(3);
  const auto sweeps_done = run.device.allocate<uint32_t>(1);
  const gcnkit::Kernel kernel = run.load(jacobi_source, "jacobi.cl").kernel();
  // A few workgroups for each core or CU keep it busy. More would only make the barrier slower.
  const uint32_t groups = std::min(kernel.residency().groups, 4 * run.device.info().parallel_groups);
  const uint32_t across = std::min(divide_up(width, 64), groups);
  const gcnkit::Dim3 grid{64 * across, 4 * std::min(divide_up(height, 4), groups / across)};
  const auto time =
      kernel.launch({.grid = grid}, fields[0], fields[1], changes, sweeps_done, width, height, most_sweeps, tolerance)
          .wait();

  const uint32_t sweeps = solve_on_host(plate, width, height, most_sweeps);
  expect_equal("sweeps", sweeps_done.download(), std::array{sweeps});
  expect_close("plate", fields[sweeps % 2].download(), plate, 0);
  run.passed("jacobi, " + std::to_string(sweeps) + " sweeps", time);
}
