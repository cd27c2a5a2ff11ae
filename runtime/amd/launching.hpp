// What a launch needs on an AMD GPU, whichever driver carries it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <gcnkit/code_object.hpp>

#include "runtime/core/backend.hpp"

namespace gcnkit::amd {

/// Waits are cut into pieces of this length, so that a timeout, Ctrl-C or a lost GPU ends them.
inline constexpr Seconds wait_slice{0.02};

/// Only a kernel can initialise a GWS resource. This one takes a GwsInit as its arguments.
CodeObject assemble_gws_initialiser(const Target& target);
detail::Launch gws_initialisation(const CodeObject& initialiser, GwsInit init);

/// A work-item's room for a stack whose depth the compiler could not tell. Every wave slot of the chip needs it.
inline constexpr uint32_t stack_bytes = 4096;

/// Why `path` did not open, and what to do about it.
std::string explain_open_failure(std::string_view path, int error);

}  // namespace gcnkit::amd
