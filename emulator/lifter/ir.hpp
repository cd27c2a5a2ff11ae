// The IR that the lifter emits, without LLVM's headers. A value is a scalar, the same in every lane, or a vector of
// the lanes that one thread runs; an operation on both kinds spreads the scalar. value.hpp adds types and operators.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace llvm {
class Value;
}

namespace gcnkit::lifter::ir {

using Value = llvm::Value*;
using Values = std::vector<Value>;

enum class Type : uint8_t { i1, i8, i16, i32, i64, f16, f32, f64 };

enum class Binary : uint8_t {
  add,
  sub,
  mul,
  udiv,
  urem,
  bit_and,
  bit_or,
  bit_xor,
  shl,
  lshr,
  ashr,
  fadd,
  fsub,
  fmul,
  fdiv
};

enum class Compare : uint8_t { eq, ne, ult, ule, slt, sle, float_eq, float_ne, float_lt, float_le, unordered };

/// zext and sext also narrow. Conversions to an integer saturate, and take NaN to 0.
enum class Convert : uint8_t { bits, zext, sext, from_unsigned, from_signed, to_unsigned, to_signed, resize_float };

/// fmin and fmax prefer a number to a NaN, and order the zeros. Counts of zeros are defined for 0.
enum class Function : uint8_t {
  umin,
  umax,
  smin,
  smax,
  uadd_sat,
  usub_sat,
  sadd_sat,
  ssub_sat,
  popcount,
  leading_zeros,
  trailing_zeros,
  reverse_bits,
  fneg,
  fabs,
  copysign,
  fmin,
  fmax,
  fma,
  sqrt,
  floor,
  ceil,
  trunc,
  round_even,
  canonicalize,  ///< flushes a denormal, in a kernel whose device does
};

Value constant(Type type, uint64_t bits);
/// The bits of an integer that is known now and the same in every lane.
std::optional<uint64_t> known(Value value);
Value binary(Binary operation, Value a, Value b);
Value compare(Compare predicate, Value a, Value b);
Value convert(Convert conversion, Value value, Type to);
Value call(Function function, Values operands);
Value select(Value condition, Value if_true, Value if_false);

bool is_vector(Value value);
/// A scalar becomes a vector.
Value spread(Value value);
/// The scalar that a vector has in all its lanes, or else the value itself.
Value unspread(Value value);
inline bool is_uniform(Value value) { return !is_vector(unspread(value)); }
/// Whether it is the result of Function::canonicalize.
bool is_flush(Value value);

/// Whether every lane of the mask `narrow` is in `wide`, as far as the way it was computed shows.
bool is_subset(Value narrow, Value wide);

/// A mask that is the same in `lanes`, and simpler if it was written under EXEC.
Value within(Value lanes, Value mask);

/// The 64-bit value of two halves. Halves that were added with a carry give one 64-bit sum.
Value rejoin(Value low, Value high);
/// The low and the high half, if the value only joins them.
std::optional<std::array<Value, 2>> halves_of(Value whole);

enum class Odds : uint8_t { even, nearly_always, nearly_never };

/// Branches on a scalar. The two arms give values of the same types.
Values choose(Value condition, const std::function<Values()>& if_true, const std::function<Values()>& if_false,
              Odds odds = Odds::even);
void when(Value condition, const std::function<void()>& body, Odds odds = Odds::even);

/// A place for a value that is assigned in several blocks. It becomes SSA form later.
Value variable(Type type, bool per_lane);
Value load(Value variable);
void store(Value variable, Value value);

}  // namespace gcnkit::lifter::ir
