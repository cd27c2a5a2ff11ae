#pragma once

#include <string>
#include <vector>

#include "tests/emulator/instructions/check.hpp"

namespace gcnkit::test {

/// The dwords of an ALU instruction's sources, then SCC or VCC if it reads one, then its result's old value if that
/// is to be other than 0xcafecafe; and of its result, then its mask bit or SCC if it writes one.
struct Example {
  Words inputs;
  Expectations outputs;
};

/// Picks the operands by itself. `text` is a common name and any modifiers.
Check alu_check(const std::string& text, const std::vector<Example>& examples, const std::string& settings = "",
                std::string target = "");

}  // namespace gcnkit::test
