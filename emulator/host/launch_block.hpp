// The memory that a command processor gives a launch: its dispatch packet, its queue's description, and its arguments.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/core/abi.hpp"
#include "runtime/core/backend.hpp"

namespace gcnkit::emulation {

/// The part of amd_queue_t that kernels read.
inline constexpr size_t queue_bytes = 128;
inline constexpr size_t arguments_offset = sizeof(detail::DispatchPacket) + queue_bytes;

inline size_t launch_block_size(const detail::Launch& launch) { return arguments_offset + launch.kernarg.size(); }

/// Where a kernel sees what it is given.
struct LaunchAddresses {
  uint64_t block = 0;
  uint64_t image = 0;
  detail::Scratch scratch{};
};

/// Returns the user SGPRs.
detail::UserSgprs fill_launch_block(std::span<std::byte> block, const detail::Launch& launch,
                                    const Processor& processor, const LaunchAddresses& addresses);

/// The scratch for `groups` resident workgroups, without its address. `groups` is lowered if they need more than a
/// buffer can span. Throws Error if too few are left.
detail::Scratch plan_scratch(const detail::Launch& launch, uint32_t& groups);

}  // namespace gcnkit::emulation
