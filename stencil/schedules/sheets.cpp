#include "stencil/schedules/sheets.hpp"

#include <numeric>
#include <set>

#include "stencil/schedules/cell_update.hpp"

namespace gcnkit::schedules {
namespace {

/// Covers an axis with tiles of `extent` cells. Borders are multiples of `unit`, or of a memory sector where they can
/// be. A fixed edge needs no margin, and a zero edge only the zeros that are read.
std::vector<Span> cover(const Stencil& stencil, unsigned axis, int64_t extent, int64_t margin, int64_t unit) {
  constexpr int64_t sector_cells = 8;
  const int64_t size = stencil.size[axis];
  const int64_t zeros = stencil.edges[axis] == Edge::zero ? round_up(stencil.reach[axis], unit) : 0;
  const int64_t outer_margin = stencil.is_periodic(axis) ? margin : std::min(margin, zeros);
  const int64_t border_unit = axis == x_axis && 2 * margin % sector_cells == 0 ? sector_cells : unit;
  std::vector<Span> spans;
  for (int64_t begin = 0; begin < size; begin = spans.back().own.end) {
    const int64_t start = begin - (begin == 0 ? outer_margin : margin);
    const bool is_last = start + extent - outer_margin >= size;
    const int64_t end = is_last ? size : divide_down(start + extent - margin, border_unit) * border_unit;
    if (end <= begin) return {};
    spans.push_back({start, {begin, end}});
  }
  return spans;
}

std::string plane_name(const Stencil& stencil, unsigned field, int dz) { return name_of(stencil, {field, {dz, 0, 0}}); }

}  // namespace

Tiling::Tiling(const Stencil& stencil, const Plan& plan)
    : waves(stencil.reach[y_axis] != 0 ? plan.waves : 1), shares(std::max(plan.shares, 1U)) {
  const int rows = static_cast<int>(plan.rows);
  const int64_t pair = 2 * int64_t{plan.columns};
  for (const unsigned axis : all_axes) margins[axis] = int64_t{plan.depth} * stencil.reach[axis];
  margins[x_axis] = round_up(margins[x_axis], pair);
  if (uses_bricks(stencil, plan)) margins[y_axis] = 0;
  line_bytes = cell_bytes * wave_size * plan.columns;
  extents = {1, int64_t{waves} * rows, int64_t{wave_size} * plan.columns};
  across = cover(stencil, x_axis, extents[x_axis], margins[x_axis], pair);
  down = cover(stencil, y_axis, extents[y_axis], margins[y_axis], 1);
  for (const Read& read : stencil.reads) {
    for (int row = read.offset[y_axis]; row < rows + read.offset[y_axis]; ++row) {
      if (row >= 0 && row < rows) continue;
      std::vector<int>& shared = shared_rows[{read.field, read.offset[z_axis]}];
      if (std::ranges::count(shared, wrapped(row, rows)) != 0) continue;
      shared.push_back(static_cast<int>(wrapped(row, rows)));
      exchange_bytes += line_bytes;
    }
  }
  if (uses_bricks(stencil, plan) && exchange_bytes != 0) outer_waves = divide_up(stencil.reach[y_axis], rows);
}

int64_t Tiling::line_offset(const std::pair<unsigned, int>& plane, int64_t row) const {
  int64_t line = 0;
  for (const auto& [each, rows] : shared_rows) {
    line += (each == plane ? std::ranges::find(rows, row) : rows.end()) - rows.begin();
    if (each == plane) break;
  }
  return line * line_bytes;
}

bool is_at_edge(const Stencil& stencil, unsigned axis, int64_t place) {
  const Range updated = stencil.updated(axis);
  const Range near{updated.begin - stencil.reach[axis],
                   std::max(updated.end + stencil.reach[axis], stencil.size[axis])};
  return !stencil.is_periodic(axis) && near.contains(place) && !updated.contains(place);
}

// The turn of a workgroup is long, so that care adds little to it.
double cost_of_careful_turn(const Stencil& stencil, const Plan& plan) {
  const double care = stencil.reach[y_axis] == 0 ? 2.75 : 1.25;
  return plan.inner == 0 ? care : care * (stencil.profiles.empty() ? 1.1 : 1.4);
}

int64_t lds_bytes_of(const Tiling& tiling, const Plan& plan) {
  return 2 * tiling.shares * tiling.exchange_bytes *
         (plan.waves + tiling.outer_waves * round_up(plan.planes, plan.waves));
}

void fill_workgroups(Draft& draft, const Plan& plan) {
  const Piece idle{std::vector<int64_t>(draft.pieces.front().words.size())};
  draft.pieces.resize(round_up(std::ssize(draft.pieces), plan.waves), idle);
  draft.most_groups = draft.pieces.size() / plan.waves;
}

Layout layout_for_sheets(const Stencil& stencil, bool in_place) {
  return {stencil, {.in_place = in_place, .line_cells = gpu_line_cells}};
}

/// Writes the body of stencil_share or stencil_step.
class Sheets::StepWriter {
 public:
  StepWriter(const Sheets& sheets, Assembly& out, bool is_inner = false)
      : sheets_(sheets), stencil_(sheets.stencil_), out_(out), is_inner_(is_inner) {}

