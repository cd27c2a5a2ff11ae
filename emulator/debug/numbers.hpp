// The types that bits can be read as, and the text of lanes, arrays and matrices.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <gcnkit/target.hpp>

#include "emulator/debug/text.hpp"
#include "emulator/lifter/rows/minifloat.hpp"

namespace gcnkit::debug {

inline constexpr uint64_t all_lanes = ~uint64_t{0};

struct Type {
  enum class Kind : uint8_t { signed_integer, unsigned_integer, real };

  bool is_real() const { return kind == Kind::real; }
  unsigned bytes() const { return (bits + 7) / 8; }
  int64_t integer_of(uint64_t code) const;
  double real_of(uint64_t code) const;

  std::string_view name;
  unsigned bits;
  Kind kind;
  lifter::Minifloat layout{};  ///< of a real of up to 32 bits
};

/// Null if there is none. "fp8" and "bf8" mean what they do in the processor's instructions.
const Type* find_type(StringRef name, const Processor& processor);
const Type& type_of(Type::Kind kind, unsigned bits);
const Type& type_of(const lifter::Minifloat& layout);
/// What bits are read as when nothing tells.
inline const Type& dword_type() { return type_of(Type::Kind::unsigned_integer, 32); }

/// What follows a slash, as in print/x, print/f16 and x/8dw.
struct Format {
  static Format parse(StringRef text, const Processor& processor);
  /// Takes a format from the start of the text, if a slash is there.
  static Format take(StringRef& text, const Processor& processor);

  /// The type to show bits as, whose own type is `own`.
  const Type& type_for(const Type& own) const;

  uint32_t count = 0;          ///< 0 if there is none
  const Type* type = nullptr;  ///< if one is named
  char letter = 0;             ///< d, u, f, x, o or t as in gdb; i for instructions, and m for a matrix
  unsigned bits = 0;           ///< from a size letter
};

/// Parses "3", "0-7,32" or "all".
uint64_t parse_lanes(StringRef text);

/// Cuts bytes into elements, from the lowest bits up, and appends them.
void unpack(std::span<const std::byte> bytes, const Type& type, std::vector<uint64_t>& codes);

/// One or several numbers, for the whole wave or for each of some lanes.
struct Numbers {
  uint64_t at(unsigned lane, unsigned index = 0) const { return codes[(lanes != 0 ? lane * count : 0) + index]; }

  const Type* type = nullptr;
  std::vector<uint64_t> codes{};  ///< If they vary by lane, all 64 lanes have their place.
  unsigned count = 1;             ///< in each lane
  uint64_t lanes = 0;             ///< 0 if they are the whole wave's
  bool is_computed = false;       ///< The width of its type is an accident.
  bool reads_best_in_hex = false;
};

/// An array or a matrix that has been read, in C's order.
struct Table {
  const Type* type = nullptr;
  std::vector<uint64_t> shape{};
  std::vector<uint64_t> codes{};
  std::string title{};
};

struct Style {
  char letter = 0;              ///< as in Format
  uint64_t active = all_lanes;  ///< The other lanes are shown as "-".
  bool wraps = true;            ///< A long list takes several lines.
};

std::string text_of(const Type& type, uint64_t code, char letter);
/// Gives one value if the lanes agree, and the ends and the step if they count. A text of several lines starts with a
/// line break.
std::string text_of(const Numbers& numbers, const Style& style);
/// `shown` may be the first corner of an array of that shape.
std::string text_of(const Table& shown, std::span<const uint64_t> shape, const Style& style);
/// The shape of the corner that has at most so many elements. 0 means all.
std::vector<uint64_t> corner_of(std::span<const uint64_t> shape, uint64_t most_elements);
uint64_t volume_of(std::span<const uint64_t> shape);

}  // namespace gcnkit::debug
