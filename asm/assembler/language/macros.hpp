// The macros that a sweep has defined so far.
#pragma once

#include <memory>

#include <llvm/ADT/StringMap.h>

#include "asm/assembler/directive.hpp"

namespace gcnkit::as {

struct Macro;

struct Macros {
  llvm::StringMap<std::shared_ptr<Macro>> defined;
  uint64_t calls = 0;         ///< the value of \@
  bool is_alternate = false;  ///< whether .altmacro is in force
};

void call_macro(Sweep& sweep, Macro& macro, Cursor& cursor);

}  // namespace gcnkit::as
