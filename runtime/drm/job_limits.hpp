// How long the driver lets a job run.
#pragma once

#include <istream>
#include <optional>

#include <gcnkit/launch.hpp>

namespace gcnkit::drm {

/// Linux has changed its default and hides part of the setting, so only bounds are known. Empty is no bound.
struct JobLimits {
  bool operator==(const JobLimits&) const = default;

  std::optional<Seconds> safe{};
  /// A job that runs for longer will never end: the driver gave it up, and cannot reset this chip.
  std::optional<Seconds> hopeless{};
};

/// From the module parameter as sysfs shows it. `engine` is AMDGPU_HW_IP_GFX or AMDGPU_HW_IP_COMPUTE.
JobLimits read_job_limits(std::istream& lockup_timeout, unsigned engine);

}  // namespace gcnkit::drm
