// <gcnkit/wave.hpp>: the simplest survey, with a choice of its kernel's shape.
#include <gcnkit/wave.hpp>

#include <algorithm>

#include <fmt/core.h>

#include <gcnkit/error.hpp>

#include "stencil/solver/slab.hpp"
#include "stencil/wave/equation.hpp"

namespace gcnkit::wave {
namespace {

using schedules::Schedule;

stencil::Problem stencil_problem(const Problem& problem) {
  if (problem.width < least_side || problem.height < least_side) {
    throw Error(fmt::format("cannot solve a field of {}x{}: it must be at least 3x3", problem.width, problem.height));
  }
  const auto array_of = [&](const Rows& rows) {
    return stencil::Array::from_rows({problem.height, problem.width}, rows);
  };
  return stencil::detail::wave_problem(array_of(problem.initial), array_of(problem.courant_squared), 2, false);
}

schedules::Plan schedule_of(const Plan& plan) {
  schedules::Plan result{.depth = plan.depth, .groups = plan.groups == UINT32_MAX ? 0 : plan.groups};
  if (plan.kernel == Plan::Kernel::bands) {
    result.schedule = Schedule::bands;
    result.columns = plan.cells;
    return result;
  }
  result.waves = plan.waves;
  if (plan.kernel == Plan::Kernel::tiles) {
    result.schedule = Schedule::tiles;
    result.rows = plan.cells;
  } else {
    result.schedule = Schedule::strips;
    result.columns = plan.cells;
    result.ahead = plan.ahead;
  }
  return result;
}

stencil::Solver planned_solver(const Device& device, const Problem& problem, const Plan& plan) {
  using namespace stencil::detail;
  if (plan.kernel == Plan::Kernel::plain) return hand_written_solver(device, stencil_problem(problem), {}, plan);
  return Access::solver_of(std::make_shared<Slab>(device.info(), stencil_problem(problem), stencil::SolverOptions{},
                                                  generated_engines(device, {}, schedule_of(plan))));
}

}  // namespace

Plan Plan::choose(const Device& device, uint32_t width, uint32_t height, Method method) {
  const Plan plain = stencil::detail::plain_plan(device.info());
  if (method == Method::plain) return plain;
  const schedules::Task task = stencil::detail::bind_problem(stencil_problem({width, height, {}, {}})).task;
  schedules::Plan best = schedules::choose_plan(task, device.info());
  // A Plan cannot name the schedule that keeps a field on the chip, and tiles come nearest to it.
  if (best.schedule == Schedule::resident) best = schedules::choose_plan(task, device.info(), {Schedule::tiles});
  if (best.schedule == Schedule::plain) return plain;
  const bool is_tiled = best.schedule == Schedule::tiles;
  return {.kernel = is_tiled                            ? Kernel::tiles
                    : best.schedule == Schedule::strips ? Kernel::strips
                                                        : Kernel::bands,
          .depth = best.depth,
          .cells = is_tiled ? best.rows : best.columns,
          .waves = best.waves,
          .groups = best.groups == 0 ? UINT32_MAX : best.groups,
          .ahead = best.ahead};
}

std::string Plan::description() const {
  switch (kernel) {
    case Kernel::tiles: return fmt::format("tiles of 64x{}, {} steps a barrier", cells * waves, depth);
    case Kernel::strips: return fmt::format("strips of {}, {} steps a barrier", 64 * cells, depth);
    case Kernel::bands: return fmt::format("bands, {} steps to two barriers", depth);
    case Kernel::plain: break;
  }
  return "wave_plain, a barrier a step";
}

Solver::Solver(const Device& device, const Problem& problem, Method method)
    : solver_(method == Method::tuned ? stencil::Solver(device, stencil_problem(problem))
                                      : planned_solver(device, problem, stencil::detail::plain_plan(device.info()))) {}

Solver::Solver(const Device& device, const Problem& problem, const Plan& plan)
    : solver_(planned_solver(device, problem, plan)) {}

Seconds Solver::advance(uint64_t steps, const Progress& on_progress) { return solver_.advance(steps, on_progress); }

void Solver::read_row(uint32_t y, std::span<float> row) const { solver_.field("u").read(y * solver_.shape()[1], row); }

std::vector<float> Solver::field() const { return solver_.field("u").values(); }

void Solver::read_state(uint32_t y, std::span<float> state) const {
  const uint64_t width = solver_.shape()[1];
  read_row(y, state.first(width));
  solver_.field("previous").read(y * width, state.subspan(width, width));
}

void Solver::write_state(uint32_t y, std::span<const float> state) const {
  const uint64_t width = solver_.shape()[1];
  solver_.write("u", y * width, state.first(width));
  solver_.write("previous", y * width, state.subspan(width, width));
}

}  // namespace gcnkit::wave
