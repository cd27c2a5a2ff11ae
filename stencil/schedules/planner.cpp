#include "stencil/schedules/planner.hpp"

namespace gcnkit::schedules {
namespace {

Plan plan_plain(const Stencil& stencil, const DeviceInfo& device, Plan wanted) {
  wanted.depth = 1;
  if (!device.runs_on_host) {
    wanted.waves = chosen(wanted.waves, 4);
    wanted.groups = chosen(wanted.groups, 8 * int64_t{device.parallel_groups});
  }
  Plan plan = plan_bands(stencil, device, wanted);
  plan.schedule = Schedule::plain;
  return plan;
}

}  // namespace

const Rates& rates_of(const DeviceInfo& device) {
  static constexpr Rates nvidia{.lanes_a_cycle = 107,
                                .near_bytes_a_cycle = 128,
                                .cache_bytes_a_cycle = 22,
                                .memory_bytes_a_cycle = 12.1,
                                .cache_bytes = 200e3,
                                .group_barrier_cycles = 300,
                                .grid_barrier_cycles = 3000,
                                .load_cycles = 1200,
                                .most_instructions = 2600,
                                .drift = 1.3,
                                .overlap = 0.8,
                                .cost_of_spills = 1.1,
                                .gains_by_prefetch = true,
                                .gains_by_await = true,
                                .gains_by_wide_pencils = true};
  static constexpr Rates amd{.lanes_a_cycle = 60,
                             .near_bytes_a_cycle = 48,
                             .cache_bytes_a_cycle = 20,
                             .memory_bytes_a_cycle = 7,
                             .cache_bytes = 64e3,
                             .group_barrier_cycles = 150,
                             .grid_barrier_cycles = 4000,
                             .load_cycles = 800,
                             .most_instructions = 4000,
                             .drift = 2};
  return device.kind == DeviceKind::cuda ? nvidia : amd;
}

std::vector<Plan> rank_plans(const Stencil& stencil, const DeviceInfo& device, const Plan& wanted) {
  const bool is_open = wanted.schedule == Schedule::best;
  if (wanted.schedule == Schedule::plain) return {plan_plain(stencil, device, wanted)};
  if (wanted.schedule == Schedule::bands || (is_open && device.runs_on_host)) {
    return {plan_bands(stencil, device, wanted)};
  }
  std::multimap<double, Plan> timed;
  if (is_open || wanted.schedule == Schedule::pencils) timed = plan_pencils(stencil, device, wanted);
  for (const Schedule schedule : {Schedule::strips, Schedule::tiles, Schedule::resident}) {
    Plan named = wanted;
    named.schedule = schedule;
    const bool is_pointless = schedule == Schedule::strips && stencil.is_one_plane();
    if (is_open ? !is_pointless : wanted.schedule == schedule) timed.merge(plan_sheets(stencil, device, named));
  }
  std::vector<Plan> plans;
  // If the best few do not fit after all, only smaller ones will.
  constexpr size_t best_few = 3;
  const auto bulk = [](const Plan& plan) { return plan.depth * plan.rows * plan.columns * std::max(plan.planes, 1U); };
  for (const auto& [time, plan] : timed) {
    if (plans.size() < best_few || bulk(plan) < bulk(plans.back()) || plan.schedule == Schedule::pencils) {
      plans.push_back(plan);
    }
  }
  if (is_open) plans.push_back(plan_plain(stencil, device, {}));
  return plans;
}

}  // namespace gcnkit::schedules
