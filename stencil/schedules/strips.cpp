// Fits kernels/stencil/strips.inc, which explains the schedule, to a stencil.
#include <cmath>
#include <numeric>
#include <set>

#include "stencil/schedules/rings.hpp"
#include "stencil/schedules/sheets.hpp"

extern const std::string_view stencil_sheets_source;
extern const std::string_view stencil_strips_source;

namespace gcnkit::schedules {
namespace {

constexpr unsigned moment_shift = 5;

/// The fronts that a piece goes through, to finish some planes.
Range fronts_for(const Stencil& stencil, const Plan& plan, Range planes) {
  const int64_t reach = stencil.reach[z_axis], first = planes.begin - (plan.depth - 1) * reach;
  return {(stencil.is_periodic(z_axis) ? first : std::max<int64_t>(first, 0)) + reach, planes.end + plan.depth * reach};
}

/// The fronts at which every step updates its plane, and no load wraps.
Range fast_fronts(const Stencil& stencil, const Plan& plan) {
  const int64_t reach = stencil.reach[z_axis];
  const Range planes = plan.inner != 0 ? stencil.interior(z_axis) : stencil.updated(z_axis);
  const Range fronts{planes.begin + plan.depth * reach, planes.end + reach};
  if (!stencil.is_periodic(z_axis)) return fronts;
  const Range unwrapped{reach, stencil.size[z_axis] - plan.ahead};
  if (plan.inner == 0) return unwrapped;
  return {std::max(fronts.begin, unwrapped.begin), std::min(fronts.end, unwrapped.end)};
}

/// Cuts each tile's column of planes into bands, so that the waves finish together although careful turns take longer.
class BandCutter {
 public:
  BandCutter(const Stencil& stencil, const Plan& plan) : stencil_(stencil), plan_(plan) {}

  /// A column is given by its fast fronts, and by the plane and the place of each register that has probes.
  void add_column(Range fast, const std::set<std::pair<int64_t, int64_t>>& registers) {
    const int64_t reach = stencil_.reach[z_axis], turns = plan_.turns;
    Column& column = columns_.emplace_back();
    column.fast = fast;
    for (const auto& [z, place] : registers) {
      for (int64_t level = 1; level <= plan_.depth; ++level) column.events.push_back(z + level * reach);
    }
    std::ranges::sort(column.events);
    for (const int64_t front : column.events) {
      const int64_t first =
          column.careful.empty() ? front - turns / 2 : std::max(front - turns / 2, column.careful.back() + 1);
      for (int64_t each = first; each <= front; ++each) column.careful.push_back(each);
    }
  }

  /// The bands of each column, for tiles that take turns `workers` at a time.
  std::vector<std::vector<Range>> cut(int64_t workers) const {
    constexpr int64_t most_extra_rounds = 4;
    const int64_t least_rounds = divide_up(std::ssize(columns_), workers);
    constexpr int64_t beyond_any_cost = int64_t{1} << 32;
    int64_t best_cost = INT64_MAX, best_time = INT64_MAX;
    for (int64_t rounds = least_rounds; rounds <= least_rounds + most_extra_rounds; ++rounds) {
      const auto is_too_little = [&](int64_t most) { return !cut(most, rounds * workers); };
      const int64_t cost = last_where({0, beyond_any_cost}, is_too_little) + 1;
      // More pieces than workers drift apart, and then share less of their margins in the cache.
      if (cost * rounds < best_time - best_time / 16) std::tie(best_cost, best_time) = std::pair(cost, cost * rounds);
    }
    return *cut(best_cost, INT64_MAX);
  }

 private:
  /// All of these are fronts, in order.
  struct Column {
    Range fast;
    std::vector<int64_t> events;
    std::vector<int64_t> careful;
  };

  /// The last number at which a test holds, given that it holds up to some point and is taken to at the first.
  template <class Test>
  static int64_t last_where(Range range, Test holds) {
    while (range.size() > 1) {
      const int64_t middle = std::midpoint(range.begin, range.end);
      (holds(middle) ? range.begin : range.end) = middle;
    }
    return range.begin;
  }

  /// In quarters of a fast turn.
  int64_t cost_of(const Column& column, Range planes) const {
    const Range fronts = fronts_for(stencil_, plan_, planes), fast = column.fast;
    const auto count = [&](const std::vector<int64_t>& list) {
      return std::ranges::lower_bound(list, fronts.end) - std::ranges::lower_bound(list, fronts.begin);
    };
    const int64_t inside = std::max<int64_t>(std::min(fronts.end, fast.end) - std::max(fronts.begin, fast.begin), 0);
    const int64_t careful = fronts.size() - inside + count(column.careful);
    const int64_t event = stencil_.reach[y_axis] == 0 ? 4 : 2;
    return 4 * (fronts.size() - careful) + careful_cost_ * careful + event * count(column.events);
  }