  void write_share() {
    for (const auto& [plane, rows] : sheets_.tiling.shared_rows) {
      for (const int row : rows) {
        const std::string address = lines_of(0);
        out_.code("ds_write_b{} {}, \\{}[{}:{}] offset:\\lines+{}", 32 * columns_, address,
                  plane_name(stencil_, plane.first, plane.second), row * columns_, (row + 1) * columns_ - 1,
                  sheets_.tiling.line_offset(plane, row));
      }
    }
  }

  void write_step() {
    read_shared_rows();
    // The rows that need nothing from other waves come first, while those reads are under way.
    std::vector<int> order(rows_);
    std::iota(order.begin(), order.end(), 0);
    const int reach = stencil_.reach[y_axis];
    std::ranges::stable_partition(order, [&](int row) { return row >= reach && row < rows_ - reach; });
    for (const int row : order) {
      for (int column = 0; column < columns_; ++column) update_cell(row, column);
    }
  }

 private:
  /// Whether the name is new, in which case it is declared.
  bool declares(const std::string& name, int count = 1) {
    if (!declared_.insert(name).second) return false;
    out_.line(".vgpr {}[{}]", name, count);
    return true;
  }

  std::string lines_of(int64_t distance) {
    const std::string address = fmt::format("wave.{}{}", distance < 0 ? 'm' : 'p', std::abs(distance));
    if (declares(address)) out_.code("stencil_lines_of {}, {}", address, distance);
    return address;
  }

  std::string row_name(const Read& read, int row) const {
    return fmt::format("{}.row{}{}", plane_name(stencil_, read.field, read.offset[z_axis]), row < 0 ? "m" : "",
                       std::abs(row));
  }

  void read_shared_rows() {
    for (const Read& read : stencil_.reads) {
      for (int row = read.offset[y_axis]; row < rows_ + read.offset[y_axis]; ++row) {
        if ((row >= 0 && row < rows_) || !declares(row_name(read, row), columns_)) continue;
        const std::string address = lines_of(divide_down(row, rows_));
        out_.code("ds_read_b{} {}, {} offset:\\lines+{}", 32 * columns_, row_name(read, row), address,
                  sheets_.tiling.line_offset({read.field, read.offset[z_axis]}, wrapped(row, rows_)));
      }
    }
  }

  /// The register that holds a cell of a row. Columns beyond the lane's own are fetched from other lanes.
  std::string cell(const Read& read, int row, int column) {
    if (column < 0 || column >= columns_) {
      const int direction = column < 0 ? -1 : 1;
      const std::string moved = fmt::format("{}.{}{}", row_name(read, row), column < 0 ? "west" : "east",
                                            column < 0 ? -column : column - columns_ + 1);
      const std::string nearer = cell(read, row, column - direction * columns_);
      if (declares(moved)) out_.code("stencil_from_lane {}, {}, {}", moved, nearer, direction);
      return moved;
    }
    if (row < 0 || row >= rows_) return fmt::format("{}[{}]", row_name(read, row), column);
    return fmt::format("\\{}[{}]", plane_name(stencil_, read.field, read.offset[z_axis]), row * columns_ + column);
  }

