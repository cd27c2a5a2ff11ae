#include "runtime/npy/header.hpp"

#include <algorithm>
#include <charconv>
#include <set>
#include <string_view>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

namespace gcnkit::npy {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr uint32_t max_header_bytes = 1 << 20;
constexpr size_t max_axes = 64;  // as in NumPy
constexpr size_t data_alignment = 64;

/// The little of Python's syntax that a header uses.
class Literal {
 public:
  explicit Literal(std::string_view text) : rest_(text) {}

  bool accept(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail(fmt::format("'{}'", token));
  }

  /// Reads items that commas separate, and the bracket that closes them.
  template <class ReadItem>
  void items(std::string_view close, ReadItem read_item) {
    while (!accept(close)) {
      read_item();
      if (!accept(",")) return expect(close);
    }
  }

  std::string_view string() {
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const size_t end = rest_.find(quote);
    if (quote == '\0' || end == std::string_view::npos) fail("a string");
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool boolean() {
    if (accept("True")) return true;
    if (!accept("False")) fail("True or False");
    return false;
  }

  uint64_t length() {
    skip_spaces();
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error != std::errc()) fail("the length of an axis");
    rest_ = {end, rest_.end()};
    accept("L");  // Python 2 wrote long integers so
    return value;
  }

 private:
  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  [[noreturn]] void fail(std::string_view expected) const {
    throw Error(ErrorCode::bad_format,
                fmt::format("its header is damaged: expected {} at {:?}", expected, rest_.substr(0, 20)));
  }

  std::string_view rest_;
};

/// NumPy's name for a type, without the byte order: "f4".
std::string type_code(ScalarType type, bool complex = false) {
  if (complex) return fmt::format("c{}", 2 * size_of(type));
  return fmt::format("{}{}", name_of(type).front(), size_of(type));
}

void parse_type(std::string_view descr, Header& header) {
  header.big_endian = descr.starts_with('>');
  std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  // NumPy saves ml_dtypes' bfloat16 and narrower floats under these codes, which do not say which format it was.
  if (code == "V2") code = "u2";
  if (code == "V1" || code == "f1" || code == "b1") code = "u1";
  header.complex = code == "c8" || code == "c16";
  for (auto index = 0; index <= static_cast<int>(ScalarType::f64); ++index) {
    const auto type = header.layout.type = static_cast<ScalarType>(index);
    if (code == type_code(type, header.complex && is_float(type))) return;
  }
  throw Error(ErrorCode::unsupported,
              fmt::format("its type {:?} is not an integer or a float of up to 64 bits", descr));
}

Header parse_dictionary(std::string_view text) {
  Header header;
  std::vector<uint64_t>& shape = header.layout.shape;
  std::set<std::string_view> keys;
  Literal literal(text);
  literal.expect("{");
  literal.items("}", [&] {
    const std::string_view key = literal.string();
    literal.expect(":");
    const bool is_new = keys.insert(key).second;
    if (is_new && key == "descr") {
      if (literal.accept("[")) {
        throw Error(ErrorCode::unsupported, "it holds records; save one field, or view them as plain numbers");
      }
      parse_type(literal.string(), header);
    } else if (is_new && key == "fortran_order") {
      header.fortran_order = literal.boolean();
    } else if (is_new && key == "shape") {
      literal.expect("(");
      literal.items(")", [&] { shape.push_back(literal.length()); });
    } else {
      throw Error(ErrorCode::bad_format, fmt::format("its header is damaged: unexpected key {:?}", key));
    }
  });
  if (keys.size() != 3) {
    throw Error(ErrorCode::bad_format, "its header lacks one of 'descr', 'fortran_order' and 'shape'");
  }
  if (shape.size() > max_axes) throw Error(ErrorCode::limit, fmt::format("it has more than {} axes", max_axes));
  if (header.complex) shape.push_back(2);
  return header;
}

std::string read_exactly(std::istream& file, size_t size) {
  std::string bytes(size, '\0');
  if (!file.read(bytes.data(), std::ssize(bytes))) throw Error(ErrorCode::bad_format, "it ends within its header");
  return bytes;
}

}  // namespace

Header read_header(std::istream& file) {
  std::string start(magic.size(), '\0');
  file.read(start.data(), std::ssize(start));
  if (start.starts_with("PK")) {
    throw Error(ErrorCode::bad_format, "it is a .npz archive; save the array by itself with numpy.save");
  }
  if (start != magic) throw Error(ErrorCode::bad_format, "it is not a .npy file");
  const std::string version = read_exactly(file, 2);
  if (version[0] < 1 || version[0] > 3) {
    throw Error(ErrorCode::unsupported,
                fmt::format("its format version is {}, and only 1 to 3 are known", static_cast<uint8_t>(version[0])));
  }
  uint32_t length = 0;
  read_exactly(file, version[0] == 1 ? 2 : 4).copy(reinterpret_cast<char*>(&length), sizeof length);
  if (length > max_header_bytes) {
    throw Error(ErrorCode::bad_format, fmt::format("its header claims to have {} bytes", length));
  }
  return parse_dictionary(read_exactly(file, length));
}

std::string format_header(const ArrayLayout& layout) {
  if (layout.shape.size() > max_axes) {
    throw Error(ErrorCode::limit, fmt::format("a .npy file holds at most {} axes", max_axes));
  }
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 size_of(layout.type) == 1 ? '|' : '<', type_code(layout.type),
                                 fmt::join(layout.shape, ", "), layout.shape.size() == 1 ? "," : "");
  const size_t prefix_size = magic.size() + 4;
  text.append(data_alignment - 1 - (prefix_size + text.size()) % data_alignment, ' ').push_back('\n');
  const char version_and_length[] = {1, 0, static_cast<char>(text.size()), static_cast<char>(text.size() >> 8)};
  return std::string(magic).append(version_and_length, sizeof version_and_length) + text;
}

}  // namespace gcnkit::npy
