// Each plan gets an estimate of the time that a step takes. The figures in the estimates were fitted to measurements
// with gcnkit-bench-stencil, on an H100 and on a Xeon.
#include "stencil/schedules/planner.hpp"

#include <cmath>
#include <set>

#include "stencil/schedules/bands.hpp"
#include "stencil/schedules/rings.hpp"
#include "stencil/schedules/sheets.hpp"

namespace gcnkit::schedules {
namespace {

/// The figure that is asked for, or else those that are worth a try.
std::vector<unsigned> choices(unsigned wanted, std::vector<unsigned> usual) {
  return wanted != 0 ? std::vector{wanted} : std::move(usual);
}

unsigned chosen(unsigned wanted, int64_t usual) { return wanted != 0 ? wanted : usual; }

/// The bytes that a pass reads and writes for each cell.
struct Traffic {
  Traffic(const Stencil& stencil, bool in_place) {
    for (const unsigned field : stencil.arrays) {
      loaded += cell_bytes;
      if (stencil.field(field).next && !(in_place && stencil.leader_of[field])) stored += cell_bytes;
    }
  }

  double loaded = 0;
  double stored = 0;
};

/// The deepest blocks that leave every thread a band, and whose planes stay in a core's cache while they are needed.
Plan plan_bands(const Stencil& stencil, const DeviceInfo& device, const Plan& wanted) {
  constexpr int64_t cache_bytes = 1 << 20, deepest = 16;
  Plan plan{.schedule = Schedule::bands,
            .waves = chosen(wanted.waves, 1),
            .groups = chosen(wanted.groups, device.parallel_groups)};
  const Traffic traffic(stencil, true);
  const auto reach = [&](unsigned axis) { return int64_t{stencil.reach[axis]}; };
  const bool is_solid = stencil.size[y_axis] > 1;
  const bool is_line = stencil.size[z_axis] == 1 && !is_solid;
  plan.columns = chosen(wanted.columns, is_line ? 32 : is_solid ? 16 : 64);
  plan.planes = chosen(wanted.planes, 1);
  const double row_bytes = std::min<int64_t>(stencil.size[x_axis], plan.columns * wave_size) * traffic.loaded;
  double best = INFINITY;
  for (const unsigned depth : choices(wanted.depth, {1, 2, 3, 4, 6, 8, 12, deepest})) {
    if (wanted.depth == 0 && depth > 1 && !layout_for_bands(stencil, depth).is_frugal) break;
    const auto bands_along = [&](unsigned axis) {
      return stencil.size[axis] / std::max<int64_t>(2 * depth * lean_of(stencil, axis), 1);
    };
    const int64_t bands =
        depth == 1 ? plan.groups
                   : std::clamp<int64_t>(std::max({bands_along(z_axis), bands_along(y_axis), bands_along(x_axis)}), 1,
                                         plan.groups);
    const int64_t planes = (depth + 1) * reach(z_axis) + plan.planes;
    const int64_t rows = std::clamp<int64_t>(cache_bytes / row_bytes / planes - (depth + 1) * reach(y_axis),
                                             std::min<int64_t>(8, stencil.size[y_axis]), stencil.size[y_axis]);
    double swept = 1;
    for (const unsigned axis : all_axes)
      swept *= stencil.size[axis] + (stencil.is_periodic(axis) ? 2 * (depth - 1) * reach(axis) : 0);
    const double reloads = rows == stencil.size[y_axis] ? 1 : 1 + (depth + 1.0) * reach(y_axis) / rows;
    const double time =
        swept * (0.02 * (stencil.cost() + stencil.reads.size()) + 0.08 * traffic.loaded * reloads / depth) / bands +
        2000.0 / depth;
    if (time >= best) continue;
    best = time;
    plan.depth = depth;
    plan.rows = chosen(wanted.rows, rows);
  }
  return plan;
}

Plan plan_plain(const Stencil& stencil, const DeviceInfo& device, Plan wanted) {
  wanted.depth = 1;
  if (!device.runs_on_host) {
    wanted.waves = chosen(wanted.waves, 8);
    wanted.groups = chosen(wanted.groups, 4 * device.parallel_groups);
  }
  Plan plan = plan_bands(stencil, device, wanted);
  plan.schedule = Schedule::plain;
  return plan;
}

/// Ranks the plans of the schedules that keep cells in registers.
class SheetPlanner {
 public:
  SheetPlanner(const DeviceInfo& device, const Plan& wanted) : device_(device), wanted_(wanted) {}

