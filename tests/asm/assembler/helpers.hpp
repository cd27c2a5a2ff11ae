#pragma once

#include <cstring>
#include <string>
#include <vector>

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <gcnkit/assemble.hpp>

#include "tests/asm/machine_code.hpp"

namespace gcnkit::test {

/// The tables write a source on one line, with " / " between its lines.
inline std::string lines(std::string text) {
  for (size_t at = 0; (at = text.find(" / ", at)) != std::string::npos;) text.replace(at, 3, "\n");
  return text;
}

inline std::string replaced(std::string text, std::string_view old, std::string_view with) {
  const size_t at = text.find(old);
  EXPECT_NE(at, std::string::npos) << old << " is not in\n" << text;
  return at == std::string::npos ? text : text.replace(at, old.size(), with);
}

inline AssembleOptions options_for(std::string_view target) { return {.target = Target::parse(target)}; }

/// The code as 32-bit words in hex, with spaces between them.
inline std::string words_of(const CodeObject& object) {
  const Bytes code = code_of(object);
  std::string result;
  for (uint64_t offset = 0; offset + 4 <= code.size(); offset += 4) {
    uint32_t word = 0;
    std::memcpy(&word, &code[offset], 4);
    result += fmt::format("{}{:08x}", offset == 0 ? "" : " ", word);
  }
  return result;
}

/// What assembling gives: the words of the code, or else the errors.
inline std::string outcome(const std::string& source, std::string_view target = "gfx900") try {
  return words_of(assemble(lines(source), options_for(target), "k.s"));
} catch (const SourceError& error) {
  return error.what();
}

inline std::string warnings_of(const std::string& source, std::string_view target = "gfx900") {
  std::string warnings;
  AssembleOptions options = options_for(target);
  options.on_warning = [&](std::string_view warning) { warnings.append(warning) += '\n'; };
  assemble(lines(source), options, "k.s");
  return warnings;
}

/// A kernel in LLVM's syntax around some code, with more lines for its descriptor.
inline std::string llvm_kernel(const std::string& code, const std::string& settings = "") {
  return fmt::format(
      ".p2align 8 / k: {} / s_endpgm / .rodata / .amdhsa_kernel k / .amdhsa_next_free_vgpr 4 / "
      ".amdhsa_next_free_sgpr 8 / {} / .end_amdhsa_kernel",
      code, settings);
}

}  // namespace gcnkit::test
