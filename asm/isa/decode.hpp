#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include <gcnkit/target.hpp>

#include "asm/isa/instruction.hpp"

namespace gcnkit::isa {

/// Decodes the instruction at the start of `bytes`, which lie at `address`. Empty if they hold none.
std::optional<Instruction> decode(const Processor& processor, std::span<const std::byte> bytes, uint64_t address);

/// The opcodes of all processors, by Opcode::index.
std::span<const Opcode> opcodes();
/// The opcodes that one processor has.
std::vector<const Opcode*> opcodes(const Processor& processor);

}  // namespace gcnkit::isa
