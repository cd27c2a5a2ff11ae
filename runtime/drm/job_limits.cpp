// amdgpu.lockup_timeout is in milliseconds: one value, or one each for graphics, compute, SDMA and video. Zero is the
// default, and below zero is no limit. Linux cuts the text at its commas as it reads it, so a value that sysfs shows
// alone may be the first of several.
#include "runtime/drm/job_limits.hpp"

#include <amdgpu_drm.h>

#include <algorithm>
#include <chrono>
#include <iomanip>

namespace gcnkit::drm {
namespace {

constexpr Seconds shortest_default_limit{2};
constexpr Seconds longest_default_limit{60};
constexpr Seconds time_to_reset{10};

JobLimits limits_of(std::chrono::milliseconds setting) {
  if (setting.count() < 0) return {};
  if (setting.count() == 0) return {shortest_default_limit, longest_default_limit + time_to_reset};
  return {setting, setting + time_to_reset};
}

}  // namespace

JobLimits read_job_limits(std::istream& lockup_timeout, unsigned engine) {
  long first = 0;
  long second = 0;
  char comma = 0;
  const bool is_set = !(lockup_timeout >> std::setbase(0) >> first).fail();
  const JobLimits graphics = limits_of(std::chrono::milliseconds(first));
  if (!is_set || engine == AMDGPU_HW_IP_GFX) return graphics;
  if (lockup_timeout >> comma >> second) return limits_of(std::chrono::milliseconds(second));
  return {.safe = std::min(graphics.safe.value_or(shortest_default_limit), shortest_default_limit)};
}

}  // namespace gcnkit::drm
