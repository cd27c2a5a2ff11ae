#include "tests/emulator/piglit/cases.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iterator>
#include <sstream>

#include <fmt/core.h>

namespace gcnkit::piglit {
namespace {

std::string trimmed(const std::string& text) {
  const size_t first = text.find_first_not_of(" \t\r");
  return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(" \t\r") - first + 1);
}

template <class T>
T read_as(const std::byte* place) {
  T value;
  std::memcpy(&value, place, sizeof value);
  return value;
}

}  // namespace

Values::Values(const std::string& line) {
  std::istringstream stream(line);
  std::string type;
  stream >> position >> type;
  is_buffer = type == "buffer";
  if (is_buffer) stream >> type;
  read_type(type);
  std::vector<std::string> words(std::istream_iterator<std::string>(stream), {});
  if (const auto word = std::ranges::find(words, "tolerance"); word != words.end()) {
    tolerance_ = std::stod(word[1]);
    in_ulps_ = words.back() == "ulp";
    words.erase(word, words.end());
  }
  std::erase(words, "repeat");
  is_null = words.empty() || words[0] == "NULL";
  bytes.resize(offset_of(length_ * components_));
  for (size_t i = 0; i < length_ * components_ && !is_null; ++i) store(i, words[i % words.size()]);
}

void Values::read_type(std::string type) {
  if (const size_t bracket = type.find('['); bracket != std::string::npos) {
    length_ = std::stoul(type.substr(bracket + 1));
    type.resize(bracket);
  }
  if (const size_t digits = type.find_first_of("123456789"); digits != std::string::npos) {
    components_ = std::stoul(type.substr(digits));
    type.resize(digits);
  }
  is_signed_ = !type.starts_with('u');
  is_real_ = type == "half" || type == "float" || type == "double";
  const std::map<std::string, unsigned> sizes = {{"char", 1},  {"short", 2}, {"half", 2},  {"int", 4},
                                                 {"float", 4}, {"long", 8},  {"double", 8}};
  size_ = sizes.at(is_signed_ ? type : type.substr(1));
}

/// A vector of three takes the room of four.
size_t Values::offset_of(size_t index) const { return size_ * (components_ == 3 ? index + index / 3 : index); }

void Values::store(size_t index, const std::string& text) {
  const auto put = [&](auto value) { std::memcpy(&bytes[offset_of(index)], &value, size_); };
  const double real = std::strtod(text.c_str(), nullptr);
  if (!is_real_) return put(std::strtoull(text.c_str(), nullptr, 0));
  size_ == 2 ? put(static_cast<_Float16>(real)) : size_ == 4 ? put(static_cast<float>(real)) : put(real);
}

long double Values::load(const std::vector<std::byte>& from, size_t index) const {
  const std::byte* place = &from[offset_of(index)];
  if (is_real_) {
    return size_ == 2 ? double(read_as<_Float16>(place)) : size_ == 4 ? read_as<float>(place) : read_as<double>(place);
  }
  uint64_t bits = 0;
  std::memcpy(&bits, place, size_);
  const unsigned spare = 64 - 8 * size_;
  return is_signed_ ? static_cast<long double>(static_cast<int64_t>(bits << spare) >> spare) : bits;
}

long double Values::allowance(long double expected) const {
  if (!in_ulps_) return tolerance_;
  const int fraction_bits = size_ == 2 ? 10 : size_ == 4 ? 23 : 52;
  const int lowest_exponent = size_ == 2 ? -14 : size_ == 4 ? -126 : -1022;
  return std::ldexp(static_cast<long double>(tolerance_),
                    std::max(std::ilogb(expected), lowest_exponent) - fraction_bits);
}

std::optional<std::string> Values::difference_from(const std::vector<std::byte>& actual) const {
  for (size_t i = 0; i < length_ * components_ && !is_null; ++i) {
    const long double expected = load(bytes, i), got = load(actual, i);
    if (expected == got || (std::isnan(expected) && std::isnan(got))) continue;
    if (std::isfinite(expected) && std::abs(got - expected) <= allowance(expected)) continue;
    return fmt::format("value {} of argument {} is {:.20g}, not {:.20g}", i, position, got, expected);
  }
  return std::nullopt;
}

Header::Header(std::string_view text) {
  if (const size_t start = text.find("/*!"); start != std::string_view::npos) {
    text = text.substr(start + 3, text.find("!*/") - start - 3);
  }
  std::istringstream stream{std::string(text)};
  std::string statement;
  for (std::string line; std::getline(stream, line);) {
    statement += trimmed(line.substr(0, line.find('#')));
    if (statement.ends_with('\\')) {
      statement.back() = ' ';
      continue;
    }
    if (statement == "[test]") tests.push_back({config.keys});
    if (const size_t colon = statement.find(':'); colon != std::string::npos) {
      Section& section = tests.empty() ? config : tests.back();
      const std::string key = trimmed(statement.substr(0, colon)), value = trimmed(statement.substr(colon + 1));
      (key == "arg_in"    ? section.inputs.emplace_back()
       : key == "arg_out" ? section.outputs.emplace_back()
                          : section.keys[key]) = value;
    }
    statement.clear();
  }
}

}  // namespace gcnkit::piglit
