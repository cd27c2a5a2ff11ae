// The compiler and the built-in functions that OpenCL C needs. They are found when they are used, since gcnkit may have
// been built on another machine.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <gcnkit/assemble.hpp>

namespace gcnkit::as {

class OpenClTools {
 public:
  /// Throws Error, saying what to install.
  OpenClTools();

  const std::filesystem::path& clang() const { return clang_; }
  /// The bitcode of one of the device libraries, such as "ocml". Throws Error.
  std::filesystem::path library(std::string_view name) const;
  /// The built-in functions, and the switches that they read.
  std::vector<std::filesystem::path> libraries(const AssembleOptions& options, const Processor& processor) const;

 private:
  bool has_library(std::string_view name) const;

  std::filesystem::path clang_, library_folder_;
};

}  // namespace gcnkit::as
