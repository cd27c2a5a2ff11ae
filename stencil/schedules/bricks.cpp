// Fits kernels/stencil/bricks.inc, which explains the schedule, to a stencil.
#include <set>

#include "stencil/schedules/sheets.hpp"

extern const std::string_view stencil_bricks_source;
extern const std::string_view stencil_resident_source;
extern const std::string_view stencil_sheets_source;

namespace gcnkit::schedules {
namespace {

class BricksWriter {
 public:
  BricksWriter(const Stencil& stencil, const Plan& plan, const Processor& processor)
      : stencil_(stencil), plan_(plan), sheets_(stencil, plan, false), draft_{sheets_.layout} {
    const int64_t lane_lines = processor.has_dpp() ? 0 : cell_bytes * wave_size * plan.waves;
    const int64_t free_bytes = processor.max_lds_bytes() - lds_bytes_of(tiling_, plan) - lane_lines;
    const int64_t room = free_bytes / (tiling_.line_bytes * plan.rows * plan.waves);
    for (const unsigned field : stencil.arrays) {
      const bool is_plain_constant = !stencil.field(field).next && stencil.offsets(field, z_axis).size() == 1;
      for (int plane = 0; is_plain_constant && plane < planes_ && std::ssize(parked_) < room; ++plane) {
        parked_.emplace(std::pair(field, plane), parked_.size());
      }
    }
  }

  Draft write() {
    out_.set("PLANES", planes_);
    out_.set("OUTER_WAVES", tiling_.outer_waves);
    sheets_.write_definitions(out_);
    write_declarations();
    write_transfers();
    for (const bool odd : {false, true}) {
      const std::string macro = odd ? "stencil_step_fro" : "stencil_step_to";
      out_.scoped_macro(macro, [&] { write_step(odd); });
      out_.macro(macro + "_margins", [&] { write_margins(!odd); });
    }
    add_pieces();
    fill_workgroups(draft_, plan_);
    draft_.sources = {stencil_sheets_source, stencil_resident_source, stencil_bricks_source};
    draft_.description = fmt::format("resident bricks of {}x{}, a barrier a step", sheets_.tile_size(), planes_);
    return std::move(draft_);
  }

 private:
  const std::string& name(unsigned field) const { return stencil_.field(field).name; }

  /// A plane's sheet after an even or an odd number of steps. A history has its field's other one.
  std::string sheet(unsigned field, int plane, bool odd = false) const {
    if (const auto leader = stencil_.leader_of[field]) return sheet(*leader, plane, !odd);
    if (plane < 0) return fmt::format("{}.before{}", name(field), -plane);
    if (plane >= planes_) return fmt::format("{}.after{}", name(field), plane - planes_ + 1);
    return fmt::format("{}.{}{}", name(field), !stencil_.field(field).next ? "cells" : odd ? "odd" : "even", plane);
  }

  void aim(unsigned field, std::optional<Store> store = {}) {
    out_.code("stencil_aim_field {}, {}.start", name_of(store.value_or(draft_.layout.places[field].store)),
              name(field));
  }

  void write_declarations() {
    const auto declare = [&](unsigned field, Range planes, bool odd) {
      std::vector<std::string> names;
      for (int64_t plane = planes.begin; plane < planes.end; ++plane) {
        names.push_back(sheet(field, static_cast<int>(plane), odd) + "[SHEET]");
      }
      out_.line(".vgpr {}", fmt::join(names, ", "));
    };
    out_.macro("stencil_declare", [&] {
      sheets_.declare_profiles(out_);
      for (const unsigned field : stencil_.arrays) {
        const Range offsets = stencil_.offsets(field, z_axis);
        if (!stencil_.leader_of[field]) declare(field, {offsets.begin, planes_ + offsets.end - 1}, false);
      }
      for (const unsigned field : stencil_.computed) declare(field, {0, planes_}, true);
      if (tiling_.outer_waves != 0) out_.line(".lds outer: f32[{} * OUTER_BYTES / 4]", round_up(planes_, plan_.waves));
      if (!parked_.empty()) out_.line(".lds parked: f32[{} * WAVES * ROWS * LINE_BYTES / 4]", parked_.size());
    });
  }

