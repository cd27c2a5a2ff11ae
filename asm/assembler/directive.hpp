// Each file that implements directives has a table of them, and sweep.cpp looks a statement up in all the tables.
#pragma once

#include <span>
#include <string_view>

#include "asm/assembler/text/cursor.hpp"

namespace gcnkit::as {

struct Sweep;

struct Directive {
  std::string_view name;
  void (*handle)(Sweep&, Cursor&);
};

using Directives = std::span<const Directive>;

Directives macro_directives();
Directives conditional_directives();
Directives symbol_directives();
Directives section_directives();
Directives data_directives();
Directives target_directives();
Directives descriptor_directives();
Directives metadata_directives();
Directives version2_directives();
Directives short_form_directives();
Directives declaration_directives();

}  // namespace gcnkit::as
