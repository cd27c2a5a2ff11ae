// What a launch needs on an AMD GPU, whichever driver carries it.
#pragma once

#include <cstdint>
#include <optional>

#include "runtime/core/abi.hpp"
#include "runtime/core/backend.hpp"

namespace gcnkit::amd {

/// Waits are cut into pieces of this length, so that a timeout, Ctrl-C or a lost GPU ends them.
inline constexpr Seconds wait_slice{0.02};

/// Adds what both devices say alike of a GPU whose target and compute units are known.
void complete_description(DeviceInfo& info);

/// A driver whose GPU is this machine's cores has this file, which holds DeviceOptions::threads. Linux's amdgpu has
/// none.
inline constexpr const char* host_threads_file = "/sys/module/amdgpu/parameters/gcnkit_host_threads";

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
