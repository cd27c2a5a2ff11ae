// Absorbing layers that need no field of their own.
//
// A plain sponge, u_tt + 2 g u_t = v^2 u_xx, reflects long waves wherever its damping g grows. This equation does not:
//
//     u_tt + 2 v k u_t = v^2 (u_xx - (psi'' / psi) u),   where k = -psi' / psi
//
// It factors into (d/dt + v k - v d/dx) (d/dt + v k + v d/dx) u = 0, so psi(x) f(x - v t) solves it for any f. A wave
// of any length that meets the layer head on just fades as psi does. The layer also slows waves by a factor s(x), which
// turns slanting ones towards it and keeps them in it for longer. That is matched in the same way if psi has a factor
// sqrt(s).
//
// It is stable for any velocities. psi is positive and the operator on the right takes it to zero, so that has no
// positive eigenvalue; and s is lowered wherever the potential would make the shortest waves too fast.
//
// The damping is matched to the mean velocity at each edge, so it depends on one index alone, as the potential does.
#include "stencil/wave/absorbing.hpp"

#include <algorithm>
#include <cmath>

#include "stencil/wave/equation.hpp"

namespace gcnkit::stencil::detail {
namespace {

// The shape of a layer, by the depth into it from 0 to 1. A search found these figures, for layers of 20 to 40 cells
// and Ricker wavelets about half as long, at up to 45 degrees.

/// The logarithm of what a wave has lost, for each square root of the layer's cells.
double fading_at(double depth) { return 0.67 * std::pow(depth, 8.3) + 0.04 * std::pow(depth, 2.8); }
double slowing_at(double depth) { return 1 / (1 + 1.33 * std::pow(depth, 3.3)); }

constexpr uint64_t samples_a_side = 32;

/// The mean speed over the cells that have this index along the axis.
double mean_speed(const Array& velocity, unsigned axis, uint64_t index) {
  std::vector<uint64_t> cells{0};
  for (unsigned along = 0; along < velocity.shape.size(); ++along) {
    const uint64_t length = velocity.shape[along], samples = along == axis ? 1 : std::min(length, samples_a_side);
    std::vector<uint64_t> finer;
    for (const uint64_t cell : cells) {
      for (uint64_t i = 0; i < samples; ++i) {
        finer.push_back(cell * length + (along == axis ? index : (2 * i + 1) * length / (2 * samples)));
      }
    }
    cells = std::move(finer);
  }
  double sum = 0;
  for (const uint64_t cell : cells) {
    float value = 0;
    velocity.read(cell, {&value, 1});
    sum += std::abs(value);
  }
  return sum / cells.size();
}

}  // namespace

AbsorbingProfiles absorbing_profiles(const wave::Survey& survey, unsigned axis) {
  const uint64_t length = survey.velocity.shape[axis], cells = survey.absorbing_cells, ring = survey.order / 2;
  AbsorbingProfiles profiles{std::vector<float>(length, 1), std::vector<float>(length), std::vector<float>(length, 1)};

  // These take a cell's distance from the edge. The depth is 1 at the first cell that stays zero.
  const auto depth = [&](double at) { return std::max(cells - at, 0.0) / (cells - ring + 1); };
  const auto fading = [&](double at) { return std::sqrt(cells) * fading_at(depth(at)); };
  const auto slowing = [&](double at) { return slowing_at(depth(at)); };
  const auto psi = [&](double at) { return std::sqrt(slowing(at)) * std::exp(-fading(at)); };
  const double gain = largest_gain(survey.order);

  for (const bool is_far : {false, true}) {
    if (!is_far && axis == 0 && survey.free_surface) continue;
    const auto index = [&](uint64_t at) { return is_far ? length - 1 - at : at; };
    const double courant = survey.courant_number(mean_speed(survey.velocity, axis, index(cells)));
    for (uint64_t cell = ring; cell <= cells; ++cell) {
      const double at = cell;
      const double potential = (psi(at - 1) + psi(at + 1)) / psi(at) - 2;
      const double damping = courant * slowing(at) * (fading(at - 1) - fading(at + 1)) / 2;
      const double speed = std::min(slowing(at) * slowing(at), gain / (gain + std::max(potential, 0.0)));
      // A centred u_t puts 1 + damping before the next value, and everything is divided by that.
      profiles.inertia[index(cell)] /= 1 + damping;
      profiles.potential[index(cell)] -= potential;
      profiles.speed[index(cell)] *= speed / (1 + damping);
    }
  }
  return profiles;
}

}  // namespace gcnkit::stencil::detail
