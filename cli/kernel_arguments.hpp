// A kernel's arguments as the command line gives them.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <gcnkit/device.hpp>
#include <gcnkit/npy.hpp>

namespace gcnkit::cli {

/// A buffer with the type and shape that it was given.
struct DeviceArray {
  static DeviceArray zeros(const Device& device, const ArrayLayout& layout);
  static DeviceArray load(const Device& device, const std::filesystem::path& path);

  void save(const std::filesystem::path& path) const;
  /// Prints to standard output, with a line for each run of the last axis.
  void print() const;

  RawBuffer buffer;
  ArrayLayout layout;
};

class KernelArguments {
 public:
  /// Each word is VALUE, NAME=VALUE or @OFFSET=VALUE. Those without a name take the remaining arguments in order.
  /// Throws Error.
  KernelArguments(const Device& device, const KernelInfo& kernel, std::span<const std::string> words);

  std::span<const Argument> values() const { return values_; }
  /// By position. What is no buffer has none.
  std::vector<std::vector<uint64_t>> shapes() const;

  /// Takes a name, @OFFSET, or a position from 0. Throws Error if that is no buffer.
  const DeviceArray& array(std::string_view name_or_position) const;

 private:
  std::optional<size_t> position_of(std::string_view name) const;
  /// Values that share a name, as the padding of hand-written metadata does, may be left out.
  bool is_padding(const ArgumentInfo* parameter) const;
  /// The text of each parameter, or none if it is left out.
  std::vector<std::optional<std::string>> in_order(std::span<const std::string> words) const;
  void add(const Device& device, const ArgumentInfo& parameter, std::string_view text);

  const KernelInfo& kernel_;
  std::vector<const ArgumentInfo*> parameters_;  ///< without the hidden ones
  std::vector<Argument> values_;
  std::vector<std::optional<DeviceArray>> arrays_;
};

}  // namespace gcnkit::cli
