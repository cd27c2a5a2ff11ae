// The shapes of the schedules that keep cells in registers. Times are cycles of a compute unit that has eight waves.
#include <cmath>

#include "stencil/schedules/planner.hpp"
#include "stencil/schedules/rings.hpp"
#include "stencil/schedules/sheets.hpp"

namespace gcnkit::schedules {
namespace {

constexpr unsigned usual_waves = 8;
/// The VGPRs that cells may take in each of those waves. The rest hold addresses and partial sums.
constexpr double most_registers = 90;
/// A strip gains so much from a taller tile or a further step that it may take more.
constexpr double most_registers_of_strip = 100;
/// No compute unit holds more cells than this.
constexpr int64_t most_resident_cells = 1 << 17;

constexpr double instructions_of_access = 5;

/// What one shape takes.
class Estimate {
 public:
  Estimate(const Stencil& stencil, const Plan& plan, const DeviceInfo& device)
      : stencil_(stencil), plan_(plan), device_(device), tiling_(stencil, plan) {
    for (const unsigned field : stencil.arrays) {
      const bool is_overwritten = marches_ && plan.depth == 1 && stencil.leader_of[field];
      if (stencil.field(field).next && !is_overwritten) ++stored_;
    }
  }

  /// Whether the kernel's offsets and masks are wide enough, and its LDS and workgroups fit.
  bool is_possible() const {
    const int64_t reach = stencil_.reach[z_axis];
    const int64_t planes =
        marches_ ? (2 * plan_.depth + 3) * reach + 2 * int64_t{plan_.ahead} + plan_.turns + 1 : stencil_.size[z_axis];
    constexpr int64_t mask_bits = 32, most_fronts = 1 << 25;
    return tiling_.count() != 0 && layout_for_sheets(stencil_, false).plane * cell_bytes * planes <= most_offset &&
           std::max({plan_.depth, plan_.rows, plan_.planes}) <= mask_bits && stencil_.size[z_axis] < most_fronts &&
           plan_.depth * reach + plan_.turns <= wave_size &&
           lds_bytes_of(tiling_, plan_) <= device_.target.processor->max_lds_bytes() &&
           (plan_.schedule != Schedule::resident || tiles() <= workers());
  }

  bool is_modest() const {
    const double most = marches_ ? most_registers_of_strip : most_registers;
    return registers() * plan_.waves <= most * usual_waves && code_size() <= rates_.most_instructions;
  }

  double cycles() const {
    const double waves = marches_ ? 1.0 * plan_.groups * plan_.waves / device_.parallel_groups
                                  : 1.0 * plan_.waves *
                                        divide_up(std::min(tiles(), workers()) * tiling_.waves,
                                                  int64_t{plan_.waves} * device_.parallel_groups);
    const double sheets = marches_ ? turns() : 1.0 * planes_ * divide_up(tiles(), workers());
    const double cells = sheets * waves * sheet_ * wave_size;
    const double own_cells = static_cast<double>(stencil_.cells()) / device_.parallel_groups;
    const double accesses = plan_.schedule == Schedule::resident ? 2 * stored_ : loaded_ + stored_;
    const double computing =
        cells * (plan_.depth * instructions() + accesses * instructions_of_access / plan_.columns + moves()) /
            rates_.lanes_a_cycle +
        (lines_ != 0 ? sheets * divide_up(plan_.depth, tiling_.shares) * rates_.group_barrier_cycles : 0);
    // Margins come from the cache, but a strip is no quicker to take them from there.
    const double bytes = cell_bytes * (cells * loaded_ + own_cells * stored_);
    double moving = bytes / (marches_ ? rates_.memory_bytes_a_cycle
                                      : rates_.bytes_a_cycle(bytes * device_.parallel_groups, device_));
    // Strips that split cache lines between them store each in two parts.
    if (marches_ && lines_ == 0 && 2 * tiling_.margins[x_axis] % gpu_line_cells != 0) moving *= 1.15;
    if (plan_.schedule == Schedule::resident) {
      moving = 2 * stored_ * cell_bytes * (cells - own_cells + outer_cells(cells)) / rates_.cache_bytes_a_cycle;
    }
    const double waiting = rates_.load_cycles * sheets / (marches_ ? 2 * std::max(plan_.ahead, 1U) : planes_);
    const double overlap = tiles() > workers() ? rates_.overlap : 1;
    const double pass = marches_ ? std::hypot(computing, waiting, moving) : overlap * (computing + moving + waiting);
    // With one cell to a lane, a strip has twice the accesses for its bytes, and too few bytes under way.
    const double narrowness = marches_ && sheet_ == 1 ? 1.3 : 1;
    const bool spills = marches_ && lines_ != 0 && registers() > most_registers;
    return (narrowness * (spills ? rates_.cost_of_spills : 1) * pass + rates_.grid_barrier_cycles) / plan_.depth;
  }

