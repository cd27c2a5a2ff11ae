// Chooses a schedule and its shape from a formula's cost, a field's size and a device.
//
// Each shape gets an estimate of the time that a step takes. The figures in the estimates were fitted to timings of the
// wave equation: on an H100, on a Xeon, and for AMD's chips on the timing model.
#pragma once

#include <map>

#include "stencil/schedules/stencil.hpp"

namespace gcnkit::schedules {

/// What one compute unit of a GPU does in a cycle, and the cycles that it waits.
struct Rates {
  /// Of a kernel that goes over so many bytes again and again.
  double bytes_a_cycle(double bytes, const DeviceInfo& device) const {
    return bytes < cache_bytes * device.parallel_groups ? cache_bytes_a_cycle : memory_bytes_a_cycle;
  }

  double lanes_a_cycle;
  double near_bytes_a_cycle;   ///< from its own cache
  double cache_bytes_a_cycle;  ///< from the cache that all share
  double memory_bytes_a_cycle;
  double cache_bytes;  ///< its part of the shared cache
  double group_barrier_cycles;
  double grid_barrier_cycles;
  double load_cycles;
  double most_instructions;  ///< More overflow the instruction cache, or take seconds to compile.
  double drift;  ///< Pencils drift apart, and load their neighbours' rows again. Their traffic grows by this factor.
  double overlap = 1;         ///< A tile that follows another takes this share of the sum of its parts.
  double cost_of_spills = 1;  ///< to a workgroup's strip that takes more than the usual registers
  bool gains_by_prefetch = false;
  bool gains_by_await = false;
  bool gains_by_wide_pencils = false;
};

const Rates& rates_of(const DeviceInfo& device);

/// The plans that agree with `wanted` and should fit the device, with the quickest first.
std::vector<Plan> rank_plans(const Stencil& stencil, const DeviceInfo& device, const Plan& wanted);

Plan plan_bands(const Stencil& stencil, const DeviceInfo& device, const Plan& wanted);
/// Both give the plans of one schedule for a GPU, by the cycles that a step takes.
std::multimap<double, Plan> plan_pencils(const Stencil& stencil, const DeviceInfo& device, const Plan& wanted);
std::multimap<double, Plan> plan_sheets(const Stencil& stencil, const DeviceInfo& device, const Plan& wanted);

/// The figure that is asked for, or else the usual one.
inline unsigned chosen(unsigned wanted, int64_t usual) {
  return wanted == Plan::none ? 0 : wanted != 0 ? wanted : usual;
}

/// The figure that is asked for, or else those that are worth a try.
inline std::vector<unsigned> choices(unsigned wanted, std::vector<unsigned> usual) {
  return wanted != 0 ? std::vector{chosen(wanted, 0)} : std::move(usual);
}

}  // namespace gcnkit::schedules
