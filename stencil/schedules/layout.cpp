#include "stencil/schedules/layout.hpp"

namespace gcnkit::schedules {

int64_t bytes_of_copies(const Stencil& stencil) {
  int64_t copies = 0;
  for (const unsigned field : stencil.arrays) copies += stencil.field(field).next ? 2 : 1;
  return copies * stencil.cells() * cell_bytes;
}

// The lead is never touched, and so takes no memory on a CPU.
Layout::Layout(const Stencil& stencil, const Needs& needs)
    : ghosts(needs.ghosts), places(stencil.update.fields.size()) {
  constexpr int64_t least_line = 8;
  arrange(stencil, needs, needs.line_cells, needs.odd_lines);
  if (bytes() - 3 * cell_bytes * needs.lead_cells > bytes_of_copies(stencil) + spare_bytes) {
    arrange(stencil, needs, least_line, false);
  }
}

void Layout::arrange(const Stencil& stencil, const Needs& needs, int64_t line, bool odd_lines) {
  // A wave's last access may run this far past the last row.
  constexpr int64_t tail_cells = 128;
  const auto padded = [&](int64_t cells) { return (divide_up(cells, line) | (odd_lines ? 1 : 0)) * line; };

  row = padded(stencil.size[x_axis] + ghosts[x_axis] * (stencil.is_periodic(x_axis) ? 2 : 1));
  plane = padded(row * (stencil.size[y_axis] + 2 * ghosts[y_axis]));
  const int64_t array = padded(plane * (stencil.size[z_axis] + 2 * ghosts[z_axis]) + 2 * ghosts[x_axis] + line);
  const int64_t origin = round_up(index_of(ghosts) + needs.aligned_column, line) - needs.aligned_column;
  changing_cells = constant_cells = round_up(needs.lead_cells, line);
  for (const unsigned field : stencil.arrays) {
    if (needs.in_place && stencil.leader_of[field]) continue;
    const bool changes = stencil.field(field).next.has_value();
    int64_t& used = changes ? changing_cells : constant_cells;
    places[field] = {changes ? Store::old : Store::constants, used + origin};
    used += array;
  }
  for (const unsigned field : stencil.arrays) {
    const std::optional<unsigned> leader = stencil.leader_of[field];
    if (needs.in_place && leader) places[field] = {Store::next, places[*leader].origin};
  }
  for (const unsigned field : stencil.profiles) {
    const int64_t length = stencil.size[*stencil.field(field).profile_axis];
    profile_cells = std::max(profile_cells, round_up(length, profile_margin) + 2 * profile_margin);
  }
  for (const unsigned field : stencil.profiles) {
    places[field].origin = constant_cells + profile_margin;
    constant_cells += profile_cells;
  }
  changing_cells += tail_cells;
  constant_cells += tail_cells;
}

}  // namespace gcnkit::schedules
