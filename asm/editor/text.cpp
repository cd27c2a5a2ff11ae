#include "asm/editor/text.hpp"

#include <algorithm>

#include "asm/assembler/text/cursor.hpp"

namespace gcnkit::editor {
namespace {

/// The first byte of a character counts for all of it.
int utf16_units(unsigned char byte) { return byte >= 0xf0 ? 2 : byte >= 0x80 && byte < 0xc0 ? 0 : 1; }

}  // namespace

Lines::Lines(std::string_view text) : text_(text), starts_{0} {
  for (size_t at = 0; at < text.size(); ++at) {
    const bool ends_line = text[at] == '\n' || (text[at] == '\r' && !text.substr(at).starts_with("\r\n"));
    if (ends_line) starts_.push_back(at + 1);
  }
}

std::string_view Lines::operator[](int line) const {
  if (line < 0 || line >= count()) return text_.substr(line < 0 ? 0 : text_.size(), 0);
  const std::string_view rest = text_.substr(starts_[line]);
  return rest.substr(0, rest.find_first_of("\r\n"));
}

const char* Lines::at(lsp::Position position) const {
  const std::string_view line = (*this)[position.line];
  size_t bytes = 0;
  for (int units = 0; bytes < line.size() && (units < position.character || utf16_units(line[bytes]) == 0); ++bytes) {
    units += utf16_units(line[bytes]);
  }
  return line.data() + bytes;
}

lsp::Range Lines::range(int line, std::string_view part) const {
  const auto position = [&](const char* end) {
    int units = 0;
    for (const char byte : std::string_view(as::start_of((*this)[line]), end)) units += utf16_units(byte);
    return lsp::Position(line, units);
  };
  return {position(part.data()), position(part.data() + part.size())};
}

std::string_view word_at(std::string_view line, const char* at) {
  const char* start = at;
  while (start != line.data() && as::is_word_character(start[-1])) --start;
  return {start, std::find_if_not(at, line.data() + line.size(), as::is_word_character)};
}

std::string_view find_word(std::string_view line, std::string_view word) {
  for (as::Cursor cursor(line); !cursor.done();) {
    const std::string_view each = cursor.word();
    if (each.empty()) {
      ++cursor.at;
    } else if (each == word) {
      return each;
    }
  }
  const std::string_view statement = without_comment(line);
  return as::trim({as::Cursor(statement).position(), statement.data() + statement.size()});
}

std::string_view without_comment(std::string_view line) {
  if (as::Cursor(line).peek() == '#') return line.substr(0, 0);
  return line.substr(0, std::min(line.find("//"), line.find(';')));
}

std::string_view leading_word(std::string_view line) {
  as::Cursor cursor(line);
  std::string_view word = cursor.word();
  while (!word.empty() && cursor.accept(':')) word = cursor.word();
  return word;
}

bool is_macro_parameter(std::string_view line, std::string_view word) {
  return word.data() != line.data() && word.data()[-1] == '\\';
}

bool names_function(std::string_view line, std::string_view word) {
  const std::string_view leading = leading_word(line);
  const char* end = leading.data() + leading.size();
  return (as::equals_folded(leading, "call") || as::equals_folded(leading, ".func")) && word.data() > end &&
         as::trim({end, as::start_of(word)}).empty();
}

}  // namespace gcnkit::editor
