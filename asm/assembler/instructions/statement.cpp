#include "asm/assembler/instructions/statement.hpp"

#include <bit>

#include <fmt/format.h>

namespace gcnkit::as {
namespace {

constexpr Token punctuation_token(char c) { return {.kind = Token::Kind::punctuation, .value = c}; }
constexpr Token word_token(std::string_view word) { return {.kind = Token::Kind::word, .word = word}; }

}  // namespace

Tokens Tokens::flag(std::string_view word) { return Tokens(std::array{word_token(word)}); }

Tokens Tokens::field(std::string_view word, const Tokens& value) {
  return Tokens(std::array{word_token(word), punctuation_token(':'), value.front()});
}

Tokens Tokens::drain(std::string_view counter) {
  return Tokens(
      std::array{word_token(counter), punctuation_token('('), Token{Token::Kind::integer}, punctuation_token(')')});
}

Statement make_statement(std::string_view mnemonic, const std::vector<Tokens>& operands,
                         const std::vector<Tokens>& modifiers) {
  Statement statement{mnemonic};
  for (const Tokens& operand : operands) {
    if (!statement.tokens.empty()) statement.tokens.push_back(punctuation_token(','));
    std::ranges::copy(operand, std::back_inserter(statement.tokens));
  }
  for (const Tokens& modifier : modifiers) std::ranges::copy(modifier, std::back_inserter(statement.tokens));
  return statement;
}

std::string spell(const Token& token) {
  switch (token.kind) {
    case Token::Kind::punctuation: return {static_cast<char>(token.value)};
    case Token::Kind::word: return std::string(token.word);
    case Token::Kind::reg: return spell(token.reg);
    case Token::Kind::integer:
      return token.value < 4096 ? std::to_string(token.value) : fmt::format("{:#x}", token.value);
    case Token::Kind::real: break;
  }
  std::string text = fmt::format("{}", std::bit_cast<double>(token.value));
  if (text.find('.') == std::string::npos) text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

std::string spell(std::span<const Token> tokens) {
  std::string text;
  for (size_t index = 0; index < tokens.size(); ++index) {
    const Token& token = tokens[index];
    if (index != 0 && token.kind != Token::Kind::punctuation) {
      const Token& before = tokens[index - 1];
      if (before.kind != Token::Kind::punctuation || before.is(',') || before.is(')') || before.is(']')) text += ' ';
    }
    text += spell(token);
  }
  return text;
}

}  // namespace gcnkit::as