  std::string operand(const Read& read, int row, int column) {
    const std::optional<unsigned> axis = stencil_.field(read.field).profile_axis;
    if (!axis) return cell(read, row + read.offset[y_axis], column + read.offset[x_axis]);
    if (is_inner_) {
      const std::string usual = sheets_.name(read.field) + ".usual";
      if (declares(usual)) out_.code("v_mov_b32 {}, {}", usual, spelling_of(stencil_.field(read.field).plateau.value));
      return usual;
    }
    if (axis == z_axis) return '\\' + name_of(stencil_, read);
    if (axis == x_axis) return fmt::format("{}.values[{}]", sheets_.name(read.field), column);
    const std::string spread = row_name(read, row);
    if (declares(spread)) out_.code("stencil_spread {}, {}.values, {}", spread, sheets_.name(read.field), row);
    return spread;
  }

  void update_cell(int row, int column) {
    std::vector<std::string> arguments;
    for (const unsigned field : stencil_.computed) {
      if (is_inner_) {
        arguments.push_back(fmt::format("\\{}.next[{}]", sheets_.name(field), row * columns_ + column));
      } else {
        declares(arguments.emplace_back(sheets_.name(field) + ".result"));
      }
    }
    for (const Read& read : stencil_.reads) arguments.push_back(operand(read, row, column));
    out_.code("stencil_update {}", fmt::join(arguments, ", "));
    if (is_inner_) return;
    for (const unsigned field : stencil_.computed) {
      out_.code("stencil_choose \\{0}.next[{1}], \\{0}.kept[{1}], {0}.result, {2}, {3}, \\rows, \\edge_rows",
                sheets_.name(field), row * columns_ + column, row, column);
    }
  }

