// A seismic survey: the acoustic wave equation in 2-D or 3-D, with point sources, receivers and absorbing edges.
//
//     d2u/dt2 / v^2 - laplacian(u) = the sum of wavelet(t) delta(x - source)
//
// It is a stencil problem whose fields are `u` and `previous`. The field starts at rest, and its outer order / 2 cells
// stay zero. docs/wave.md has the method.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include <gcnkit/stencil.hpp>

namespace gcnkit::wave {

/// In cells, in NumPy's order of axes, so depth comes first. A point between cells is interpolated linearly.
using Position = std::vector<double>;

struct Survey {
  /// v dt / dx, in the solver's own arithmetic.
  float courant_number(float speed) const { return speed * dt / dx; }
  /// The largest Courant number at which the steps are stable.
  float stability_limit() const;
  /// Throws Error, which names the largest stable dt, if that velocity is above the limit.
  void check_stability(float fastest) const;

  stencil::Array velocity;
  std::optional<stencil::Array> initial{};  ///< zero if empty
  float dt = 1;
  float dx = 1;
  unsigned order = 2;  ///< of the Laplacian: 2, 4 or 8

  /// This many cells inside each edge absorb the waves that enter them.
  uint64_t absorbing_cells = 0;
  /// The edge at the start of the first axis reflects all the same.
  bool free_surface = false;

  std::vector<Position> sources{};
  /// What a source sends during a step: its wavelet at the time step * dt.
  std::function<float(size_t source, uint64_t step)> wavelet{};
  std::vector<Position> receivers{};
  /// Is given each receiver's value after each step, which is at the time (step + 1) * dt.
  std::function<void(uint64_t step, std::span<const float> values)> record{};
};

/// The Ricker wavelet, whose peak of 1 comes ricker_delay periods after time 0.
inline constexpr double ricker_delay = 1.5;
float ricker(double peak_frequency, double time);

/// `plain` crosses a grid barrier at every step. `tuned` is the fastest kernel for the device and the field.
enum class Method : uint8_t { plain, tuned };

/// Throws Error for a survey that makes no sense. Reading the problem's arrays throws it for an unstable velocity.
stencil::Problem problem_of(const Survey& survey);

/// A solver of that problem. `plain` is the hand-written kernels/wave_plain.s, wherever that can do the work.
stencil::Solver solver_of(const Device& device, const Survey& survey, Method method = Method::tuned,
                          const stencil::SolverOptions& options = {});

}  // namespace gcnkit::wave
