// Fits kernels/stencil/bands.inc, which explains the schedule, to a stencil.
#include "stencil/schedules/bands.hpp"

#include "stencil/schedules/cell_update.hpp"
#include "stencil/schedules/pencils.hpp"
#include "stencil/schedules/program.hpp"

extern const std::string_view stencil_bands_source;
extern const std::string_view stencil_pencils_source;

namespace gcnkit::schedules {
namespace {

constexpr int64_t longest_row_of_zeros = 4096;

/// The cells along an axis that a piece covers. With each step its ends move by their slopes.
struct Slope {
  Range range;
  int64_t of_begin = 0;
  int64_t of_end = 0;

  Range at(int64_t level) const { return {range.begin + level * of_begin, range.end + level * of_end}; }
};

struct Trapezoid {
  std::array<Slope, max_axes> sides;
  int64_t image = 0;  ///< in a piece that renews ghosts, the bytes from a ghost to the cell that it copies
};

int64_t unit_of(unsigned axis) { return axis == x_axis ? wave_size : 1; }

/// How far a block leans back along an axis with each step. Along x it is a whole cache line.
int64_t lean_of(const Stencil& stencil, unsigned axis) {
  return axis == x_axis ? round_up(stencil.reach[axis], cpu_line_cells) : stencil.reach[axis];
}

Cell ghosts_of(const Stencil& stencil, unsigned depth) {
  Cell ghosts{};
  for (const unsigned axis : all_axes) {
    if (stencil.edges[axis] == Edge::fixed) continue;
    ghosts[axis] = int64_t{stencil.reach[axis]} * (stencil.is_periodic(axis) ? depth : 1);
  }
  return ghosts;
}

bool lacks_ghosts(const Stencil& stencil, const Layout& layout) {
  return !std::ranges::equal(layout.ghosts, ghosts_of(stencil, 1), std::greater_equal());
}

/// Offsets are unsigned, so a descriptor begins this many cells before a block. Where planes are too large for that,
/// each neighbouring row has a descriptor of its own.
int64_t lead_of(const Stencil& stencil, const Layout& layout) {
  constexpr int64_t longest = 8 << 20;
  const int64_t needed = layout.index_of({stencil.reach[z_axis], stencil.reach[y_axis], cpu_line_cells});
  return needed <= longest && !lacks_ghosts(stencil, layout) ? needed : cpu_line_cells;
}

/// Cuts a range into nearly equal parts, whose borders are whole units from its start.
std::vector<Range> cut_evenly(Range range, int64_t parts, int64_t unit) {
  const int64_t units = divide_up(range.size(), unit);
  parts = std::min(parts, units);
  const auto border = [&](int64_t part) { return std::min(range.end, range.begin + units * part / parts * unit); };
  std::vector<Range> ranges;
  for (int64_t part = 0; part < parts; ++part) ranges.push_back({border(part), border(part + 1)});
  return ranges;
}

class BandsWriter {
 public:
  BandsWriter(const Stencil& stencil, const Plan& plan)
      : stencil_(stencil),
        plan_(plan),
        workers_(int64_t{plan.groups} * plan.waves),
        marches_(plan.schedule == Schedule::pencils),
        draft_{marches_ ? layout_for_pencils(stencil) : layout_for_bands(stencil, plan.depth)},
        lead_(marches_ ? 0 : lead_of(stencil, draft_.layout)) {
    constexpr int64_t most_block_cells = 1 << 26;
    block_ = {std::clamp<int64_t>(most_block_cells / draft_.layout.plane, 1, std::max(plan.planes, 1U)),
              std::clamp<int64_t>(most_block_cells / draft_.layout.row, 1, std::max(plan.rows, 1U)),
              std::min(most_block_cells, int64_t{plan.columns} * wave_size)};
    if (marches_) {
      block_ = {planes_of_pencil_block(stencil, draft_.layout), stencil.size[y_axis],
                round_up(stencil.size[x_axis], wave_size)};
    }
    if (lacks_ghosts(stencil, draft_.layout)) block_ = {1, 1, std::min(block_[x_axis], longest_row_of_zeros)};
    for (const unsigned axis : all_axes) whole_.sides[axis].range = swept_range(stencil, axis, plan.depth);
  }