 private:
  int64_t workers() const { return int64_t{plan_.groups} * plan_.waves / tiling_.waves; }
  int64_t tiles() const { return tiling_.count() * (marches_ ? 1 : divide_up(stencil_.size[z_axis], planes_)); }

  /// For a cell's step, with its choice at the edges and its share of the moves between lanes and waves.
  double instructions() const {
    std::map<Read, int> shifts;
    for (const Read& read : stencil_.reads) {
      const int dx = read.offset[x_axis];
      int& longest = shifts[{read.field, {read.offset[z_axis], 0, dx < 0 ? -1 : 1}}];
      longest = std::max(longest, std::abs(dx));
    }
    double lane_moves = 0;
    for (const auto& [side, longest] : shifts) lane_moves += longest;
    return stencil_.cost() + 2.0 * stencil_.computed.size() + (lane_moves + 2 * lines_ / plan_.rows) / plan_.columns;
  }

  double code_size() const {
    return (marches_ ? plan_.depth * (plan_.turns + 1.0) : 2.0 * planes_) * sheet_ * instructions();
  }

  /// The sheets that wait in the rings from turn to turn. With `moved`, only those that the loop's end must move.
  double ring_sheets(bool moved) const {
    double sheets = 0;
    for (const auto& [stream, ring] : Rings(stencil_, plan_).rings) {
      if (!moved || ring.lags.size() > plan_.turns) sheets += static_cast<double>(ring.lags.size() - 1);
    }
    return sheets;
  }

  double moves() const { return marches_ ? ring_sheets(true) / plan_.turns : 0; }

  double outer_cells(double cells) const {
    if (!uses_bricks(stencil_, plan_)) return 0;
    return cells * 2 *
           (1.0 * stencil_.reach[z_axis] / planes_ + 1.0 * stencil_.reach[y_axis] / (plan_.rows * tiling_.waves));
  }

  double registers() const {
    const double along_z = marches_ ? static_cast<double>(stencil_.profiles_along(z_axis).size()) : 0;
    const double profiles = static_cast<double>(stencil_.profiles.size()) * plan_.columns + 0.8 * plan_.depth * along_z;
    const double others = lines_ + (plan_.inner == 0 ? profiles : 0);
    if (marches_) return (ring_sheets(false) + 2.0 * stencil_.computed.size()) * sheet_ + others;

    if (!uses_bricks(stencil_, plan_)) return loaded_ * sheet_ + others;
    // A brick's constants are partly in LDS, and its one step a pass makes it worth a few spills.
    constexpr double leeway = 0.72;
    return leeway * ((loaded_ * planes_ + 2.0 * stencil_.reach[z_axis]) * sheet_ + others);
  }

  const Stencil& stencil_;
  const Plan& plan_;
  const DeviceInfo& device_;
  const Rates& rates_ = rates_of(device_);
  const Tiling tiling_;
  const bool marches_ = plan_.schedule == Schedule::strips;
  const int64_t planes_ = std::max(plan_.planes, 1U);
  const double sheet_ = plan_.rows * plan_.columns;
  const double lines_ =
      static_cast<double>(tiling_.exchange_bytes) / (cell_bytes * wave_size);  ///< VGPRs that are passed to other waves
  const double loaded_ = static_cast<double>(stencil_.arrays.size());
  double stored_ = 0;

