// The values of expressions. Arithmetic works lane by lane, in 64 bits, and an address counts bytes.
#pragma once

#include <string>

#include "emulator/debug/expression.hpp"
#include "emulator/debug/scope.hpp"

namespace gcnkit::debug {

/// Throws Error.
Value evaluate(const Expression& expression, const Scope& scope);
/// Whether the condition is true, in any active lane if it varies. Throws Error.
bool holds(const Expression& condition, const Scope& scope);
/// Throws Error for a name that means nothing at the scope's site. The scope needs no wave.
void check_names(const Expression& expression, const Scope& scope);

/// The same bits, as a format asks to see them.
Value formatted(const Value& value, const Format& format, const Scope& scope);
/// Of an array or a matrix, at most so many elements are shown. 0 means all.
std::string text_of(const Value& value, const Scope& scope, const Style& style, uint64_t most_elements);

/// An expression with its format, as `print` takes it.
struct Printout {
  static Printout parse(StringRef text, const Processor& processor);

  std::string text;  ///< without the format
  Format format;
  Expression expression;
};

}  // namespace gcnkit::debug