  void write_transfers() {
    out_.macro("stencil_load_brick", [&] {
      for (const unsigned field : stencil_.profiles_along(z_axis)) {
        out_.code("stencil_load_profile {0}.values, {0}.start, first_plane, 1", name(field));
      }
      for (const unsigned field : stencil_.arrays) {
        aim(field);
        for (int plane = 0; plane < planes_; ++plane) {
          out_.code("stencil_load_plane {}, {}", sheet(field, plane), plane);
        }
      }
      for (const unsigned field : stencil_.computed) {
        for (int plane = 0; plane < planes_ && stencil_.history_of[field]; ++plane) {
          out_.code("stencil_rows_if updated_planes, {}, updated_rows", plane);
          out_.code("stencil_match_edges {}, {}, rows", sheet(field, plane, true), sheet(field, plane));
        }
      }
      for (const auto& [plane, place] : parked_) {
        out_.code("stencil_parked write, {}, {}", sheet(plane.first, plane.second), place);
      }
    });
    out_.macro("stencil_move_back", [&] {
      for (const unsigned field : stencil_.computed) {
        for (int plane = 0; plane < planes_; ++plane) {
          sheets_.write_move_back(out_, field, sheet(field, plane), sheet(field, plane, true));
        }
      }
    });
    out_.macro("stencil_store_brick", [&] {
      for (const unsigned field : stencil_.arrays) {
        if (!stencil_.field(field).next) continue;
        aim(field, Store::next);
        for (int plane = 0; plane < planes_; ++plane) {
          out_.code("stencil_find_own_plane {}", plane);
          out_.code("stencil_move_own store, {}, position", sheet(field, plane));
        }
      }
    });
  }

  /// Writes the loads of the rows before and after the brick, and returns the code that puts them in LDS.
  Assembly load_outer_rows() {
    const int64_t rows = plan_.rows, waves = plan_.waves;
    Assembly writes;
    for (int64_t count = 0; const auto& [plane, shared] : tiling_.shared_rows) {
      const Range reach = stencil_.offsets(plane.first, y_axis);
      aim(plane.first);
      for (int64_t first = 0; first < planes_; first += waves) {
        for (int64_t row = reach.begin; row < waves * rows + reach.end - 1; ++row) {
          if (Range{0, waves * rows}.contains(row) || std::ranges::count(shared, wrapped(row, rows)) == 0) continue;
          const int64_t outer_wave = tiling_.outer_waves + divide_down(row, rows) - (row < 0 ? 0 : waves);
          out_.line(".vgpr outer{}[COLUMNS]", count);
          out_.code("stencil_load_outer_row outer{}, {}, {}", count, first + plane.second, row);
          writes.code("stencil_line write, outer{}, 0, outer_address, outer+{}*OUTER_BYTES+{}*EXCHANGE_BYTES+{}",
                      count++, first, outer_wave, tiling_.line_offset(plane, wrapped(row, rows)));
        }
      }
    }
    return writes;
  }

  /// Loads the planes outside the brick that are first read by the steps of some planes inside.
  void load_outer_planes(Range readers) {
    for (const unsigned field : stencil_.arrays) {
      const Range offsets = stencil_.offsets(field, z_axis);
      for (int64_t plane = offsets.begin; plane < planes_ + offsets.end - 1; ++plane) {
        if (Range{0, planes_}.contains(plane) || !readers.contains(std::max<int64_t>(plane - offsets.end + 1, 0))) {
          continue;
        }
        aim(field);
        out_.code("stencil_load_plane {}, {}", sheet(field, static_cast<int>(plane)), plane);
      }
    }
  }

  bool is_ever_at_edge(int plane) const {
    for (int64_t first = 0; first < stencil_.size[z_axis]; first += planes_) {
      if (is_at_edge(stencil_, z_axis, first + plane)) return true;
    }
    return false;
  }

