// Where clang 22, LLVM and the built-in functions of Debian's rocm-device-libs do not fit together. Each repair edits
// unoptimised LLVM IR, as text.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace gcnkit::as {

void replace_all(std::string& text, std::string_view old, std::string_view fresh);

/// The library's symbols name the generic address space, and this clang's do not.
void use_the_librarys_names(std::string& ir, const std::filesystem::path& library);

/// LLVM drops the end of a string for %s whose length is a multiple of 4, and so misplaces the next arguments. Such a
/// string gets one more byte, of 1, which gcnkit does not print.
void pad_printed_strings(std::string& ir);

}  // namespace gcnkit::as
