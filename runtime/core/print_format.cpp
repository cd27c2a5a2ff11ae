// Reads the formats of OpenCL C's printf, and applies them to the bytes that a kernel stored.
#include <algorithm>
#include <cstring>
#include <numeric>
#include <sstream>

#include <fmt/printf.h>

#include <gcnkit/scalar.hpp>

#include "runtime/core/print_buffer.hpp"

namespace gcnkit::detail {
namespace {

/// The assembler pads some strings with one byte of 1 or two of 2, and every string that ends in such a byte.
std::string_view printed_string(std::string_view bytes) {
  std::string_view text = bytes.substr(0, bytes.find('\0'));
  const size_t padding = text.ends_with('\1') ? 1 : text.ends_with("\2\2") ? 2 : 0;
  return text.substr(0, text.size() - padding);
}

std::string unescape_format(std::string_view text) {
  constexpr std::string_view letters = "abfnrv", meanings = "\a\b\f\n\r\v";
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at).starts_with("\\72")) {
      plain += ':';
      at += 2;
    } else if (text[at] == '\\' && at + 1 < text.size() && letters.find(text[at + 1]) < letters.size()) {
      plain += meanings[letters.find(text[++at])];
    } else {
      plain += text[at];
    }
  }
  return plain;
}

/// One conversion, such as "%-8.2v4hlf", applied to its argument's bytes.
std::string convert_printed(std::string_view conversion, std::string_view bytes) {
  const char letter = conversion.back();
  const size_t flags_end = conversion.find_first_not_of("%-+ #.0123456789");
  const std::string format = std::string(conversion.substr(0, flags_end)) + (letter == 'p' ? 'x' : letter);
  if (letter == 's') return fmt::sprintf(format, printed_string(bytes));

  size_t count = 1;
  if (conversion[flags_end] == 'v') std::istringstream(std::string(conversion.substr(flags_end + 1))) >> count;
  const size_t stride = bytes.size() / std::clamp<size_t>(count == 3 ? 4 : count, 1, 16);
  const bool is_real = std::string_view("aAeEfFgG").find(letter) != std::string_view::npos;
  const bool is_signed = letter == 'd' || letter == 'i';
  // The compiler widens narrow integers, whatever their sign.
  const std::string_view length = conversion.substr(0, conversion.size() - 1);
  const size_t size = is_real ? stride
                              : std::min<size_t>(stride, length.ends_with("hh")  ? 1
                                                         : length.ends_with('h') ? 2
                                                                                 : 8);
  const auto type = parse_scalar_type(fmt::format("{}{}", is_real ? 'f' : is_signed ? 'i' : 'u', 8 * size));
  if (!type || count > 16) return std::string(conversion);

  std::string text = letter == 'p' ? "0x" : "";
  for (size_t i = 0; i < count; ++i) {
    if (i != 0) text += ',';
    text += visit_scalar(*type, [&]<class T>(T value) {
      std::memcpy(&value, &bytes[i * stride], sizeof value);
      using Wide = std::conditional_t<!std::is_integral_v<T>, double,
                                      std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>;
      return fmt::sprintf(format, static_cast<Wide>(value));
    });
  }
  return text;
}

}  // namespace

uint64_t PrintFormat::record_bytes() const {
  return std::reduce(sizes.begin(), sizes.end(), uint64_t{sizeof(uint32_t)});
}

std::string PrintFormat::apply(std::string_view arguments) const {
  std::string printed;
  std::string_view rest = text;
  for (auto size = sizes.begin();;) {
    const size_t start = rest.find('%');
    const size_t last = rest.find_first_of("%aAcdeEfFgGiopsuxX", start + 1);
    if (start == std::string_view::npos || last == std::string_view::npos) return printed.append(rest);
    const std::string_view conversion = rest.substr(start, last + 1 - start);
    printed += rest.substr(0, start);
    rest.remove_prefix(last + 1);
    if (conversion.back() == '%' || size == sizes.end()) {
      printed += conversion == "%%" ? "%" : conversion;
      continue;
    }
    try {
      printed += convert_printed(conversion, arguments.substr(0, *size));
    } catch (const fmt::format_error&) {
      printed += conversion;
    }
    arguments.remove_prefix(*size++);
  }
}

std::map<uint32_t, PrintFormat> read_print_formats(std::span<const std::string> entries) {
  std::map<uint32_t, PrintFormat> formats;
  for (const std::string& entry : entries) {
    std::istringstream stream(entry);
    uint32_t number = 0, count = 0;
    char colon = 0;
    stream >> number >> colon >> count >> colon;
    PrintFormat& format = formats[number];
    for (uint32_t size = 0; format.sizes.size() < count && stream >> size >> colon;) format.sizes.push_back(size);
    if (stream) format.text = unescape_format(std::string_view(entry).substr(stream.tellg()));
  }
  return formats;
}

}  // namespace gcnkit::detail
