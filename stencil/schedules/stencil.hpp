// A task as the schedules see it: always in three dimensions, of which the last is long.
#pragma once

#include <compare>
#include <string_view>

#include "stencil/stepper.hpp"

namespace gcnkit::schedules {

inline constexpr unsigned z_axis = 0, y_axis = 1, x_axis = 2;
inline constexpr std::array all_axes{z_axis, y_axis, x_axis};
inline constexpr std::string_view axis_names = "zyx";
inline constexpr int64_t cell_bytes = sizeof(float);

/// A place or a size along z, y and x.
using Cell = std::array<int64_t, max_axes>;

struct Range {
  int64_t begin = 0;
  int64_t end = 0;

  bool operator==(const Range&) const = default;
  int64_t size() const { return end - begin; }
  bool contains(int64_t place) const { return begin <= place && place < end; }
  bool contains(Range other) const { return begin <= other.begin && other.end <= end; }
};

inline int64_t divide_up(int64_t count, int64_t size) { return (count + size - 1) / size; }
inline int64_t round_up(int64_t count, int64_t size) { return divide_up(count, size) * size; }
inline int64_t divide_down(int64_t place, int64_t size) { return place / size - (place % size < 0 ? 1 : 0); }
inline int64_t wrapped(int64_t place, int64_t size) { return place - divide_down(place, size) * size; }

struct Read {
  unsigned field = 0;
  Offset offset{};

  auto operator<=>(const Read&) const = default;
};

/// A source or a receiver.
struct Probe {
  bool is_source = false;
  unsigned number = 0;  ///< among the task's sources, or among its receivers
  unsigned field = 0;
  Cell cell{};
};

class Stencil {
 public:
  /// One axis becomes x, and two become z and x. Throws Error if the task is too large.
  explicit Stencil(const Task& task);
  /// The same with its rows along y, if it has only one row to a plane.
  std::optional<Stencil> as_one_plane() const;

  bool is_one_plane() const;
  const Field& field(unsigned number) const { return update.fields[number]; }
  int64_t cells() const { return size[z_axis] * size[y_axis] * size[x_axis]; }
  bool is_periodic(unsigned axis) const { return edges[axis] == Edge::periodic; }
  /// The cells along an axis that a step changes.
  Range updated(unsigned axis) const;
  /// Those of them at which every profile along the axis is on its plateau. It is endless if nothing bounds it.
  Range interior(unsigned axis) const;
  /// Whether it is a source at a cell that steps leave alone.
  bool changes_edge(const Probe& probe) const;
  /// The places within a range at which a probe appears. Only a source has images beyond a periodic edge.
  std::vector<int64_t> images(const Probe& probe, unsigned axis, Range within) const;
  /// The offsets along an axis at which a field is read, which always take in 0.
  Range offsets(unsigned field, unsigned axis) const;
  /// Whether any read of a field is of another cell.
  bool is_read_around(unsigned field) const;
  std::vector<unsigned> profiles_along(unsigned axis) const;
  /// About how many instructions a cell's update has.
  unsigned cost() const;

  Update update;  ///< simplified, and with offsets along z, y and x
  Cell size{1, 1, 1};
  Offset reach{};
  std::array<Edge, max_axes> edges{};  ///< `fixed` where there is no reach
  std::vector<Probe> probes;           ///< the sources come first
  /// Short axes at the end of the task's shape are moved to the front. This is the product of their lengths.
  int64_t moved_cells = 1;

  /// A history, such as `previous` in `previous = u`, only trails another field by a step, and so needs no work.
  std::vector<std::optional<unsigned>> history_of;  ///< for each field, its history
  std::vector<std::optional<unsigned>> leader_of;   ///< for each history, its field
  std::vector<unsigned> computed;                   ///< the fields that change, less the histories
  std::vector<unsigned> arrays;                     ///< all the fields that change or are read, less the profiles
  std::vector<unsigned> profiles;                   ///< those that are read
  std::vector<Read> reads;                          ///< what the computed fields need, in the order of first use

 private:
  /// Makes each axis the one that `sources` names, or else an axis of one cell.
  void rearrange(const std::array<std::optional<unsigned>, max_axes>& sources);
  void lay_out_axes();
  void find_histories();
  void list_reads();
};

}  // namespace gcnkit::schedules
