#include <gcnkit/command_line.hpp>

#include <ranges>
#include <utility>

#include <fmt/format.h>

namespace gcnkit::cli {
namespace {

constexpr unsigned max_threads = 1024;
constexpr unsigned max_compute_units = 1024;

}  // namespace

void add_device_options(Command& command, DeviceOptions& options) {
  const auto names = default_device_kinds | std::views::transform([](DeviceKind kind) { return name_of(kind); });
  add_device_option(command, options, fmt::format("Default: the first usable of {}", fmt::join(names, ", ")));
  add_threads_option(command, options.threads);
}

void add_device_option(Command& command, DeviceOptions& options, const std::string& help) {
  options.on_compile = watch_compilations();
  command.option("--device", "cpu|cuda|rocr|drm|model[:N]", help, [&options](const std::string& text) {
    const DeviceOptions chosen = parse_device(text);
    options.kind = chosen.kind;
    options.index = chosen.index;
  });
}

void add_threads_option(Command& command, unsigned& threads) {
  command.option("--threads", "N", "Host threads of the software GPU. Default: every core",
                 store(threads, whole_from(1, max_threads)));
}

void add_compute_units_option(Command& command, unsigned& compute_units) {
  command.option("--cus", "N", "Compute units that the software GPU models. Default: the largest chip's",
                 store(compute_units, whole_from(1, max_compute_units)));
}

void add_target_option(Command& command, std::optional<Target>& target) {
  command.option("-mcpu,--offload-arch", "GPU", "The processor, by LLVM's name: gfx900, tahiti, gfx906:xnack-",
                 store(target, Target::parse));
}

std::string describe(const DeviceInfo& device) {
  return fmt::format("{} ({}) as {}", name_of(device.kind, device.index), device.name, device.target.id());
}

}  // namespace gcnkit::cli
