#include "stencil/formula/macros.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

namespace gcnkit::stencil::detail {
namespace {

constexpr std::string_view kernel_prefix = "stencil_";

/// The words of a macro's first line after ".macro": its name, and then its parameters.
std::vector<std::string_view> macro_heading(std::string_view macro) {
  constexpr std::string_view separators = " \t,";
  std::string_view rest = macro.substr(0, macro.find_first_of("\n;/#"));
  std::vector<std::string_view> words;
  for (size_t start = rest.find_first_of(separators); start < rest.size();) {
    const size_t end = rest.find_first_of(separators, start);
    if (end != start) words.push_back(rest.substr(start, end - start));
    start = std::min(end, rest.size()) + 1;
  }
  return words;
}

std::string define_caller(const Macro& macro) {
  std::string parameters, registers = "stencil_result", copies;
  for (size_t i = 0; i < macro.inputs; ++i) {
    parameters += fmt::format(", input{}", i);
    registers += fmt::format(", stencil_input{}", i);
    copies += fmt::format("    v_mov_b32 stencil_input{0}, \\input{0}\n", i);
  }
  return fmt::format(R"(
.macro {caller} result{parameters}
.scope
.vgpr {registers}
.sgpr stencil_lanes[2]
{copies}    s_mov_b64 stencil_lanes, exec
    {name} {registers}
    s_mov_b64 exec, stencil_lanes
    v_mov_b32 \result, stencil_result
.end_scope
.endm
)",
                     fmt::arg("caller", caller_of(macro.name)), fmt::arg("name", macro.name),
                     fmt::arg("parameters", parameters), fmt::arg("registers", registers), fmt::arg("copies", copies));
}

}  // namespace

Macro::Macro(const FormulaText& text, std::string_view definition) : definition(definition) {
  const std::vector<std::string_view> heading = macro_heading(definition);
  if (heading.size() < 2 || !is_name(heading[0])) {
    text.fail(definition, "a macro needs a name, and a first parameter for its result");
  }
  name = heading[0];
  inputs = heading.size() - 2;
  if (name.starts_with(kernel_prefix)) {
    text.fail(name, fmt::format("names that start with '{}' are the kernel's own", kernel_prefix));
  }
}

std::string caller_of(std::string_view macro) { return fmt::format("{}call_{}", kernel_prefix, macro); }

std::string assembly_of(const FormulaText& text, std::span<const Macro> macros) {
  std::string assembly;
  for (const Macro& macro : macros) {
    const size_t lines = std::ranges::count(assembly, '\n');
    assembly.append(text.line_of(macro.definition) - 1 - lines, '\n').append(macro.definition) += '\n';
  }
  for (const Macro& macro : macros) assembly += define_caller(macro);
  return assembly;
}

}  // namespace gcnkit::stencil::detail
