#include "cli/launch_options.hpp"

#include <fmt/core.h>

#include <gcnkit/error.hpp>

#include "cli/device_options.hpp"
#include "cli/source_options.hpp"
#include "cli/values.hpp"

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

}  // namespace

void add_launch_options(Command& command, LaunchSettings& settings) {
  command.operand("FILE", Count::one, "A source or a code object; - is standard input", store(settings.file));
  command.operand("ARG", Count::any, "[NAME=] 7, u32:7, f32:0.5, PATH.npy, zeros:f32:64x64, lds:BYTES or null",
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
                 store(settings.launch.extra_lds_bytes, whole_from(0, lds_bytes_per_cu)));
  command.option("--gws-init", "ID=COUNT", "Initialise a GWS resource first; COUNT is the arrivals less one",
                 append(settings.launch.gws_init, parse_gws_init));
  command.option("--timeout", "SECONDS", "End a kernel that runs for longer",
                 store(settings.launch.timeout, parse_seconds));
  add_device_options(command, settings.device);
  add_compute_units_option(command, settings.device.compute_units);
  add_source_options(command, settings.source);
}

void add_group_option(Command& command, Dim3& group) {
  command.option("--group", "X[,Y[,Z]]", "Work-items in a workgroup. Default: what the kernel declares",
                 store(group, [](std::string_view text) { return parse_dimensions(text).sizes; }));
}

LaunchOptions launch_options(const LaunchSettings& settings, const Kernel& kernel, uint32_t dynamic_lds_bytes) {
  LaunchOptions options = settings.launch;
  if (settings.largest_grid) {
    const Residency residency = kernel.residency(options.group, options.extra_lds_bytes + dynamic_lds_bytes);
    if (residency.groups == 0) throw Error(fmt::format("not even one workgroup is resident: {}", residency.limit));
    options.grid = residency.largest_grid();
    options.group = residency.group;
  } else {
    check_grid_has_axes_of_group(options, kernel.info());
  }
  return options;
}

}  // namespace gcnkit::cli
