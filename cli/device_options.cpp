#include "cli/device_options.hpp"

#include <fmt/core.h>

#include "cli/values.hpp"

namespace gcnkit::cli {
namespace {

constexpr unsigned max_threads = 1024;
constexpr unsigned max_compute_units = 1024;

}  // namespace

void add_device_options(Command& command, DeviceOptions& options) {
  command.option("--device", "cpu|cuda|rocr|drm", "Default: an AMD GPU, else an NVIDIA GPU, else the CPU",
                 store(options.kind, parse_device_kind));
  add_threads_option(command, options.threads);
}

void add_threads_option(Command& command, unsigned& threads) {
  command.option("--threads", "N", "Host threads of the software GPU. Default: every core",
                 store(threads, [](std::string_view text) { return parse_whole(text, 1, max_threads); }));
}

void add_compute_units_option(Command& command, unsigned& compute_units) {
  command.option("--cus", "N", "Compute units that the software GPU models. Default: the largest chip's",
                 store(compute_units, [](std::string_view text) { return parse_whole(text, 1, max_compute_units); }));
}

std::string describe(const DeviceInfo& device) {
  return fmt::format("{} ({}) as {}", name_of(device.kind), device.name, device.target.id());
}

void print_status(const DeviceStatus& status) {
  if (!status.info) return fmt::print("{}: not usable: {}\n", name_of(status.kind), status.why_unusable);
  const DeviceInfo& device = *status.info;
  fmt::print("{}: {}\n", name_of(device.kind), device.name);
  print_row("Target", device.target.id());
  print_row("Compute units", std::to_string(device.compute_units));
  if (device.kind == DeviceKind::cpu) print_row("Threads", std::to_string(device.parallel_groups));
  print_row("Memory", fmt::format("{:.1f} GiB", static_cast<double>(device.memory_bytes) / (1 << 30)));
  print_row("GWS", device.target.gws ? fmt::format("{} resources", gws_resource_count) : "none: " + device.why_no_gws);
  if (device.launch_time_limit) print_row("Launch limit", fmt::format("{:g} s", device.launch_time_limit->count()));
}

void print_row(std::string_view label, std::string_view text) { fmt::print("  {:<16}{}\n", label, text); }

}  // namespace gcnkit::cli
