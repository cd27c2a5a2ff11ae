#include "runtime/core/print_buffer.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <numeric>
#include <sstream>

#include <fmt/printf.h>

#include <gcnkit/scalar.hpp>

namespace gcnkit::detail {
namespace {

/// The buffer starts with the bytes that its records take, and its own size.
using PrintHeader = std::array<uint32_t, 2>;
constexpr uint32_t print_buffer_bytes = 4 << 20;

/// gcnkit pads some strings with a byte of 1.
constexpr std::string_view string_ends{"\0\1", 2};

struct PrintFormat {
  std::vector<uint64_t> sizes;  ///< of the arguments
  std::string text;

  uint64_t record_bytes() const { return std::reduce(sizes.begin(), sizes.end(), uint64_t{sizeof(uint32_t)}); }
};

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

/// Each entry is "NUMBER:COUNT:SIZE:...:FORMAT".
std::map<uint32_t, PrintFormat> read_formats(std::span<const std::string> entries) {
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

/// One conversion, such as "%-8.2v4hlf", applied to its argument's bytes.
std::string convert_printed(std::string_view conversion, std::string_view bytes) {
  const char letter = conversion.back();
  const size_t flags_end = conversion.find_first_not_of("%-+ #.0123456789");
  const std::string format = std::string(conversion.substr(0, flags_end)) + (letter == 'p' ? 'x' : letter);
  if (letter == 's') return fmt::sprintf(format, bytes.substr(0, bytes.find_first_of(string_ends)));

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

std::string format_record(const PrintFormat& format, std::string_view arguments) {
  std::string text;
  std::string_view rest = format.text;
  for (auto size = format.sizes.begin();;) {
    const size_t start = rest.find('%');
    const size_t last = rest.find_first_of("%aAcdeEfFgGiopsuxX", start + 1);
    if (start == std::string_view::npos || last == std::string_view::npos) return text.append(rest);
    const std::string_view conversion = rest.substr(start, last + 1 - start);
    text += rest.substr(0, start);
    rest.remove_prefix(last + 1);
    if (conversion.back() == '%' || size == format.sizes.end()) {
      text += conversion == "%%" ? "%" : conversion;
      continue;
    }
    try {
      text += convert_printed(conversion, arguments.substr(0, *size));
    } catch (const fmt::format_error&) {
      text += conversion;
    }
    arguments.remove_prefix(*size++);
  }
}

}  // namespace

std::shared_ptr<PrintBuffer> PrintBuffer::attach(Backend& backend, Launch& launch) {
  const KernelInfo& kernel = *launch.kernel;
  if (kernel.printf_formats.empty()) return nullptr;
  const auto parameter = std::ranges::find(kernel.arguments, "hidden_printf_buffer", &ArgumentInfo::value_kind);
  if (parameter == kernel.arguments.end() || parameter->size != sizeof(uint64_t)) return nullptr;
  auto buffer = std::make_shared<PrintBuffer>(backend, kernel);
  const uint64_t address = buffer->memory_->address();
  std::memcpy(&launch.kernarg[parameter->offset], &address, sizeof address);
  return buffer;
}

PrintBuffer::PrintBuffer(Backend& backend, const KernelInfo& kernel)
    : kernel_(kernel), memory_(backend.allocate(print_buffer_bytes)) {
  const PrintHeader header{0, print_buffer_bytes};
  memory_->write(0, std::as_bytes(std::span(header)));
}

std::string PrintBuffer::text() const {
  PrintHeader header{};
  memory_->read(0, std::as_writable_bytes(std::span(header)));
  constexpr size_t room = print_buffer_bytes - sizeof header;
  std::string stored(std::min<size_t>(header[0], room), '\0');
  if (stored.empty()) return {};
  memory_->read(sizeof header, std::as_writable_bytes(std::span(stored)));

  const auto formats = read_formats(kernel_.printf_formats);
  std::string text;
  for (std::string_view rest = stored; rest.size() >= sizeof(uint32_t);) {
    uint32_t number = 0;
    std::memcpy(&number, rest.data(), sizeof number);
    const auto format = formats.find(number);
    if (format == formats.end() || format->second.record_bytes() > rest.size()) break;  // a launch that was cut short
    text += format_record(format->second, rest.substr(sizeof number));
    rest.remove_prefix(format->second.record_bytes());
  }
  const auto would_not_fit = [&](const auto& format) { return stored.size() + format.second.record_bytes() > room; };
  if (std::ranges::any_of(formats, would_not_fit)) text += "\n(printf's buffer is full, and the rest is lost)\n";
  return text;
}

}  // namespace gcnkit::detail
