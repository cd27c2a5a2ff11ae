#pragma once

#include <sched.h>

#include <algorithm>
#include <thread>

namespace gcnkit::detail {

/// `wanted`, or for 0 every core that this process may use.
inline unsigned host_threads(unsigned wanted) {
  if (wanted != 0) return wanted;
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores)
                                                         : std::max(std::thread::hardware_concurrency(), 1U);
}

}  // namespace gcnkit::detail