  Draft write() {
    add_ghosts();
    out_.set("FIRST_BAND", std::ssize(draft_.pieces));
    const auto [bands, wedges] =
        plan_.depth == 1 ? std::pair(marches_ ? pencils() : shared_out(whole_), Trapezoids{}) : bands_and_wedges();
    for (const Trapezoid& band : bands) add(band, true);
    out_.set("FIRST_WEDGE", std::ssize(draft_.pieces));
    for (const Trapezoid& wedge : wedges) add(wedge, true);
    write_constants();
    marches_ ? write_pencil_macros(out_, stencil_, plan_, draft_.layout) : write_batch_macros();
    write_macros();
    draft_.sources = {stencil_bands_source};
    draft_.most_groups = divide_up(std::ssize(bands), plan_.waves);
    draft_.description =
        plan_.depth == 1 ? "plain, a barrier a step" : fmt::format("bands, {} steps to two barriers", plan_.depth);
    if (marches_) {
      draft_.sources.insert(draft_.sources.begin(), stencil_pencils_source);
      draft_.description = fmt::format("pencils of {}, a barrier a step", wave_size * plan_.columns);
    }
    return std::move(draft_);
  }

 private:
  using Trapezoids = std::vector<Trapezoid>;

  /// Cuts a box into at most a part for each wave, along its outer axes first.
  Trapezoids shared_out(const Trapezoid& box) const {
    Trapezoids parts{box};
    for (const unsigned axis : all_axes) {
      Trapezoids smaller;
      for (Trapezoid part : parts) {
        for (const Range range : cut_evenly(box.sides[axis].range, workers_ / std::ssize(parts), unit_of(axis))) {
          part.sides[axis].range = range;
          smaller.push_back(part);
        }
      }
      parts = std::move(smaller);
    }
    return parts;
  }

  /// Those of neighbouring rows come together, so that a workgroup's waves share what they load.
  Trapezoids pencils() const {
    const Cell cuts = pencil_cuts(stencil_, plan_);
    const auto parts = [&](unsigned axis) {
      return cut_evenly(whole_.sides[axis].range, cuts[axis], axis == x_axis ? wave_size * plan_.columns : 1);
    };
    Trapezoids all;
    for (const Range planes : parts(z_axis)) {
      for (const Range columns : parts(x_axis)) {
        for (const Range rows : parts(y_axis)) all.push_back({{{{planes}, {rows}, {columns}}}});
      }
    }
    return all;
  }

  /// The bands lie along the axis that has room for most.
  std::pair<Trapezoids, Trapezoids> bands_and_wedges() const {
    const auto count_along = [&](unsigned axis) {
      const int64_t narrowest = narrowest_band(stencil_, axis, plan_.depth);
      return std::clamp<int64_t>(whole_.sides[axis].range.size() / narrowest, 1, workers_);
    };
    const unsigned axis = *std::ranges::max_element(all_axes, {}, count_along);
    const int64_t lean = lean_of(stencil_, axis);
    const Range all = whole_.sides[axis].range;
    Trapezoids bands, wedges;
    for (const Range range : cut_evenly(all, count_along(axis), axis == x_axis ? cpu_line_cells : 1)) {
      const bool is_last = range.end == all.end;
      bands.emplace_back(whole_).sides[axis] = {range, range.begin == all.begin ? 0 : lean, is_last ? 0 : -lean};
      if (!is_last && lean != 0) wedges.emplace_back(whole_).sides[axis] = {{range.end, range.end}, -lean, lean};
    }
    return {bands, wedges};
  }

  /// The field and its ghosts are cut at every seam, and each box but the field itself is a copy.
  void add_ghosts() {
    Trapezoids boxes(1);
    for (const unsigned axis : all_axes) {
      const int64_t size = stencil_.size[axis];
      const int64_t ghosts = stencil_.is_periodic(axis) ? draft_.layout.ghosts[axis] : 0;
      Trapezoids smaller;
      for (const Trapezoid& box : boxes) {
        for (int64_t lap = -divide_up(ghosts, size); lap <= divide_up(ghosts, size); ++lap) {
          Cell shift{};
          shift[axis] = -lap * size;
          Trapezoid& part = smaller.emplace_back(box);
          part.sides[axis].range = {std::max(lap * size, -ghosts), std::min((lap + 1) * size, size + ghosts)};
          part.image += draft_.layout.index_of(shift) * cell_bytes;
        }
      }
      boxes = std::move(smaller);
    }
    for (const Trapezoid& box : boxes) {
      if (box.image == 0) continue;
      for (const Trapezoid& part : shared_out(box)) add(part, false);
    }
  }

  void add(const Trapezoid& shape, bool takes_steps) {
    Piece& piece = draft_.pieces.emplace_back();
    for (const Slope& side : shape.sides) {
      piece.words.insert(piece.words.end(), {side.range.begin, side.range.end, side.of_begin, side.of_end});
    }
    piece.words.insert(piece.words.end(), {static_cast<int32_t>(shape.image), shape.image >> 32});
    if (!takes_steps) return;
    for (const Probe& probe : stencil_.probes) {
      for (unsigned level = 0; level < plan_.depth; ++level) {
        const auto images = [&](unsigned axis) { return stencil_.images(probe, axis, shape.sides[axis].at(level)); };
        for (const int64_t z : images(z_axis)) {
          for (const int64_t y : images(y_axis)) {
            for (const int64_t x : images(x_axis)) piece.visits.push_back(visit(shape, probe, {z, y, x}, level));
          }
        }
      }
    }
  }

