#include <chrono>
#include <memory>
#include <utility>

#include <fmt/core.h>

#include <gcnkit/error.hpp>
#include <gcnkit/files.hpp>

#include "cli/commands.hpp"
#include "cli/device_options.hpp"
#include "cli/interrupt.hpp"
#include "cli/kernel_arguments.hpp"
#include "cli/launch_options.hpp"

namespace gcnkit::cli {
namespace {

constexpr auto interrupt_poll = std::chrono::milliseconds(20);

struct Save {
  std::string argument;
  std::filesystem::path path;
};

struct RunSettings : LaunchSettings {
  std::vector<Save> saves;
  std::vector<std::string> prints;
};

Save parse_save(const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos || equals + 1 == text.size()) {
    throw Error(fmt::format("'{}' is not of the form ARG=PATH.npy", text));
  }
  return {text.substr(0, equals), text.substr(equals + 1)};
}

void check_outputs(const RunSettings& settings, const KernelArguments& arguments) {
  for (const std::string& argument : settings.prints) arguments.array(argument);
  for (const Save& save : settings.saves) {
    arguments.array(save.argument);
    check_writable(save.path);
  }
}

Seconds wait_or_cancel(const Event& event) {
  while (!event.wait_for(interrupt_poll)) {
    if (interrupted()) event.cancel();
  }
  return event.wait();
}

int run(const RunSettings& settings) {
  const auto [device, kernel] = load_kernel(settings);
  if (!settings.grid_given) throw Error("--grid is needed: the work-items in all, or max");
  const KernelArguments arguments(device, kernel.info(), settings.arguments);
  check_outputs(settings, arguments);

  LaunchOptions options = settings.launch;
  if (settings.largest_grid) {
    const Residency residency = kernel.residency(options.group, arguments.dynamic_lds_bytes());
    if (residency.groups == 0) throw Error(fmt::format("not even one workgroup is resident: {}", residency.limit));
    options.grid = residency.largest_grid();
    options.group = residency.group;
  }
  fmt::print(stderr, "device: {}\n", describe(device.info()));
  const Event event = kernel.launch_with(options, arguments.values());
  defer_interrupts();
  const Seconds time = wait_or_cancel(event);
  fmt::print(stderr, "{}: {} work-items in {:.3f} ms\n", kernel.info().name, to_string(options.grid),
             1e3 * time.count());

  for (const Save& save : settings.saves) arguments.array(save.argument).save(save.path);
  for (const std::string& argument : settings.prints) arguments.array(argument).print();
  return success;
}

}  // namespace

Command run_command() {
  const auto settings = std::make_shared<RunSettings>();
  Command command{
      .name = "run",
      .summary = "Launch a kernel, and save or print its buffers",
      .examples =
          "  gcnkit run add.s --grid 256 a.npy b.npy zeros:f32:256 --print 2\n"
          "  gcnkit run scale.hsaco --grid 512,512 --group 64,4 data=in.npy factor=0.5 --save data=out.npy\n"
          "  gcnkit run persistent.s --grid max --device cpu --cus 8 --timeout 10 zeros:u32:4096",
      .action = [settings] { return run(*settings); },
  };
  command.option("--save", "ARG=PATH.npy", "Save a buffer afterwards. ARG is a name, or a position from 0",
                 [&saves = settings->saves](const std::string& text) { saves.push_back(parse_save(text)); });
  command.option("--print", "ARG", "Print a buffer's values afterwards", append(settings->prints));
  add_launch_options(command, *settings);
  return command;
}

}  // namespace gcnkit::cli
