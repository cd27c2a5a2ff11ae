// The simulated files are written to a temporary folder, which stands for the root, and a program's paths are led
// there. Linux then does the rest: links, descriptors of directories, and a working directory that children inherit.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "emulator/driver/device_files.hpp"

namespace gcnkit::sim {

class FileTree {
 public:
  /// Writes the files that an earlier process with the same model has not left intact. Throws Error.
  explicit FileTree(const Model& model);

  /// Where a simulated path really is.
  std::string real_path(std::string_view path) const { return folder_.native() + std::string(path); }
  std::optional<DeviceFile::Kind> device_at(const std::string& path) const;

 private:
  void write(const std::filesystem::path& path, const DeviceFile& file) const;

  std::map<std::string, DeviceFile> files_;
  std::filesystem::path folder_;
};

/// A real path as the program should see it: without the folder of a tree, if it lies in one.
std::string_view apparent_path(std::string_view real);

}  // namespace gcnkit::sim
