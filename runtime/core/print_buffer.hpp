// OpenCL C's printf. The compiler numbers the formats and lists them in the metadata. A call appends its format's
// number and its arguments to a buffer, and the host does the formatting afterwards.
#pragma once

#include <memory>
#include <string>

#include "runtime/core/backend.hpp"

namespace gcnkit::detail {

class PrintBuffer {
 public:
  /// Puts a new buffer in the launch's hidden argument. Null if the kernel cannot print.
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
