// Meanings that the scalar and the vector unit share.
#pragma once

#include <limits>
#include <utility>

#include "emulator/lifter/value.hpp"

namespace gcnkit::lifter {

inline std::pair<U32, Bit> add_carry(U32 a, U32 b) {
  const U32 sum = a + b;
  return {sum, sum < a};
}

inline std::pair<U32, Bit> add_with_carry(U32 a, U32 b, Bit carry) {
  const auto [partial, first] = add_carry(a, b);
  const auto [sum, second] = add_carry(partial, to<U32>(carry));
  return {sum, first | second};
}

inline std::pair<U32, Bit> sub_borrow(U32 a, U32 b) { return {a - b, a < b}; }

inline std::pair<U32, Bit> sub_with_borrow(U32 a, U32 b, Bit borrow) {
  const auto [partial, first] = sub_borrow(a, b);
  const auto [difference, second] = sub_borrow(partial, to<U32>(borrow));
  return {difference, first | second};
}

/// The nearest value that V holds.
template <class V, class T>
V saturate(Val<T> exact) {
  using Limits = std::numeric_limits<typename V::Scalar>;
  const Val<T> capped = min(exact, Val<T>(Limits::max()));
  return to<V>(std::is_signed_v<T> ? max(capped, Val<T>(Limits::min())) : capped);
}

/// The median. It is written as a clamp of `a`, which is what kernels mostly use it for.
template <class V>
V middle(V a, V b, V c) {
  return min(max(a, min(b, c)), max(b, c));
}

inline U32 mul_high_unsigned(U32 a, U32 b) { return high(to<U64>(a) * to<U64>(b)); }
inline U32 mul_high_signed(I32 a, I32 b) { return high(to<U64>(a) * to<U64>(b)); }

template <class V>
V bit_mask(U32 width, U32 first) {
  return ((V(1) << width) - 1) << first;
}

/// Extends by the sign if V is signed. The width may be that of V, or more.
template <class V>
V extract_bits(V word, U32 first, U32 width) {
  constexpr unsigned bits = 8 * sizeof(typename V::Scalar);
  const V shifted = word >> first;
  const U32 spare = bits - min(width, bits);
  return select(width == 0, V(0), shifted << spare >> spare);
}

/// One step of the shift register that v_prng_b32 is, and that gives each value of a conversion its random bits.
inline U32 next_random(U32 bits) { return bits << 1 ^ select(bit_at(bits, 31), U32(197), 0); }

// These three give -1 if there is no such bit.
template <class V>
U32 lowest_one(V word) {
  return select(word == 0, U32(~0U), to<U32>(trailing_zeros(word)));
}

template <class V>
U32 highest_one(V word) {
  return select(word == 0, U32(~0U), to<U32>(leading_zeros(word)));
}

template <class V>
U32 highest_unlike_sign(V word) {
  return highest_one(select(word < 0, ~word, word));
}

}  // namespace gcnkit::lifter
