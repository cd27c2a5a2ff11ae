#include "cli/loading.hpp"

#include <optional>
#include <utility>

#include <gcnkit/error.hpp>

namespace gcnkit::cli {
namespace {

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

AssembleOptions for_device(AssembleOptions options, const Target& device_target) {
  options.default_target = device_target;
  options.no_gws |= !device_target.gws;
  return options;
}

LoadedKernel load_kernel(const LaunchSettings& settings) {
  KernelLoader loader(settings);
  if (settings.device.kind) return *loader.load_on(*settings.device.kind, true);
  for (const DeviceKind kind : {DeviceKind::rocr, DeviceKind::cuda}) {
    if (auto loaded = loader.load_on(kind, false)) return *std::move(loaded);
  }
  return *loader.load_on(DeviceKind::cpu, true);
}

}  // namespace gcnkit::cli
