// The words of a formula, and messages that point at them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gcnkit::stencil::detail {

struct Token {
  enum class Kind : uint8_t {
    name,
    number,  ///< anything that starts like one
    symbol,  ///< an operator, a bracket, or a character that has no meaning
    macro,   ///< from .macro to the end of the line of its .endm
    end,
  };

  bool is(std::string_view spelling) const { return text == spelling; }
  /// The empty text just behind the token.
  std::string_view behind() const { return text.substr(text.size()); }

  Kind kind = Kind::end;
  std::string_view text;
  bool starts_line = false;
};

/// A formula's text, without a byte order mark and with plain line ends.
class FormulaText {
 public:
  /// Throws SourceError for a text that is too long, or is UTF-16.
  FormulaText(std::string_view text, std::string_view name);
  FormulaText(const FormulaText&) = delete;
  FormulaText& operator=(const FormulaText&) = delete;

  /// The last token is the end.
  std::vector<Token> tokens() const;

  /// The line of a part of the text, from 1.
  size_t line_of(std::string_view part) const;
  /// Throws SourceError, with a caret at the start of `part`.
  [[noreturn]] void fail(std::string_view part, std::string_view message) const;

 private:
  /// The length of the blanks or the comment that `rest` starts with.
  size_t gap_at(std::string_view rest) const;
  Token token_at(std::string_view rest) const;
  size_t macro_length(std::string_view rest) const;

  std::string name_;
  std::string text_;
};

bool is_name(std::string_view text);

/// The token as a message names it.
std::string quote(const Token& token);

}  // namespace gcnkit::stencil::detail
