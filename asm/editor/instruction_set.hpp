// The instruction set in words, from the decoder's table.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "asm/isa/form.hpp"

namespace gcnkit::editor {

/// An instruction of that form whose operands are all zeros.
std::optional<isa::Instruction> plain_instruction(const Processor& processor, const isa::Form& form);

std::string instruction_text(const Processor& processor, const isa::Instruction& instruction,
                             std::string_view branch_target = {});

/// A list in Markdown: what each operand may be, and what else the instruction reads and writes.
std::string describe_operands(const isa::Instruction& instruction);

/// The mnemonics of gfx900 that a processor lacks, but that the short form translates for it.
const std::vector<std::string_view>& translated_mnemonics(const Processor& processor);

}  // namespace gcnkit::editor
