// Cuts a long run into launches that no driver kills, and that leave a desktop its share of the GPU.
#include <chrono>

#include "stencil/stepper.hpp"

namespace gcnkit::schedules {
namespace {

/// A small part of the driver's limit, and no more than a desktop can spare. Empty if neither binds.
std::optional<Seconds> time_for_a_launch(const DeviceInfo& device) {
  if (!device.launch_time_limit) return device.time_slice;
  const Seconds safe = *device.launch_time_limit / 8;
  return std::min(safe, device.time_slice.value_or(safe));
}

}  // namespace

Seconds run_in_slices(const DeviceInfo& device, uint64_t steps, unsigned steps_a_pass,
                      const Buffer<uint32_t>& steps_left, const SliceLaunch& launch,
                      const Stepper::Progress& on_progress) {
  constexpr std::chrono::milliseconds progress_interval{100};
  // A slice is sized by the one before it.
  constexpr double most_growth = 16;
  const auto aim = time_for_a_launch(device);
  const double most_passes = UINT32_MAX / steps_a_pass;  // NOLINT(bugprone-integer-division): whole passes
  double passes = aim ? 1 : most_passes;
  Seconds total{};
  for (uint64_t done = 0; done < steps;) {
    const uint32_t slice = std::min(steps - done, static_cast<uint64_t>(passes) * steps_a_pass);
    if (on_progress) steps_left.write(std::span(&slice, 1));
    const Event event = launch(done, slice);
    try {
      while (on_progress && !event.wait_for(progress_interval)) on_progress(done + slice - steps_left.peek(0));
    } catch (...) {
      event.cancel();
      throw;
    }
    const Seconds time = event.wait();
    total += time;
    done += slice;
    if (aim) passes = std::clamp(passes * std::min(most_growth, *aim / time), 1.0, most_passes);
    if (on_progress && done < steps) on_progress(done);
  }
  return total;
}

}  // namespace gcnkit::schedules
