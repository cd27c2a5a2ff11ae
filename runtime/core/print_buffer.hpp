// OpenCL C's printf. The compiler numbers the formats and lists them in the metadata. A call appends its format's
// number and its arguments to a buffer, and the host does the formatting afterwards.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/core/backend.hpp"

namespace gcnkit::detail {

/// One format, as a code object's metadata lists it.
struct PrintFormat {
  /// The bytes that a call stores: the format's number, and its arguments.
  uint64_t record_bytes() const;
  std::string apply(std::string_view arguments) const;

  std::vector<uint64_t> sizes;  ///< the bytes of each argument
  std::string text;
};

/// Each entry is "NUMBER:COUNT:SIZE:...:FORMAT".
std::map<uint32_t, PrintFormat> read_print_formats(std::span<const std::string> entries);

class PrintBuffer {
 public:
  /// Puts a new buffer in the launch's hidden argument. The result is null if the kernel cannot print.
  static std::shared_ptr<PrintBuffer> attach(Backend& backend, Launch& launch);

  PrintBuffer(Backend& backend, const KernelInfo& kernel);

  /// What has been printed so far.
  std::string text() const;

 private:
  const KernelInfo& kernel_;
  std::unique_ptr<Allocation> memory_;
};

/// Passes the text on when the launch ends. What came before a fault helps most, so it is passed on too, if the device
/// can still be read.
Runner then_print(Runner run, std::shared_ptr<PrintBuffer> buffer, std::function<void(std::string_view)> print);

}  // namespace gcnkit::detail
