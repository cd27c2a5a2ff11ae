// A stencil's fields on a device, and their way to and from the host.
#pragma once

#include <map>

#include "stencil/schedules/layout.hpp"

namespace gcnkit::schedules {

class Storage {
 public:
  /// Keeps both references.
  Storage(const Device& device, const Stencil& stencil, const Layout& layout);

  /// As in Stepper.
  void write(unsigned field, int64_t first_cell, std::span<const float> cells);
  void read(unsigned field, int64_t first_cell, std::span<float> cells) const;

  const Buffer<float>& buffer(Store store) const { return buffers_[static_cast<size_t>(store)]; }
  void swap_old_and_next() { std::swap(buffers_[0], buffers_[1]); }

 private:
  /// These count cells in the stencil's own order of axes.
  void write_run(unsigned field, int64_t first, std::span<const float> cells);
  void read_run(unsigned field, int64_t first, std::span<float> cells) const;
  void write_profile(unsigned field, int64_t first, std::span<const float> cells);
  int64_t index_of(int64_t cell) const;
  int64_t edge_cells_before(int64_t cell) const;
  template <class Visit>
  void for_each_row(Range cells, Visit visit) const;
  template <class Visit>
  void for_each_edge_run(Range cells, Visit visit) const;
  template <class Visit>
  void for_each_moved_run(Range cells, Visit visit) const;
  template <class Visit>
  void for_each_transfer(Range cells, Visit visit) const;

  const Stencil& stencil_;
  const Layout& layout_;
  std::array<Buffer<float>, 3> buffers_;
  /// For each history its values at the fixed edges, which kernels do not keep. For each profile all of its values.
  std::map<unsigned, std::vector<float>> kept_;
};

}  // namespace gcnkit::schedules
