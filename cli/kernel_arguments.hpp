// A kernel's arguments as the command line gives them.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <gcnkit/device.hpp>

#include "cli/device_array.hpp"

namespace gcnkit::cli {

class KernelArguments {
 public:
  /// Each word is VALUE or NAME=VALUE. Those without a name take the remaining arguments in order. Throws Error.
  KernelArguments(const Device& device, const KernelInfo& kernel, std::span<const std::string> words);

  std::span<const Argument> values() const { return values_; }
  /// What the lds: arguments add to the kernel's own LDS, with their padding.
  uint32_t dynamic_lds_bytes() const;

  /// Takes a name, or a position from 0. Throws Error if that is no buffer.
  const DeviceArray& array(std::string_view name_or_position) const;

 private:
  std::optional<size_t> position_of(std::string_view name) const;
  std::vector<std::string> in_order(std::span<const std::string> words) const;
  void add(const Device& device, const ArgumentInfo& parameter, std::string_view text);

  const KernelInfo& kernel_;
  std::vector<const ArgumentInfo*> parameters_;  ///< without the hidden ones
  std::vector<Argument> values_;
  std::vector<std::optional<DeviceArray>> arrays_;
};

}  // namespace gcnkit::cli
