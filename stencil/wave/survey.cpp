#include <gcnkit/survey.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include <fmt/format.h>

#include <gcnkit/error.hpp>
#include <gcnkit/wave.hpp>

#include "stencil/wave/absorbing.hpp"
#include "stencil/wave/equation.hpp"

namespace gcnkit::wave {
namespace {

using stencil::Array;
using stencil::Shape;
using stencil::detail::AbsorbingProfiles;

void check_survey(const Survey& survey) {
  const Shape& shape = survey.velocity.shape;
  const uint64_t ring = stencil::detail::central_weights(survey.order).size() - 1;
  const auto refuse = [&](const std::string& why) {
    throw Error(fmt::format("cannot solve a field of shape {}: {}", stencil::to_string(shape), why));
  };
  if (shape.size() < 2 || shape.size() > 3) refuse("it needs 2 or 3 axes");
  if (std::ranges::min(shape) <= 2 * ring) {
    refuse(fmt::format("order {} needs at least {} cells a side", survey.order, 2 * ring + 1));
  }
  if (!(survey.dt > 0 && survey.dx > 0)) refuse("dt and dx must be above zero");
  if (!survey.sources.empty() && !survey.wavelet) refuse("its sources have no wavelet");
  if (!survey.receivers.empty() && !survey.record) refuse("nothing records its receivers");
  if (survey.absorbing_cells == 0) return;
  if (survey.absorbing_cells <= ring) {
    refuse(fmt::format("an absorbing layer needs more than the {} outer cells that stay zero", ring));
  }
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const uint64_t room = axis == 0 && survey.free_surface ? shape[axis] - ring - 1 : (shape[axis] - 1) / 2;
    if (survey.absorbing_cells > room) {
      refuse(fmt::format("absorbing layers of {} cells would fill it; axis {} has room for {}", survey.absorbing_cells,
                         axis, room));
    }
  }
}

/// (v dt / dx)^2, as the layers change it.
Array courant_array(const Survey& survey, const std::vector<AbsorbingProfiles>& layers) {
  const Shape& shape = survey.velocity.shape;
  return {shape, [=](uint64_t first, std::span<float> cells) {
            survey.velocity.read(first, cells);
            float fastest = 0;
            for (float& cell : cells) {
              if (!(std::abs(cell) <= fastest) && !std::isnan(fastest)) fastest = std::abs(cell);
              cell = survey.courant_number(cell) * survey.courant_number(cell);
            }
            survey.check_stability(fastest);
            for (size_t done = 0; done < cells.size() && !layers.empty();) {
              const uint64_t row = (first + done) / shape.back(), rows = shape[shape.size() - 2];
              const float across =
                  layers[shape.size() - 2].speed[row % rows] * (shape.size() == 3 ? layers[0].speed[row / rows] : 1);
              for (uint64_t x = (first + done) % shape.back(); x < shape.back() && done < cells.size(); ++x) {
                cells[done++] *= across * layers.back().speed[x];
              }
            }
          }};
}

void add_layers(stencil::Problem& problem, const std::vector<AbsorbingProfiles>& layers) {
  const float centre = std::get<float>(problem.arguments.at("centre0"));
  for (unsigned axis = 0; axis < layers.size(); ++axis) {
    stencil::Profile centres{axis, layers[axis].potential}, inertias{axis, layers[axis].inertia};
    if (axis == 0) {
      for (float& value : centres.values) value += centre;
      for (float& value : inertias.values) value *= 2;
    }
    problem.arguments[fmt::format("centre{}", axis)] = centres;
    problem.arguments[fmt::format("inertia{}", axis)] = inertias;
  }
}

/// The part that one cell has in a source or a receiver.
struct Tap {
  size_t owner;
  uint64_t cell;
  double weight;
};

/// Adds the cells around each position to `points`, and returns their taps. No position may be within `margin` cells of
/// an edge.
std::vector<Tap> spread(const std::vector<Position>& positions, const Shape& shape, uint64_t margin,
                        std::string_view role, std::vector<stencil::Point>& points) {
  const auto is_inside = [margin](double at, uint64_t length) { return at >= margin && at <= length - 1 - margin; };
  std::vector<Tap> taps;
  for (size_t owner = 0; owner < positions.size(); ++owner) {
    const Position& position = positions[owner];
    if (!std::ranges::equal(position, shape, is_inside)) {
      throw Error(
          fmt::format("the {} at ({}) is not in the field, of shape {}{}", role, fmt::join(position, ", "),
                      stencil::to_string(shape),
                      margin == 0 ? "" : fmt::format(", or is in its outer {} cells, which stay zero", margin)));
    }
    for (unsigned corner = 0; corner < 1U << shape.size(); ++corner) {
      stencil::Point point{"u", {}};
      Tap tap{owner, 0, 1};
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        point.cell.push_back(static_cast<uint64_t>(position[axis]) + (corner >> axis & 1));
        tap.cell = tap.cell * shape[axis] + point.cell.back();
        tap.weight *= 1 - std::abs(position[axis] - point.cell.back());
      }
      if (tap.weight == 0) continue;
      points.push_back(point);
      taps.push_back(tap);
    }
  }
  return taps;
}

