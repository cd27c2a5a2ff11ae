#pragma once

#include <string>
#include <vector>

#include <gcnkit/device.hpp>

#include "runtime/amd/chips.hpp"
#include "runtime/drm/job_limits.hpp"
#include "runtime/drm/library.hpp"

namespace gcnkit::drm {

/// An open render node of the amdgpu driver.
struct Card {
  const Processor& processor() const { return *info.target.processor; }
  /// The AMDGPU_HW_IP_* that runs kernels. The graphics ring keeps the desktop waiting, so it is the second choice.
  unsigned launch_engine() const {
    const bool compute_may_hang = flaw == amd::ComputeFlaw::large_groups || flaw == amd::ComputeFlaw::any_job;
    return compute_may_hang ? AMDGPU_HW_IP_GFX : AMDGPU_HW_IP_COMPUTE;
  }

  Owned<amdgpu_device_handle> handle;
  DeviceInfo info{};
  amd::ComputeFlaw flaw = amd::ComputeFlaw::none;
  unsigned shader_engines = 0;
  double timestamp_hertz = 0;
  JobLimits job_limits{};
};

/// The paths of the render nodes that may be AMD's, in the order of their numbers. Throws Error if there is none.
std::vector<std::string> render_nodes();

/// The card at the options' index. Throws Error if gcnkit does not support it, or it cannot run their target.
Card open_card(const DeviceOptions& options);

}  // namespace gcnkit::drm
