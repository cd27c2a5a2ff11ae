// Where clang 22, LLVM and the built-in functions of Debian's rocm-device-libs do not fit together. All but one of the
// repairs edit the LLVM IR that the front end makes, before any pass has seen it.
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

/// LLVM 22 drops the wait after a write-back of L2 where nothing else is in flight, so that a release fence does not
/// release. This puts it back in the assembly.
std::string with_waits_for_write_backs(std::string_view assembly);

}  // namespace gcnkit::as
