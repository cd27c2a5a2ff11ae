#include "cli/launch.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include <gcnkit/command_line.hpp>
#include <gcnkit/error.hpp>
#include <gcnkit/files.hpp>

#include "cli/files.hpp"

namespace gcnkit::cli {
namespace {

GwsInit parse_gws_init(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == std::string_view::npos) throw Error(fmt::format("'{}' is not of the form ID=COUNT", text));
  return {static_cast<unsigned>(parse_whole(text.substr(0, equals), 0, gws_resource_count - 1)),
          static_cast<unsigned>(parse_whole(text.substr(equals + 1), 0, gws_max_arrivals - 1))};
}

/// A size that is left out would be 1, and so leave all but one row of each workgroup idle.
void check_grid_has_axes_of_group(const LaunchOptions& options, const KernelInfo& kernel) {
  const auto group = kernel.required_group.value_or(std::array{options.group.x, options.group.y, options.group.z});
  for (unsigned axis = options.dimensions; axis < group.size(); ++axis) {
    if (group[axis] <= 1) continue;
    throw Error(fmt::format("the workgroup is {} along {}, but --grid gives no size there", group[axis], "xyz"[axis]));
  }
}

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
    options.on_compile = watch_compilations(settings_.launch.timeout);
    options.target = settings_.source.target;
    const bool emulates = kind != DeviceKind::rocr && kind != DeviceKind::drm;
    std::optional<CodeObject> code;
    if (emulates) options.target = code.emplace(assemble_for_emulation()).target();
    const Device device = Device::open(options);
    if (!emulates) {
      if (!first_card_) first_card_ = device.info();
      code = assemble_for(device.target());
    }
    return {device, device.load(*code).kernel(settings_.kernel)};
  }

  /// Like load_on(), but returns nothing if the kernel could not run there.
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

  /// A source that names no target is likeliest to be for the machine's card, so its errors are reported for that card.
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
  std::set<std::string> warnings_;  // each is reported once, however often the source is assembled
};

/// Tries the devices that `choice` allows, in order. If none can run the kernel, it throws the last one's error.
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

void add_launch_options(Command& command, LaunchSettings& settings) {
  command.operand("FILE", Count::one, "A source or a code object; - is standard input", store(settings.file));
  command.operand("ARG", Count::any, "[NAME=|@OFFSET=] 7, u32:7, f32:0.5, PATH.npy, zeros:f32:64x64, lds:BYTES or null",
                  append(settings.arguments));
  command.option("--kernel", "NAME", "Needed only if the file has several", store(settings.kernel));
  command.option("--grid", "X[,Y[,Z]]|max", "Work-items in all; max is the largest grid that is resident at once",
                 [&settings](const std::string& text) {
                   settings.grid_given = true;
                   settings.largest_grid = text == "max";
                   if (settings.largest_grid) return;
                   const Dimensions grid = parse_dimensions(text);
                   settings.launch.grid = grid.sizes;
                   settings.launch.dimensions = grid.count;
                 });
  add_group_option(command, settings.launch.group);
  command.option("--lds", "BYTES", "Dynamic LDS that no argument points to, as HIP and Triton have it",
                 store(settings.launch.extra_lds_bytes, whole_from(0, largest_lds_bytes)));
  command.option("--gws-init", "ID=COUNT", "Initialise a GWS resource first; COUNT is the arrivals less one",
                 append(settings.launch.gws_init, parse_gws_init));
  command.option("--timeout", "SECONDS", "End a kernel that runs for longer, or takes longer to compile",
                 store(settings.launch.timeout, parse_seconds));
  add_device_options(command, settings.device);
  add_compute_units_option(command, settings.device.compute_units);
  command.flag("--exact-mfma", "Round gfx942's matrix instructions as an MI300X does, bit for bit. It runs on cpu",
               settings.device.exact_mfma);
  add_source_options(command, settings.source);
}

void add_group_option(Command& command, Dim3& group) {
  command.option("--group", "X[,Y[,Z]]", "Work-items in a workgroup. Default: what the kernel declares",
                 store(group, [](std::string_view text) { return parse_dimensions(text).sizes; }));
}

void choose_cpu(DeviceOptions& device, std::string_view command) {
  if (device.kind.value_or(DeviceKind::cpu) != DeviceKind::cpu) {
    throw Error(ErrorCode::unsupported, fmt::format("{} runs on the cpu device only", command));
  }
  device.kind = DeviceKind::cpu;
}

LaunchOptions launch_options(const LaunchSettings& settings, const Kernel& kernel, const KernelArguments& arguments) {
  if (settings.largest_grid) return kernel.with_largest_grid(settings.launch, arguments.values());
  check_grid_has_axes_of_group(settings.launch, kernel.info());
  return settings.launch;
}

LoadedKernel load_kernel(const LaunchSettings& settings) {
  KernelLoader loader(settings);
  LoadedKernel loaded = load_on_first(loader, settings.device);
  if (!settings.grid_given) throw Error("--grid is needed: the work-items in all, or max");
  loader.explain_choice(loaded);
  return loaded;
}

}  // namespace gcnkit::cli
