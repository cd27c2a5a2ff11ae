// Typed values whose operators emit IR, so that an instruction's meaning reads like the manual's. Nothing here makes
// poison: shift counts wrap at the width, as GCN's do, and conversions saturate.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "emulator/lifter/ir.hpp"

namespace gcnkit::lifter {

struct Half {
  uint16_t bits;
};

template <class T>
concept Real = std::floating_point<T> || std::same_as<T, Half>;

template <class T>
using BitsOf = std::conditional_t<
    sizeof(T) == 1, uint8_t,
    std::conditional_t<sizeof(T) == 2, uint16_t, std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>>;

template <class T>
constexpr ir::Type type_of() {
  using enum ir::Type;
  if (std::same_as<T, bool>) return i1;
  if (Real<T>) return sizeof(T) == 2 ? f16 : sizeof(T) == 4 ? f32 : f64;
  return sizeof(T) == 1 ? i8 : sizeof(T) == 2 ? i16 : sizeof(T) == 4 ? i32 : i64;
}

template <class T>
class Val {
 public:
  using Scalar = T;

  Val(T constant) : value(ir::constant(type_of<T>(), std::bit_cast<BitsOf<T>>(constant))) {}
  /// A template, so that a literal 0 is not taken for a null pointer.
  template <class V>
  explicit Val(V* value) : value(value) {}

  friend Val operator+(Val a, Val b) { return apply(Real<T> ? Op::fadd : Op::add, a, b); }
  friend Val operator-(Val a, Val b) { return apply(Real<T> ? Op::fsub : Op::sub, a, b); }
  friend Val operator*(Val a, Val b) { return apply(Real<T> ? Op::fmul : Op::mul, a, b); }
  /// An integer divisor must not be zero.
  friend Val operator/(Val a, Val b)
    requires(!std::signed_integral<T>)
  {
    return apply(Real<T> ? Op::fdiv : Op::udiv, a, b);
  }
  friend Val operator%(Val a, Val b)
    requires std::unsigned_integral<T>
  {
    return apply(Op::urem, a, b);
  }
  friend Val operator&(Val a, Val b) { return apply(Op::bit_and, a, b); }
  friend Val operator|(Val a, Val b) { return apply(Op::bit_or, a, b); }
  friend Val operator^(Val a, Val b) { return apply(Op::bit_xor, a, b); }
  friend Val operator~(Val a) { return a ^ Val(ir::constant(type_of<T>(), ~uint64_t{0})); }
  friend Val operator-(Val a) { return Real<T> ? Val(ir::call(ir::Function::fneg, {a.value})) : Val(T{}) - a; }

  friend Val operator<<(Val a, Val<uint32_t> count) { return shift(Op::shl, a, count.value); }
  friend Val operator>>(Val a, Val<uint32_t> count) {
    return shift(std::is_signed_v<T> ? Op::ashr : Op::lshr, a, count.value);
  }

  friend Val<bool> operator==(Val a, Val b) { return test(Test::eq, Test::eq, Test::float_eq, a, b); }
  friend Val<bool> operator!=(Val a, Val b) { return test(Test::ne, Test::ne, Test::float_ne, a, b); }
  friend Val<bool> operator<(Val a, Val b) { return test(Test::ult, Test::slt, Test::float_lt, a, b); }
  friend Val<bool> operator<=(Val a, Val b) { return test(Test::ule, Test::sle, Test::float_le, a, b); }
  friend Val<bool> operator>(Val a, Val b) { return b < a; }
  friend Val<bool> operator>=(Val a, Val b) { return b <= a; }

  friend Val min(Val a, Val b) { return pick(Function::umin, Function::smin, Function::fmin, a, b); }
  friend Val max(Val a, Val b) { return pick(Function::umax, Function::smax, Function::fmax, a, b); }

  ir::Value value;

 private:
  using Op = ir::Binary;
  using Test = ir::Compare;
  using Function = ir::Function;

