// What the subcommands that launch a kernel share: the options, and the way from a file to a loaded kernel.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <gcnkit/assemble.hpp>
#include <gcnkit/device.hpp>

#include "cli/command.hpp"

namespace gcnkit::cli {

struct LaunchSettings {
  std::filesystem::path file;
  std::vector<std::string> arguments;
  AssembleOptions source;
  DeviceOptions device;
  std::string kernel;
  LaunchOptions launch;
  bool grid_given = false;
  bool largest_grid = false;  ///< --grid max
};

/// FILE, ARG..., and the options that say how to assemble and launch.
void add_launch_options(Command& command, LaunchSettings& settings);
void add_group_option(Command& command, Dim3& group);

/// The options as they are, with the device's target for a source that names none.
AssembleOptions for_device(AssembleOptions options, const Target& device_target);

struct LoadedKernel {
  Device device;
  Kernel kernel;
};

/// Loads the kernel on the device that was asked for, or else on the best one that can run it.
LoadedKernel load_kernel(const LaunchSettings& settings);

/// With --grid max worked out.
LaunchOptions launch_options(const LaunchSettings& settings, const Kernel& kernel, uint32_t dynamic_lds_bytes);

/// "256" or "64x4"
std::string to_string(Dim3 size);

}  // namespace gcnkit::cli