  /// Of a worker in a pass, with the columns cut into bands as BandCutter would.
  double turns() const {
    double least = INFINITY;
    const int64_t filling = (2 * plan_.depth - 2) * int64_t{stencil_.reach[z_axis]} + 2,
                  first = divide_up(tiles(), workers());
    for (int64_t rounds = first; rounds <= first + 4; ++rounds) {
      const int64_t bands = std::min(rounds * workers() / tiles(), stencil_.size[z_axis]);
      least = std::min(least, static_cast<double>(rounds * (divide_up(stencil_.size[z_axis], bands) + filling)));
    }
    return least;
  }
};

/// A step's rows can be passed early if earlier turns have made them all.
unsigned most_shares(const Stencil& stencil, const DeviceInfo& device, const Plan& plan) {
  const auto is_late = [&](const Read& read) {
    return read.offset[y_axis] != 0 && read.offset[z_axis] == stencil.reach[z_axis] && stencil.field(read.field).next;
  };
  if (stencil.reach[y_axis] == 0 || std::ranges::any_of(stencil.reads, is_late)) return 1;
  const Processor& processor = *device.target.processor;
  const int64_t room = processor.max_lds_bytes() - (processor.has_dpp() ? 0 : cell_bytes * wave_size * plan.waves);
  return std::clamp<int64_t>(room / std::max<int64_t>(lds_bytes_of(Tiling(stencil, plan), plan), 1), 1, plan.depth);
}

/// Whether profiles are on their plateaus in so much of the field that the rest can do with careful turns.
bool is_mostly_interior(const Stencil& stencil) {
  constexpr int64_t least_width = 32 * wave_size;
  const auto is_mostly = [&](unsigned axis) { return stencil.interior(axis).size() * 8 >= stencil.size[axis] * 7; };
  return !stencil.profiles.empty() && stencil.size[x_axis] >= least_width && std::ranges::all_of(all_axes, is_mostly);
}

/// Every shape that is worth a try.
std::vector<Plan> shapes_for(const Stencil& stencil, const DeviceInfo& device, const Plan& wanted) {
  const bool marches = wanted.schedule == Schedule::strips, has_bricks = uses_bricks(stencil, wanted);
  std::vector<Plan> plans{{wanted.schedule}};
  const auto vary = [&](unsigned Plan::* figure, const std::vector<unsigned>& values) {
    std::vector<Plan> varied;
    for (Plan plan : plans) {
      for (const unsigned value : values) {
        plan.*figure = value;
        varied.push_back(plan);
      }
    }
    plans = std::move(varied);
  };
  const bool has_rows = stencil.size[y_axis] > 1 || stencil.reach[y_axis] != 0;
  vary(&Plan::waves, choices(wanted.waves, {usual_waves}));
  vary(&Plan::groups, choices(wanted.groups, {device.parallel_groups * (has_rows || marches ? 1 : 4)}));
  // A workgroup that marches with two cells to a lane waits longer for its loads than it gains on its margins.
  vary(&Plan::columns, choices(wanted.columns, has_rows && marches   ? std::vector{1U}
                                               : has_rows || marches ? std::vector{1U, 2U}
                                                                     : std::vector{2U, 4U}));
  vary(&Plan::rows, has_rows ? choices(wanted.rows, {1, 2, 3, 4, 5, 6, 8, 10, 11, 12, 13}) : std::vector{1U});
  if (has_bricks) {
    vary(&Plan::depth, {1});
    vary(&Plan::planes, choices(wanted.planes, {1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16}));
  } else if (marches) {
    vary(&Plan::depth, choices(wanted.depth, {1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 13}));
    vary(&Plan::ahead, choices(wanted.ahead, {1}));
    // NVIDIA's assembler waits for all of a loop's early loads at once, so more turns pay only where they spare many
    // moves.
    vary(&Plan::turns, choices(wanted.turns, has_rows ? std::vector{1U} : std::vector{1U, 3U}));
    const Rates& rates = rates_of(device);
    for (Plan& plan : plans) {
      plan.inner = chosen(wanted.inner, !has_rows && is_mostly_interior(stencil) ? 1 : 0);
      // A prefetch was measured to slow a workgroup's strip, and a short reach among careful pieces.
      const bool prefetches = rates.gains_by_prefetch && !has_rows && (plan.inner == 0 || stencil.reach[z_axis] > 1);
      plan.prefetch = chosen(wanted.prefetch, prefetches ? 1 : 0);
      plan.await = chosen(wanted.await, rates.gains_by_await && has_rows ? 1 : 0);
      plan.shares = std::min(chosen(wanted.shares, plan.depth), most_shares(stencil, device, plan));
    }
  } else if (stencil.is_one_plane()) {
    vary(&Plan::depth, choices(wanted.depth, {1, 2, 3, 4, 6, 8, 12, 16, 24, 32}));
  } else {
    plans.clear();
  }
  return plans;
}

}  // namespace

std::multimap<double, Plan> plan_sheets(const Stencil& original, const DeviceInfo& device, const Plan& wanted) {
  const Stencil stencil = wanted.schedule == Schedule::strips ? original : original.as_one_plane().value_or(original);
  const bool is_dictated = wanted.depth != 0 && wanted.columns != 0;
  std::multimap<double, Plan> timed;
  if (wanted.columns == 3 || wanted.columns > 4 || wanted.waves * wave_size > max_group_size) return timed;
  if (stencil.cells() / stencil.size[z_axis] * cell_bytes > most_offset) return timed;
  if (wanted.schedule == Schedule::resident && stencil.cells() > most_resident_cells * device.parallel_groups &&
      !is_dictated) {
    return timed;
  }
  for (const Plan& plan : shapes_for(stencil, device, wanted)) {
    const Estimate estimate(stencil, plan, device);
    if (estimate.is_possible() && (is_dictated || estimate.is_modest())) timed.emplace(estimate.cycles(), plan);
  }
  return timed;
}

}  // namespace gcnkit::schedules