  /// Empty if it takes more than `most_bands` to keep each within the cost.
  std::optional<std::vector<std::vector<Range>>> cut(int64_t most_cost, int64_t most_bands) const {
    const int64_t size = stencil_.size[z_axis];
    std::vector<std::vector<Range>> columns;
    for (const Column& column : columns_) {
      std::vector<Range>& bands = columns.emplace_back();
      for (int64_t begin = 0; begin < size; begin = bands.back().end) {
        const auto fits = [&](int64_t end) { return cost_of(column, {begin, end}) <= most_cost; };
        bands.push_back({begin, last_where({begin, size + 1}, fits)});
        if (bands.back().size() == 0 || --most_bands < 0) return {};
      }
    }
    return columns;
  }

  const Stencil& stencil_;
  const Plan& plan_;
  const int64_t careful_cost_ = std::lround(4 * cost_of_careful_turn(stencil_, plan_));
  std::vector<Column> columns_;
};

class StripsWriter {
 public:
  StripsWriter(const Stencil& stencil, const Plan& plan)
      : stencil_(stencil),
        plan_(plan),
        sheets_(stencil, plan, in_place_),
        rings_(stencil, plan),
        draft_{sheets_.layout} {}

  Draft write() {
    out_.set("REACH", reach_);
    out_.set("PREFETCH", plan_.prefetch);
    out_.set("TURNS", plan_.turns);
    out_.set("INNER", plan_.inner);
    out_.set("FAST_BEGIN", std::max<int64_t>(fast_fronts(stencil_, plan_).begin, 0));
    out_.set("MOST_PLANES",
             most_offset / (draft_.layout.plane * cell_bytes) - (2 * plan_.depth + 1) * reach_ - plan_.ahead);
    out_.set("MOMENT_SHIFT", moment_shift);
    sheets_.write_definitions(out_);
    write_declarations();
    out_.macro("stencil_load_plane_profiles", [&] {
      for (const unsigned field : stencil_.profiles_along(z_axis)) {
        out_.code("stencil_load_profile {0}.values, {0}.start, front, 1, -DEPTH*REACH", name(field));
      }
    });
    write_fill();
    out_.scoped_macro("stencil_fast_turns", [&] { write_turns(plan_.turns, false); });
    out_.scoped_macro("stencil_careful_turn", [&] { write_turns(1, true); });
    add_pieces();
    draft_.sources = {stencil_sheets_source, stencil_strips_source};
    draft_.most_groups = divide_up(std::ssize(draft_.pieces), plan_.waves);
    draft_.description = fmt::format("strips of {}, {} steps a barrier", sheets_.tile_size(), plan_.depth);
    return std::move(draft_);
  }

 private:
  const std::string& name(unsigned field) const { return stencil_.field(field).name; }

  /// With one step a pass, a field that is read at the cell alone is not needed in the margins. A history must not be
  /// read there, since it is being overwritten.
  bool loads_own_cells(unsigned field) const { return in_place_ && !stencil_.is_read_around(field); }

  std::string_view cursor_of(unsigned field) const {
    return loads_own_cells(field) ? "own_cursor" : rings_.leads(field) ? "leading_cursor" : "trailing_cursor";
  }

  /// Puts the cursor at the plane that lies `extra_lag` behind the one that the next turn loads.
  void place_cursor(unsigned field, int64_t extra_lag) {
    out_.code("stencil_place_cursor {}, {}, {}", cursor_of(field), rings_.rings.at({field, 0}).lags.begin + extra_lag,
              loads_own_cells(field) ? "begin_z, end_z" : "0, SIZE_z, PERIODIC_z");
  }

  void aim(unsigned field) {
    out_.code("stencil_aim_cursor {}, {}, {}.start", cursor_of(field), name_of(draft_.layout.places[field].store),
              name(field));
  }

  void load(unsigned field, const std::string& sheet) {
    if (loads_own_cells(field)) {
      out_.code("stencil_move_own load, {}, own_cursor[3]", sheet);
    } else {
      out_.code("stencil_load_sheet {}, {}[3]", sheet, cursor_of(field));
    }
  }

  /// A field for each cursor that loads.
  std::map<std::string_view, unsigned> load_cursors() const {
    std::map<std::string_view, unsigned> cursors;
    for (const unsigned field : stencil_.arrays) cursors.emplace(cursor_of(field), field);
    return cursors;
  }

