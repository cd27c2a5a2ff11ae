// The options of `gcnkit run` that are about the timing model.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include <gcnkit/command_line.hpp>
#include <gcnkit/model.hpp>

namespace gcnkit::cli {

class Estimation {
 public:
  void add_options(Command& command);
  /// These options ask for the `model` device. Throws Error if another has been chosen.
  void choose_device(DeviceOptions& device) const;
  bool keeps_results() const { return !only_time_; }
  const std::vector<std::filesystem::path>& outputs() const { return timelines_; }
  /// Launches the kernel, writes what was asked for, and returns the time in words.
  std::string run(const Kernel& kernel, const LaunchOptions& launch, std::span<const Argument> arguments,
                  bool profiles) const;

 private:
  bool json_ = false;
  bool whole_ = false;
  bool only_time_ = false;
  std::vector<std::filesystem::path> timelines_;
};

/// Says what the clock means to a kernel that reads it on `cpu` or `cuda`.
void note_clock(const DeviceInfo& device, const Kernel& kernel);

}  // namespace gcnkit::cli
