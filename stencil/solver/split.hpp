// How a field is split among ranks. Here a row is all the cells at one index of the first axis.
//
// A step carries a value no further than the formula's reach. So a rank that also holds n reaches of each neighbour's
// rows, its halo, can take n steps alone: the halo goes wrong from the outside in, and is replaced before the error
// comes to the rank's own rows. These get the very operations that one process would give them, and so the same bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <gcnkit/ranks.hpp>

#include "stencil/stepper.hpp"

namespace gcnkit::stencil::detail {

class Split {
 public:
  /// Rows that follow one another both in the whole field and in this rank's slab.
  struct Run {
    uint64_t in_whole;
    uint64_t in_slab;
    uint64_t rows;
  };

  /// A task for one rank, and which of the whole task's sources each of its own is.
  struct Share {
    schedules::Task task;
    std::vector<size_t> sources;
  };

  /// `halo` is cut to the rows of the smallest slab. Throws Error if that has fewer than the formula reaches.
  Split(const schedules::Task& whole, Ranks::Place place, std::optional<uint64_t> halo);

  uint64_t halo() const { return halo_; }
  uint64_t steps_between_exchanges() const { return reach_ == 0 || halo_ == 0 ? UINT64_MAX : halo_ / reach_; }

  uint64_t first_row_of(int rank) const;
  int owner_of(uint64_t row) const;
  /// The rank that holds the rows before this one's, for -1, or after them, for 1. It may be Ranks::nobody.
  int neighbour(int direction) const;

  const Run& own_rows() const { return own_; }
  /// All that the slab holds. Where the field wraps, a row may stand in it twice.
  const std::vector<Run>& runs() const { return runs_; }

  /// A source acts wherever the slab holds its cell, and a receiver only on the rank that owns it.
  Share share_of(const schedules::Task& whole) const;

 private:
  Ranks::Place place_;
  uint64_t rows_;
  uint64_t reach_;
  bool wraps_;
  uint64_t halo_ = 0;
  Run own_{};
  std::vector<Run> runs_;
};

}  // namespace gcnkit::stencil::detail
