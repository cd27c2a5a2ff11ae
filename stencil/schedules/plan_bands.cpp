// The shape of `bands`: deep blocks save traffic, but must stay in a core's cache and leave every thread a band.
#include <cmath>

#include "stencil/schedules/bands.hpp"
#include "stencil/schedules/planner.hpp"

namespace gcnkit::schedules {
namespace {

constexpr double cache_bytes = 1 << 20;
// Nanoseconds, for a thread.
constexpr double time_of_instruction = 0.02, time_of_byte = 0.08, time_of_barrier = 1000;

/// The rows of a block, as many as keep its planes in the cache until its last step has read them.
int64_t rows_of_block(const Stencil& stencil, const Plan& plan) {
  constexpr int64_t least_rows = 8;
  const int64_t height = stencil.size[y_axis];
  const int64_t row_bytes = std::min<int64_t>(stencil.size[x_axis], int64_t{plan.columns} * wave_size) * cell_bytes *
                            std::ssize(stencil.arrays);
  const int64_t planes = (plan.depth + 1) * int64_t{stencil.reach[z_axis]} + plan.planes;
  const int64_t rows =
      static_cast<int64_t>(cache_bytes) / row_bytes / planes - (plan.depth + 1) * int64_t{stencil.reach[y_axis]};
  return std::clamp(rows, std::min(least_rows, height), height);
}

double time_of_step(const Stencil& stencil, const Plan& plan) {
  int64_t bands = plan.depth == 1 ? plan.groups : 1;
  double cells = 1;
  for (const unsigned axis : all_axes) {
    const int64_t swept = swept_range(stencil, axis, plan.depth).size();
    bands = std::max(bands, std::min<int64_t>(swept / narrowest_band(stencil, axis, plan.depth), plan.groups));
    cells *= static_cast<double>(swept);
  }
  const double lean = plan.rows >= stencil.size[y_axis] ? 0 : (plan.depth + 1.0) * stencil.reach[y_axis];
  const double bytes = static_cast<double>(cell_bytes * stencil.arrays.size());
  const bool is_cached = cells * bytes <= cache_bytes * plan.groups;
  const double moving = is_cached ? 0 : time_of_byte * bytes * (1 + lean / plan.rows) / plan.depth;
  const double computing = time_of_instruction * static_cast<double>(stencil.cost() + stencil.reads.size());
  return cells * (computing + moving) / static_cast<double>(bands) +
         time_of_barrier * std::min(plan.depth, 2U) / plan.depth;
}

}  // namespace

Plan plan_bands(const Stencil& stencil, const DeviceInfo& device, const Plan& wanted) {
  const bool is_solid = stencil.size[y_axis] > 1;
  // A block of short rows takes several planes, to be worth the work of starting it.
  constexpr int64_t least_block_cells = 8192;
  const int64_t planes = divide_up(least_block_cells, stencil.size[y_axis] * stencil.size[x_axis]);
  Plan best{.schedule = Schedule::bands,
            .columns = chosen(wanted.columns, is_solid ? 16 : 64),
            .waves = chosen(wanted.waves, 1),
            .groups = chosen(wanted.groups, device.parallel_groups),
            .planes = chosen(wanted.planes, planes)};
  const int64_t most_bytes = std::max(bytes_of_copies(stencil), layout_for_bands(stencil, 1).bytes()) + spare_bytes;
  for (const unsigned depth : choices(wanted.depth, {1, 2, 3, 4, 6, 8, 12, 16})) {
    if (best.depth != 0 && layout_for_bands(stencil, depth).bytes() > most_bytes) break;
    Plan plan = best;
    plan.depth = depth;
    plan.rows = chosen(wanted.rows, rows_of_block(stencil, plan));
    if (best.depth == 0 || time_of_step(stencil, plan) < time_of_step(stencil, best)) best = plan;
  }
  return best;
}

}  // namespace gcnkit::schedules
