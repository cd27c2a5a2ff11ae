// Chooses a schedule and its shape from a formula's cost, a field's size and a device.
#pragma once

#include "stencil/schedules/stencil.hpp"

namespace gcnkit::schedules {

/// The plans that agree with `wanted` and should fit the device, with the quickest first.
std::vector<Plan> rank_plans(const Stencil& stencil, const DeviceInfo& device, const Plan& wanted);

}  // namespace gcnkit::schedules
