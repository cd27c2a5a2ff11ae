#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <fmt/compile.h>
#include <fmt/format.h>

namespace gcnkit::dis {

struct Hex {
  uint64_t value;
};

/// Text that grows by small pieces, quickly.
class Text {
 public:
  Text& operator<<(std::string_view piece) {
    buffer_.append(piece);
    return *this;
  }
  Text& operator<<(char letter) {
    buffer_.push_back(letter);
    return *this;
  }
  template <std::integral Integer>
  Text& operator<<(Integer number) {
    const fmt::format_int digits(+number);
    return *this << std::string_view(digits.data(), digits.size());
  }
  Text& operator<<(Hex number) { return format(FMT_COMPILE("0x{:x}"), number.value); }

  template <class Format, class... Values>
  Text& format(const Format& format, const Values&... values) {
    fmt::format_to(fmt::appender(buffer_), format, values...);
    return *this;
  }

  size_t size() const { return buffer_.size(); }
  std::string_view view() const { return {buffer_.data(), buffer_.size()}; }
  void clear() { buffer_.clear(); }
  std::string str() const { return fmt::to_string(buffer_); }

 private:
  fmt::memory_buffer buffer_;
};

}  // namespace gcnkit::dis
