#include "emulator/debug/numbers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>
#include <ranges>

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/MathExtras.h>

namespace gcnkit::debug {
namespace {

using lifter::Minifloat;

constexpr Type real_type(std::string_view name, Minifloat layout) {
  return {name, layout.bits(), Type::Kind::real, layout};
}

constexpr auto number_types = std::to_array<Type>({
    {"i8", 8, Type::Kind::signed_integer},
    {"i16", 16, Type::Kind::signed_integer},
    {"i32", 32, Type::Kind::signed_integer},
    {"i64", 64, Type::Kind::signed_integer},
    {"u8", 8, Type::Kind::unsigned_integer},
    {"u16", 16, Type::Kind::unsigned_integer},
    {"u32", 32, Type::Kind::unsigned_integer},
    {"u64", 64, Type::Kind::unsigned_integer},
    {"f64", 64, Type::Kind::real},
    real_type("f32", {8, 23, 127, Minifloat::Specials::ieee}),
    real_type("f16", {5, 10, 15, Minifloat::Specials::ieee}),
    real_type("bf16", {8, 7, 127, Minifloat::Specials::ieee}),
    real_type("e4m3", lifter::e4m3),
    real_type("e5m2", lifter::e5m2),
    real_type("e4m3fnuz", lifter::e4m3_fnuz),
    real_type("e5m2fnuz", lifter::e5m2_fnuz),
    real_type("fp6", lifter::e2m3),
    real_type("bf6", lifter::e3m2),
    real_type("fp4", lifter::e2m1),
});

constexpr size_t line_width = 100;

/// Lays words out in columns, each row behind its label. A row holds a power of two of them.
std::string in_columns(std::span<const std::string> words, const std::function<std::string(size_t)>& label,
                       size_t in_row = 0) {
  const size_t width = std::ranges::max(words | std::views::transform(&std::string::size));
  if (in_row == 0) in_row = std::bit_floor(std::max<size_t>(line_width / (width + 1), 1));
  const size_t label_width = label((words.size() - 1) / in_row * in_row).size();
  std::string text;
  for (size_t i = 0; i < words.size(); ++i) {
    if (i % in_row == 0) text += fmt::format("\n  {:>{}}", label(i), label_width);
    text += fmt::format(" {:>{}}", words[i], width);
  }
  return text;
}

bool counts_evenly(const Numbers& numbers, uint64_t shown) {
  const unsigned first = std::countr_zero(shown), last = std::bit_width(shown) - 1;
  if (numbers.count != 1 || numbers.type->is_real() || std::popcount(shown) != static_cast<int>(last - first + 1)) {
    return false;
  }
  const auto step_to = [&](unsigned lane) {
    return static_cast<uint64_t>(numbers.type->integer_of(numbers.at(lane))) -
           static_cast<uint64_t>(numbers.type->integer_of(numbers.at(lane - 1)));
  };
  for (unsigned lane = first + 2; lane <= last; ++lane) {
    if (step_to(lane) != step_to(first + 1)) return false;
  }
  return last - first > 2;
}

}  // namespace

int64_t Type::integer_of(uint64_t code) const {
  return kind == Kind::signed_integer ? llvm::SignExtend64(code, bits) : static_cast<int64_t>(code);
}

double Type::real_of(uint64_t code) const {
  using Specials = Minifloat::Specials;
  if (!is_real()) {
    return kind == Kind::signed_integer ? static_cast<double>(integer_of(code)) : static_cast<double>(code);
  }
  if (bits == 64) return std::bit_cast<double>(code);
  const uint32_t magnitude = code & (layout.sign() - 1), one = 1U << layout.mantissa_bits;
  const double sign = (code & layout.sign()) != 0 ? -1 : 1;
  if (layout.specials == Specials::unsigned_zero && code == layout.sign()) return NAN;
  if (magnitude > layout.largest()) {
    return layout.specials == Specials::ieee && magnitude % one == 0 ? sign * INFINITY : NAN;
  }
  const int exponent = magnitude / one;
  return sign * std::ldexp(magnitude % one + (exponent != 0 ? one : 0),
                           std::max(exponent, 1) - layout.bias - static_cast<int>(layout.mantissa_bits));
}

const Type* find_type(StringRef name, const Processor& processor) {
  std::string lower = name.lower();
  if (lower == "fp8") return &type_of(lifter::fp8_of(processor));
  if (lower == "bf8") return &type_of(lifter::bf8_of(processor));
  if (lower == "fp16" || lower == "fp32" || lower == "fp64") lower.erase(1, 1);
  const auto found = std::ranges::find(number_types, lower, &Type::name);
  return found != number_types.end() ? &*found : nullptr;
}

const Type& type_of(Type::Kind kind, unsigned bits) {
  return *std::ranges::find_if(number_types, [&](const Type& type) { return type.kind == kind && type.bits == bits; });
}

const Type& type_of(const Minifloat& layout) { return *std::ranges::find(number_types, layout, &Type::layout); }

Format Format::parse(StringRef text, const Processor& processor) {
  Format format;
  const StringRef digits = text.take_while(llvm::isDigit), rest = text.drop_front(digits.size());
  if (!digits.empty()) format.count = whole_number(digits, "count");
  format.type = find_type(rest, processor);
  if (format.type == nullptr && rest.starts_with("x")) format.type = find_type(rest.drop_front(), processor);
  if (format.type != nullptr) {
    format.letter = rest.starts_with("x") ? 'x' : 0;
    return format;
  }
  for (const char letter : rest.lower()) {
    if (const size_t size = StringRef("bhwg").find(letter); size != StringRef::npos) {
      format.bits = 8 << size;
    } else if (StringRef("dufxotimaz").contains(letter)) {
      format.letter = letter == 'a' || letter == 'z' ? 'x' : letter;
    } else {
      refuse("'{}' is no format; the letters are d, u, x, o, t, f, m and i, and the types are {}, fp8 and bf8",
             text.str(), fmt::join(number_types | std::views::transform(&Type::name), ", "));
    }
  }
  return format;
}

Format Format::take(StringRef& text, const Processor& processor) {
  text = text.ltrim();
  return text.consume_front("/") ? parse(take_word(text), processor) : Format();
}

const Type& Format::type_for(const Type& own) const {
  if (type != nullptr) return *type;
  const unsigned width = bits != 0 ? bits : own.bits;
  const bool is_integer = StringRef("duxot").contains(letter);
  if (width == own.bits && !is_integer && (letter != 'f' || own.is_real())) {
    return own;  // NOLINT(bugprone-return-const-ref-from-parameter): every type lies in a static table
  }
  const bool is_real = letter == 'f' || (!is_integer && own.is_real());
  const bool is_signed = letter == 'd' || (!is_integer && own.kind == Type::Kind::signed_integer);
  return type_of(is_real     ? Type::Kind::real
                 : is_signed ? Type::Kind::signed_integer
                             : Type::Kind::unsigned_integer,
                 std::max(width, 8U));
}

uint64_t parse_lanes(StringRef text) {
  if (text.trim().equals_insensitive("all")) return all_lanes;
  llvm::SmallVector<StringRef> runs;
  text.split(runs, ',');
  uint64_t lanes = 0;
  for (const StringRef run : runs) {
    const size_t dash = run.find_first_of("-:");
    const uint32_t first = whole_number(run.take_front(dash), "lane");
    const uint32_t last = dash == StringRef::npos ? first : whole_number(run.drop_front(dash + 1), "lane");
    if (first > last || last >= wave_size) refuse("'{}' is not among the lanes 0-{}", run.trim().str(), wave_size - 1);
    lanes |= all_lanes << first & all_lanes >> (wave_size - 1 - last);
  }
  return lanes;
}

void unpack(std::span<const std::byte> bytes, const Type& type, std::vector<uint64_t>& codes) {
  for (size_t bit = 0; bit + type.bits <= 8 * bytes.size(); bit += type.bits) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[bit / 8], (bit % 8 + type.bits + 7) / 8);
    codes.push_back(word >> bit % 8 & llvm::maskTrailingOnes<uint64_t>(type.bits));
  }
}

