#include "stencil/schedules/pencils.hpp"

#include "stencil/schedules/bands.hpp"
#include "stencil/schedules/cell_update.hpp"

namespace gcnkit::schedules {
namespace {

class PencilsWriter {
 public:
  PencilsWriter(Assembly& out, const Stencil& stencil, const Plan& plan, const Layout& layout)
      : out_(out), stencil_(stencil), plan_(plan), layout_(layout) {}

  void write() {
    out_.set("COLUMNS", plan_.columns);
    for (const unsigned axis : {z_axis, y_axis}) {
      out_.set(fmt::format("REACH_{}", axis_names[axis]), stencil_.reach[axis]);
      out_.set(fmt::format("GHOSTS_{}", axis_names[axis]), layout_.ghosts[axis]);
    }
    out_.set("WINDOW_PLANES", std::min(planes_of_pencil_block(stencil_, layout_) + 2 * int64_t{stencil_.reach[z_axis]},
                                       stencil_.size[z_axis] + 2 * layout_.ghosts[z_axis]));
    out_.line("// Computes the next values of a lane's cells. u.zm1 holds those of the plane z - 1.");
    out_.scoped_macro("stencil_update", [&] {
      write_cell_update(
          out_, stencil_,
          {.result = [&](unsigned field) { return next(field); },
           .held = [&](const Read& read) { return held(read); },
           .load = [&](Assembly& out, const Read& read, const std::string& cells) { load(out, read, cells); },
           .loads_ahead = 16 / plan_.columns,
           .columns = plan_.columns});
    });
    write_edges();
    write_rings();
    out_.macro("stencil_store", [&] {
      for (const unsigned field : stencil_.computed) {
        out_.code("stencil_move_cells store, {}, written_corner, {}.start", next(field), name(field));
      }
    });
    out_.macro("stencil_declare_cells", [&] {
      for (const unsigned field : stencil_.computed) out_.line(".vgpr {}[COLUMNS]", next(field));
      for (const auto& [field, ring] : rings_) {
        for (int64_t dz = ring.begin; dz < ring.end; ++dz) out_.line(".vgpr {}[COLUMNS]", slot(field, dz));
      }
    });
  }

 private:
  const std::string& name(unsigned field) const { return stencil_.field(field).name; }
  std::string next(unsigned field) const { return name(field) + ".next"; }
  static Read along_z(unsigned field, int64_t dz) { return {field, {static_cast<int>(dz), 0, 0}}; }
  std::string slot(unsigned field, int64_t dz) const { return name_of(stencil_, along_z(field, dz)); }

  std::string held(const Read& read) const {
    const auto ring = rings_.find(read.field);
    const int dz = read.offset[z_axis];
    const bool waits = ring != rings_.end() && ring->second.contains(dz) && read == along_z(read.field, dz);
    return waits ? slot(read.field, dz) : "";
  }

  void load(Assembly& out, const Read& read, const std::string& cells) const {
    const std::optional<unsigned> axis = stencil_.field(read.field).profile_axis;
    if (!axis) {
      out.code("stencil_move_cells load, {}, {}, {}.start, {}", cells, corner_of(layout_.places[read.field].store),
               name(read.field), fmt::join(read.offset, ", "));
    } else if (axis == x_axis) {
      out.code("stencil_aim constants, {}.start, PROFILE_BYTES - PROFILE_MARGIN", name(read.field));
      out.code("stencil_move load, {}, profile_offset", cells);
    } else {
      out.code("stencil_each v_mov_b32 {}[column], {}.here", cells, name(read.field));
    }
  }

