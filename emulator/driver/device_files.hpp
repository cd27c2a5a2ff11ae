// The files under /dev, /sys and /proc by which programs find an AMD GPU.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "emulator/driver/model.hpp"

namespace gcnkit::sim {

/// The simulation decides what is at and below these paths, and so hides a real GPU. A final * stands for any
/// rest of a name.
inline constexpr std::string_view simulated_roots[] = {"/dev/dri",
                                                       "/dev/kfd",
                                                       "/proc/modules",
                                                       "/sys/bus/pci/drivers/amdgpu",
                                                       "/sys/class/drm",
                                                       "/sys/class/kfd",
                                                       "/sys/dev/char/226:*",
                                                       "/sys/devices/pci0000:03",
                                                       "/sys/devices/virtual/kfd",
                                                       "/sys/module/amdgpu"};

inline constexpr std::string_view render_node_prefix = "renderD";

struct DeviceFile {
  enum class Kind : uint8_t { directory, text, link, device };

  Kind kind;
  std::string text{};  ///< for a link, the absolute path of its target
  dev_t number = 0;    ///< of a device
};

/// The files, by their absolute paths. A directory is listed only if it is empty.
std::map<std::string, DeviceFile> device_files(const Model& model);

/// The simulated files are written to a temporary folder, which stands for the root, and a program's paths are led
/// there. Linux then does the rest: links, descriptors of directories, and a working directory that children inherit.
class FileTree {
 public:
  /// Writes the files that an earlier process with the same model has not left intact. Throws Error.
  explicit FileTree(const Model& model);

  /// Where a simulated path really is.
  std::string real_path(std::string_view path) const { return folder_.native() + std::string(path); }
  std::optional<dev_t> device_at(const std::string& path) const;
  /// The names in a directory of the tree.
  std::set<std::string> names_in(const std::string& directory) const;

 private:
  void write(const std::filesystem::path& path, const DeviceFile& file) const;

  std::map<std::string, DeviceFile> files_;
  std::filesystem::path folder_;
};

/// A real path as the program should see it: without the folder of a tree, if it lies in one.
std::string_view apparent_path(std::string_view real);

}  // namespace gcnkit::sim