std::string text_of(const Type& type, uint64_t code, char letter) {
  if (letter == 'x') return fmt::format("{:#x}", code);
  if (letter == 'o') return fmt::format("{:#o}", code);
  if (letter == 't') return fmt::format("{:b}", code);
  if (type.kind == Type::Kind::signed_integer) return std::to_string(type.integer_of(code));
  if (!type.is_real()) return std::to_string(code);
  const double real = type.real_of(code);
  // A narrower real is an fp32 exactly. Its denormals go by their bits, since the kernel's thread may flush them.
  const bool has_f32_exponent = type.layout.exponent_bits == 8;
  const float single = has_f32_exponent ? std::bit_cast<float>(static_cast<uint32_t>(code << (32 - type.bits)))
                                        : static_cast<float>(real);
  std::string text = type.bits == 64 ? fmt::format("{}", real) : fmt::format("{}", single);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string text_of(const Numbers& numbers, const Style& style) {
  constexpr int few_lanes = 8;
  const char letter = style.letter == 0 && numbers.reads_best_in_hex ? 'x' : style.letter;
  const auto word_of = [&](unsigned lane) {
    std::vector<std::string> parts;
    for (unsigned i = 0; i < numbers.count; ++i) parts.push_back(text_of(*numbers.type, numbers.at(lane, i), letter));
    return numbers.count == 1 ? parts[0] : fmt::format("({})", fmt::join(parts, ", "));
  };
  if (numbers.lanes == 0) return word_of(0);
  const uint64_t shown = numbers.lanes & style.active;
  if (shown == 0) return "(no lanes)";

  const unsigned first = std::countr_zero(shown), last = std::bit_width(shown) - 1;
  std::vector<std::string> words;
  std::vector<unsigned> lanes;
  std::string first_word = word_of(first);
  bool agree = true;
  for (unsigned lane = 0; lane <= last; ++lane) {
    if ((numbers.lanes >> lane & 1) == 0) continue;
    const bool is_shown = (shown >> lane & 1) != 0;
    words.push_back(is_shown ? word_of(lane) : "-");
    lanes.push_back(lane);
    agree &= !is_shown || words.back() == first_word;
  }
  // Whoever picks a few lanes gets each of them.
  const bool may_shorten = std::popcount(numbers.lanes) > few_lanes;
  if (words.size() == 1 || (may_shorten && agree)) return first_word;
  if (may_shorten && counts_evenly(numbers, shown)) {
    return fmt::format("[{}, {}, ... {}]", first_word, word_of(first + 1), words.back());
  }
  std::string line = fmt::format("[{}]", fmt::join(words, ", "));
  if (line.size() <= line_width || !style.wraps) return line;
  return in_columns(words, [&](size_t i) { return fmt::format("lane {:>2}:", lanes[i]); });
}

std::string text_of(const Table& shown, std::span<const uint64_t> shape, const Style& style) {
  if (shown.codes.empty()) return "{}";
  std::vector<std::string> words;
  for (const uint64_t code : shown.codes) words.push_back(text_of(*shown.type, code, style.letter));
  if (shape.empty()) return words[0];
  const bool is_cut = !std::ranges::equal(shown.shape, shape);
  if (shape.size() == 1) {
    std::string line = fmt::format("{{{}{}}}", fmt::join(words, ", "), is_cut ? ", ..." : "");
    if (line.size() <= line_width) return line;
  }
  const auto label = [&](size_t index) {
    if (shape.size() == 1) return fmt::format("[{}]", index);
    std::string text;
    for (size_t axis = shape.size() - 1; axis-- > 0;) {
      index /= shown.shape[axis + 1];
      text.insert(0, fmt::format("[{}]", index % shown.shape[axis]));
    }
    return text;
  };
  return fmt::format("{}[{}]{}{}{}", shown.type->name, fmt::join(shape, "]["), shown.title,
                     is_cut ? fmt::format(", of which the first {}", fmt::join(shown.shape, " x ")) : "",
                     in_columns(words, label, shape.size() == 1 ? 0 : shown.shape.back()));
}

std::vector<uint64_t> corner_of(std::span<const uint64_t> shape, uint64_t most_elements) {
  std::vector<uint64_t> corner(shape.begin(), shape.end());
  if (most_elements == 0 || corner.empty()) return corner;
  for (uint64_t& size : corner) size = std::min(size, most_elements);
  while (volume_of(corner) > most_elements) {
    uint64_t& longest = *std::ranges::max_element(corner);
    longest = std::bit_floor(longest - 1);
  }
  return corner;
}

uint64_t volume_of(std::span<const uint64_t> shape) {
  return std::accumulate(shape.begin(), shape.end(), uint64_t{1}, std::multiplies());
}

}  // namespace gcnkit::debug
