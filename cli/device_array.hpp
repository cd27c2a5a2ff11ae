#pragma once

#include <filesystem>

#include <gcnkit/device.hpp>
#include <gcnkit/npy.hpp>

namespace gcnkit::cli {

/// A buffer with the type and shape that it was given.
struct DeviceArray {
  static DeviceArray zeros(const Device& device, const ArrayLayout& layout);
  static DeviceArray load(const Device& device, const std::filesystem::path& path);

  void save(const std::filesystem::path& path) const;
  /// To standard output, with a line for each run of the last axis.
  void print() const;

  RawBuffer buffer;
  ArrayLayout layout;
};

}  // namespace gcnkit::cli
