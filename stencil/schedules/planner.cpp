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

std::vector<Plan> rank_plans(const Stencil& stencil, const DeviceInfo& device, const Plan& wanted) {
  const bool is_open = wanted.schedule == Schedule::best;
  if (wanted.schedule == Schedule::plain) return {plan_plain(stencil, device, wanted)};
  if (wanted.schedule == Schedule::bands || (is_open && device.runs_on_host)) {
    return {plan_bands(stencil, device, wanted)};
  }
  std::multimap<double, Plan> timed;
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
    if (plans.size() < best_few || bulk(plan) < bulk(plans.back())) plans.push_back(plan);
  }
  if (is_open) plans.push_back(plan_plain(stencil, device, {}));
  return plans;
}

}  // namespace gcnkit::schedules