  void write_step(bool odd) {
    constexpr int planes_ahead = 4;
    const Assembly outer_writes = load_outer_rows();
    load_outer_planes({0, planes_ahead});
    out_.text += outer_writes.text;
    for (const unsigned field : stencil_.profiles) out_.line(".vgpr {}.plane", name(field));
    for (int plane = 0; plane < planes_; ++plane) {
      out_.code("// Plane {}", plane);
      load_outer_planes({plane + planes_ahead, plane + planes_ahead + 1});
      for (const auto& [parked, place] : parked_) {
        if (parked.second == plane) out_.code("stencil_parked read, {}, {}", sheet(parked.first, plane), place);
      }
      const auto source = [&](unsigned field, int dz) {
        return stencil_.field(field).profile_axis ? sheets_.spread_profile(out_, field, plane)
                                                  : sheet(field, plane + dz, odd);
      };
      const auto target = [&](unsigned field) { return sheet(field, plane, !odd); };
      if (tiling_.outer_waves != 0) out_.line(".set outer_lines, outer + {} * OUTER_BYTES", plane);
      out_.code("stencil_rows_if updated_planes, {}, updated_rows", plane);
      const auto kept = [&](unsigned field) { return source(stencil_.history_of[field].value_or(field), 0); };
      const Sheets::Step step{source, target, kept, "rows", is_ever_at_edge(plane)};
      sheets_.write_sharing(out_, {step});
      sheets_.write_step(out_, step);
      if (!stencil_.probes.empty()) out_.code("stencil_serve_plane {}, {}", plane, sheets_.list_of(target));
      out_.code("stencil_find_own_plane {}", plane);
      out_.code("stencil_rows_if core_planes, {}, core_rows", plane);
      for (const unsigned field : stencil_.computed) {
        aim(field, Store::next);
        out_.code("stencil_store_rim {}, position, rows", target(field));
      }
    }
  }

  /// Only along x is there a margin, unless the tile is as wide as the field.
  void write_margins(bool odd) {
    if (tiling_.across.size() == 1 && !stencil_.is_periodic(x_axis)) return;
    for (const unsigned field : stencil_.computed) {
      aim(field);
      for (int plane = 0; plane < planes_; ++plane) {
        out_.code("stencil_find_plane {}", plane);
        out_.code("stencil_load_margin {}, position, -1", sheet(field, plane, odd));
      }
    }
  }

  /// The rows or planes that lie just outside some brick. The last brick may hang over a periodic edge.
  std::set<int64_t> outer_places(unsigned axis, int64_t extent) const {
    std::set<int64_t> places;
    for (int64_t start = 0; start < stencil_.size[axis]; start += extent) {
      for (int64_t distance = 0; distance < stencil_.reach[axis]; ++distance) {
        for (const int64_t place : {start - 1 - distance, start + extent + distance}) {
          places.insert(stencil_.is_periodic(axis) ? wrapped(place, stencil_.size[axis]) : place);
        }
      }
    }
    return places;
  }

  void add_pieces() {
    const std::set<int64_t> rim_planes = outer_places(z_axis, planes_);
    const std::set<int64_t> rim_rows = outer_places(y_axis, int64_t{plan_.rows} * tiling_.waves);
    for (int64_t first = 0; first < stencil_.size[z_axis]; first += planes_) {
      const auto planes_where = [&](auto holds) { return bits_where({first, first + planes_}, holds); };
      for (const SheetPlace& place : sheets_.places()) {
        const Range core = sheets_.core_of(place.across, x_axis);
        Piece& piece = draft_.pieces.emplace_back(Piece{sheets_.words_of(place)});
        piece.words.insert(
            piece.words.end(),
            {stencil_.size[z_axis], core.begin, core.end,
             bits_where({place.top, place.top + plan_.rows}, [&](int64_t y) { return !rim_rows.contains(y); }), first,
             planes_where(
                 [&](int64_t z) { return stencil_.is_periodic(z_axis) || stencil_.updated(z_axis).contains(z); }),
             planes_where([&](int64_t z) { return z < stencil_.size[z_axis]; }),
             planes_where([&](int64_t z) { return !rim_planes.contains(z); })});
        for (Visit visit : sheets_.visits_of(place)) {
          for (const int64_t z : stencil_.images(*visit.probe, z_axis, {first, first + planes_})) {
            visit.moment = z - first;
            piece.visits.push_back(visit);
          }
        }
      }
    }
  }

  const Stencil& stencil_;
  const Plan& plan_;
  const Sheets sheets_;
  const Tiling& tiling_ = sheets_.tiling;
  const int planes_ = static_cast<int>(plan_.planes);

  Draft draft_;
  Assembly& out_ = draft_.macros;
  std::map<std::pair<unsigned, int>, size_t> parked_;  ///< the places in LDS of constant fields' planes
};

}  // namespace

Draft draft_bricks(const Stencil& stencil, const Plan& plan, const Processor& processor) {
  return BricksWriter(stencil, plan, processor).write();
}

}  // namespace gcnkit::schedules
