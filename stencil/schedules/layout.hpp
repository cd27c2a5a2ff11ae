// Where a stencil's fields lie in a device's memory.
#pragma once

#include "stencil/schedules/stencil.hpp"

namespace gcnkit::schedules {

/// The three buffers of a kernel. `old` and `next` are laid out alike, and change places as steps are taken.
enum class Store : uint8_t { old, next, constants };

/// The cells in a line of the cache.
inline constexpr int64_t cpu_line_cells = 16, gpu_line_cells = 32;

/// A profile is continued this many cells beyond each end, as if it were periodic.
inline constexpr int64_t profile_margin = 1024;

/// What may be spent on padding, or on ghosts, beyond two copies of the changing fields and one of the constant ones.
inline constexpr int64_t spare_bytes = 48 << 20;

/// Those copies' size.
int64_t bytes_of_copies(const Stencil& stencil);

struct Layout {
  /// What a schedule asks for.
  struct Needs {
    /// A step overwrites the history, which therefore lives in `next`, in its field's place.
    bool in_place = false;
    Cell ghosts{};  ///< cells beyond each edge. Those along x of two rows are the same, unless they wrap
    int64_t aligned_column = 0;
    int64_t line_cells = 0;  ///< rows begin at multiples of this, if that wastes little
    bool odd_lines = false;  ///< rows and planes are odd numbers of lines long, so as to use all of a cache's sets
    int64_t lead_cells = 0;  ///< spare cells at the start of each buffer
  };
  struct Place {
    Store store = Store::constants;
    int64_t origin = 0;  ///< the index of the field's cell (0, 0, 0)
  };

  Layout(const Stencil& stencil, const Needs& needs);

  int64_t index_of(const Cell& cell) const { return cell[z_axis] * plane + cell[y_axis] * row + cell[x_axis]; }
  int64_t start_bytes(unsigned field) const { return places[field].origin * cell_bytes; }
  int64_t bytes() const { return cell_bytes * (2 * changing_cells + constant_cells); }

  Cell ghosts{};
  int64_t row = 0;    ///< cells from one row to the next, a multiple of 8
  int64_t plane = 0;  ///< likewise
  std::vector<Place> places;
  int64_t changing_cells = 0;  ///< the size of `old` and of `next`
  int64_t constant_cells = 0;
  int64_t profile_cells = 0;  ///< the room that each profile has

 private:
  void arrange(const Stencil& stencil, const Needs& needs, int64_t line, bool odd_lines);
};

}  // namespace gcnkit::schedules
