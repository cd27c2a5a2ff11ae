// Text about the state of a launch, which the debugger and the tracer share. Each result is in whole lines.
#pragma once

#include <string>

#include "emulator/debug/evaluate.hpp"
#include "emulator/debug/frames.hpp"

namespace gcnkit::debug {

/// "NAME = VALUE"
std::string assignment(std::string_view name, const std::string& value);

/// How registers are shown when no expression names them.
struct RegisterStyle {
  Format format{};  ///< Without one, reals are shown as such, and the rest in hexadecimal.
  Style style{};
  uint64_t most_elements = 0;
};
/// The register, or the pair or the matrix that starts there.
Registers whole_value_at(const Scope& scope, unsigned number, const Format& format);
/// "v3 (sum) = VALUE", with no line break at its end.
std::string register_text(const Scope& scope, const Registers& registers, const RegisterStyle& how);
/// The registers that the wave started with or has written, or else all that it has.
std::string registers_text(const Scope& scope, const RegisterStyle& how, bool shows_all);

/// "reduce at sum.s:12", or "reduce+0x48".
std::string place_text(const SourceMap& source, const Frame& frame);
/// The line of source with its number, or else the instruction.
std::string line_text(const SourceMap& source, const Frame& frame);
/// The instructions from `first` up to `end`, under their labels and lines. `marked` may be `none`.
std::string disassembly_text(const SourceMap& source, uint32_t first, uint32_t end, uint32_t marked);

/// What a wave is doing, or waits for. It is no whole line.
std::string activity_text(const Machine& machine, const Wave& wave);
/// A row for each wave. Past a screenful, those that do the same at the same place share a row, unless `lists_all`.
std::string waves_text(const Machine& machine, const Wave* selected, bool lists_all);

}  // namespace gcnkit::debug
