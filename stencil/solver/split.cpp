#include "stencil/solver/split.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <gcnkit/error.hpp>

namespace gcnkit::stencil::detail {
namespace {

/// The halos then add at most an eighth to the work, unless the slabs are very thin.
constexpr uint64_t own_rows_a_halo_row = 16;
constexpr uint64_t most_steps_between_exchanges = 64;

}  // namespace

Split::Split(const schedules::Task& whole, Ranks::Place place, std::optional<uint64_t> halo)
    : place_(place),
      rows_(whole.shape[0]),
      reach_(whole.update.reach()[0]),
      wraps_(whole.edges[0] == schedules::Edge::periodic) {
  const uint64_t fewest_rows = rows_ / place.count;
  if (const uint64_t needed = std::max<uint64_t>(reach_, 1); place.count > 1 && fewest_rows < needed) {
    throw Error(fmt::format("cannot split {} rows among {} ranks: each needs at least {}", rows_, place.count, needed));
  }
  if (place.count > 1 && reach_ != 0) {
    const uint64_t usual = std::min(fewest_rows / own_rows_a_halo_row, most_steps_between_exchanges * reach_);
    halo_ = std::clamp(halo.value_or(usual), reach_, fewest_rows) / reach_ * reach_;
  }

  const uint64_t first = first_row_of(place.own), end = first_row_of(place.own + 1);
  const uint64_t above = neighbour(-1) == Ranks::nobody ? 0 : halo_;
  own_ = {first, above, end - first};
  if (above != 0) runs_.push_back({(first + rows_ - halo_) % rows_, 0, halo_});
  runs_.push_back(own_);
  if (neighbour(1) != Ranks::nobody) runs_.push_back({end % rows_, above + own_.rows, halo_});
}

uint64_t Split::first_row_of(int rank) const { return rows_ * rank / place_.count; }

int Split::owner_of(uint64_t row) const { return ((row + 1) * place_.count - 1) / rows_; }

int Split::neighbour(int direction) const {
  const int rank = place_.own + direction, wrapped = (rank + place_.count) % place_.count;
  return halo_ != 0 && (wraps_ || rank == wrapped) ? wrapped : Ranks::nobody;
}

Split::Share Split::share_of(const schedules::Task& whole) const {
  Share share{whole, {}};
  schedules::Task& task = share.task;
  task.shape[0] = runs_.back().in_slab + runs_.back().rows;
  if (wraps_ && halo_ != 0) task.edges[0] = schedules::Edge::zero;  // the exchanges do the wrapping
  const auto in_slab = [&](uint64_t row) {
    return std::clamp(row, own_.in_whole, own_.in_whole + own_.rows) - own_.in_whole + own_.in_slab;
  };
  for (schedules::Field& field : task.update.fields) {
    const auto [begin, end, value] = field.plateau;
    if (field.profile_axis == 0U) field.plateau = {in_slab(begin), in_slab(end), value};
  }

  const auto place = [](schedules::Point point, const Run& run, std::vector<schedules::Point>& points) {
    const bool is_held = point.cell[0] >= run.in_whole && point.cell[0] < run.in_whole + run.rows;
    point.cell[0] += run.in_slab - run.in_whole;
    if (is_held) points.push_back(point);
    return is_held;
  };
  task.sources.clear();
  for (size_t source = 0; source < whole.sources.size(); ++source) {
    for (const Run& run : runs_) {
      if (place(whole.sources[source], run, task.sources)) share.sources.push_back(source);
    }
  }
  task.receivers.clear();
  for (const schedules::Point& receiver : whole.receivers) place(receiver, own_, task.receivers);
  return share;
}

}  // namespace gcnkit::stencil::detail
