// What the schedules share that keep cells in registers. kernels/stencil/sheets.inc explains a sheet.
#pragma once

#include <functional>
#include <map>

#include "stencil/schedules/program.hpp"

namespace gcnkit::schedules {

/// Kernels of sheets keep their offsets below this. A larger one stands for no place.
inline constexpr int64_t most_offset = 1 << 30;

/// A tile's place along one axis.
struct Span {
  int64_t start = 0;  ///< of the tile, which may lie outside the field
  Range own;          ///< the cells that it stores

  bool operator==(const Span&) const = default;
};

/// How a plan cuts a plane into tiles, and shares a tile among waves.
struct Tiling {
  Tiling(const Stencil& stencil, const Plan& plan);

  /// Whether a tile lies wholly in the stencil's interior along x or y.
  bool is_inner(const Stencil& stencil, unsigned axis, const Span& span) const {
    return stencil.interior(axis).contains(Range{span.start, span.start + extents[axis]});
  }
  /// Where a shared row lies among a wave's lines, in bytes.
  int64_t line_offset(const std::pair<unsigned, int>& plane, int64_t row) const;
  /// It is 0 if the margins leave nothing.
  int64_t count() const { return std::ssize(across) * std::ssize(down); }

  /// The waves of a tile. If the stencil has no reach along y, each wave is on its own.
  unsigned waves;
  Cell extents{};
  Cell margins{};
  std::vector<Span> across;  ///< along x
  std::vector<Span> down;    ///< along y
  /// The rows that a wave passes to others in a step: for each field and offset along z, their numbers.
  std::map<std::pair<unsigned, int>, std::vector<int>> shared_rows;
  int64_t outer_waves = 0;     ///< Each side of a brick has the rows of so many waves within reach.
  int64_t line_bytes = 0;      ///< a row's size
  int64_t exchange_bytes = 0;  ///< those rows' size
  int64_t shares;              ///< the steps whose rows are passed together
};

/// One wave's part of a tile.
struct SheetPlace {
  Span across;
  Span down;
  int64_t top = 0;  ///< its first row
};

class Sheets {
 public:
  /// The registers of one step.
  struct Step {
    std::function<std::string(unsigned field, int dz)> source;  ///< A profile along z has one VGPR, not a sheet.
    std::function<std::string(unsigned field)> target;
    std::function<std::string(unsigned field)> kept;  ///< what a cell that is not updated takes
    std::string_view rows = "updated_rows";           ///< the SGPR that says which rows are updated
    bool may_keep_plane = false;                      ///< It may leave out more rows than those at the edges along y.
    bool is_inner = false;  ///< Every cell lies in the interior, and no target is a source. Profiles need no source.
  };

  Sheets(const Stencil& stencil, const Plan& plan, bool in_place);

  /// The constants, and the macros stencil_update, stencil_share, stencil_step, stencil_inner_step and
  /// stencil_load_profiles.
  void write_definitions(Assembly& out) const;
  void declare_profiles(Assembly& out) const;
  /// Passes the rows that some steps need between the waves, at one barrier.
  void write_sharing(Assembly& out, const std::vector<Step>& steps) const;
  /// `share` is the step's place among those, of which there are `shares`.
  void write_step(Assembly& out, const Step& step, size_t share = 0, size_t shares = 1) const;
  /// Writes the code that gives every lane one value of a profile along z, and returns the VGPR, which is NAME.plane.
  std::string spread_profile(Assembly& out, unsigned field, int64_t lane) const;
  /// After an odd number of steps, puts a field and its history where they are after an even number.
  void write_move_back(Assembly& out, unsigned field, const std::string& even, const std::string& odd) const;
  /// A sheet for each computed field, with commas between them.
  std::string list_of(const std::function<std::string(unsigned field)>& sheet) const;

  /// Every tile's waves, with x changing fastest.
  std::vector<SheetPlace> places() const;
  /// The words that stencil_start_piece reads first.
  std::vector<int64_t> words_of(const SheetPlace& place) const;
  /// A bit for each of a wave's rows that lies in a range.
  int64_t rows_within(const SheetPlace& place, Range range) const;
  /// The cells of a tile, along x or y, that lie in no other's margin.
  Range core_of(const Span& span, unsigned axis) const;
  /// How the wave meets each probe that lies in its sheet. The moment and the level are left to the schedule.
  std::vector<Visit> visits_of(const SheetPlace& place) const;
  /// "64x48"
  std::string tile_size() const;

  const Tiling tiling;
  const Layout layout;

 private:
  class StepWriter;
  const std::string& name(unsigned field) const { return stencil_.field(field).name; }
  /// The fields and offsets along z whose sheets a step reads.
  std::vector<std::pair<unsigned, int>> planes_read(bool is_inner) const;

  const Stencil& stencil_;
  const Plan& plan_;
};

/// A bit for each place of a range, from the lowest up.
template <class Test>
int64_t bits_where(Range places, Test holds) {
  int64_t bits = 0;
  for (int64_t place = places.begin; place < places.end; ++place) {
    bits |= int64_t{holds(place)} << (place - places.begin);
  }
  return bits;
}

/// Whether a place along an axis must keep its value: it is not updated, but the field has it or a step reads it.
bool is_at_edge(const Stencil& stencil, unsigned axis, int64_t place);

/// Whether a plan is of kernels/stencil/bricks.inc.
inline bool uses_bricks(const Stencil& stencil, const Plan& plan) {
  return plan.schedule == Schedule::resident && !stencil.is_one_plane();
}

/// How many times as long as a fast turn of a strip a careful one takes.
double cost_of_careful_turn(const Stencil& stencil, const Plan& plan);

/// The LDS that a workgroup needs for the rows that its waves read from each other, and from outside a brick.
int64_t lds_bytes_of(const Tiling& tiling, const Plan& plan);

/// Adds pieces that own nothing, until every wave of the last workgroup has one.
void fill_workgroups(Draft& draft, const Plan& plan);

Layout layout_for_sheets(const Stencil& stencil, bool in_place);

}  // namespace gcnkit::schedules
