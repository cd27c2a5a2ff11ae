#pragma once

#include <string_view>

#include <gcnkit/code_object.hpp>

#include "asm/disassembler/text.hpp"
#include "asm/support/budget.hpp"

namespace gcnkit::dis {

/// Writes a kernel's .amdhsa_kernel block. `label` is the label of its code.
void write_descriptor(Text& text, const CodeObject& object, const KernelInfo& kernel, std::string_view label,
                      Budget& budget);

/// Writes the Catalyst ABI as the header of a gcnc listing has it.
void write_catalyst_abi(Text& text, const CatalystAbi& abi);

}  // namespace gcnkit::dis
