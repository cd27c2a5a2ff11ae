// Expressions are evaluated as they are read. symbols.hpp says what becomes of a name that is defined further down.
#pragma once

#include "asm/assembler/sweep.hpp"

namespace gcnkit::as {

Value evaluate(Sweep& sweep, Cursor& cursor);
/// Reads only a number, a name or something in parentheses, with its signs.
Value evaluate_primary(Sweep& sweep, Cursor& cursor);
/// Reports a value that is unknown, and sets Sweep::unknown.
bool is_known(Sweep& sweep, const Value& value, const char* at);
/// Reads an integer in a range. An unknown one counts as 0, or as `low` if that is greater.
int64_t integer(Sweep& sweep, Cursor& cursor, int64_t low = INT64_MIN, int64_t high = INT64_MAX,
                std::string_view what = "this value");
/// Reads an integer that decides what is read next, and so may not rest on anything further down.
int64_t present_integer(Sweep& sweep, Cursor& cursor, int64_t low = INT64_MIN, int64_t high = INT64_MAX,
                        std::string_view what = "this value");

}  // namespace gcnkit::as
