#include "stencil/schedules/storage.hpp"

#include <cmath>
#include <limits>

namespace gcnkit::schedules {
namespace {

constexpr int64_t cells_a_transfer = 1 << 19;

Cell cell_at(const Cell& size, int64_t number) {
  return {number / size[x_axis] / size[y_axis], number / size[x_axis] % size[y_axis], number % size[x_axis]};
}

}  // namespace

Storage::Storage(const Device& device, const Stencil& stencil, const Layout& layout)
    : stencil_(stencil),
      layout_(layout),
      buffers_{device.allocate<float>(layout.changing_cells), device.allocate<float>(layout.changing_cells),
               device.allocate<float>(layout.constant_cells)} {
  for (const unsigned field : stencil.arrays) {
    if (stencil.leader_of[field]) kept_[field].resize(edge_cells_before(stencil.cells()));
  }
  for (const unsigned field : stencil.profiles) kept_[field].resize(stencil.size[*stencil.field(field).profile_axis]);
}

int64_t Storage::index_of(int64_t cell) const { return layout_.index_of(cell_at(stencil_.size, cell)); }

int64_t Storage::edge_cells_before(int64_t cell) const {
  const Cell place = cell_at(stencil_.size, cell);
  int64_t updated_before = 0;
  bool is_updated = true;
  for (const unsigned axis : all_axes) {
    const Range range = stencil_.updated(axis);
    updated_before *= range.size();
    if (is_updated) updated_before += std::clamp(place[axis], range.begin, range.end) - range.begin;
    is_updated &= range.contains(place[axis]);
  }
  return cell - updated_before;
}

template <class Visit>
void Storage::for_each_row(Range cells, Visit visit) const {
  const int64_t width = stencil_.size[x_axis];
  for (int64_t begin = cells.begin; begin < cells.end;) {
    const int64_t end = std::min(cells.end, (begin / width + 1) * width);
    visit(Range{begin, end});
    begin = end;
  }
}

template <class Visit>
void Storage::for_each_edge_run(Range cells, Visit visit) const {
  for_each_row(cells, [&](Range row) {
    const Cell place = cell_at(stencil_.size, row.begin);
    const auto is_updated = [&](unsigned axis) { return stencil_.updated(axis).contains(place[axis]); };
    const auto at = [&](int64_t x) { return std::clamp(row.begin + x - place[x_axis], row.begin, row.end); };
    const Range inside = is_updated(z_axis) && is_updated(y_axis) ? stencil_.updated(x_axis) : Range{};
    for (const Range run : {Range{row.begin, at(inside.begin)}, Range{at(inside.end), row.end}}) {
      if (run.size() != 0) visit(run, edge_cells_before(run.begin));
    }
  });
}

/// Where axes were moved, every Nth cell of the task's order belongs to one run of the stencil's. `visit` gets the run,
/// and the place of its first cell among `cells`.
template <class Visit>
void Storage::for_each_moved_run(Range cells, Visit visit) const {
  const int64_t stride = stencil_.moved_cells;
  for (int64_t first = cells.begin; first < std::min(cells.end, cells.begin + stride); ++first) {
    const int64_t begin = first % stride * (stencil_.cells() / stride) + first / stride;
    visit(Range{begin, begin + divide_up(cells.end - first, stride)}, first - cells.begin);
  }
}

void Storage::write(unsigned field, int64_t first_cell, std::span<const float> cells) {
  if (std::ranges::count(stencil_.profiles, field) != 0) return write_profile(field, first_cell, cells);
  if (std::ranges::count(stencil_.arrays, field) == 0) return;
  if (stencil_.moved_cells == 1) return write_run(field, first_cell, cells);
  for_each_moved_run({first_cell, first_cell + std::ssize(cells)}, [&](Range run, int64_t first) {
    std::vector<float> gathered(run.size());
    for (int64_t i = 0; i < run.size(); ++i) gathered[i] = cells[first + i * stencil_.moved_cells];
    write_run(field, run.begin, gathered);
  });
}

void Storage::read(unsigned field, int64_t first_cell, std::span<float> cells) const {
  if (std::ranges::count(stencil_.profiles, field) != 0) {
    std::copy_n(kept_.at(field).begin() + first_cell, cells.size(), cells.begin());
  } else if (std::ranges::count(stencil_.arrays, field) == 0) {
    std::ranges::fill(cells, 0.0F);
  } else if (stencil_.moved_cells == 1) {
    read_run(field, first_cell, cells);
  } else {
    for_each_moved_run({first_cell, first_cell + std::ssize(cells)}, [&](Range run, int64_t first) {
      std::vector<float> gathered(run.size());
      read_run(field, run.begin, gathered);
      for (int64_t i = 0; i < run.size(); ++i) cells[first + i * stencil_.moved_cells] = gathered[i];
    });
  }
}

/// Splits cells into parts that each take one transfer. `visit` gets a part, the index of its first cell, and zeros
/// enough to reach its last.
template <class Visit>
void Storage::for_each_transfer(Range cells, Visit visit) const {
  std::vector<float> padded;
  for (int64_t begin = cells.begin; begin < cells.end; begin += cells_a_transfer) {
    const Range part{begin, std::min(cells.end, begin + cells_a_transfer)};
    padded.assign(index_of(part.end - 1) + 1 - index_of(begin), 0);
    visit(part, index_of(begin), padded);
  }
}

// What lies between the rows is zeros, or else is renewed by the kernel.
void Storage::write_run(unsigned field, int64_t first, std::span<const float> cells) {
  const Range all{first, first + std::ssize(cells)};
  const Layout::Place& place = layout_.places[field];
  for_each_transfer(all, [&](Range part, int64_t start, std::vector<float>& padded) {
    for_each_row(part, [&](Range row) {
      std::copy_n(&cells[row.begin - first], row.size(), &padded[index_of(row.begin) - start]);
    });
    buffer(place.store).write(padded, place.origin + start);
  });
  if (!stencil_.leader_of[field]) return;
  for_each_edge_run(
      all, [&](Range run, int64_t kept) { std::copy_n(&cells[run.begin - first], run.size(), &kept_[field][kept]); });
}

// Each device has NaNs of its own, so all are given as one.
void Storage::read_run(unsigned field, int64_t first, std::span<float> cells) const {
  const Range all{first, first + std::ssize(cells)};
  const Layout::Place& place = layout_.places[field];
  for_each_transfer(all, [&](Range part, int64_t start, std::vector<float>& padded) {
    buffer(place.store).read(padded, place.origin + start);
    for_each_row(part, [&](Range row) {
      std::copy_n(&padded[index_of(row.begin) - start], row.size(), &cells[row.begin - first]);
    });
  });
  if (stencil_.leader_of[field]) {
    for_each_edge_run(all, [&](Range run, int64_t kept) {
      std::copy_n(&kept_.at(field)[kept], run.size(), &cells[run.begin - first]);
    });
  }
  std::ranges::replace_if(cells, [](float cell) { return std::isnan(cell); }, std::numeric_limits<float>::quiet_NaN());
}

void Storage::write_profile(unsigned field, int64_t first, std::span<const float> cells) {
  std::vector<float>& values = kept_[field];
  std::ranges::copy(cells, values.begin() + first);
  std::vector<float> line(layout_.profile_cells);
  for (int64_t i = 0; i < std::ssize(line); ++i) line[i] = values[wrapped(i - profile_margin, std::ssize(values))];
  buffer(Store::constants).write(line, layout_.places[field].origin - profile_margin);
}

}  // namespace gcnkit::schedules
