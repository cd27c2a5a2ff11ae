// The options that choose a device, and the words that describe one.
#pragma once

#include <string>
#include <string_view>

#include <gcnkit/device.hpp>

#include "cli/command.hpp"

namespace gcnkit::cli {

/// --device and --threads.
void add_device_options(Command& command, DeviceOptions& options);
void add_threads_option(Command& command, unsigned& threads);
/// --cus.
void add_compute_units_option(Command& command, unsigned& compute_units);

/// "cpu (AMD EPYC) as gfx900"
std::string describe(const DeviceInfo& device);

/// To standard output: the device's facts, or why it cannot be used.
void print_status(const DeviceStatus& status);
void print_row(std::string_view label, std::string_view text);

}  // namespace gcnkit::cli
