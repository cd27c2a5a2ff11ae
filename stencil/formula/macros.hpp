// The assembly macros in a formula's file, which it calls as functions.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "stencil/formula/tokens.hpp"

namespace gcnkit::stencil::detail {

struct Macro {
  /// `definition` is a part of the text, from .macro to .endm. Throws SourceError.
  Macro(const FormulaText& text, std::string_view definition);

  std::string_view definition;
  std::string_view name;
  size_t inputs = 0;  ///< the parameters after the first, which is the result
};

/// The macro that a kernel calls in place of the user's. It passes copies, under names that the user's cannot hide, and
/// restores EXEC. So whatever that does to its parameters, no other value of the kernel changes.
std::string caller_of(std::string_view macro);

/// The macros, on the lines that they have in the text so that the assembler's messages point there, and their callers.
std::string assembly_of(const FormulaText& text, std::span<const Macro> macros);

}  // namespace gcnkit::stencil::detail
