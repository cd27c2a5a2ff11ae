// Which of a program's paths lead to the simulated files.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "emulator/driver/device_files.hpp"

namespace gcnkit::sim {

/// What a path of the program stands for. Every path passes through here, and most cost only a look at their names.
class Place {
 public:
  /// `directory` is where a relative path starts, as for openat.
  Place(int directory, const char* path) noexcept;

  /// The path to give to Linux.
  const char* c_str() const { return replacement_ ? replacement_->c_str() : given_; }

  bool simulated = false;
  std::optional<DeviceFile::Kind> device;

 private:
  void resolve(int directory);

  const char* given_;
  std::optional<std::string> replacement_;
};

/// Whether a simulated root or device has this name.
bool is_simulated_name(std::string_view name);

/// Whether the simulation decides that a real directory has, or lacks, this entry.
bool is_simulated_entry(int directory, std::string_view name) noexcept;

/// The simulated files that a real directory seems to hold: "dri" and "kfd" for /dev.
std::vector<std::string> simulated_entries(int directory) noexcept;

}  // namespace gcnkit::sim