  /// A moment is one step of one block, and the blocks go along z first.
  Visit visit(const Trapezoid& shape, const Probe& probe, const Cell& cell, unsigned level) const {
    int64_t block = 0;
    for (const unsigned axis : {x_axis, y_axis, z_axis}) {
      const Slope& side = shape.sides[axis];
      const int64_t lean = lean_of(stencil_, axis);
      const int64_t span = side.at(plan_.depth - 1).end + (plan_.depth - 1) * lean - side.range.begin;
      block = block * divide_up(span, block_[axis]) + (cell[axis] + level * lean - side.range.begin) / block_[axis];
    }
    const int64_t lane = wrapped(cell[x_axis], wave_size);
    const int64_t place = draft_.layout.start_bytes(probe.field) + (draft_.layout.index_of(cell) - lane) * cell_bytes;
    return {block * plan_.depth + level, level, place, static_cast<unsigned>(lane), &probe};
  }

  void write_constants() {
    for (const unsigned axis : all_axes) {
      const char name = axis_names[axis];
      const bool has_edges = stencil_.edges[axis] == Edge::fixed && stencil_.reach[axis] != 0;
      const Range updated = has_edges ? stencil_.updated(axis) : whole_.sides[axis].range;
      out_.set(fmt::format("BLOCK_{}", name), block_[axis]);
      out_.set(fmt::format("LEAN_{}", name), lean_of(stencil_, axis));
      out_.set(fmt::format("LAPS_{}", name), divide_up(stencil_.reach[axis], stencil_.size[axis]));
      if (axis != x_axis) out_.set(fmt::format("HAS_EDGES_{}", name), has_edges ? 1 : 0);
      out_.set(fmt::format("UPDATED_BEGIN_{}", name), updated.begin);
      out_.set(fmt::format("UPDATED_END_{}", name), updated.end);
    }
    // Only a CPU gains from a copy of the formula without masks, and a long one would be slow to compile.
    constexpr size_t most_reads = 128;
    out_.set("HAS_WHOLE_BATCHES",
             plan_.waves == 1 && stencil_.reads.size() <= most_reads && stencil_.cost() <= 8 * most_reads ? 1 : 0);
    out_.set("EDGES_CHANGE",
             std::ranges::any_of(stencil_.probes, [&](const Probe& probe) { return stencil_.changes_edge(probe); }));
    out_.set("LEAD", lead_ * cell_bytes);
    out_.line("");
  }

  const std::string& name(unsigned field) const { return stencil_.field(field).name; }

  /// Accesses the cells that lie at an offset from the batch. The descriptor moves only if it must.
  void access(Assembly& out, std::string_view operation, std::string_view cells, std::string_view corner,
              const Read& read) {
    std::string rows;
    if (read.offset[z_axis] != 0) rows += fmt::format("{:+}*PLANE_BYTES", read.offset[z_axis]);
    if (read.offset[y_axis] != 0) rows += fmt::format("{:+}*ROW_BYTES", read.offset[y_axis]);
    const bool is_near = lead_ != cpu_line_cells;
    const std::string array = fmt::format("{}, {}.start-LEAD", corner, name(read.field));
    const std::string aim =
        !rows.empty() && lacks_ghosts(stencil_, draft_.layout)
            ? fmt::format("stencil_distant_array {}, {}, {}", array, read.offset[z_axis], read.offset[y_axis])
            : fmt::format("stencil_array {}{}", array, is_near ? "" : rows);
    if (std::exchange(aimed_, aim) != aim) out.code("{}", aim);
    const std::string columns = read.offset[x_axis] != 0 ? fmt::format("{:+}*4", read.offset[x_axis]) : "";
    out.code("stencil_access {}, {}, LEAD{}{}", operation, cells, is_near ? rows : "", columns);
  }

  void load(Assembly& out, const Read& read, const std::string& cells) {
    const std::optional<unsigned> axis = stencil_.field(read.field).profile_axis;
    if (!axis) {
      access(out, "load", cells, corner_of(draft_.layout.places[read.field].store), read);
    } else if (axis == x_axis) {
      out.code("stencil_load_across {}, {}.start", cells, name(read.field));
      aimed_.clear();
    } else {
      out.code("v_mov_b32 {}, {}.here", cells, name(read.field));
    }
  }