  void write_declarations() {
    out_.line("// The sheet u.2.0 is the first of the ring in which the planes of u wait after two steps.");
    out_.macro("stencil_declare", [&] {
      sheets_.declare_profiles(out_);
      for (const auto& [cursor, field] : load_cursors()) out_.line(".sgpr {}[4]", cursor);
      for (const auto& [stream, ring] : rings_.rings) {
        std::vector<std::string> sheets;
        for (int64_t i = 0; i < ring.length; ++i) {
          sheets.push_back(rings_.sheet(stream, ring.lags.begin + i, 0) + "[SHEET]");
        }
        out_.line(".vgpr {}", fmt::join(sheets, ", "));
      }
    });
    out_.macro("stencil_place_cursors", [&] {
      for (const auto& [cursor, field] : load_cursors()) place_cursor(field, 0);
      out_.code("stencil_place_cursor store_cursor, DEPTH*REACH, begin_z, end_z");
    });
  }

  /// Loads what step 1 needs in its first turns. The rest are zeros, as lie beyond a zero edge.
  void write_fill() {
    out_.macro("stencil_fill_rings", [&] {
      for (const auto& [stream, ring] : rings_.rings) {
        const int64_t oldest =
            stream.steps == 0 ? reach_ - stencil_.offsets(stream.field, z_axis).begin : ring.lags.begin;
        for (int64_t lag = ring.lags.end - 1; lag > ring.lags.begin; --lag) {
          if (lag > oldest) {
            out_.code("stencil_each v_mov_b32 {}[cell], 0", rings_.sheet(stream, lag, 0));
            continue;
          }
          if (lag == oldest || stencil_.is_periodic(z_axis)) {
            place_cursor(stream.field, lag - ring.lags.begin);
            aim(stream.field);
          } else {
            out_.code("stencil_advance {}", cursor_of(stream.field));
          }
          load(stream.field, rings_.sheet(stream, lag, 0));
        }
      }
    });
  }

  void write_turns(int64_t turns, bool careful) {
    out_.line(".vgpr spare_sheet[SHEET]");
    const auto profiles = careful || plan_.inner == 0 ? stencil_.profiles_along(z_axis) : std::vector<unsigned>{};
    for (const unsigned field : profiles) {
      out_.line(".vgpr {0}.plane, {0}.coming", name(field));
      out_.code("stencil_load_profile {0}.coming, {0}.start, front, 1, {1}-DEPTH*REACH", name(field), turns);
    }
    for (int64_t turn = 0; turn < turns; ++turn) {
      if (turns > 1) out_.code("// Turn {}", turn);
      for (const unsigned field : stencil_.arrays) {
        aim(field);
        load(field, rings_.sheet({field, 0}, rings_.rings.at({field, 0}).lags.begin, turn));
        if (plan_.prefetch != 0 && !careful && (turn == 0 || plan_.rows != 1)) {
          out_.code("stencil_prefetch {}", cursor_of(field));
        }
      }
      for (unsigned level = 0; level < plan_.depth; level += plan_.shares) write_levels(level, turn, careful);
      write_stores(turn, careful);
      if (careful) break;
      for (const auto& [cursor, field] : load_cursors()) out_.code("stencil_advance {}", cursor);
      out_.code("stencil_advance store_cursor");
    }
    rings_.write_moves(out_, turns);
    for (const unsigned field : stencil_.arrays) {
      const int64_t newest = rings_.rings.at({field, 0}).lags.begin + 1;
      if (plan_.ahead != 0 && plan_.await != 0) out_.code("stencil_await {}", rings_.sheet({field, 0}, newest, 0));
    }
    for (const unsigned field : profiles) out_.code("v_mov_b32 {0}.values, {0}.coming", name(field));
  }

  // Where a cell is not updated, a field and its history are equal, unless the step lies beyond the pass's last. If it
  // takes the history's value then, the two change places, and both survive.
  Sheets::Step step_of(unsigned level, int64_t turn, bool careful) {
    const int64_t lag = (level + 1) * reach_;
    const auto source = [=, this](unsigned field, int dz) {
      if (!stencil_.field(field).profile_axis) return rings_.sheet(rings_.stream_of(field, level), lag - dz, turn);
      return sheets_.spread_profile(out_, field, plan_.depth * reach_ + turn - lag);
    };
    const auto target = [=, this](unsigned field) { return rings_.sheet({field, level + 1}, lag, turn); };
    const auto kept = [=, this](unsigned field) {
      return source(level != 0 ? stencil_.history_of[field].value_or(field) : field, 0);
    };
    return {source, target, kept, careful ? "rows" : "updated_rows", careful, !careful && plan_.inner != 0};
  }

  /// Writes the steps that share a barrier.
  void write_levels(unsigned first, int64_t turn, bool careful) {
    std::vector<Sheets::Step> steps;
    for (unsigned level = first; level < std::min(first + plan_.shares, plan_.depth); ++level) {
      steps.push_back(step_of(level, turn, careful));
    }
    sheets_.write_sharing(out_, steps);
    for (size_t i = 0; i < steps.size(); ++i) {
      if (careful) out_.code("stencil_rows_of {}", first + i);
      sheets_.write_step(out_, steps[i], i, steps.size());
      if (careful && !stencil_.probes.empty()) {
        out_.code("stencil_serve_level {}, {}", first + i, sheets_.list_of(steps[i].target));
      }
    }
  }

