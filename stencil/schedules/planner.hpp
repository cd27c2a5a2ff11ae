// Chooses a schedule and its shape from a formula's cost, a field's size and a device.
//
// Each shape gets an estimate of the time that a step takes. The figures in the estimates were fitted to timings of the
// wave equation, on an H100 and on a Xeon.
#pragma once

#include <map>

#include "stencil/schedules/stencil.hpp"

namespace gcnkit::schedules {

/// The plans that agree with `wanted` and should fit the device, with the quickest first.
std::vector<Plan> rank_plans(const Stencil& stencil, const DeviceInfo& device, const Plan& wanted);

Plan plan_bands(const Stencil& stencil, const DeviceInfo& device, const Plan& wanted);
/// The plans of one schedule that keeps cells in registers, by the cycles that a step takes.
std::multimap<double, Plan> plan_sheets(const Stencil& stencil, const DeviceInfo& device, const Plan& wanted);

/// The figure that is asked for, or else those that are worth a try.
inline std::vector<unsigned> choices(unsigned wanted, std::vector<unsigned> usual) {
  return wanted != 0 ? std::vector{wanted} : std::move(usual);
}

inline unsigned chosen(unsigned wanted, int64_t usual) { return wanted != 0 ? wanted : usual; }

}  // namespace gcnkit::schedules
