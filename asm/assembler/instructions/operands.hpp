// Reading registers (registers.cpp), and the whole list of an instruction's operands (operands.cpp).
#pragma once

#include <optional>

#include "asm/assembler/sweep.hpp"

namespace gcnkit::as {

/// Reads a register if there is one: raw, special or named, with its index.
Register parse_register(Sweep& sweep, Cursor& cursor);
/// Does the same once the first word has been read.
Register register_after(Sweep& sweep, Cursor& cursor, std::string_view word);
bool is_reserved_register_name(std::string_view name);
/// Whether a word is a modifier by itself.
bool is_flag(std::string_view word);

/// Fills in the tokens. Returns the value, if any, that can only be a 32-bit literal; its token holds `placeholder`.
std::optional<Value> parse_operands(Sweep& sweep, Cursor& cursor, Statement& statement);
inline constexpr uint32_t placeholder = 0x5a5a1234;

}  // namespace gcnkit::as