/// A delta function is 1 / dx^axes in one cell, and a step multiplies it by (v dt)^2.
void add_sources(stencil::Problem& problem, const Survey& survey) {
  const Shape& shape = survey.velocity.shape;
  std::vector<Tap> taps = spread(survey.sources, shape, survey.order / 2, "source", problem.sources);
  for (Tap& tap : taps) {
    float velocity = 0;
    survey.velocity.read(tap.cell, {&velocity, 1});
    tap.weight *= std::pow(survey.courant_number(velocity), 2) / (shape.size() == 3 ? survey.dx : 1);
  }
  problem.excite = [taps, wavelet = survey.wavelet](uint64_t step, std::span<float> amplitudes) {
    for (size_t i = 0; i < taps.size(); ++i) amplitudes[i] = taps[i].weight * wavelet(taps[i].owner, step);
  };
}

void add_receivers(stencil::Problem& problem, const Survey& survey) {
  problem.record = [taps = spread(survey.receivers, survey.velocity.shape, 0, "receiver", problem.receivers),
                    values = std::vector<float>(survey.receivers.size()),
                    record = survey.record](uint64_t step, std::span<const float> cells) mutable {
    std::ranges::fill(values, 0.0F);
    for (size_t i = 0; i < taps.size(); ++i) values[taps[i].owner] += taps[i].weight * cells[i];
    record(step, values);
  };
}

}  // namespace

float Survey::stability_limit() const {
  return std::sqrt(4 / (velocity.shape.size() * stencil::detail::largest_gain(order)));
}

void Survey::check_stability(float fastest) const {
  if (!std::isfinite(fastest)) throw Error("a velocity is not a finite number");
  const float limit = stability_limit();
  if (courant_number(fastest) <= limit) return;
  // The search bisects in the solver's own arithmetic, so that the advice is accepted when it is followed.
  Survey trial{.dx = dx};
  float stable = 0, unstable = dt;
  while (std::nextafter(stable, unstable) != unstable) {
    trial.dt = std::midpoint(stable, unstable);
    (trial.courant_number(fastest) <= limit ? stable : unstable) = trial.dt;
  }
  throw Error(fmt::format(
      "the step is unstable: v*dt/dx is {} where v is {}, which is above {:.4f}, the limit of order {} in {}-D; the "
      "largest stable --dt is {}",
      courant_number(fastest), fastest, limit, order, velocity.shape.size(), stable));
}

float ricker(double peak_frequency, double time) {
  const double phase = std::pow(std::numbers::pi * (peak_frequency * time - ricker_delay), 2);
  return (1 - 2 * phase) * std::exp(-phase);
}

stencil::Problem problem_of(const Survey& survey) {
  check_survey(survey);
  std::vector<AbsorbingProfiles> layers;
  for (unsigned axis = 0; axis < survey.velocity.shape.size() && survey.absorbing_cells != 0; ++axis) {
    layers.push_back(stencil::detail::absorbing_profiles(survey, axis));
  }
  stencil::Problem problem =
      stencil::detail::wave_problem(survey.initial, courant_array(survey, layers), survey.order, !layers.empty());
  add_layers(problem, layers);
  add_sources(problem, survey);
  add_receivers(problem, survey);
  return problem;
}

stencil::Solver solver_of(const Device& device, const Survey& survey, Method method,
                          const stencil::SolverOptions& options) {
  const stencil::Problem problem = problem_of(survey);
  if (method == Method::tuned) return {device, problem, options};
  const bool is_simple = survey.order == 2 && survey.velocity.shape.size() == 2 && survey.absorbing_cells == 0 &&
                         survey.sources.empty() && survey.receivers.empty();
  if (is_simple) {
    return stencil::detail::hand_written_solver(device, problem, options, stencil::detail::plain_plan(device.info()));
  }
  stencil::SolverOptions plain = options;
  plain.schedule = "plain";
  return {device, problem, plain};
}

}  // namespace gcnkit::wave
