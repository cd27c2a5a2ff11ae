#include "emulator/driver/device_files.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "emulator/driver/model.hpp"
#include "runtime/amd/opening.hpp"

namespace gcnkit::sim {
namespace {

using DeviceFiles = std::map<std::string, DeviceFile>;

constexpr uint32_t vga_controller_class = 0x030000;

DeviceFile line(std::string_view text) { return {DeviceFile::Kind::text, fmt::format("{}\n", text)}; }
DeviceFile link_to(std::string target) { return {DeviceFile::Kind::link, std::move(target)}; }

void add_module(DeviceFiles& files, const Model& model) {
  files["/proc/modules"] = line("amdgpu 1 0 - Live 0x0");
  const std::string module = "/sys/module/amdgpu/";
  files[module + "initstate"] = line("live");
  files[module + "refcnt"] = line("0");
  files[module + "coresize"] = line("1");
  files[module + "holders"] = {DeviceFile::Kind::directory};
  files[amd::host_threads_file] = line(std::to_string(model.options.threads));
  // Linux shows only the first of the engines' limits.
  files[module + "parameters/lockup_timeout"] =
      line(fmt::format("{:.0f}", std::max(1.0, 1e3 * model.options.job_timeout.count())));
}

/// A block has a folder by its hardware id, and a link by its name.
void add_discovery(DeviceFiles& files, const std::string& pci_device, const amd::Discovery& discovery) {
  const std::string die = pci_device + "/ip_discovery/die/0/";
  for (const auto& [name, id, version] :
       {std::tuple("GC", 11, discovery.compute), {"SDMA0", 42, discovery.copy}, {"NBIF", 108, discovery.bus}}) {
    const std::string block = die + std::to_string(id);
    files[die + name] = link_to(block);
    files[block + "/0/major"] = line(std::to_string(version.major));
    files[block + "/0/minor"] = line(std::to_string(version.minor));
    files[block + "/0/revision"] = line(std::to_string(version.revision));
  }
}

/// Returns the device's directory.
std::string add_pci_device(DeviceFiles& files, const Model& model, unsigned gpu) {
  const std::string pci_slot = fmt::format("0000:{:02x}:00.0", Model::first_pci_bus + gpu);
  const std::string device = fmt::format("/sys/devices/pci0000:03/{}", pci_slot);
  const std::string driver = "/sys/bus/pci/drivers/amdgpu";
  for (const std::string prefix : {"/", "/subsystem_"}) {
    files[device + prefix + "vendor"] = line(fmt::format("{:#06x}", Model::pci_vendor));
    files[device + prefix + "device"] = line(fmt::format("{:#06x}", model.chip.pci_id));
  }
  files[device + "/class"] = line(fmt::format("{:#08x}", vga_controller_class));
  files[device + "/revision"] = line("0x00");
  files[device + "/numa_node"] = line("-1");
  files[device + "/mem_info_vram_total"] = line(std::to_string(model.options.memory_mib << 20));
  files[device + "/uevent"] = line(fmt::format(
      "DRIVER=amdgpu\nPCI_CLASS={0:X}\nPCI_ID={1:04X}:{2:04X}\nPCI_SUBSYS_ID={1:04X}:{2:04X}\nPCI_SLOT_NAME={3}",
      vga_controller_class, Model::pci_vendor, model.chip.pci_id, pci_slot));
  files[device + "/subsystem"] = link_to("/sys/bus/pci");
  files[device + "/driver"] = link_to(driver);
  files[driver + "/module"] = link_to("/sys/module/amdgpu");
  files[fmt::format("{}/{}", driver, pci_slot)] = link_to(device);
  if (model.chip.discovery.compute.major != 0) add_discovery(files, device, model.chip.discovery);
  return device;
}

std::string text_of(dev_t number) { return fmt::format("{}:{}", major(number), minor(number)); }

/// A character device, and what sysfs says of every such.
void add_character_device(DeviceFiles& files, const std::string& directory, std::string subsystem, dev_t number,
                          const std::string& name) {
  files["/dev/" + name] = {.kind = DeviceFile::Kind::device, .number = number};
  files[directory + "/dev"] = line(text_of(number));
  files[directory + "/uevent"] =
      line(fmt::format("MAJOR={}\nMINOR={}\nDEVNAME={}", major(number), minor(number), name));
  files[subsystem + directory.substr(directory.rfind('/'))] = link_to(directory);
  files[directory + "/subsystem"] = link_to(std::move(subsystem));
}

void add_render_node(DeviceFiles& files, const std::string& pci_device, dev_t number) {
  const std::string name = fmt::format("{}{}", render_node_prefix, minor(number));
  const std::string directory = fmt::format("{}/drm/{}", pci_device, name);
  add_character_device(files, directory, "/sys/class/drm", number, "dri/" + name);
  files[directory + "/device"] = link_to(pci_device);
  files["/sys/dev/char/" + text_of(number)] = link_to(directory);
  // libdrm tells GPUs apart by the names of their nodes for displays, and takes all that have none for the same GPU.
  files[fmt::format("{}/drm/card{}", pci_device, Model::gpu_of_render_node(number))] = {DeviceFile::Kind::directory};
}

void add_kfd(DeviceFiles& files, const Model& model) {
  const std::string directory = "/sys/devices/virtual/kfd/kfd";
  add_character_device(files, directory, "/sys/class/kfd", Model::kfd_device(), "kfd");
  for (const auto& [name, text] : topology_files(model)) {
    files[fmt::format("{}/topology/{}", directory, name)] = {DeviceFile::Kind::text, text};
  }
}

}  // namespace

DeviceFiles device_files(const Model& model) {
  if (model.injects(Injection::no_driver)) return {{"/proc/modules", {DeviceFile::Kind::text}}};
  DeviceFiles files;
  add_module(files, model);
  for (unsigned gpu = 0; gpu < model.options.gpus; ++gpu) {
    add_render_node(files, add_pci_device(files, model, gpu), Model::render_node(gpu));
  }
  if (model.family.kfd.supported) add_kfd(files, model);
  return files;
}

}  // namespace gcnkit::sim
