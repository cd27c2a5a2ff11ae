#pragma once

#include <array>
#include <string_view>

#include <gcnkit/code_object.hpp>

#include "asm/disassembler/text.hpp"
#include "asm/support/budget.hpp"

namespace gcnkit::dis {

/// A descriptor's words in the order of isa::Word, and the settings that state them whole.
inline std::array<uint32_t, 4> words_of(const KernelDescriptor& descriptor) {
  return {descriptor.compute_pgm_rsrc1, descriptor.compute_pgm_rsrc2, descriptor.compute_pgm_rsrc3,
          descriptor.kernel_code_properties};
}
inline constexpr std::string_view whole_words[] = {"compute_pgm_rsrc1", "compute_pgm_rsrc2", "compute_pgm_rsrc3",
                                                   "kernel_code_properties"};

/// Writes a kernel's .amdhsa_kernel block. `label` is the label of its code.
void write_descriptor(Text& text, const CodeObject& object, const KernelInfo& kernel, std::string_view label,
                      Budget& budget);

/// Writes the Catalyst ABI as the header of a gcnc listing has it.
void write_catalyst_abi(Text& text, const CatalystAbi& abi);

}  // namespace gcnkit::dis
