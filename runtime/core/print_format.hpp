// The formats of OpenCL C's printf, as a code object's metadata lists them.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gcnkit::detail {

struct PrintFormat {
  /// Of the format's number and its arguments.
  uint64_t record_bytes() const;
  std::string apply(std::string_view arguments) const;

  std::vector<uint64_t> sizes;  ///< of the arguments
  std::string text;
};

/// Each entry is "NUMBER:COUNT:SIZE:...:FORMAT".
std::map<uint32_t, PrintFormat> read_print_formats(std::span<const std::string> entries);

}  // namespace gcnkit::detail
