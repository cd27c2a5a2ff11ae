// What a simulation counts.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include <gcnkit/model.hpp>

#include "emulator/model/chips.hpp"

namespace gcnkit::timing {

inline constexpr size_t unit_count = static_cast<size_t>(Unit::dispatcher) + 1;
inline constexpr size_t stall_count = static_cast<size_t>(Stall::hazard) + 1;

struct SiteTally {
  void add_awaited(uint32_t site, Cycles cycles) {
    const auto found = std::ranges::find(awaited, site, &std::pair<uint32_t, Cycles>::first);
    (found != awaited.end() ? *found : awaited.emplace_back(site, 0)).second += cycles;
  }

  uint64_t executions = 0;
  Cycles issue = 0;
  std::array<Cycles, stall_count> stalls{};
  uint64_t conflicts = 0;
  uint64_t lines = 0;
  std::vector<std::pair<uint32_t, Cycles>> awaited;  ///< by the site of the access
};

struct Tally {
  uint64_t& of(Unit unit) { return amounts[static_cast<size_t>(unit)]; }

  std::vector<SiteTally> sites;
  /// Bytes for the levels from the L2 on, and otherwise busy cycles. For atomics, those of the busiest line.
  std::array<uint64_t, unit_count> amounts{};
  std::vector<Estimate::Traffic> traffic;
  Cycles cycles = 0;
  uint64_t groups = 0;  ///< that began
  /// A measure of the host's time: an instruction counts 1, and so does each line that it touches.
  uint64_t work = 0;
  unsigned most_waves = 0;              ///< on one compute unit
  std::vector<TimelineSlice> timeline;  ///< Here a slice's `line` is a site.
};

}  // namespace gcnkit::timing
