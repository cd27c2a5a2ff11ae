// Registers as one string of bits, which holds fields of equal width from the lowest bit on.
#pragma once

#include <vector>

#include "emulator/lifter/value.hpp"

namespace gcnkit::lifter {

/// Every whole field. `width` is at most 32.
inline std::vector<U32> unpack_fields(const ir::Values& words, unsigned width) {
  std::vector<U32> fields;
  for (unsigned first = 0; first + width <= 32 * words.size(); first += width) {
    U32 field = U32(words[first / 32]) >> first % 32;
    if (first % 32 + width > 32) field = field | U32(words[first / 32 + 1]) << (32 - first % 32);
    fields.push_back(field & (~0U >> (32 - width)));
  }
  return fields;
}

/// No field may have bits above `width`.
inline ir::Values pack_fields(const std::vector<U32>& fields, unsigned width) {
  ir::Values words;
  for (unsigned first = 0; const U32 field : fields) {
    if (first == 0) {
      words.push_back(field.value);
    } else {
      words.back() = (U32(words.back()) | field << first).value;
    }
    if (first + width > 32) words.push_back((field >> (32 - first)).value);
    first = (first + width) % 32;
  }
  return words;
}

/// The word with `width` bits from `first` on replaced by the lowest of `value`.
inline U32 with_field(U32 word, unsigned first, unsigned width, U32 value) {
  const uint32_t mask = ((1U << width) - 1) << first;
  return (word & ~mask) | (value << first & mask);
}

}  // namespace gcnkit::lifter
