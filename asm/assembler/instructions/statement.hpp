// An instruction with its names and expressions resolved.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "asm/assembler/language/symbols.hpp"
#include "asm/assembler/text/cursor.hpp"
#include "asm/isa/operand_rules.hpp"

namespace gcnkit::as {

using isa::is_inline_integer;
using isa::max_registers;

struct Token {
  enum class Kind : uint8_t { punctuation, word, reg, integer, real };

  Kind kind;
  bool is_operand = false;  ///< a number that is a whole operand or a memory offset, not a field of a modifier
  Register reg{};
  int64_t value = 0;  ///< a character, an integer, or the bits of a double
  std::string_view word{};
  const char* source = nullptr;

  bool is_addressing_mode() const { return word == "offen" || word == "idxen" || word == "addr64"; }
  bool is(char c) const { return kind == Kind::punctuation && value == c; }
};

struct Statement {
  std::string_view mnemonic;  ///< in lower case
  std::vector<Token> tokens;

  bool has_word(std::string_view word) const { return std::ranges::count(tokens, word, &Token::word) != 0; }
};

constexpr bool is_scalar_load(std::string_view mnemonic) {
  return mnemonic.starts_with("s_load_") || mnemonic.starts_with("s_buffer_load_");
}

std::string spell(Register reg);
std::string spell(const Token& token);
std::string spell(std::span<const Token> tokens);

}  // namespace gcnkit::as
