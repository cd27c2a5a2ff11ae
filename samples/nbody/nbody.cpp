#include <algorithm>
#include <cmath>

#include "sample.hpp"

extern const std::string_view nbody_source;

namespace {

constexpr float softening = 0.05F;  // added to each squared distance, so that a close pass stays finite
constexpr float duration = 0.25F;   // short enough that rounding does not grow into another orbit

void step_on_host(std::vector<float>& bodies, std::vector<float>& velocities, float dt) {
  for (size_t i = 0; i < bodies.size(); i += 4) {
    std::array<double, 3> pull{};
    for (size_t j = 0; j < bodies.size(); j += 4) {
      const std::array<double, 3> d{bodies[j] - bodies[i], bodies[j + 1] - bodies[i + 1],
                                    bodies[j + 2] - bodies[i + 2]};
      const double squared = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + softening;
      const double strength = bodies[j + 3] / (squared * std::sqrt(squared));
      for (size_t axis = 0; axis < 3; ++axis) pull[axis] += strength * d[axis];
    }
    for (size_t axis = 0; axis < 3; ++axis) velocities[i + axis] += dt * pull[axis];
  }
  for (size_t i = 0; i < bodies.size(); ++i) bodies[i] += i % 4 == 3 ? 0 : dt * velocities[i];
}

}  // namespace

void samples::nbody(Run& run) {
  const uint32_t n = run.size[0];
  const uint32_t steps = run.size[1];
  const float dt = duration / steps;
  auto bodies = random_floats(4 * size_t{n}, 1);
  auto velocities = random_floats(bodies.size(), 2);
  for (size_t mass = 3; mass < bodies.size(); mass += 4) bodies[mass] = (bodies[mass] + 1) / n;

  const std::array positions{run.device.upload(bodies), run.device.allocate<float>(bodies.size())};
  const auto speeds = run.device.upload(velocities);
  const auto barrier = barrier_state(run.device);
  const gcnkit::Kernel kernel = run.load(nbody_source, "nbody.s").kernel();
  // A grid barrier needs every workgroup to be resident.
  const gcnkit::Dim3 grid{256 * std::min(divide_up(n, 256), kernel.residency().groups)};
  const auto time =
      kernel.launch({.grid = grid}, positions[0], positions[1], speeds, barrier, n, steps, dt, softening).wait();

  for (uint32_t step = 0; step < steps; ++step) step_on_host(bodies, velocities, dt);
  const float tolerance = 1e-5F + 1e-7F * steps;
  expect_close("positions", positions[steps % 2].download(), bodies, tolerance);
  expect_close("velocities", speeds.download(), velocities, tolerance);
  run.passed("nbody", time);
}
