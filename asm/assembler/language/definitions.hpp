// Labels and assignments.
#pragma once

#include <map>
#include <string>

#include "asm/assembler/directive.hpp"
#include "asm/assembler/language/symbols.hpp"

namespace gcnkit::as {

/// What directives have defined that is no symbol's value.
struct Definitions {
  const Symbol* last_label = nullptr;
  const Symbol* version2_kernel = nullptr;                    ///< the last that .amdgpu_hsa_kernel named
  std::map<int64_t, uint32_t> stated_files;                   ///< by their number in .file
  std::map<std::string, uint32_t, std::less<>> stated_names;  ///< the same, by their name without its directory
  uint32_t shared_lds_bytes = 0;                              ///< what .amdgpu_lds has taken
};

void define_label(Sweep& sweep, Symbol& symbol, const char* at);
/// Defines a name that cannot be set again.
void declare(Sweep& sweep, Symbol& symbol, const Value& value, const char* at);
/// Reads the rest of "NAME = VALUE", with the cursor at VALUE.
void assign(Sweep& sweep, std::string_view name, Cursor& cursor);
/// Defines the symbols that describe the target, and those of the options.
void predefine(Sweep& sweep);

}  // namespace gcnkit::as
