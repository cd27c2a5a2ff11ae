#pragma once

#include <string_view>

#include <gcnkit/target.hpp>

#include "asm/disassembler/text.hpp"
#include "asm/isa/form.hpp"
#include "asm/isa/instruction.hpp"

namespace gcnkit::dis {

inline bool is_literal(const isa::Operand& operand) {
  return operand.kind == isa::Operand::Kind::constant && operand.index == isa::reg::literal;
}

/// Writes an instruction in LLVM's syntax. A `symbol` stands for its branch target, the offset of a scalar access, its
/// literal, or else its first constant.
void write_instruction(Text& text, const Processor& processor, const isa::Instruction& instruction,
                       std::string_view symbol = {});

/// Whether the assembler turns that text into the same words. It does not if bits are set that mean nothing, or if the
/// operands break one of the hardware's rules.
bool assembles_back(const Processor& processor, const isa::Instruction& instruction);

/// Whether the syntax has a name for this run of scalar registers.
bool has_name(const Processor& processor, const isa::Operand& scalar);

/// A register or a constant, without its modifiers.
void write_operand(Text& text, const Processor& processor, const isa::Operand& operand, isa::Type type = {});

}  // namespace gcnkit::dis
