// What a launch needs on an AMD GPU, whichever driver carries it.
#pragma once

#include <cstdint>
#include <optional>

#include <gcnkit/code_object.hpp>

#include "runtime/core/abi.hpp"
#include "runtime/core/backend.hpp"

namespace gcnkit::amd {

/// Waits are cut into pieces of this length, so that a timeout, Ctrl-C or a lost GPU ends them.
inline constexpr Seconds wait_slice{0.02};

/// The command processor needs this alignment of a descriptor that an AQL packet names.
inline constexpr uint64_t descriptor_alignment = 64;

/// Throws Error if the kernel needs more than COMPUTE_TMPRING_SIZE can state.
void check_scratch(const KernelInfo& kernel);

/// The size includes room for a stack whose depth the compiler could not tell.
uint64_t scratch_bytes_per_wave(const KernelInfo& kernel);

detail::DispatchPacket dispatch_packet(const detail::Launch& launch, uint64_t kernel_object, uint64_t kernarg_address);

/// Rethrows the Error that is being handled as a KernelError with the same code.
[[noreturn]] void rethrow_as_failure_of(const KernelInfo& kernel);

/// Only a kernel can initialise a GWS resource, so each device runs this one before a launch that needs it.
CodeObject assemble_gws_initialiser(const Target& target);
/// The launch of that kernel for one resource.
detail::Launch gws_initialisation(const CodeObject& initialiser, GwsInit init);

}  // namespace gcnkit::amd
