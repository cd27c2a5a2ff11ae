#include "stencil/formula/tokens.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include <fmt/core.h>

#include <gcnkit/error.hpp>

namespace gcnkit::stencil::detail {
namespace {

constexpr size_t max_text_bytes = 1 << 20;
/// A message shows this much of a long line on either side of its caret.
constexpr size_t context_bytes = 100;
constexpr std::string_view blanks = " \t\f\v";
constexpr std::array<std::string_view, 7> long_symbols{"<=", ">=", "==", "!=", "&&", "||", "**"};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_in_word(char c) { return is_letter(c) || is_digit(c); }
bool is_control(char c) { return static_cast<uint8_t>(c) < ' ' || c == '\x7f'; }
/// Whether the byte continues a character of UTF-8.
bool continues(char c) { return (c & 0xc0) == 0x80; }

size_t run_length(std::string_view text, bool belongs(char)) {
  return std::ranges::find_if_not(text, belongs) - text.begin();
}

std::string_view first_line(std::string_view text) { return text.substr(0, text.find('\n')); }

bool starts_with_directive(std::string_view text, std::string_view directive) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.starts_with(directive) && run_length(text.substr(directive.size()), is_in_word) == 0;
}

size_t number_length(std::string_view text) {
  size_t length = 1;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    const bool signs_exponent = (c == '+' || c == '-') && (text[length - 1] == 'e' || text[length - 1] == 'E');
    if (!is_in_word(c) && c != '.' && !signs_exponent) break;
  }
  return length;
}

}  // namespace

FormulaText::FormulaText(std::string_view text, std::string_view name) : name_(name) {
  if (text.size() > max_text_bytes) fail(text_, fmt::format("a formula may have at most {} MiB", max_text_bytes >> 20));
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) fail(text_, "the file is UTF-16; save it as UTF-8");
  if (constexpr std::string_view mark = "\xef\xbb\xbf"; text.starts_with(mark)) text.remove_prefix(mark.size());
  for (size_t i = 0; i < text.size(); ++i) {
    if (!text.substr(i).starts_with("\r\n")) text_ += text[i] == '\r' ? '\n' : text[i];
  }
}

size_t FormulaText::gap_at(std::string_view rest) const {
  if (rest.starts_with("//") || rest.starts_with('#')) return first_line(rest).size();
  if (rest.starts_with("/*")) {
    const size_t close = rest.find("*/", 2);
    if (close == std::string_view::npos) fail(rest, "this comment has no '*/'");
    return close + 2;
  }
  return rest.starts_with('\n') ? 1 : std::min(rest.find_first_not_of(blanks), rest.size());
}

size_t FormulaText::macro_length(std::string_view rest) const {
  size_t depth = 0;
  for (size_t at = 0; at < rest.size();) {
    const std::string_view line = first_line(rest.substr(at));
    if (starts_with_directive(line, ".macro")) ++depth;
    if (starts_with_directive(line, ".endm") && --depth == 0) return at + line.size();
    at += line.size() + 1;
  }
  fail(rest, "this macro has no .endm");
}

Token FormulaText::token_at(std::string_view rest) const {
  using enum Token::Kind;
  if (rest.empty()) return {end, rest};
  if (is_letter(rest[0])) return {name, rest.substr(0, run_length(rest, is_in_word))};
  if (starts_with_directive(rest, ".macro")) return {macro, rest.substr(0, macro_length(rest))};
  if (run_length(rest.substr(rest[0] == '.' ? 1 : 0), is_digit) != 0) {
    return {number, rest.substr(0, number_length(rest))};
  }
  const bool is_long = std::ranges::count(long_symbols, rest.substr(0, 2)) != 0;
  return {symbol, rest.substr(0, is_long ? 2 : 1 + run_length(rest.substr(1, 3), continues))};
}

std::vector<Token> FormulaText::tokens() const {
  std::vector<Token> tokens;
  std::string_view rest = text_;
  do {
    bool starts_line = tokens.empty();
    while (const size_t gap = gap_at(rest)) {
      starts_line |= first_line(rest.substr(0, gap)).size() < gap;
      rest.remove_prefix(gap);
    }
    tokens.push_back(token_at(rest));
    tokens.back().starts_line = starts_line || rest.empty();
    rest.remove_prefix(tokens.back().text.size());
  } while (tokens.back().kind != Token::Kind::end);
  return tokens;
}

size_t FormulaText::line_of(std::string_view part) const { return 1 + std::count(text_.data(), part.begin(), '\n'); }

void FormulaText::fail(std::string_view part, std::string_view message) const {
  const std::string_view text = text_;
  const size_t at = part.data() - text.data();
  std::string_view before = text.substr(0, at);
  before.remove_prefix(before.rfind('\n') + 1);
  const size_t column = 1 + before.size() - std::ranges::count_if(before, continues);

  before.remove_prefix(before.size() - std::min(before.size(), context_bytes));
  std::string shown = std::string(before).append(first_line(text.substr(at, context_bytes)));
  std::ranges::replace_if(shown, [](char c) { return is_control(c) && c != '\t'; }, '?');
  std::string indent;
  for (const char c : before) indent.append(continues(c) ? 0 : 1, c == '\t' ? c : ' ');
  throw SourceError(
      fmt::format("{}:{}:{}: error: {}\n{}\n{}^\n", name_, line_of(part), column, message, shown, indent));
}

bool is_name(std::string_view text) {
  return !text.empty() && is_letter(text[0]) && run_length(text, is_in_word) == text.size();
}

std::string quote(const Token& token) {
  if (token.kind == Token::Kind::end) return "the end of the formula";
  if (token.kind == Token::Kind::macro) return "'.macro'";
  const auto lead = static_cast<uint8_t>(token.text[0]);
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length == 0 && !is_control(token.text[0])) return fmt::format("'{}'", token.text.substr(0, context_bytes));
  if (length < 2 || length != token.text.size()) return fmt::format("the byte {:#04x}", lead);
  // Its number tells a character from the one that it looks like.
  uint32_t code = lead & (0x7f >> length);
  for (const char c : token.text.substr(1)) code = code << 6 | (c & 0x3f);
  return fmt::format("'{}' (U+{:04X}), which is not ASCII", token.text, code);
}

}  // namespace gcnkit::stencil::detail