  void try_strips(const Stencil& stencil) {
    const bool is_solid = stencil.size[y_axis] > 1 || stencil.reach[y_axis] != 0;
    if (stencil.size[z_axis] >= 1 << 25) return;
    for (const unsigned depth : choices(wanted_.depth, {1, 2, 3, 4, 6, 8, 12})) {
      for (const unsigned columns : choices(wanted_.columns, {1, 2})) {
        for (const unsigned rows : is_solid ? choices(wanted_.rows, {1, 2, 3, 4, 5, 6, 8}) : std::vector{1U}) {
          Plan plan{Schedule::strips, depth, columns, rows, chosen(wanted_.waves, 8)};
          plan.ahead = chosen(wanted_.ahead, is_solid ? 1 : 2);
          plan.turns = chosen(wanted_.turns, is_solid ? 1 : 6);
          consider(stencil, plan);
        }
      }
    }
  }

  void try_tiles(const Stencil& stencil, Schedule schedule) {
    if (!stencil.is_one_plane()) {
      if (schedule == Schedule::resident && wanted_.planes != 0)
        plans_.emplace(0, Plan{schedule, 1, wanted_.columns, wanted_.rows, wanted_.waves, 1000, 0, 0, wanted_.planes});
      return;
    }
    for (const unsigned depth : choices(wanted_.depth, {1, 2, 3, 4, 6, 8, 12, 16, 24, 32})) {
      for (const unsigned columns : choices(wanted_.columns, {1, 2, 4})) {
        for (const unsigned rows :
             stencil.size[y_axis] > 1 ? choices(wanted_.rows, {2, 4, 6, 8, 10, 12, 13, 14}) : std::vector{1U}) {
          consider(stencil, {schedule, depth, columns, rows, chosen(wanted_.waves, 8)});
        }
      }
    }
  }

  std::vector<Plan> ranked() const {
    std::vector<Plan> plans;
    for (const auto& [time, plan] : plans_) plans.push_back(plan);
    return plans;
  }

