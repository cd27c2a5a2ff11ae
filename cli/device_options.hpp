// The options that choose a device.
#pragma once

#include <optional>
#include <string>

#include <gcnkit/device.hpp>

#include "cli/command.hpp"

namespace gcnkit::cli {

/// --device and --threads.
void add_device_options(Command& command, DeviceOptions& options);
void add_device_option(Command& command, DeviceOptions& options, const std::string& help);
void add_threads_option(Command& command, unsigned& threads);
/// --cus.
void add_compute_units_option(Command& command, unsigned& compute_units);

}  // namespace gcnkit::cli
