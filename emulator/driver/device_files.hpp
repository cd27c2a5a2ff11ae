// The files under /dev, /sys and /proc by which programs find an AMD GPU.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "emulator/driver/model.hpp"

namespace gcnkit::sim {

/// The simulation decides what is at and below these paths, and so hides a real GPU.
inline constexpr std::string_view simulated_roots[] = {"/dev/dri",
                                                       "/dev/kfd",
                                                       "/proc/modules",
                                                       "/sys/bus/pci/drivers/amdgpu",
                                                       "/sys/class/drm",
                                                       "/sys/class/kfd",
                                                       "/sys/dev/char/226:128",
                                                       "/sys/devices/pci0000:03",
                                                       "/sys/devices/virtual/kfd",
                                                       "/sys/module/amdgpu"};

inline constexpr std::string_view render_node_name = "renderD128";

struct DeviceFile {
  enum class Kind : uint8_t { directory, text, link, kfd, render_node };

  bool is_device() const { return kind == Kind::kfd || kind == Kind::render_node; }

  Kind kind;
  std::string text{};  ///< for a link, the absolute path of its target
};

/// By their absolute paths. A directory is listed only if it is empty.
std::map<std::string, DeviceFile> device_files(const Model& model);

}  // namespace gcnkit::sim
