#include "asm/assembler/text/cursor.hpp"

#include <algorithm>
#include <charconv>

namespace gcnkit::as {

void fail(const char* at, std::string message) { throw StatementError{at, std::move(message)}; }
void give_up(const char* at, std::string message) { throw StatementError{at, std::move(message), true}; }

std::string lower_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), to_lower);
  return result;
}

std::string upper_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), [](char c) { return c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c; });
  return result;
}

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

std::string Cursor::directive() {
  std::string_view first = word();
  while (!first.empty() && accept(':')) first = word();
  return first.starts_with('.') ? lower_case(first) : "";
}

void Cursor::expect(char c) {
  if (!accept(c)) fail(at, std::string("expected '") + c + "'");
}

std::string_view Cursor::name() {
  if (starts_name(peek())) return word();
  if (peek() != '"' || ahead(1) == '"') fail(at, "expected a name");
  const char* start = at + 1;
  string();
  return {start, at - 1};
}

std::string Cursor::string() {
  if (!accept('"')) fail(at, "expected a string in quotes");
  const char* start = at - 1;
  std::string text;
  while (at != end && *at != '"') {
    const char c = *at++;
    text += c == '\\' ? escape() : c;
  }
  if (at == end) fail(start, "this string has no closing quote");
  ++at;
  return text;
}

char Cursor::escape() {
  constexpr std::string_view letters = "bfnrt\"\\'";
  if (const size_t index = letters.find(ahead()); index != std::string_view::npos) {
    ++at;
    return "\b\f\n\r\t\"\\'"[index];
  }
  unsigned code = 0;
  const auto [stop, error] = to_lower(ahead()) == 'x' ? std::from_chars(at + 1, end, code, 16)
                                                      : std::from_chars(at, end - at > 3 ? at + 3 : end, code, 8);
  if (error != std::errc{}) fail(at - 1, "invalid escape sequence");
  at = stop;
  return static_cast<char>(code);
}

std::string_view Cursor::rest() {
  const std::string_view text = trim({at, end});
  at = end;
  return text;
}

void Cursor::finish() {
  if (!done()) fail(at, "expected the end of the line");
}

}  // namespace gcnkit::as