 private:
  void consider(const Stencil& stencil, Plan plan) {
    const bool marches = plan.schedule == Schedule::strips;
    const int64_t reach = stencil.reach[z_axis];
    const Layout layout = layout_for_sheets(stencil, marches && plan.depth == 1);
    const int64_t planes_in_reach = marches ? (2 * plan.depth + 3) * reach + 2 * plan.ahead + plan.turns + 1 : 1;
    if (layout.plane * cell_bytes * planes_in_reach > most_offset) return;
    if (plan.depth > 32 || plan.rows > 32 || plan.depth * reach + plan.turns > wave_size) return;
    if (plan.columns > 4 || plan.columns == 3 || plan.waves * wave_size > max_group_size) return;
    const Tiling tiling(stencil, plan);
    if (tiling.count() == 0 || 2 * plan.waves * tiling.exchange_bytes > device_.target.processor->max_lds_bytes())
      return;

    const double sheet = plan.rows * plan.columns;
    double sheets = 0;
    if (marches) {
      for (const auto& [stream, ring] : Rings(stencil, plan).rings) sheets += ring.lags.size() - 1;
      sheets += 2 * stencil.computed.size();
    } else {
      sheets = stencil.arrays.size() + stencil.profiles.size() / 2;
    }
    const double lines = tiling.exchange_bytes / (cell_bytes * wave_size);
    const double registers = 2 * (sheets * sheet + lines + plan.columns * stencil.profiles.size()) + 40;
    const double code = (stencil.cost() + 2) * sheet * (marches ? plan.depth * (plan.turns + 1) : 2);
    const bool is_forced = wanted_.depth != 0 && wanted_.columns != 0;
    if (!is_forced && (registers > 2048.0 / plan.waves || code > 4000)) return;
    const int64_t groups_a_unit = device_.runs_on_host ? 1 : std::max<int64_t>(2048 / (registers + 16) / plan.waves, 1);
    plan.groups = chosen(wanted_.groups, device_.parallel_groups * std::min<int64_t>(groups_a_unit, 2));
    const int64_t workers = int64_t{plan.groups} * plan.waves / tiling.waves;
    if (plan.schedule == Schedule::resident && tiling.count() > workers) return;

    double rounds = divide_up(tiling.count(), workers);
    if (marches) {
      double best = INFINITY;
      for (int64_t each = rounds; each <= rounds + 4; ++each) {
        const int64_t bands = std::min(each * workers / tiling.count(), stencil.size[z_axis]);
        best =
            std::min<double>(best, each * (divide_up(stencil.size[z_axis], bands) + (2 * plan.depth - 2) * reach + 2));
      }
      rounds = best;
    }
    const double busy_waves = marches ? 1.0 * plan.groups * plan.waves / device_.parallel_groups
                                      : plan.waves * divide_up(std::min(tiling.count(), workers) * tiling.waves,
                                                               plan.waves * device_.parallel_groups);
    const double cells_a_unit = rounds * busy_waves * sheet * wave_size;
    const double per_cell = stencil.cost() + 2 + 2.0 * stencil.reach[x_axis] / plan.columns + 2 * lines / sheet;
    const double computing = plan.depth * (cells_a_unit * per_cell / 150 + (lines != 0 ? 60 * rounds : 0));
    const Traffic traffic(stencil, marches && plan.depth == 1);
    const double bytes = traffic.loaded + traffic.stored;
    const bool fits_cache = stencil.cells() * bytes < device_.parallel_groups * 250e3;
    const double own_cells = 1.0 * stencil.cells() / device_.parallel_groups;
    double moving = (own_cells * bytes + (cells_a_unit - own_cells) * traffic.loaded * 0.3) / (fits_cache ? 30 : 20);
    if (plan.schedule == Schedule::resident) moving = (cells_a_unit - own_cells) * 2 * traffic.stored / 30;
    const double pass = marches ? std::hypot(computing, moving) : computing + moving;
    plans_.emplace((pass + 2500) / plan.depth, plan);
  }

  const DeviceInfo& device_;
  const Plan& wanted_;
  std::multimap<double, Plan> plans_;
};

}  // namespace

std::vector<Plan> rank_plans(const Stencil& stencil, const DeviceInfo& device, const Plan& wanted) {
  const bool is_open = wanted.schedule == Schedule::best;
  if (wanted.schedule == Schedule::plain) return {plan_plain(stencil, device, wanted)};
  if (wanted.schedule == Schedule::bands || (is_open && device.runs_on_host))
    return {plan_bands(stencil, device, wanted)};
  SheetPlanner planner(device, wanted);
  if (is_open || wanted.schedule == Schedule::strips) planner.try_strips(stencil);
  for (const Schedule schedule : {Schedule::tiles, Schedule::resident}) {
    if (is_open || wanted.schedule == schedule) planner.try_tiles(stencil.as_one_plane().value_or(stencil), schedule);
  }
  std::vector<Plan> plans = planner.ranked();
  plans.resize(std::min<size_t>(plans.size(), 4));
  if (is_open) plans.push_back(plan_plain(stencil, device, {}));
  return plans;
}

}  // namespace gcnkit::schedules
