// The way from a file to a kernel on a device.
#pragma once

#include "cli/launch_options.hpp"

namespace gcnkit::cli {

/// The options as they are, with the device's target for a source that names none.
AssembleOptions for_device(AssembleOptions options, const Target& device_target);

struct LoadedKernel {
  Device device;
  Kernel kernel;
};

/// Loads the kernel on the device that was asked for, or else on the first default one that can run it.
LoadedKernel load_kernel(const LaunchSettings& settings);

}  // namespace gcnkit::cli
