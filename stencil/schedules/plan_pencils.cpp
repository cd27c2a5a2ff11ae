// The shape of `pencils`, whose time goes to loads from the nearest cache.
#include <cmath>
#include <set>

#include "stencil/schedules/bands.hpp"
#include "stencil/schedules/pencils.hpp"
#include "stencil/schedules/planner.hpp"

namespace gcnkit::schedules {
namespace {

/// The loads of a lane in a turn, each of `columns` cells.
double loads_of_pencil(const Stencil& stencil, const Plan& plan) {
  const std::map<unsigned, Range> rings = pencil_rings(stencil, plan);
  std::set<Read> loads;
  for (const Read& read : stencil.reads) {
    for (int64_t column = 0; column < plan.columns; ++column) {
      Read load = read;
      load.offset[x_axis] = static_cast<int>(divide_down(read.offset[x_axis] + column, plan.columns));
      if (load.offset[y_axis] == 0 && load.offset[x_axis] == 0 && rings.contains(read.field)) load.offset = {};
      loads.insert(load);
    }
  }
  return static_cast<double>(loads.size());
}

double cycles_of_pencils(const Stencil& stencil, const Plan& plan, const DeviceInfo& device) {
  const Rates& rates = rates_of(device);
  const int64_t padded_row = round_up(stencil.size[x_axis], int64_t{wave_size} * plan.columns);
  const double cells = 1.0 * stencil.size[z_axis] * stencil.size[y_axis] * padded_row / device.parallel_groups;
  const double loads = loads_of_pencil(stencil, plan);
  const double instructions = stencil.cost() + 2.0 * stencil.reach[z_axis] + (loads + 20) / plan.columns;
  const auto bytes = static_cast<double>(cell_bytes * (stencil.arrays.size() + stencil.computed.size()));
  const double moving =
      rates.drift * bytes / rates.bytes_a_cycle(static_cast<double>(bytes_of_copies(stencil)) / 2, device);
  constexpr double loads_in_a_row = 4;  // before a pencil is under way: its piece, its rings and its first planes
  const double loading = loads * cell_bytes / rates.near_bytes_a_cycle;
  return cells * std::hypot(instructions / rates.lanes_a_cycle, loading, moving) + rates.grid_barrier_cycles +
         loads_in_a_row * rates.load_cycles;
}

}  // namespace

std::multimap<double, Plan> plan_pencils(const Stencil& stencil, const DeviceInfo& device, const Plan& wanted) {
  const Layout layout = layout_for_pencils(stencil);
  // Four cells to a lane pay where they share many loads. A long reach then needs the registers of two waves.
  constexpr size_t many_reads = 64;
  const bool is_wide = rates_of(device).gains_by_wide_pencils && stencil.size[x_axis] >= 4 * int64_t{wave_size} &&
                       (stencil.reads.size() > many_reads || !stencil.profiles.empty());
  const Plan plan{.schedule = Schedule::pencils,
                  .depth = 1,
                  .columns = chosen(wanted.columns, is_wide                            ? 4
                                                    : stencil.size[x_axis] > wave_size ? 2
                                                                                       : 1),
                  .waves = chosen(wanted.waves, is_wide && stencil.reach[z_axis] >= 4 ? 8 : 16),
                  .groups = chosen(wanted.groups, device.parallel_groups)};
  const int64_t most_bytes = std::max(bytes_of_copies(stencil), layout_for_bands(stencil, 1).bytes()) + spare_bytes;
  if (planes_of_pencil_block(stencil, layout) == 0 || layout.bytes() > most_bytes) return {};
  return {{cycles_of_pencils(stencil, plan, device), plan}};
}

}  // namespace gcnkit::schedules
