#pragma once

#include <istream>
#include <optional>
#include <string>
#include <vector>

#include <gcnkit/device.hpp>
#include <gcnkit/launch.hpp>

#include "runtime/amd/chips.hpp"
#include "runtime/drm/library.hpp"

namespace gcnkit::drm {

/// How long the driver lets a job run. Linux has changed its default and hides part of the setting, so only bounds are
/// known. An empty one is no bound.
struct JobLimits {
  bool operator==(const JobLimits&) const = default;

  std::optional<Seconds> safe{};  ///< A job that ends within this time is never killed.
  /// A job that runs for longer will never end: the driver gave it up, and cannot reset this chip.
  std::optional<Seconds> hopeless{};
};

/// Reads the module parameter as sysfs shows it. `engine` is AMDGPU_HW_IP_GFX or AMDGPU_HW_IP_COMPUTE.
JobLimits read_job_limits(std::istream& lockup_timeout, unsigned engine);

/// An open render node of the amdgpu driver.
struct Card {
  const Processor& processor() const { return *info.target.processor; }
  const amd::ChipFamily& family() const { return amd::family_of(processor()); }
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
