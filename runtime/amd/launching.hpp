// What a launch needs on an AMD GPU, whichever driver carries it.
#pragma once

#include <cstdint>
#include <optional>

#include "runtime/core/abi.hpp"
#include "runtime/core/backend.hpp"

namespace gcnkit::amd {

/// Waits are cut into pieces of this length, so that a timeout, Ctrl-C or a lost GPU ends them.
inline constexpr Seconds wait_slice{0.02};

/// A kernel that holds most of the VGPRs leaves no room for a desktop's shaders until it ends. Empty for the chips that
/// have no graphics engine.
std::optional<Seconds> time_slice_of(const Processor& processor);

/// The command processor needs it of a descriptor that an AQL packet names.
inline constexpr uint64_t descriptor_alignment = 64;

/// Throws Error if the kernel needs more than COMPUTE_TMPRING_SIZE can state.
void check_scratch(const KernelInfo& kernel);

/// With room for a stack whose depth the compiler could not tell.
uint64_t scratch_bytes_per_wave(const KernelInfo& kernel);

detail::DispatchPacket dispatch_packet(const detail::Launch& launch, uint64_t kernel_object, uint64_t kernarg_address);

/// For a handler of Error, which becomes a KernelError unless it is one.
[[noreturn]] void rethrow_as_failure_of(const KernelInfo& kernel);

}  // namespace gcnkit::amd
