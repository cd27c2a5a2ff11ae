#pragma once

#include <span>

#include <gcnkit/launch.hpp>

#include "runtime/core/backend.hpp"

namespace gcnkit::detail {

/// Checks the arguments against the kernel's metadata and fills in the launch's kernarg segment, hidden arguments
/// included, and its LDS size. The launch has its kernel, grid and group already. Throws Error.
void pack_arguments(Launch& launch, std::span<const Argument> arguments, uint32_t extra_lds_bytes);

}  // namespace gcnkit::detail
