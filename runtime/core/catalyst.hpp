// The ABI of AMD's Catalyst driver, for gcnc listings.
//
// A kernel finds each buffer's descriptor in a table of UAVs, the grid's sizes in constant buffer 0, and its arguments
// in constant buffer 1. All of these go where another kernel's kernarg segment would, so a device that sets the user
// SGPRs itself needs to know nothing more.
#pragma once

#include <span>

#include <gcnkit/launch.hpp>

#include "runtime/core/abi.hpp"
#include "runtime/core/backend.hpp"

namespace gcnkit::detail {

/// Takes the place of pack_arguments. Throws Error.
void pack_catalyst_arguments(Launch& launch, std::span<const Argument> arguments, uint32_t extra_lds_bytes);

/// The user SGPRs of a launch whose kernarg segment lies at `address`.
UserSgprs catalyst_user_sgprs(const Launch& launch, uint64_t address);

}  // namespace gcnkit::detail
