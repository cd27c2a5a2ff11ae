// Registers as one string of bits, which holds fields of equal width from the lowest bit on.
#pragma once

#include <vector>

#include "emulator/lifter/value.hpp"

namespace gcnkit::lifter {

/// The bits of one field, below others that are to be ignored.
inline U32 field_bits(const ir::Values& words, unsigned width, unsigned index) {
  const unsigned word = index * width / 32, shift = index * width % 32;
  const U32 bits = U32(words[word]) >> shift;
  return shift + width > 32 ? bits | U32(words[word + 1]) << (32 - shift) : bits;
}

/// Every whole field. `width` is at most 32.
inline std::vector<U32> unpack_fields(const ir::Values& words, unsigned width) {
  std::vector<U32> fields;
  for (unsigned index = 0; index < 32 * words.size() / width; ++index) {
    fields.push_back(field_bits(words, width, index) & (~0U >> (32 - width)));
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
