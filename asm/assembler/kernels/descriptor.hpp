// Targets and kernel descriptors, whichever dialect describes them.
#pragma once

#include <optional>

#include "asm/assembler/sweep.hpp"

namespace gcnkit::as {

/// Has the source swept again if this changes the target.
void set_target(Sweep& sweep, std::string_view id, const char* at);

/// The SGPRs that are left for a kernel's own use beside VCC.
unsigned most_sgprs(const Processor& processor);
/// The largest workgroup whose VGPRs fit on one compute unit.
unsigned largest_group(const Processor& processor, const Kernel& kernel);
/// The VGPRs with the AGPRs, and the SGPRs with VCC and the other special ones, as a descriptor counts them.
unsigned total_vgprs(const Processor& processor, const RegisterCounts& counts);
unsigned total_sgprs(const Processor& processor, const RegisterCounts& counts);

/// What LLVM gives a kernel whose .amdhsa_kernel block says nothing.
KernelDescriptor default_descriptor();
void set_register_counts(const Processor& processor, Kernel& kernel, const RegisterCounts& counts);
void set_first_agpr(const Processor& processor, KernelDescriptor& descriptor, unsigned first);
/// Sets the count, which is by default what the descriptor enables.
void set_user_sgprs(KernelDescriptor& descriptor, std::optional<unsigned> count);

/// Appends the descriptor to the current section, under its symbol.
void emit_descriptor(Sweep& sweep, Kernel kernel);
/// Appends it to .rodata.
void emit_descriptor_aside(Sweep& sweep, Kernel kernel);
/// Points each descriptor at its code, once all labels are known.
void connect_kernels(Sweep& sweep);

}  // namespace gcnkit::as