  void write_edges() {
    out_.macro("stencil_keep", [&] {
      for (const unsigned field : stencil_.computed) load(out_, {field}, next(field));
    });
    out_.scoped_macro("stencil_keep_ends", [&] {
      if (stencil_.reach[x_axis] == 0 || stencil_.is_periodic(x_axis)) return;
      out_.line(".vgpr kept[COLUMNS]");
      for (const unsigned field : stencil_.computed) {
        std::string kept = held({field});
        if (kept.empty()) load(out_, {field}, kept = "kept");
        out_.code(
            "stencil_each v_cndmask_b32 {0}[column], {1}[column], {0}[column], updated_lanes[2*column:2*column+1]",
            next(field), kept);
      }
    });
  }

  void write_rings() {
    out_.macro("stencil_fill_rings", [&] {
      for (const auto& [field, ring] : rings_) {
        for (int64_t dz = ring.begin; dz < ring.end - 1; ++dz) load(out_, along_z(field, dz), slot(field, dz));
      }
    });
    out_.macro("stencil_load_newest", [&] {
      for (const auto& [field, ring] : rings_) load(out_, along_z(field, ring.end - 1), slot(field, ring.end - 1));
    });
    out_.macro("stencil_turn_rings", [&] {
      for (const auto& [field, ring] : rings_) {
        for (int64_t dz = ring.begin; dz < ring.end - 1; ++dz) {
          out_.code("stencil_each v_mov_b32 {}[column], {}[column]", slot(field, dz), slot(field, dz + 1));
        }
      }
    });
  }

  Assembly& out_;
  const Stencil& stencil_;
  const Plan& plan_;
  const Layout& layout_;
  const std::map<unsigned, Range> rings_ = pencil_rings(stencil_, plan_);
};

}  // namespace

int64_t planes_of_pencil_block(const Stencil& stencil, const Layout& layout) {
  constexpr int64_t most_window_cells = 500'000'000;
  return std::clamp<int64_t>(most_window_cells / layout.plane - 2 * int64_t{stencil.reach[z_axis]}, 0,
                             stencil.size[z_axis]);
}

// Each piece is one pencil, unless that would make the table long. The planes are cut so that the waves end together.
Cell pencil_cuts(const Stencil& stencil, const Plan& plan) {
  const int64_t workers = int64_t{plan.groups} * plan.waves, most_pieces = 8 * workers;
  const int64_t rows = std::min(stencil.size[y_axis], most_pieces);
  const int64_t across = std::min(divide_up(stencil.size[x_axis], wave_size * plan.columns), most_pieces / rows);
  const auto turns = [&](int64_t bands) {
    const int64_t filling = 2 + stencil.reach[z_axis] / 2;
    return divide_up(bands * rows * across, workers) * (divide_up(stencil.size[z_axis], bands) + filling);
  };
  int64_t best = 1;
  for (int64_t bands = 2; bands <= std::min(stencil.size[z_axis], most_pieces / (rows * across)); ++bands) {
    if (turns(bands) < turns(best)) best = bands;
  }
  return {best, rows, across};
}

std::map<unsigned, Range> pencil_rings(const Stencil& stencil, const Plan& plan) {
  int64_t room = 28 * 16 / plan.waves;  // VGPRs
  std::map<unsigned, Range> rings;
  for (const unsigned field : stencil.arrays) {
    Range ring{0, 1};
    bool is_read = std::ranges::count(stencil.computed, field) != 0;
    for (const auto& [each, offset] : stencil.reads) {
      if (each != field || offset[y_axis] != 0 || std::abs(offset[x_axis]) >= static_cast<int>(plan.columns)) continue;
      ring = {std::min<int64_t>(ring.begin, offset[z_axis]), std::max<int64_t>(ring.end, offset[z_axis] + 1)};
      is_read = true;
    }
    const int64_t registers = ring.size() * plan.columns;
    if (!is_read || registers > room || stencil.size[z_axis] == 1) continue;
    room -= registers;
    rings.emplace(field, ring);
  }
  return rings;
}

void write_pencil_macros(Assembly& out, const Stencil& stencil, const Plan& plan, const Layout& layout) {
  PencilsWriter(out, stencil, plan, layout).write();
}

}  // namespace gcnkit::schedules
