// Fits kernels/stencil/tiles.inc, which explains the schedule, to a stencil of one plane.
#include "stencil/schedules/sheets.hpp"

extern const std::string_view stencil_resident_source;
extern const std::string_view stencil_sheets_source;
extern const std::string_view stencil_tiles_source;

namespace gcnkit::schedules {
namespace {

class TilesWriter {
 public:
  TilesWriter(const Stencil& stencil, const Plan& plan)
      : stencil_(stencil), plan_(plan), sheets_(stencil, plan, false), draft_{sheets_.layout} {}

  Draft write() {
    const bool is_resident = plan_.schedule == Schedule::resident;
    out_.set("RESIDENT", is_resident ? 1 : 0);
    sheets_.write_definitions(out_);
    write_steps();
    write_transfers();
    add_pieces();
    fill_workgroups(draft_, plan_);
    draft_.sources = {stencil_sheets_source, stencil_tiles_source};
    if (is_resident) draft_.sources.insert(draft_.sources.begin() + 1, stencil_resident_source);
    draft_.description = fmt::format("{} of {}, {} steps a barrier", is_resident ? "resident tiles" : "tiles",
                                     sheets_.tile_size(), plan_.depth);
    return std::move(draft_);
  }

 private:
  const std::string& name(unsigned field) const { return stencil_.field(field).name; }

  /// A field's sheet after an even or an odd number of steps. A history has its field's other one.
  std::string sheet(unsigned field, bool odd = false) const {
    if (const auto leader = stencil_.leader_of[field]) return sheet(*leader, !odd);
    return name(field) + (!stencil_.field(field).next ? ".cells" : odd ? ".odd" : ".even");
  }

  void write_steps() {
    out_.macro("stencil_declare", [&] {
      sheets_.declare_profiles(out_);
      for (const unsigned field : stencil_.arrays) {
        if (!stencil_.leader_of[field]) out_.line(".vgpr {}[SHEET]", sheet(field));
      }
      for (const unsigned field : stencil_.computed) out_.line(".vgpr {}[SHEET]", sheet(field, true));
    });
    for (const bool odd : {false, true}) {
      out_.macro(odd ? "stencil_step_fro" : "stencil_step_to", [&] {
        const auto target = [&](unsigned field) { return sheet(field, !odd); };
        const Sheets::Step step{
            .source = [&](unsigned field, int) { return sheet(field, odd); },
            .target = target,
            .kept = [&](unsigned field) { return sheet(stencil_.history_of[field].value_or(field), odd); }};
        sheets_.write_sharing(out_, {step});
        sheets_.write_step(out_, step);
        out_.code("stencil_serve_level {}", sheets_.list_of(target));
      });
    }
    out_.macro("stencil_move_back", [&] {
      for (const unsigned field : stencil_.computed) {
        sheets_.write_move_back(out_, field, sheet(field), sheet(field, true));
      }
    });
  }

  void write_transfers() {
    std::vector<unsigned> changing = stencil_.arrays;
    std::erase_if(changing, [&](unsigned field) { return !stencil_.field(field).next; });
    const auto transfer = [&](const std::vector<unsigned>& fields, std::optional<Store> store, std::string_view code) {
      for (const unsigned field : fields) {
        out_.code("stencil_aim_field {}, {}.start", name_of(store.value_or(draft_.layout.places[field].store)),
                  name(field));
        out_.code("{}", fmt::format(fmt::runtime(code), sheet(field)));
      }
    };
    out_.macro("stencil_load_tile", [&] {
      transfer(stencil_.arrays, {}, "stencil_load_sheet {}, 0");
      for (const unsigned field : stencil_.computed) {
        if (stencil_.history_of[field]) {
          out_.code("stencil_match_edges {}, {}, updated_rows", sheet(field, true), sheet(field));
        }
      }
    });
    out_.macro("stencil_store_tile", [&] { transfer(changing, Store::next, "stencil_move_own store, {}, 0"); });
    if (plan_.schedule != Schedule::resident) return;
    out_.macro("stencil_store_rims", [&] { transfer(changing, Store::next, "stencil_store_rim {}, 0, core_rows"); });
    out_.macro("stencil_load_margins", [&] { transfer(changing, {}, "stencil_load_margin {}, 0, own_rows"); });
  }

  /// Waves that work alone take runs of tiles, which keeps the table short however long the field is.
  void add_pieces() {
    const bool has_runs = plan_.schedule == Schedule::tiles && sheets_.tiling.waves == 1;
    constexpr int64_t runs_a_wave = 2, spare_runs = 4;  // the tiles at the ends are runs of their own
    const int64_t runs = std::max<int64_t>(runs_a_wave * plan_.groups * plan_.waves - spare_runs, 1);
    const int64_t longest_run = has_runs ? divide_up(sheets_.tiling.count(), runs) : 1;
    Span following;  // what the last piece's run would go on to, or else empty
    for (const SheetPlace& place : sheets_.places()) {
      const std::vector<Visit> visits = sheets_.visits_of(place);
      if (following == place.across && visits.empty() && draft_.pieces.back().words.back() < longest_run) {
        ++draft_.pieces.back().words.back();
      } else {
        add_piece(place, visits);
      }
      const auto& [start, own] = place.across;
      following = Span{start + own.size(), {own.end, own.end + own.size()}};
      if (!has_runs || !visits.empty()) following = {};
    }
  }

  void add_piece(const SheetPlace& place, const std::vector<Visit>& visits) {
    Piece& piece = draft_.pieces.emplace_back(Piece{sheets_.words_of(place)});
    piece.words.push_back(1);
    if (plan_.schedule == Schedule::resident) {
      const Range core = sheets_.core_of(place.across, x_axis);
      const int64_t core_rows = sheets_.rows_within(place, sheets_.core_of(place.down, y_axis));
      piece.words.insert(piece.words.end(), {core.begin, core.end, core_rows});
    } else {
      piece.words.push_back(1);
    }
    for (Visit visit : visits) {
      for (; visit.level < plan_.depth; visit.moment = ++visit.level) piece.visits.push_back(visit);
    }
  }

  const Stencil& stencil_;
  const Plan& plan_;
  const Sheets sheets_;
  Draft draft_;
  Assembly& out_ = draft_.macros;
};

}  // namespace

Draft draft_tiles(const Stencil& stencil, const Plan& plan) { return TilesWriter(stencil, plan).write(); }

}  // namespace gcnkit::schedules
