// The way from the options of `run`, `check` and `debug` to a kernel on a device, and to its launch.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <gcnkit/assemble.hpp>
#include <gcnkit/command_line.hpp>
#include <gcnkit/device.hpp>

#include "cli/kernel_arguments.hpp"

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

/// Adds FILE, ARG..., and the options that say how to assemble and launch.
void add_launch_options(Command& command, LaunchSettings& settings);
void add_group_option(Command& command, Dim3& group);

/// For a command that runs nowhere else. Throws Error if another device has been chosen.
void choose_cpu(DeviceOptions& device, std::string_view command);

/// The options of the launch, with --grid max worked out.
LaunchOptions launch_options(const LaunchSettings& settings, const Kernel& kernel, const KernelArguments& arguments);

struct LoadedKernel {
  Device device;
  Kernel kernel;
};

/// Loads the kernel on the device that was asked for, or else on the first default one that can run it. Throws Error,
/// also if there is no --grid.
LoadedKernel load_kernel(const LaunchSettings& settings);

}  // namespace gcnkit::cli