  template <class Choice>
  static Choice by_kind(Choice if_unsigned, Choice if_signed, Choice if_real) {
    return Real<T> ? if_real : std::is_signed_v<T> ? if_signed : if_unsigned;
  }
  static Val apply(Op operation, Val a, Val b) { return Val(ir::binary(operation, a.value, b.value)); }
  static Val<bool> test(Test if_unsigned, Test if_signed, Test if_real, Val a, Val b) {
    return Val<bool>(ir::compare(by_kind(if_unsigned, if_signed, if_real), a.value, b.value));
  }
  static Val pick(Function if_unsigned, Function if_signed, Function if_real, Val a, Val b) {
    return Val(ir::call(by_kind(if_unsigned, if_signed, if_real), {a.value, b.value}));
  }
  static Val shift(Op operation, Val a, ir::Value count) {
    return apply(operation, a, Val(ir::convert(ir::Convert::zext, count, type_of<T>())) & Val(8 * sizeof(T) - 1));
  }
};

using Bit = Val<bool>;
using U8 = Val<uint8_t>;
using I8 = Val<int8_t>;
using U16 = Val<uint16_t>;
using I16 = Val<int16_t>;
using U32 = Val<uint32_t>;
using I32 = Val<int32_t>;
using U64 = Val<uint64_t>;
using I64 = Val<int64_t>;
using F16 = Val<Half>;
using F32 = Val<float>;
using F64 = Val<double>;

/// The same bits as another type.
template <class To, class T>
To as(Val<T> from) {
  static_assert(sizeof(typename To::Scalar) == sizeof(T));
  return To(ir::convert(ir::Convert::bits, from.value, type_of<typename To::Scalar>()));
}

/// The same number as another type, as static_cast does it, except that a float saturates an integer.
template <class To, class T>
To to(Val<T> from) {
  using enum ir::Convert;
  using R = To::Scalar;
  constexpr auto conversion = Real<T> && Real<R> ? resize_float
                              : Real<T>          ? (std::is_signed_v<R> ? to_signed : to_unsigned)
                              : Real<R>          ? (std::is_signed_v<T> ? from_signed : from_unsigned)
                                                 : (std::is_signed_v<T> ? sext : zext);
  return To(ir::convert(conversion, from.value, type_of<R>()));
}

template <class T>
Val<T> select(Bit condition, Val<T> if_true, std::type_identity_t<Val<T>> if_false) {
  return Val<T>(ir::select(condition.value, if_true.value, if_false.value));
}

/// Like select, on a scalar condition, but only the arm that is chosen runs.
template <class IfTrue, class IfFalse>
auto branch(Bit condition, IfTrue if_true, IfFalse if_false, ir::Odds odds = ir::Odds::even) {
  return decltype(if_true())(ir::choose(
      condition.value, [&] { return ir::Values{if_true().value}; }, [&] { return ir::Values{if_false().value}; },
      odds)[0]);
}

template <ir::Function Function>
inline constexpr auto intrinsic = []<class T>(Val<T> first, auto... rest) {
  return Val<T>(ir::call(Function, {first.value, Val<T>(rest).value...}));
};

inline constexpr auto popcount = intrinsic<ir::Function::popcount>;
inline constexpr auto leading_zeros = intrinsic<ir::Function::leading_zeros>;
inline constexpr auto trailing_zeros = intrinsic<ir::Function::trailing_zeros>;
inline constexpr auto reverse_bits = intrinsic<ir::Function::reverse_bits>;
inline constexpr auto fabs = intrinsic<ir::Function::fabs>;
inline constexpr auto copysign = intrinsic<ir::Function::copysign>;
inline constexpr auto fma = intrinsic<ir::Function::fma>;
inline constexpr auto sqrt = intrinsic<ir::Function::sqrt>;
inline constexpr auto floor = intrinsic<ir::Function::floor>;
inline constexpr auto ceil = intrinsic<ir::Function::ceil>;
inline constexpr auto trunc = intrinsic<ir::Function::trunc>;
inline constexpr auto round_even = intrinsic<ir::Function::round_even>;

template <Real T>
Bit unordered(Val<T> a, Val<T> b) {
  return Bit(ir::compare(ir::Compare::unordered, a.value, b.value));
}

inline U32 low(U64 pair) { return to<U32>(pair); }
inline U32 high(U64 pair) { return to<U32>(pair >> 32); }
inline U64 join(U32 low, U32 high) { return to<U64>(high) << 32 | to<U64>(low); }

template <class T>
Bit bit_at(Val<T> word, U32 index) {
  return (word >> index & 1) != 0;
}

/// `width` is below the word's.
inline U32 bit_field(U32 word, unsigned first, unsigned width) { return word >> first & ((1U << width) - 1); }

/// Moves bit i to bit 2i.
inline U64 spaced_bits(U32 word) {
  U64 bits = to<U64>(word);
  uint64_t mask = UINT32_MAX;
  for (unsigned shift = 16; shift != 0; shift /= 2) {
    mask ^= mask << shift;
    bits = (bits | bits << shift) & mask;
  }
  return bits;
}

}  // namespace gcnkit::lifter
