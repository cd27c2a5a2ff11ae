// The shape of `bands`: deep blocks save traffic, but must stay in a core's cache and leave every thread a band.
#include <cmath>

#include "stencil/schedules/bands.hpp"
#include "stencil/schedules/planner.hpp"

namespace gcnkit::schedules {
namespace {

/// A core's own cache, and what is counted on of the one that all cores share.
constexpr int64_t cache_bytes = 1 << 20, shared_cache_bytes = 16 << 20;
// Nanoseconds, for a thread.
constexpr double time_of_instruction = 0.02, time_of_byte = 0.08, time_of_barrier = 1000;

/// What a block keeps in the cache from its first step to its last.
int64_t bytes_of_block(const Stencil& stencil, const Plan& plan) {
  const auto span = [&](unsigned axis, int64_t length) {
    return std::min(stencil.size[axis], length + (plan.depth + 1) * int64_t{stencil.reach[axis]});
  };
  return cell_bytes * std::ssize(stencil.arrays) * span(z_axis, plan.planes) * span(y_axis, plan.rows) *
         span(x_axis, int64_t{plan.columns} * wave_size);
}

/// Few threads on a large field each have much of the shared cache.
int64_t room_for_block(const Stencil& stencil, const Plan& plan) {
  const bool is_large = cell_bytes * std::ssize(stencil.arrays) * stencil.cells() > shared_cache_bytes * 2;
  return is_large ? std::max(shared_cache_bytes / std::max(plan.groups, 2U), cache_bytes) : cache_bytes;
}

/// The largest block that fits the cache. Its rows are shortened only once there are few, since long ones prefetch
/// well.
Plan with_block(const Stencil& stencil, Plan plan, const Plan& wanted) {
  constexpr unsigned least_rows = 8, most_columns = 64, least_columns = 16;
  // In the shared cache, each step takes a few planes of fewer rows, which the next step finds in the core's own.
  const int64_t room = room_for_block(stencil, plan);
  const int64_t most_rows = room > cache_bytes ? 32 : 128;
  const int64_t least_planes = room == cache_bytes ? 1 : 4;
  // A block takes enough planes to be worth the work of starting it, and to hide the wait for its first rows.
  const int64_t least_cells = stencil.size[y_axis] > 1 ? 8192 : 32768;
  const auto take_planes = [&] {
    const int64_t plane = stencil.size[y_axis] * std::min(stencil.size[x_axis], int64_t{plan.columns} * wave_size);
    plan.planes = chosen(wanted.planes, std::max(divide_up(least_cells, plane), least_planes));
  };
  plan.rows = chosen(wanted.rows,
                     std::min<int64_t>(stencil.size[y_axis] + plan.depth * int64_t{stencil.reach[y_axis]}, most_rows));
  plan.columns = chosen(wanted.columns, most_columns);
  take_planes();
  while (wanted.rows == 0 && plan.rows > least_rows && bytes_of_block(stencil, plan) > room) --plan.rows;
  while (wanted.columns == 0 && plan.columns > least_columns && bytes_of_block(stencil, plan) > room) {
    plan.columns /= 2;
    take_planes();
  }
  return plan;
}

/// In 2-D, a band that is mostly wedges is slower than fewer steps a pass, and so is one of short rows.
int64_t fair_band(const Stencil& stencil, unsigned axis, unsigned depth) {
  constexpr int64_t least_row = 1024;
  const int64_t narrowest = narrowest_band(stencil, axis, depth);
  if (stencil.size[y_axis] > 1) return narrowest;
  return std::max(2 * narrowest, axis == x_axis ? least_row : 1);
}

double time_of_step(const Stencil& stencil, const Plan& plan) {
  int64_t bands = plan.depth == 1 ? plan.groups : 1;
  double cells = 1;
  for (const unsigned axis : all_axes) {
    const int64_t swept = swept_range(stencil, axis, plan.depth).size();
    bands = std::max(bands, std::min<int64_t>(swept / fair_band(stencil, axis, plan.depth), plan.groups));
    cells *= static_cast<double>(swept);
  }
  const double lean = plan.rows >= stencil.size[y_axis] ? 0 : (plan.depth + 1.0) * stencil.reach[y_axis];
  const double bytes = static_cast<double>(cell_bytes * stencil.arrays.size());
  const bool is_cached = cells * bytes <= static_cast<double>(cache_bytes * plan.groups);
  const double moving = is_cached ? 0 : time_of_byte * bytes * (1 + lean / plan.rows) / plan.depth;
  const double computing = time_of_instruction * static_cast<double>(stencil.cost() + stencil.reads.size());
  return cells * (computing + moving) / static_cast<double>(bands) +
         time_of_barrier * std::min(plan.depth, 2U) / plan.depth;
}

}  // namespace

Plan plan_bands(const Stencil& stencil, const DeviceInfo& device, const Plan& wanted) {
  Plan best{.schedule = Schedule::bands,
            .waves = chosen(wanted.waves, 1),
            .groups = chosen(wanted.groups, device.parallel_groups)};
  const int64_t most_bytes = std::max(bytes_of_copies(stencil), layout_for_bands(stencil, 1).bytes()) + spare_bytes;
  for (const unsigned depth : choices(wanted.depth, {1, 2, 3, 4, 6, 8, 12, 16})) {
    if (best.depth != 0 && layout_for_bands(stencil, depth).bytes() > most_bytes) break;
    Plan plan = best;
    plan.depth = depth;
    plan = with_block(stencil, plan, wanted);
    if (best.depth != 0 && bytes_of_block(stencil, plan) > room_for_block(stencil, plan) + cache_bytes) break;
    if (best.depth == 0 || time_of_step(stencil, plan) < time_of_step(stencil, best)) best = plan;
  }
  return best;
}

}  // namespace gcnkit::schedules