  void write_stores(int64_t turn, bool careful) {
    const auto last = [&](unsigned field) {
      return rings_.sheet(rings_.stream_of(field, plan_.depth), plan_.depth * reach_, turn);
    };
    for (const unsigned field : stencil_.arrays) {
      if (!stencil_.field(field).next || (in_place_ && stencil_.leader_of[field])) continue;
      const std::optional<unsigned> partner =
          stencil_.leader_of[field] ? stencil_.leader_of[field] : stencil_.history_of[field];
      const bool may_be_swapped = careful && partner && !in_place_;
      if (may_be_swapped) out_.code("stencil_unswap spare_sheet, {}, {}", last(field), last(*partner));
      out_.code("stencil_aim_cursor store_cursor, new, {}.start", name(field));
      out_.code("stencil_move_own store, {}, store_cursor[3]", may_be_swapped ? "spare_sheet" : last(field));
    }
  }

  Range fast_fronts_of(const SheetPlace& place) const {
    const Tiling& tiling = sheets_.tiling;
    const bool is_inner =
        tiling.is_inner(stencil_, x_axis, place.across) && tiling.is_inner(stencil_, y_axis, place.down);
    return plan_.inner == 0 || is_inner ? fast_fronts(stencil_, plan_) : Range{};
  }

  /// Neighbours in a plane come together, so that they run at the same time and find their margins in the cache.
  void add_pieces() {
    const std::vector<SheetPlace> places = sheets_.places();
    const size_t waves = sheets_.tiling.waves;
    std::vector<std::vector<Visit>> visits;
    BandCutter cutter(stencil_, plan_);
    for (std::set<std::pair<int64_t, int64_t>> registers; const SheetPlace& place : places) {
      for (const Visit& visit : visits.emplace_back(sheets_.visits_of(place))) {
        registers.emplace(visit.probe->cell[z_axis], visit.place);
      }
      if (visits.size() % waves == 0) cutter.add_column(fast_fronts_of(place), std::exchange(registers, {}));
    }
    const std::vector<std::vector<Range>> columns = cutter.cut(int64_t{plan_.groups} * plan_.waves / waves);
    const size_t most_bands = std::ranges::max_element(columns, {}, &std::vector<Range>::size)->size();
    for (size_t band = 0; band < most_bands; ++band) {
      for (size_t i = 0; i < places.size(); ++i) {
        if (band >= columns[i / waves].size()) continue;
        add_piece(places[i], columns[i / waves][band], visits[i]);
        if (waves > 1 && (i + 1) % waves == 0) keep_together(std::span(draft_.pieces).last(waves));
      }
    }
  }

  /// The waves of a tile must take their careful turns together, to meet at the same barriers.
  static void keep_together(std::span<Piece> pieces) {
    std::set<int64_t> moments;
    for (const Piece& piece : pieces) {
      for (const Visit& visit : piece.visits) moments.insert(visit.moment & -(1 << moment_shift));
    }
    for (Piece& piece : pieces) piece.pauses.assign(moments.begin(), moments.end());
  }

  void add_piece(const SheetPlace& place, Range planes, const std::vector<Visit>& visits) {
    const Range fronts = fronts_for(stencil_, plan_, planes);
    Piece& piece = draft_.pieces.emplace_back(Piece{sheets_.words_of(place)});
    piece.words.insert(piece.words.end(), {fronts.begin, planes.begin, planes.end, fast_fronts_of(place).end});
    for (Visit visit : visits) {
      for (; visit.level < plan_.depth; ++visit.level) {
        const int64_t lag = (visit.level + 1) * reach_;
        const Range passing = visit.probe->is_source ? Range{fronts.begin - lag, fronts.end - lag} : planes;
        for (const int64_t z : stencil_.images(*visit.probe, z_axis, passing)) {
          visit.moment = (z + lag) * (1 << moment_shift) + visit.level;
          piece.visits.push_back(visit);
        }
      }
    }
  }

  const Stencil& stencil_;
  const Plan& plan_;
  const bool in_place_ = plan_.depth == 1;
  const int64_t reach_ = stencil_.reach[z_axis];
  const Sheets sheets_;
  const Rings rings_;

  Draft draft_;
  Assembly& out_ = draft_.macros;
};

}  // namespace

Draft draft_strips(const Stencil& stencil, const Plan& plan) { return StripsWriter(stencil, plan).write(); }

}  // namespace gcnkit::schedules
