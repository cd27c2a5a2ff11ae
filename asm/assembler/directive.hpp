// Each file that implements directives has a table of them, and sweep.cpp looks a statement up in all the tables.
#pragma once

#include <initializer_list>
#include <vector>

#include "asm/assembler/text/cursor.hpp"

namespace gcnkit::as {

struct Sweep;

struct Directive {
  const char* name;
  void (*handle)(Sweep&, Cursor&);
};

using Directives = std::initializer_list<Directive>;

/// The names in all the tables.
std::vector<std::string_view> directive_names();

extern const Directives macro_directives, loop_directives, conditional_directives, symbol_directives,
    section_directives, data_directives, assertion_directives;
extern const Directives target_directives, descriptor_directives, metadata_directives, version2_directives;
extern const Directives short_form_directives, declaration_directives, function_directives, no_prologue_directives;

}  // namespace gcnkit::as
