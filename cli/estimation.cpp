#include "cli/estimation.hpp"

#include <fmt/core.h>

#include <gcnkit/error.hpp>

#include "cli/files.hpp"

namespace gcnkit::cli {
namespace {

bool is_picture(const std::filesystem::path& path) { return path.extension() == ".svg" || path.extension() == ".SVG"; }

std::filesystem::path parse_timeline(const std::string& text) {
  const std::filesystem::path path(text);
  if (!is_picture(path) && path.extension() != ".json" && path.extension() != ".JSON") {
    throw Error(fmt::format("'{}' ends in neither .svg nor .json", text));
  }
  return path;
}

}  // namespace

void Estimation::add_options(Command& command) {
  command.flag("--json", "On model: print the estimate and its profile as JSON", json_);
  command.option("--timeline", "PATH", "On model: draw a compute unit's waves, as .svg or as .json for Perfetto",
                 append(timelines_, parse_timeline));
  command.flag("--no-sampling", "On model: simulate every workgroup, however long that takes", whole_);
  command.flag("--time-only", "On model: run only the sample, which leaves no results and can miss a fault",
               only_time_);
}

void Estimation::choose_device(DeviceOptions& device) const {
  if (!json_ && !whole_ && !only_time_ && timelines_.empty()) return;
  if (device.kind.value_or(DeviceKind::model) != DeviceKind::model) {
    const char* option = json_ ? "--json" : whole_ ? "--no-sampling" : only_time_ ? "--time-only" : "--timeline";
    throw Error(fmt::format("{} needs --device model", option));
  }
  device.kind = DeviceKind::model;
}

std::string Estimation::run(const Kernel& kernel, const LaunchOptions& launch, std::span<const Argument> arguments,
                            bool profiles) const {
  const EstimateOptions options{.samples = !whole_, .keeps_results = keeps_results(), .timeline = !timelines_.empty()};
  const Estimate result = estimate(kernel, launch, arguments, options);
  defer_interrupts();
  if (profiles) fmt::print(stderr, "{}", profile_text(result));
  if (json_) fmt::print("{}", to_json(result));
  for (const auto& path : timelines_) {
    write_text(path, is_picture(path) ? timeline_svg(result) : timeline_trace(result));
  }
  return fmt::format("{:.4f} ms (an estimate: {} cycles and the launch; bound by {})", 1e3 * result.time.count(),
                     result.cycles, result.bound);
}

void note_clock(const DeviceInfo& device, const Kernel& kernel) {
  if ((device.kind != DeviceKind::cpu && device.kind != DeviceKind::cuda) || !reads_clock(kernel)) return;
  fmt::print(
      stderr,
      "note: kernel '{}' reads the clock, which on {} is that of this machine and says nothing about an AMD GPU; "
      "--device model gives the modelled chip's\n",
      kernel.info().name, name_of(device.kind));
}

}  // namespace gcnkit::cli
