#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include <gcnkit/command_line.hpp>

#include "cli/commands.hpp"
#include "cli/descriptions.hpp"
#include "cli/files.hpp"
#include "cli/launch.hpp"

namespace gcnkit::cli {
namespace {

struct InfoSettings {
  std::optional<std::filesystem::path> file;
  AssembleOptions source;
  DeviceOptions device;
  std::string kernel;
  Dim3 group = default_group;
};

void print_devices(DeviceOptions options, const std::optional<Target>& target) {
  options.target = target;
  if (options.kind) Device::open(options);  // a device that was asked for has to be there
  for (const DeviceStatus& status : Device::survey(options)) print_status(status);
}

void print_resources(const KernelInfo& kernel) {
  fmt::print("\n{}\n", signature_of(kernel));
  const auto& group = kernel.required_group;
  print_row("Workgroup", group ? to_string({(*group)[0], (*group)[1], (*group)[2]})
                               : fmt::format("up to {} work-items", kernel.max_group_size));
  print_row("Registers", fmt::format("{} VGPRs, {} SGPRs", kernel.vgpr_count, kernel.sgpr_count));
  print_row("LDS", fmt::format("{} bytes", kernel.descriptor.group_segment_fixed_size));
  print_row("Scratch", fmt::format("{} bytes a work-item", kernel.descriptor.private_segment_fixed_size));
  print_row("Arguments", fmt::format("{} bytes", kernel.kernarg_size));
}

void print_occupancy(const Kernel& kernel, Dim3 group) {
  const Residency residency = kernel.residency(group);
  const uint64_t waves = (residency.group.volume() + wave_size - 1) / wave_size * residency.groups_per_cu;
  const uint32_t per_unit = std::max(residency.groups_per_cu, 1U);
  print_row("GWS", kernel.uses_gws() ? "used" : "not used");
  if (kernel.is_cooperative()) print_row("Grid barrier", "the whole grid must be resident");
  print_row("Occupancy", fmt::format("{} workgroups of {} a CU ({} waves); {}", residency.groups_per_cu,
                                     to_string(residency.group), waves, residency.limit));
  print_row("Resident grid", fmt::format("{} work-items ({} workgroups on {} CUs)", to_string(residency.largest_grid()),
                                         residency.groups, (residency.groups + per_unit - 1) / per_unit));
}

/// Without --device the figures are those of the chip that the code is for, which `cpu` models.
void print_file(const InfoSettings& settings) {
  DeviceOptions options = settings.device;
  options.target = settings.source.target;
  const Target device_target = options.kind ? Device::open(options).target() : Target{};
  const CodeObject code = assemble_file(*settings.file, for_device(settings.source, device_target));
  options.kind = options.kind.value_or(DeviceKind::cpu);
  options.target = code.target();
  const Device device = Device::open(options);
  const Module module = device.load(code);
  const auto kernels = settings.kernel.empty() ? code.kernels() : std::span(&code.kernel(settings.kernel), 1);

  fmt::print("{}: {}, code object version {}\n", settings.file->string(), code.target().id(), code.version());
  for (const KernelInfo& kernel : kernels) {
    print_resources(kernel);
    print_occupancy(module.kernel(kernel.name), settings.group);
  }
}

int run_info(const InfoSettings& settings) {
  settings.file ? print_file(settings) : print_devices(settings.device, settings.source.target);
  return success;
}

}  // namespace

Command info_command() {
  Command command{
      .name = "info",
      .summary = "List the devices; with FILE, its kernels, their resources and their occupancy",
      .examples =
          "  gcnkit info\n"
          "  gcnkit info wave.s -mcpu=gfx803 --cus 36\n"
          "  gcnkit info wave.hsaco --device cuda",
  };
  InfoSettings& settings = command.runs(run_info);
  command.operand("FILE", Count::optional, "A source or a code object; - is standard input", store(settings.file));
  command.option("--kernel", "NAME", "Only this kernel", store(settings.kernel));
  add_group_option(command, settings.group);
  add_device_option(command, settings.device, "Only this device. Default for occupancy: the target's largest chip");
  add_threads_option(command, settings.device.threads);
  add_compute_units_option(command, settings.device.compute_units);
  add_source_options(command, settings.source);
  return command;
}

}  // namespace gcnkit::cli
