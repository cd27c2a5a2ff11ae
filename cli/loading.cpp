#include "cli/loading.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include <gcnkit/error.hpp>
#include <gcnkit/files.hpp>

namespace gcnkit::cli {
namespace {

class KernelLoader {
 public:
  /// The file is read once, since it may be a pipe.
  explicit KernelLoader(const LaunchSettings& settings) : settings_(settings) {
    const std::vector<std::byte> bytes = read_file(settings.file);
    contents_.assign(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }

  /// Throws Error if the device is missing or cannot take the code.
  LoadedKernel load_on(DeviceKind kind, unsigned index) {
    DeviceOptions options = settings_.device;
    options.kind = kind;
    options.index = index;
    options.target = settings_.source.target;
    const bool emulates = kind == DeviceKind::cpu || kind == DeviceKind::cuda;
    std::optional<CodeObject> code;
    if (emulates) options.target = code.emplace(assemble_for_emulation()).target();
    const Device device = Device::open(options);
    if (!emulates) {
      if (!first_card_) first_card_ = device.info();
      code = assemble_for(device.target());
    }
    return {device, device.load(*code).kernel(settings_.kernel)};
  }

  /// The same, but empty if the kernel could not run there.
  std::optional<LoadedKernel> try_on(DeviceKind kind, unsigned index) try {
    LoadedKernel loaded = load_on(kind, index);
    if (!loaded.device.target().gws && loaded.kernel.uses_gws()) return std::nullopt;
    return loaded;
  } catch (const Error&) {
    return std::nullopt;
  }

  /// Says why the kernel is not on the machine's AMD GPU, whose owner would expect it there.
  void explain_choice(const LoadedKernel& chosen) const {
    const DeviceInfo& device = chosen.device.info();
    if (!first_card_ || (first_card_->kind == device.kind && first_card_->index == device.index)) return;
    const bool lacks_gws = !first_card_->target.gws && chosen.kernel.uses_gws();
    fmt::print(stderr, "note: device '{}' {}\n", name_of(first_card_->kind, first_card_->index),
               lacks_gws ? "has no GWS: " + first_card_->why_no_gws
                         : fmt::format("is a {}, and cannot take this code", first_card_->target.id()));
  }

 private:
  CodeObject assemble_for(const Target& target) {
    AssembleOptions options = for_device(settings_.source, target);
    options.on_warning = [this](std::string_view warning) {
      if (warnings_.emplace(warning).second && settings_.source.on_warning) settings_.source.on_warning(warning);
    };
    return assemble_file(settings_.file, contents_, options);
  }

  /// A source that names no target is likeliest to be for the machine's card, so its errors are told for that.
  CodeObject assemble_for_emulation() {
    if (!first_card_) return assemble_for(Target{});
    Target card = first_card_->target;
    card.gws = true;
    try {
      return assemble_for(card);
    } catch (const SourceError& for_card) {
      try {
        return assemble_for(Target{});
      } catch (const SourceError&) {
        throw for_card;
      }
    }
  }

  const LaunchSettings& settings_;
  std::string contents_;
  std::optional<DeviceInfo> first_card_;
  std::set<std::string> warnings_;  // each is told once, however often the source is assembled
};

/// The error of the last device is the one that is told.
LoadedKernel load_on_first(KernelLoader& loader, const DeviceOptions& choice) {
  if (choice.kind && choice.index) return loader.load_on(*choice.kind, *choice.index);
  const auto kinds = choice.kind ? std::span(&*choice.kind, 1) : std::span<const DeviceKind>(default_device_kinds);
  const auto try_each = [&](DeviceKind kind, unsigned count) {
    std::optional<LoadedKernel> loaded;
    for (unsigned index = 0; index < count && !loaded; ++index) loaded = loader.try_on(kind, index);
    return loaded;
  };
  for (const DeviceKind kind : kinds.first(kinds.size() - 1)) {
    if (auto loaded = try_each(kind, Device::count(kind))) return *std::move(loaded);
  }
  const unsigned last = std::max(Device::count(kinds.back()), 1U) - 1;
  if (auto loaded = try_each(kinds.back(), last)) return *std::move(loaded);
  return loader.load_on(kinds.back(), last);
}

}  // namespace

AssembleOptions for_device(AssembleOptions options, const Target& device_target) {
  options.default_target = device_target;
  options.no_gws |= !device_target.gws;
  return options;
}

LoadedKernel load_kernel(const LaunchSettings& settings) {
  KernelLoader loader(settings);
  LoadedKernel loaded = load_on_first(loader, settings.device);
  loader.explain_choice(loaded);
  return loaded;
}

}  // namespace gcnkit::cli
