#include <gcnkit/command_line.hpp>

#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>

#include <fmt/core.h>

#include <gcnkit/error.hpp>

namespace gcnkit::cli {
namespace {

bool is_hexadecimal(std::string_view text) { return text.starts_with("0x") || text.starts_with("0X"); }

std::optional<uint64_t> magnitude_in(std::string_view text) {
  const bool hexadecimal = is_hexadecimal(text);
  uint64_t value = 0;
  const auto [end, error] =
      std::from_chars(text.begin() + (hexadecimal ? 2 : 0), text.end(), value, hexadecimal ? 16 : 10);
  return error == std::errc() && end == text.end() ? std::optional(value) : std::nullopt;
}

/// Every integer of 64 bits, of either sign, is exact in the result.
__int128 parse_integer(std::string_view text, __int128 least, __int128 most) {
  const bool negative = text.starts_with('-');
  if (const auto magnitude = magnitude_in(text.substr(negative || text.starts_with('+') ? 1 : 0))) {
    const __int128 value = negative ? -__int128{*magnitude} : __int128{*magnitude};
    if (value >= least && value <= most) return value;
  }
  throw Error(fmt::format("'{}' is not a whole number from {} to {}", text, least, most));
}

template <class T>
T parse_float(std::string_view text) {
  const std::string terminated(text);
  char* end = nullptr;
  errno = 0;
  // Going through a double would round a float twice.
  const double exact = sizeof(T) == 4 ? std::strtof(terminated.c_str(), &end) : std::strtod(terminated.c_str(), &end);
  if (text.empty() || *end != '\0') throw Error(fmt::format("'{}' is not a number", text));
  const auto value = static_cast<T>(exact);
  if (std::isinf(static_cast<double>(value)) && (errno == ERANGE || std::isfinite(exact))) {
    throw Error(fmt::format("'{}' is too large for f{}", text, 8 * sizeof(T)));
  }
  return value;
}

}  // namespace

uint64_t parse_whole(std::string_view text, uint64_t least, uint64_t most) {
  return static_cast<uint64_t>(parse_integer(text, least, most));
}

std::vector<uint64_t> parse_wholes(std::string_view text, char separator, uint64_t least, uint64_t most) {
  if (text.empty()) throw Error("a number is missing");
  std::vector<uint64_t> values;
  for (const auto word : std::views::split(text, separator)) {
    values.push_back(parse_whole({word.begin(), word.end()}, least, most));
  }
  return values;
}

Dimensions parse_dimensions(std::string_view text) {
  if (const size_t zero = text.find(",0"); zero < text.size() && !is_hexadecimal(text.substr(zero + 1))) {
    throw Error(fmt::format("'{}' looks like one number, but a comma separates axes; write it without", text));
  }
  const bool has_commas = text.find(',') != std::string_view::npos;
  std::vector<uint64_t> sizes = parse_wholes(text, has_commas || is_hexadecimal(text) ? ',' : 'x', 1, UINT32_MAX);
  if (sizes.size() > 3) throw Error(fmt::format("'{}' has more than three dimensions", text));
  const unsigned count = sizes.size();
  sizes.resize(3, 1);
  return {{static_cast<uint32_t>(sizes[0]), static_cast<uint32_t>(sizes[1]), static_cast<uint32_t>(sizes[2])}, count};
}

double parse_positive(std::string_view text) {
  const auto value = parse_float<double>(text);
  if (!std::isfinite(value) || value <= 0) throw Error(fmt::format("'{}' is not a finite number above zero", text));
  return value;
}

Argument::Value parse_scalar(std::string_view text, ScalarType type) {
  return visit_scalar(type, [&]<class T>(T value) {
    if constexpr (std::is_integral_v<T>) {
      // In hexadecimal, people write a signed number's bits.
      const __int128 most =
          is_hexadecimal(text) ? std::numeric_limits<std::make_unsigned_t<T>>::max() : std::numeric_limits<T>::max();
      value = static_cast<T>(parse_integer(text, std::numeric_limits<T>::min(), most));
    } else {
      value = parse_float<T>(text);
    }
    const auto bytes = std::as_bytes(std::span(&value, 1));
    return Argument::Value{{bytes.begin(), bytes.end()}, type};
  });
}

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const unsigned char c : text) {
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += c < ' ' ? fmt::format("\\u{:04x}", c) : std::string(1, c);
  }
  return quoted + '"';
}

}  // namespace gcnkit::cli
