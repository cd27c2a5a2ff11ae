// An instruction with its names and expressions resolved. The parser makes one from text, and the assembler builds its
// own with make_statement().
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "asm/assembler/language/symbols.hpp"
#include "asm/assembler/text/cursor.hpp"
#include "asm/isa/opcode.hpp"
#include "asm/isa/operand_rules.hpp"

namespace gcnkit::as {

using isa::is_inline_integer;
using isa::max_registers;

struct Token {
  enum class Kind : uint8_t { punctuation, word, reg, integer, real };

  Kind kind;
  bool is_operand = false;  ///< It is a number that is a whole operand or a memory offset, not a field of a modifier.
  Register reg{};
  int64_t value = 0;  ///< a character, an integer, or the bits of a double
  std::string_view word{};
  const char* source = nullptr;

  bool is_addressing_mode() const { return word == "offen" || word == "idxen" || word == "addr64"; }
  bool is(char c) const { return kind == Kind::punctuation && value == c; }
};

struct Statement {
  std::string_view mnemonic{};  ///< in lower case, with its suffix
  std::vector<Token> tokens{};
  const isa::Opcode* opcode = &isa::find_opcode(mnemonic);

  /// Whether the opcode has any of these traits.
  bool has(auto... traits) const { return opcode->has(traits...); }
  bool has_word(std::string_view word) const { return std::ranges::count(tokens, word, &Token::word) != 0; }
};

/// The tokens of one operand, or of some modifiers. A register and an integer each convert to it.
struct Tokens : std::vector<Token> {
  Tokens() = default;
  explicit Tokens(std::span<const Token> tokens) : vector(tokens.begin(), tokens.end()) {}
  Tokens(Register reg) : vector{Token{.kind = Token::Kind::reg, .reg = reg}} {}
  Tokens(std::integral auto number) : vector{Token{Token::Kind::integer, true, {}, static_cast<int64_t>(number)}} {}

  /// A word, as in "offen".
  static Tokens flag(std::string_view word);
  /// A word with a value, as in "offset:16".
  static Tokens field(std::string_view word, const Tokens& value);
  /// A wait for all that a counter counts, as in "vmcnt(0)".
  static Tokens drain(std::string_view counter);
};

/// The statement "MNEMONIC OPERAND, OPERAND MODIFIER MODIFIER". It points into `mnemonic`.
Statement make_statement(std::string_view mnemonic, const std::vector<Tokens>& operands = {},
                         const std::vector<Tokens>& modifiers = {});

/// The register that has a name such as v5, ttmp3 or vcc, in any case, or else none.
Register register_named(std::string_view word);

std::string spell(Register reg);
std::string spell(const Token& token);
std::string spell(std::span<const Token> tokens);

}  // namespace gcnkit::as
