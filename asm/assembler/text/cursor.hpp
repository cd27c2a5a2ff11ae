// Scanning within one line of source.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace gcnkit::as {

/// This is thrown to abandon a statement. `at` points into its line, or is null for the statement as a whole.
struct StatementError {
  const char* at;
  std::string message;
  bool fatal = false;  ///< Nothing more is read, as when a limit is passed.
};

constexpr const char* start_of(std::string_view word) { return std::to_address(word.begin()); }

[[noreturn]] void fail(const char* at, std::string message);
[[noreturn]] inline void fail(std::string_view word, std::string message) { fail(start_of(word), std::move(message)); }

/// Fails, and ends the sweep.
[[noreturn]] void give_up(const char* at, std::string message);

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_space(char c) { return c == ' ' || c == '\t'; }
constexpr char to_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

inline constexpr auto word_characters = [] {
  std::array<bool, 256> table{};
  for (char c = 0; c < 127; ++c) {
    table[c] = is_digit(c) || (to_lower(c) >= 'a' && to_lower(c) <= 'z') || c == '_' || c == '.' || c == '$';
  }
  return table;
}();
constexpr bool is_word_character(char c) { return word_characters[static_cast<uint8_t>(c)]; }
constexpr bool starts_name(char c) { return is_word_character(c) && !is_digit(c); }

inline bool equals_folded(std::string_view text, std::string_view lower) {
  return text.size() == lower.size() && std::ranges::equal(text, lower, {}, [](char c) { return to_lower(c); });
}

std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);
std::string_view trim(std::string_view text);
std::string_view without_byte_order_mark(std::string_view text);

/// Each method that reads skips the white space before what it reads.
struct Cursor {
  const char* at;
  const char* end;

  explicit Cursor(std::string_view text) : at(text.data()), end(text.data() + text.size()) {}

  const char* position() {
    while (at != end && is_space(*at)) ++at;
    return at;
  }
  bool done() { return position() == end; }
  /// The next character, or 0 at the end.
  char peek() { return done() ? '\0' : *at; }
  /// The character `distance` ahead, white space included.
  char ahead(std::ptrdiff_t distance = 0) const { return end - at > distance ? at[distance] : '\0'; }

  bool accept(char c) {
    if (peek() != c) return false;
    ++at;
    return true;
  }

  /// Letters, digits, '_', '.' and '$'. The word may be empty.
  std::string_view word() {
    const char* start = position();
    while (at != end && is_word_character(*at)) ++at;
    return {start, at};
  }

  /// The first word after any labels, in lower case, if it is a directive. Otherwise empty.
  std::string directive();
  void expect(char c);
  /// A symbol's name, bare or in quotes.
  std::string_view name();
  /// A string in quotes, with its escapes resolved.
  std::string string();
  /// The character after a backslash, resolved.
  char escape();
  std::string_view rest();
  /// Fails unless the line has ended.
  void finish();
};

}  // namespace gcnkit::as