  template <class Writer>
  void macro(std::string_view heading, Writer write_body) {
    aimed_.clear();
    out_.scoped_macro(heading, write_body);
  }

  void write_batch_macros() {
    const auto next = [&](unsigned field) { return name(field) + ".next"; };
    // A GPU hides a load's latency behind the next ones. A CPU does that by itself, and has few registers.
    const unsigned loads_ahead = plan_.waves == 1 ? 0 : 8;
    out_.line("// Computes the next values of a batch of 64 cells.");
    macro("stencil_update", [&] {
      write_cell_update(
          out_, stencil_,
          {.result = next,
           .load = [&](Assembly& out, const Read& read, const std::string& cells) { load(out, read, cells); },
           .loads_ahead = loads_ahead});
    });
    macro("stencil_keep", [&] {
      for (const unsigned field : stencil_.computed) load(out_, {field}, next(field));
    });
    macro("stencil_store", [&] {
      for (const unsigned field : stencil_.computed) access(out_, "store", next(field), "written_corner", {field});
    });
    out_.macro("stencil_declare_cells", [&] {
      for (const unsigned field : stencil_.computed) out_.line(".vgpr {}", next(field));
    });
  }

  void write_macros() {
    macro("stencil_wrap", [&] {
      for (const unsigned field : stencil_.arrays) {
        if (plan_.depth == 1 && !stencil_.is_read_around(field)) continue;
        out_.code("stencil_copy_image {}, {}.start", corner_of(draft_.layout.places[field].store), name(field));
      }
    });
    std::vector<unsigned> row_profiles = stencil_.profiles;
    std::erase_if(row_profiles, [&](unsigned field) { return stencil_.field(field).profile_axis == x_axis; });
    macro("stencil_load_row_profiles", [&] {
      for (const unsigned field : row_profiles) {
        out_.code("stencil_load_along {0}.here, {0}.start, {1}", name(field),
                  axis_names[*stencil_.field(field).profile_axis]);
      }
    });
    out_.macro("stencil_declare", [&] {
      out_.code("stencil_declare_cells");
      for (const unsigned field : row_profiles) out_.line(".sgpr {}.here", name(field));
    });
  }

  const Stencil& stencil_;
  const Plan& plan_;
  int64_t workers_;
  bool marches_;
  Draft draft_;
  Assembly& out_ = draft_.macros;
  int64_t lead_;
  Cell block_{};
  Trapezoid whole_;
  std::string aimed_;  ///< the line that last moved the descriptor
};

}  // namespace

Range swept_range(const Stencil& stencil, unsigned axis, unsigned depth) {
  const int64_t beyond = stencil.is_periodic(axis) ? ghosts_of(stencil, depth - 1)[axis] : 0;
  return {-beyond, stencil.size[axis] + beyond};
}

int64_t narrowest_band(const Stencil& stencil, unsigned axis, unsigned depth) {
  return round_up(std::max<int64_t>(2 * lean_of(stencil, axis) * depth, 1), unit_of(axis));
}

std::string_view corner_of(Store store) {
  return std::array{"read_corner", "written_corner", "constant_corner"}[static_cast<size_t>(store)];
}

Layout layout_for_pencils(const Stencil& stencil) {
  return {
      stencil,
      {.in_place = true, .ghosts = ghosts_of(stencil, 1), .line_cells = gpu_line_cells, .lead_cells = gpu_line_cells}};
}

Layout layout_for_bands(const Stencil& stencil, unsigned depth) {
  Layout::Needs needs{.in_place = true,
                      .ghosts = ghosts_of(stencil, depth),
                      .aligned_column = swept_range(stencil, x_axis, depth).begin,
                      .line_cells = cpu_line_cells,
                      .odd_lines = true};
  const Layout with_ghosts(stencil, needs);
  needs.lead_cells = lead_of(stencil, with_ghosts) + 2 * wave_size;
  if (depth != 1) return {stencil, needs};
  Layout::Needs lean = needs;
  lean.ghosts[z_axis] = lean.ghosts[y_axis] = 0;
  lean.lead_cells = longest_row_of_zeros + 4 * wave_size;
  const Layout without(stencil, lean);
  constexpr int64_t fair_share = 32;  // Ghosts that add less than this part to the fields are worth their speed.
  const int64_t worth = std::max(spare_bytes, bytes_of_copies(stencil) / fair_share);
  return with_ghosts.bytes() > std::max(without.bytes(), bytes_of_copies(stencil)) + worth ? without
                                                                                           : Layout(stencil, needs);
}

Draft draft_bands(const Stencil& stencil, const Plan& plan) { return BandsWriter(stencil, plan).write(); }

}  // namespace gcnkit::schedules
