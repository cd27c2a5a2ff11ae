#pragma once

#include <string_view>

#include <gcnkit/target.hpp>

#include "asm/disassembler/text.hpp"
#include "asm/isa/form.hpp"

namespace gcnkit::dis {

/// Whether the syntax has a name for this run of scalar registers.
bool has_name(const Processor& processor, const isa::Operand& scalar);

/// A register or a constant, without its modifiers.
void write_operand(Text& text, const Processor& processor, const isa::Operand& operand, isa::Type type = {});

}  // namespace gcnkit::dis
