#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include <gcnkit/target.hpp>

#include "asm/isa/instruction.hpp"

namespace gcnkit::isa {

/// Decodes the instruction at the start of `bytes`, which lie at `address`. Empty if they hold none.
std::optional<Instruction> decode(const Processor& processor, std::span<const std::byte> bytes, uint64_t address);

}  // namespace gcnkit::isa
