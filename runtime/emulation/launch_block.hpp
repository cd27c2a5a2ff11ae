// The memory that a command processor gives a launch: its dispatch packet, then its arguments.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/core/abi.hpp"
#include "runtime/core/backend.hpp"

namespace gcnkit::emulation {

inline size_t launch_block_size(const detail::Launch& launch) {
  return sizeof(detail::DispatchPacket) + launch.kernarg.size();
}

/// Kernels will see the block at `address`, and the code object at `image_address`. Returns the user SGPRs.
detail::UserSgprs fill_launch_block(std::span<std::byte> block, const detail::Launch& launch, uint64_t address,
                                    uint64_t image_address);

}  // namespace gcnkit::emulation
