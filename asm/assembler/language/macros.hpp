// The macros that a sweep has defined so far.
#pragma once

#include <functional>
#include <memory>

#include <llvm/ADT/StringMap.h>

#include "asm/assembler/directive.hpp"
#include "asm/assembler/text/reader.hpp"

namespace gcnkit::as {

struct Macro;

struct Macros {
  llvm::StringMap<std::shared_ptr<Macro>> defined;
  uint64_t calls = 0;         ///< the value of \@
  bool is_alternate = false;  ///< whether .altmacro is in force
};

/// Visits each name that a body defines inside a scope, with whether it may be assigned again. `depth` is the number of
/// scopes that are open at its start.
void for_each_own_name(const Body& body, int depth, const std::function<void(std::string_view, bool)>& visit);
void call_macro(Sweep& sweep, Macro& macro, Cursor& cursor);

}  // namespace gcnkit::as
