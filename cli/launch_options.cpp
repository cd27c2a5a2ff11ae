#include "cli/launch_options.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <gcnkit/error.hpp>

#include "cli/device_options.hpp"
#include "cli/source_options.hpp"
#include "cli/values.hpp"

namespace gcnkit::cli {
namespace {

Dim3 parse_dimensions(std::string_view text) {
  const bool with_x = text.find('x') != std::string_view::npos && !text.starts_with("0x");
  std::vector<uint64_t> sizes = parse_wholes(text, with_x ? 'x' : ',', 1, UINT32_MAX);
  if (sizes.size() > 3) throw Error(fmt::format("'{}' has more than three dimensions", text));
  sizes.resize(3, 1);
  return {static_cast<uint32_t>(sizes[0]), static_cast<uint32_t>(sizes[1]), static_cast<uint32_t>(sizes[2])};
}

GwsInit parse_gws_init(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos) throw Error(fmt::format("'{}' is not of the form ID=COUNT", text));
  return {static_cast<unsigned>(parse_whole(text.substr(0, equals), 0, gws_resource_count - 1)),
          static_cast<unsigned>(parse_whole(text.substr(equals + 1), 0, gws_max_arrivals - 1))};
}

/// The code is assembled once, for the first device that opens: standard input cannot be read again.
class KernelLoader {
 public:
  explicit KernelLoader(const LaunchSettings& settings) : settings_(settings) {}

  /// Empty if the device is missing or cannot run the code, unless it is `required`.
  std::optional<LoadedKernel> load_on(DeviceKind kind, bool required) {
    const bool has_own_target = kind == DeviceKind::rocr || kind == DeviceKind::drm;
    if (!has_own_target) assemble_for(Target{});
    DeviceOptions options = settings_.device;
    options.kind = kind;
    options.target = code_ ? code_->target() : settings_.source.target;
    const auto device = attempt(required, [&] { return Device::open(options); });
    if (!device) return std::nullopt;
    assemble_for(device->target());
    const auto module = attempt(required, [&] { return device->load(*code_); });
    if (!module) return std::nullopt;
    const Kernel kernel = module->kernel(settings_.kernel);
    if (!required && !device->target().gws && kernel.uses_gws()) return std::nullopt;
    return LoadedKernel{*device, kernel};
  }

 private:
  template <class Action>
  static auto attempt(bool required, Action action) -> std::optional<decltype(action())> {
    try {
      return action();
    } catch (const Error&) {
      if (required) throw;
      return std::nullopt;
    }
  }

  void assemble_for(const Target& target) {
    if (!code_) code_ = assemble_file(settings_.file, for_device(settings_.source, target));
  }

  const LaunchSettings& settings_;
  std::optional<CodeObject> code_;
};

}  // namespace

void add_launch_options(Command& command, LaunchSettings& settings) {
  command.operand("FILE", Count::one, "A source or a code object; - is standard input", store(settings.file));
  command.operand("ARG", Count::any, "[NAME=] 7, u32:7, f32:0.5, PATH.npy, zeros:f32:64x64 or lds:BYTES",
                  append(settings.arguments));
  command.option("--kernel", "NAME", "Needed only if the file has several", store(settings.kernel));
  command.option("--grid", "X[,Y[,Z]]|max", "Work-items in all; max is the largest grid that is resident at once",
                 [&settings](const std::string& text) {
                   settings.grid_given = true;
                   settings.largest_grid = text == "max";
                   if (!settings.largest_grid) settings.launch.grid = parse_dimensions(text);
                 });
  add_group_option(command, settings.launch.group);
  command.option("--gws-init", "ID=COUNT", "Initialise a GWS resource first; COUNT is the arrivals less one",
                 [&settings](const std::string& text) { settings.launch.gws_init.push_back(parse_gws_init(text)); });
  command.option("--timeout", "SECONDS", "End a kernel that runs for longer",
                 store(settings.launch.timeout, [](std::string_view text) { return Seconds(parse_positive(text)); }));
  add_device_options(command, settings.device);
  add_compute_units_option(command, settings.device.compute_units);
  add_source_options(command, settings.source);
}

void add_group_option(Command& command, Dim3& group) {
  command.option("--group", "X[,Y[,Z]]", "Work-items in a workgroup. Default: what the kernel declares",
                 store(group, parse_dimensions));
}

AssembleOptions for_device(AssembleOptions options, const Target& device_target) {
  options.default_target = device_target;
  options.no_gws |= !device_target.gws;
  return options;
}

LoadedKernel load_kernel(const LaunchSettings& settings) {
  KernelLoader loader(settings);
  if (settings.device.kind) return *loader.load_on(*settings.device.kind, true);
  for (const DeviceKind kind : {DeviceKind::rocr, DeviceKind::drm, DeviceKind::cuda}) {
    if (auto loaded = loader.load_on(kind, false)) return *std::move(loaded);
  }
  return *loader.load_on(DeviceKind::cpu, true);
}

LaunchOptions launch_options(const LaunchSettings& settings, const Kernel& kernel, uint32_t dynamic_lds_bytes) {
  LaunchOptions options = settings.launch;
  if (settings.largest_grid) {
    const Residency residency = kernel.residency(options.group, dynamic_lds_bytes);
    if (residency.groups == 0) throw Error(fmt::format("not even one workgroup is resident: {}", residency.limit));
    options.grid = residency.largest_grid();
    options.group = residency.group;
  }
  return options;
}

std::string to_string(Dim3 size) {
  if (size.z != 1) return fmt::format("{}x{}x{}", size.x, size.y, size.z);
  return size.y != 1 ? fmt::format("{}x{}", size.x, size.y) : std::to_string(size.x);
}

}  // namespace gcnkit::cli
