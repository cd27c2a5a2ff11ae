#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace gcnkit::stencil::detail {

/// Cells move between files, devices and ranks this many at a time: few enough that the host needs no copy of a field,
/// and enough that a round trip costs little beside them.
inline constexpr uint64_t batch_cells = 1 << 20;

/// Calls `visit(offset, batch)` along a run of `count` cells, with room for each batch.
template <class Visit>
void in_batches(uint64_t count, Visit visit) {
  std::vector<float> batch(std::min(count, batch_cells));
  for (uint64_t offset = 0; offset < count; offset += batch.size()) {
    visit(offset, std::span(batch).first(std::min<uint64_t>(batch.size(), count - offset)));
  }
}

}  // namespace gcnkit::stencil::detail
