#pragma once

#include <cstddef>
#include <span>
#include <string>

#include <gcnkit/code_object.hpp>
#include <gcnkit/target.hpp>

namespace gcnkit {

struct DisassembleOptions {
  /// Ends each instruction's line with a comment that gives its address and its words.
  bool addresses = false;
  /// Names the source line before its instructions, where the code object has line information.
  bool source_lines = false;
  /// Writes the short form, for editing: the arguments are named, the register counts and the metadata are left to be
  /// derived, and padding is left out. Unchanged, it assembles to the same instructions. Bare code has none.
  bool short_form = false;
};

/// A source in LLVM's syntax, with the target, labels, data, descriptors and metadata, that assembles to the same code.
/// Words that are no instruction, or that no text would give back, are written as data.
std::string disassemble(const CodeObject& object, const DisassembleOptions& options = {});

/// The text of bare machine code, which has no descriptors or symbols.
std::string disassemble(std::span<const std::byte> code, const Target& target, const DisassembleOptions& options = {});

}  // namespace gcnkit
