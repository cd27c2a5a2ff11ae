// Small tools for taking commands apart.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <llvm/ADT/StringRef.h>

#include <gcnkit/error.hpp>

namespace gcnkit::debug {

using llvm::StringRef;

template <class... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  throw Error(fmt::format(message, std::forward<Arguments>(arguments)...));
}

/// Takes the next word from the text, with the blanks around it.
inline StringRef take_word(StringRef& text) {
  text = text.ltrim();
  const StringRef word = text.take_front(text.find_first_of(" \t"));
  text = text.drop_front(word.size()).ltrim();
  return word;
}

/// A whole number in decimal, or in hexadecimal after 0x. `what` is a noun for the error.
inline uint32_t whole_number(StringRef text, std::string_view what) {
  StringRef digits = text.trim();
  uint32_t number = 0;
  const unsigned radix = digits.consume_front_insensitive("0x") ? 16 : 10;
  if (digits.getAsInteger(radix, number)) refuse("'{}' is no {}", text.str(), what);
  return number;
}

}  // namespace gcnkit::debug