  const Sheets& sheets_;
  const Stencil& stencil_;
  Assembly& out_;
  bool is_inner_;
  const int rows_ = static_cast<int>(sheets_.plan_.rows);
  const int columns_ = static_cast<int>(sheets_.plan_.columns);
  std::set<std::string> declared_;
};

Sheets::Sheets(const Stencil& stencil, const Plan& plan, bool in_place)
    : tiling(stencil, plan), layout(layout_for_sheets(stencil, in_place)), stencil_(stencil), plan_(plan) {}

std::vector<std::pair<unsigned, int>> Sheets::planes_read(bool is_inner) const {
  std::set<std::pair<unsigned, int>> planes;
  for (const Read& read : stencil_.reads) {
    const std::optional<unsigned> axis = stencil_.field(read.field).profile_axis;
    if (!axis || (axis == z_axis && !is_inner)) planes.emplace(read.field, read.offset[z_axis]);
  }
  return {planes.begin(), planes.end()};
}

void Sheets::write_definitions(Assembly& out) const {
  out.set("ROWS", plan_.rows);
  out.set("COLUMNS", plan_.columns);
  out.set("EXCHANGE_BYTES", tiling.shares * tiling.exchange_bytes);
  int64_t edge_rows = 0;
  for (const Span& span : tiling.down) {
    for (int64_t row = 0; row < int64_t{tiling.waves} * plan_.rows; ++row) {
      edge_rows |= int64_t{is_at_edge(stencil_, y_axis, span.start + row)} << row % plan_.rows;
    }
  }
  out.set("EDGE_ROWS", edge_rows);
  const bool seam_cuts_pair = stencil_.is_periodic(x_axis) && stencil_.size[x_axis] % (2 * plan_.columns) != 0;
  out.set("LOADS_A_ROW", seam_cuts_pair ? plan_.columns : 1);
  for (const unsigned axis : all_axes) {
    const char name = axis_names[axis];
    // So many times the size, added to a place, make it positive.
    const int64_t overhang = tiling.margins[axis] + stencil_.reach[axis] + plan_.ahead + plan_.turns + plan_.planes;

    out.set(fmt::format("LAPS_{}", name), stencil_.is_periodic(axis) ? divide_up(overhang, stencil_.size[axis]) : 0);
    out.set(fmt::format("UPDATED_BEGIN_{}", name), stencil_.updated(axis).begin);
    out.set(fmt::format("UPDATED_END_{}", name), stencil_.updated(axis).end);
  }

  std::vector<std::string> parameters;
  const auto next = [&](unsigned field) { return name(field) + ".next"; };
  for (const unsigned field : stencil_.computed) parameters.push_back(next(field));
  for (const Read& read : stencil_.reads) parameters.push_back(name_of(stencil_, read));
  out.line("\n// Computes one cell's next values. In a name, xm1 is the neighbour at x - 1, and xp1 the one at x + 1.");
  out.scoped_macro(fmt::format("stencil_update {}", fmt::join(parameters, ", ")), [&] {
    write_cell_update(out, stencil_,
                      {.result = [&](unsigned field) { return '\\' + next(field); },
                       .held = [&](const Read& read) { return '\\' + name_of(stencil_, read); }});
  });

  parameters.clear();
  for (const auto& [plane, rows] : tiling.shared_rows) {
    parameters.push_back(plane_name(stencil_, plane.first, plane.second));
  }
  if (!parameters.empty()) {
    out.line("// Puts the rows that other waves need in this wave's lines of LDS, from the byte `lines` on.");
    out.scoped_macro(fmt::format("stencil_share {}, lines", fmt::join(parameters, ", ")),
                     [&] { StepWriter(*this, out).write_share(); });
  }

  for (const bool is_inner : {false, true}) {
    if (is_inner && plan_.inner == 0) continue;
    parameters.clear();
    for (const unsigned field : stencil_.computed) {
      parameters.push_back(next(field));
      if (!is_inner) parameters.push_back(name(field) + ".kept");
    }
    for (const auto& [field, dz] : planes_read(is_inner)) parameters.push_back(plane_name(stencil_, field, dz));
    const std::string list = fmt::format("{}, lines", fmt::join(parameters, ", "));
    out.line("// Takes a step on a sheet{}.", is_inner ? " that has no edges, and over which no profile varies" : "");
    out.scoped_macro(is_inner ? "stencil_inner_step " + list : "stencil_step " + list + ", rows, edge_rows",
                     [&] { StepWriter(*this, out, is_inner).write_step(); });
  }

  out.macro("stencil_load_profiles", [&] {
    for (const unsigned field : stencil_.profiles) {
      const unsigned axis = *stencil_.field(field).profile_axis;
      if (axis == y_axis) out.code("stencil_load_profile {0}.values, {0}.start, top, 1", name(field));
      for (unsigned column = 0; axis == x_axis && column < plan_.columns; ++column) {
        out.code("stencil_load_profile {0}.values[{1}], {0}.start, left, COLUMNS, {1}", name(field), column);
      }
    }
  });
}

void Sheets::declare_profiles(Assembly& out) const {
  for (const unsigned field : stencil_.profiles) {
    out.line(".vgpr {}.values[{}]", name(field), stencil_.field(field).profile_axis == x_axis ? plan_.columns : 1);
  }
}

void Sheets::write_sharing(Assembly& out, const std::vector<Step>& steps) const {
  if (tiling.shared_rows.empty()) return;
  for (int64_t share = 0; const Step& step : steps) {
    std::vector<std::string> sheets;
    for (const auto& [plane, rows] : tiling.shared_rows) sheets.push_back(step.source(plane.first, plane.second));
    out.code("stencil_share {}, {}", fmt::join(sheets, ", "), share++ * tiling.exchange_bytes);
  }
  out.code("stencil_meet");
}

void Sheets::write_step(Assembly& out, const Step& step, size_t share, size_t shares) const {
  std::vector<std::string> arguments;
  for (const unsigned field : stencil_.computed) {
    arguments.push_back(step.target(field));
    if (!step.is_inner) arguments.push_back(step.kept(field));
  }
  for (const auto& [field, dz] : planes_read(step.is_inner)) arguments.push_back(step.source(field, dz));
  const std::string list = fmt::format("{}, {}", fmt::join(arguments, ", "), share * tiling.exchange_bytes);
  if (step.is_inner) {
    out.code("stencil_inner_step {}", list);
  } else {
    out.code("stencil_step {}, {}, {}", list, step.rows, step.may_keep_plane ? "-1" : "EDGE_ROWS");
  }
  if (share + 1 == shares && !tiling.shared_rows.empty()) out.code("stencil_change_halves");
}

std::string Sheets::spread_profile(Assembly& out, unsigned field, int64_t lane) const {
  out.code("stencil_spread {0}.plane, {0}.values, {1}", name(field), lane);
  return name(field) + ".plane";
}

void Sheets::write_move_back(Assembly& out, unsigned field, const std::string& even, const std::string& odd) const {
  out.code("stencil_each {} {}[cell], {}[cell]", stencil_.history_of[field] ? "v_swap_b32" : "v_mov_b32", even, odd);
}

std::string Sheets::list_of(const std::function<std::string(unsigned field)>& sheet) const {
  std::vector<std::string> sheets;
  std::ranges::transform(stencil_.computed, std::back_inserter(sheets), sheet);
  return fmt::to_string(fmt::join(sheets, ", "));
}

std::vector<SheetPlace> Sheets::places() const {
  std::vector<SheetPlace> all;
  for (const Span& down : tiling.down) {
    for (const Span& across : tiling.across) {
      for (int64_t wave = 0; wave < tiling.waves; ++wave) all.push_back({across, down, down.start + wave * plan_.rows});
    }
  }
  return all;
}

int64_t Sheets::rows_within(const SheetPlace& place, Range range) const {
  return bits_where({place.top, place.top + plan_.rows}, [&](int64_t y) { return range.contains(y); });
}

std::vector<int64_t> Sheets::words_of(const SheetPlace& place) const {
  const Range all{place.top, place.top + plan_.rows};
  const bool wraps = stencil_.is_periodic(y_axis);
  return {place.across.start,
          place.across.own.begin,
          place.across.own.end,
          place.top,
          rows_within(place, wraps ? all : stencil_.updated(y_axis)),
          rows_within(place, place.down.own)};
}

Range Sheets::core_of(const Span& span, unsigned axis) const {
  const auto margin_at = [&](bool is_edge) {
    return is_edge && !stencil_.is_periodic(axis) ? 0 : tiling.margins[axis];
  };
  const int64_t unit = axis == x_axis ? 2 * int64_t{plan_.columns} : 1;
  const int64_t begin = span.own.begin + margin_at(span.own.begin == 0);
  const int64_t end = divide_down(span.own.end - margin_at(span.own.end == stencil_.size[axis]), unit) * unit;
  return {begin, std::max(begin, end)};
}

// A source counts in the margins too, but only the tile that owns a cell has all of its steps right.
std::vector<Visit> Sheets::visits_of(const SheetPlace& place) const {
  const int64_t left = place.across.start, columns = plan_.columns;
  std::vector<Visit> visits;
  for (const Probe& probe : stencil_.probes) {
    const bool is_owned = place.across.own.contains(probe.cell[x_axis]) && place.down.own.contains(probe.cell[y_axis]);
    if (!probe.is_source && !is_owned) continue;
    const int64_t sheet = std::ranges::find(stencil_.computed, probe.field) - stencil_.computed.begin();
    for (const int64_t y : stencil_.images(probe, y_axis, {place.top, place.top + plan_.rows})) {
      for (const int64_t x : stencil_.images(probe, x_axis, {left, left + wave_size * columns})) {
        visits.push_back({.place = (sheet * plan_.rows + y - place.top) * columns + (x - left) % columns,
                          .lane = static_cast<unsigned>((x - left) / columns),
                          .probe = &probe});
      }
    }
  }
  return visits;
}

std::string Sheets::tile_size() const {
  const unsigned rows = plan_.rows * tiling.waves;
  return fmt::format("{}{}", wave_size * plan_.columns, rows == 1 ? "" : fmt::format("x{}", rows));
}

}  // namespace gcnkit::schedules
