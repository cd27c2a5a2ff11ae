// The directives that stand for a kernel's descriptor and metadata in the short form.
#pragma once

#include <gcnkit/code_object.hpp>

#include "asm/disassembler/kernel_survey.hpp"
#include "asm/disassembler/listing.hpp"
#include "asm/object/stated_keys.hpp"

namespace gcnkit::dis {

/// Writes what follows the line of .kernel.
void write_short_header(Text& text, const Target& target, const KernelInfo& kernel, const KernelSurvey& survey,
                        object::StatedKeys keys);

/// Has the kernel's own loads of its arguments written with their names.
void name_argument_loads(Listing& listing, const Processor& processor, const KernelInfo& kernel,
                         const KernelSurvey& survey, Extent code);

}  // namespace gcnkit::dis
