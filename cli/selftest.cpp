#include <sys/utsname.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include <fmt/core.h>

#include <gcnkit/error.hpp>
#include <gcnkit/simulation.hpp>

#include "cli/commands.hpp"
#include "cli/descriptions.hpp"
#include "cli/device_options.hpp"
#include "cli/selftest/checks.hpp"
#include "cli/selftest/probes.hpp"
#include "cli/source_options.hpp"

namespace gcnkit::cli {
namespace {

struct Tally {
  unsigned passed = 0;
  unsigned failed = 0;
};

void print_heading() {
  utsname system{};
  uname(&system);
  fmt::print("gcnkit {} on {} {} {}\n", GCNKIT_VERSION, system.sysname, system.release, system.machine);
  if (std::getenv(SimulationOptions::variable) != nullptr) fmt::print("The AMD driver is simulated (gcnkit exec).\n");
}

void run_and_tally(const Check& check, const Device& device, Tally& tally) {
  fmt::print("  {:<26}", check.name);
  if (check.needs_gws && !device.target().gws) return fmt::print("skipped: the device has no GWS\n");
  std::fflush(stdout);  // if the machine hangs now, the report says in what
  const auto start = std::chrono::steady_clock::now();
  try {
    check.run(device);
    fmt::print("ok ({:.2f} s)\n", Seconds(std::chrono::steady_clock::now() - start).count());
    ++tally.passed;
  } catch (const Error& error) {
    fmt::print("FAILED: {}\n", error.what());
    ++tally.failed;
  }
}

int run_selftest(const DeviceOptions& options) {
  if (options.kind) Device::open(options);  // a device that was asked for has to be there
  print_heading();
  Tally tally;
  for (const DeviceStatus& status : Device::survey(options)) {
    fmt::print("\n");
    print_status(status);
    if (!status.info || !(options.kind || std::ranges::count(default_device_kinds, status.kind) != 0)) continue;
    DeviceOptions chosen = options;
    chosen.kind = status.kind;
    chosen.index = status.index;
    const Device device = Device::open(chosen);
    for (const Check& check : selftest_checks()) run_and_tally(check, device, tally);
    print_probes(device);
  }
  fmt::print("\n{} passed, {} failed\n", tally.passed, tally.failed);
  return tally.failed == 0 ? success : kernel_failed;
}

}  // namespace

Command selftest_command() {
  Command command{
      .name = "selftest",
      .summary = "Run the shipped kernels on every usable device but drm, and print a report",
      .examples =
          "  gcnkit selftest\n"
          "  gcnkit selftest --device drm\n"
          "  gcnkit exec -mcpu=gfx803 -- gcnkit selftest",
  };
  DeviceOptions& settings = command.runs(run_selftest);
  add_device_option(command, settings, "Only this device. Default: all but drm");
  add_threads_option(command, settings.threads);
  add_target_option(command, settings.target);
  return command;
}

}  // namespace gcnkit::cli
