// Where clang 22, LLVM and the built-in functions of Debian's rocm-device-libs do not fit together. The repairs edit
// the LLVM IR that the front end makes, before any pass has seen it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace gcnkit::as {

void replace_all(std::string& text, std::string_view old, std::string_view fresh);

struct RepairedProgram {
  std::string ir;  ///< empty if nothing needed repair
  bool prints = false;
  /// The kernels that can reach grid_sync(), and those of them that can also reach gws_init().
  std::vector<std::string> cooperative_kernels, kernels_with_both;
};

/// `library` is the bitcode of the built-in functions. Throws Error.
RepairedProgram repair_program(const std::string& ir, const std::filesystem::path& library);

}  // namespace gcnkit::as
