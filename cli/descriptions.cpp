#include "cli/descriptions.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

namespace gcnkit::cli {

std::string to_string(Dim3 size) {
  if (size.z != 1) return fmt::format("{}x{}x{}", size.x, size.y, size.z);
  return size.y != 1 ? fmt::format("{}x{}", size.x, size.y) : std::to_string(size.x);
}

std::string declaration_of(const ArgumentInfo& parameter) {
  std::string type = parameter.type_name;
  if (parameter.kind == ArgumentInfo::Kind::dynamic_lds) {
    type = type.empty() ? "lds" : "lds " + type;
  } else if (type.empty()) {
    type = parameter.kind == ArgumentInfo::Kind::buffer ? "buffer" : fmt::format("{} bytes", parameter.size);
  }
  return parameter.name.empty() ? type : type + " " + parameter.name;
}

std::string signature_of(const KernelInfo& kernel) {
  if (!kernel.declares_arguments) return fmt::format("kernel {}(...)", kernel.name);
  std::vector<std::string> declarations;
  for (const ArgumentInfo& parameter : kernel.arguments) {
    if (parameter.kind != ArgumentInfo::Kind::hidden) declarations.push_back(declaration_of(parameter));
  }
  return fmt::format("kernel {}({})", kernel.name, fmt::join(declarations, ", "));
}

std::string why_gws_is_unused(const DeviceInfo& device) {
  return device.target.gws ? "ROCm avoids it on this chip, and so do the include files" : device.why_no_gws;
}

void print_status(const DeviceStatus& status) {
  if (!status.info) return fmt::print("{}: not usable: {}\n", name_of(status.kind, status.index), status.why_unusable);
  const DeviceInfo& device = *status.info;
  fmt::print("{}: {}\n", name_of(device.kind, device.index), device.name);
  print_row("Target", device.target.id());
  print_row("Compute units", std::to_string(device.compute_units));
  if (device.kind == DeviceKind::cpu) print_row("Threads", std::to_string(device.parallel_groups));
  print_row("Memory", fmt::format("{:.1f} GiB", static_cast<double>(device.memory_bytes) / (1 << 30)));
  print_row("GWS", device.target.has_gws() ? fmt::format("{} resources", gws_resource_count)
                                           : "none: " + why_gws_is_unused(device));
  if (device.launch_time_limit) print_row("Launch limit", fmt::format("{:g} s", device.launch_time_limit->count()));
  if (std::ranges::count(default_device_kinds, device.kind) == 0) {
    print_row("Used", fmt::format("only with --device {}; it has never run on silicon, and a hang resets the GPU",
                                  name_of(device.kind, device.index)));
  }
}

void print_row(std::string_view label, std::string_view text) { fmt::print("  {:<16}{}\n", label, text); }

}  // namespace gcnkit::cli
