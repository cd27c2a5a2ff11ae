// The options of the subcommands that launch a kernel.
#pragma once

#include <filesystem>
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

/// With --grid max worked out.
LaunchOptions launch_options(const LaunchSettings& settings, const Kernel& kernel, uint32_t dynamic_lds_bytes);

}  // namespace gcnkit::cli
