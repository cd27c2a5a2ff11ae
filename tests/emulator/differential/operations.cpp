#include "tests/emulator/differential/operations.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>

namespace gcnkit::test {
namespace {

using Integer = __int128;
using Real = long double;

constexpr Type bit{'u', 1}, u16{'u', 16}, i16{'i', 16}, u32{'u', 32}, i32{'i', 32}, u64{'u', 64}, i64{'i', 64};
constexpr Type f16{'f', 16}, f32{'f', 32}, f64{'f', 64};

std::string name_of_type(Type type) { return type.kind + std::to_string(type.bits); }

Integer extended(Integer value, unsigned bits) { return value << (128 - bits) >> (128 - bits); }
Integer integer_of(Type type, uint64_t bits) {
  return type.kind == 'i' ? extended(bits, type.bits) : bits & type.mask();
}
Integer lowest_of(Type type) { return type.kind == 'i' ? -(Integer{1} << (type.bits - 1)) : 0; }
Integer highest_of(Type type) { return lowest_of(type) + type.mask(); }

Real real_of(Type type, uint64_t bits) {
  if (type.bits == 16) return static_cast<float>(std::bit_cast<_Float16>(static_cast<uint16_t>(bits)));
  return type.bits == 32 ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : std::bit_cast<double>(bits);
}

uint64_t bits_of(Type type, Real value) {
  if (type.bits == 16) return std::bit_cast<uint16_t>(static_cast<_Float16>(value));
  if (type.bits == 32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  return std::bit_cast<uint64_t>(static_cast<double>(value));
}

Real rounded(Type type, Real value) { return real_of(type, bits_of(type, value)); }
Real smallest_normal(Type type) { return type.bits == 16 ? 0x1p-14 : type.bits == 32 ? 0x1p-126 : 0x1p-1022; }
Real flushed(Type type, Real value) {
  return std::abs(value) < smallest_normal(type) ? std::copysign(Real{0}, value) : value;
}

/// Whether a result that only rounding makes normal is flushed depends on when a device looks. NaN stands for that.
Real flushed_result(Type type, Real exact) {
  const Real value = rounded(type, exact);
  return std::abs(value) == smallest_normal(type) && type.bits == 32 ? NAN : flushed(type, value);
}

// A long double holds enough bits to round once more for fp16 and fp32, but not for fp64 or an fp32 fma.
Real sum(Type type, Real a, Real b) {
  return type.bits == 64 ? static_cast<double>(a) + static_cast<double>(b) : a + b;
}
Real product(Type type, Real a, Real b) {
  return type.bits == 64 ? static_cast<double>(a) * static_cast<double>(b) : a * b;
}
Real fused(Type type, Real a, Real b, Real c) {
  if (type.bits == 16) return a * b + c;
  if (type.bits == 32) return std::fma(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c));
  return std::fma(static_cast<double>(a), static_cast<double>(b), static_cast<double>(c));
}
Real unfused(Type type, Real a, Real b, Real c) {
  return flushed_result(type, flushed_result(type, flushed(type, a) * flushed(type, b)) + flushed(type, c));
}

Real least(Real a, Real b) { return a == b && std::signbit(b) ? b : a == b ? a : std::fmin(a, b); }
Real most(Real a, Real b) { return -least(-a, -b); }
Real median(Type /*type*/, Real a, Real b, Real c) {
  if (std::isnan(a) || std::isnan(b) || std::isnan(c)) return least(least(a, b), c);
  return most(least(a, b), least(most(a, b), c));
}
Real fraction(Type type, Real a) {
  const Real rest = rounded(type, sum(type, a, -std::floor(a)));
  return rest == 1 ? real_of(type, bits_of(type, 1) - 1) : rest;
}
Real mantissa(Real a) {
  int exponent = 0;
  return std::frexp(a, &exponent);
}

Integer u24(Integer a) { return a & 0xffffff; }
Integer i24(Integer a) { return extended(a, 24); }

#define INTEGERS(formula)                                                                             \
  []([[maybe_unused]] Integer a, [[maybe_unused]] Integer b, [[maybe_unused]] Integer c) -> Integer { \
    return formula;                                                                                   \
  },                                                                                                  \
      nullptr
#define REALS(formula)                                                                                                 \
  nullptr,                                                                                                             \
      []([[maybe_unused]] Type t, [[maybe_unused]] Real a, [[maybe_unused]] Real b, [[maybe_unused]] Real c) -> Real { \
        return formula;                                                                                                \
      }

using enum Operation::Flag;

// clang-format off
std::vector<Operation> integer_operations() {
  return {
      {"mov_b32", u32, {u32}, short_form, INTEGERS(a)},
      {"not_b32", u32, {u32}, short_form, INTEGERS(~a)},
      {"and_b32", u32, {u32, u32}, short_form, INTEGERS(a & b)},
      {"or_b32", u32, {u32, u32}, short_form, INTEGERS(a | b)},
      {"xor_b32", u32, {u32, u32}, short_form, INTEGERS(a ^ b)},
      {"add_u32", u32, {u32, u32}, short_form | saturates, INTEGERS(a + b)},
      {"sub_u32", u32, {u32, u32}, short_form | saturates, INTEGERS(a - b)},
      {"add_i32", i32, {i32, i32}, saturates, INTEGERS(a + b)},
      {"add_u16", u16, {u16, u16}, short_form | saturates | packs, INTEGERS(a + b)},
      {"sub_u16", u16, {u16, u16}, short_form | saturates | packs, INTEGERS(a - b)},
      {"add_i16", i16, {i16, i16}, selects | saturates | packs, INTEGERS(a + b)},
      {"sub_i16", i16, {i16, i16}, selects | saturates | packs, INTEGERS(a - b)},
      {"lshlrev_b16", u16, {u16, u16}, short_form | packs, INTEGERS(b << (a & 15))},
      {"lshrrev_b16", u16, {u16, u16}, short_form | packs, INTEGERS(b >> (a & 15))},
      {"ashrrev_i16", i16, {u16, i16}, short_form | packs, INTEGERS(b >> (a & 15))},
      {"lshlrev_b32", u32, {u32, u32}, short_form, INTEGERS(b << (a & 31))},
      {"lshrrev_b32", u32, {u32, u32}, short_form, INTEGERS(b >> (a & 31))},
      {"ashrrev_i32", i32, {u32, i32}, short_form, INTEGERS(b >> (a & 31))},
      {"lshlrev_b64", u64, {u32, u64}, 0, INTEGERS(b << (a & 63))},
      {"lshrrev_b64", u64, {u32, u64}, 0, INTEGERS(b >> (a & 63))},
      {"ashrrev_i64", i64, {u32, i64}, 0, INTEGERS(b >> (a & 63))},
      {"mul_lo_u16", u16, {u16, u16}, short_form | packs, INTEGERS(a * b)},
      {"mul_lo_u32", u32, {u32, u32}, 0, INTEGERS(a * b)},
      {"mul_hi_u32", u32, {u32, u32}, 0, INTEGERS(a * b >> 32)},
      {"mul_hi_i32", i32, {i32, i32}, 0, INTEGERS(a * b >> 32)},
      {"mul_u32_u24", u32, {u32, u32}, short_form, INTEGERS(u24(a) * u24(b))},
      {"mul_i32_i24", i32, {u32, u32}, short_form, INTEGERS(i24(a) * i24(b))},
      {"mul_hi_u32_u24", u32, {u32, u32}, short_form, INTEGERS(u24(a) * u24(b) >> 32)},
      {"mul_hi_i32_i24", i32, {u32, u32}, short_form, INTEGERS(i24(a) * i24(b) >> 32)},
      {"mad_u16", u16, {u16, u16, u16}, selects | saturates | packs, INTEGERS(a * b + c)},
      {"mad_i16", i16, {i16, i16, i16}, selects | saturates | packs, INTEGERS(a * b + c)},
      {"mad_u32_u16", u32, {u16, u16, u32}, selects | saturates, INTEGERS(a * b + c)},
      {"mad_i32_i16", i32, {i16, i16, i32}, selects | saturates, INTEGERS(a * b + c)},
      {"mad_u32_u24", u32, {u32, u32, u32}, saturates, INTEGERS(u24(a) * u24(b) + c)},
      {"mad_i32_i24", i32, {u32, u32, i32}, saturates, INTEGERS(i24(a) * i24(b) + c)},
      {"mad_u64_u32", u64, {u32, u32, u64}, carries, INTEGERS(a * b + c)},
      {"mad_i64_i32", i64, {i32, i32, i64}, carries, INTEGERS(a * b + c)},
      {"lshl_add_u32", u32, {u32, u32, u32}, 0, INTEGERS((a << (b & 31)) + c)},
      {"lshl_or_b32", u32, {u32, u32, u32}, 0, INTEGERS(a << (b & 31) | c)},
      {"bfi_b32", u32, {u32, u32, u32}, 0, INTEGERS((a & b) | (~a & c))},
      {"bfe_u32", u32, {u32, u32, u32}, 0, INTEGERS(a >> (b & 31) & ((Integer{1} << (c & 31)) - 1))},
      {"bfe_i32", i32, {i32, u32, u32}, 0, INTEGERS((c & 31) == 0 ? 0 : extended(a >> (b & 31), c & 31))},
      {"alignbit_b32", u32, {u32, u32, u32}, 0, INTEGERS((a << 32 | b) >> (c & 31))},
      {"alignbyte_b32", u32, {u32, u32, u32}, 0, INTEGERS((a << 32 | b) >> 8 * (c & 3))},
      {"sad_u32", u32, {u32, u32, u32}, saturates, INTEGERS(std::max(a - b, b - a) + c)},
      {"bcnt_u32_b32", u32, {u32, u32}, 0, INTEGERS(std::popcount<uint32_t>(a) + b)},
      {"ffbh_u32", u32, {u32}, short_form, INTEGERS(a == 0 ? -1 : std::countl_zero<uint32_t>(a))},
      {"ffbl_b32", u32, {u32}, short_form, INTEGERS(a == 0 ? -1 : std::countr_zero<uint32_t>(a))},
      {"cvt_pk_u16_u32", u32, {u32, u32}, 0,
       INTEGERS(std::min<Integer>(a, 0xffff) | std::min<Integer>(b, 0xffff) << 16)},
      {"cvt_pk_i16_i32", u32, {i32, i32}, 0,
       INTEGERS((std::clamp<Integer>(a, -0x8000, 0x7fff) & 0xffff) | std::clamp<Integer>(b, -0x8000, 0x7fff) << 16)},
  };
}

std::vector<Operation> orderings(Type type) {
  const std::string suffix = name_of_type(type);
  const unsigned two = short_form | (type.bits == 16 ? packs : 0), three = type.bits == 16 ? selects : 0;
  if (type.is_real()) {
    return {
        {"min3_" + suffix, type, {type, type, type}, three, REALS(least(least(a, b), c))},
        {"max3_" + suffix, type, {type, type, type}, three, REALS(most(most(a, b), c))},
        {"med3_" + suffix, type, {type, type, type}, three, nullptr, median},
    };
  }
  return {
      {"min_" + suffix, type, {type, type}, two, INTEGERS(std::min(a, b))},
      {"max_" + suffix, type, {type, type}, two, INTEGERS(std::max(a, b))},
      {"max3_" + suffix, type, {type, type, type}, three, INTEGERS(std::max({a, b, c}))},
      {"med3_" + suffix, type, {type, type, type}, three, INTEGERS(std::clamp(a, std::min(b, c), std::max(b, c)))},
  };
}

std::vector<Operation> comparisons(Type type) {
  const std::string suffix = name_of_type(type);
  return {
      {"cmp_lt_" + suffix, bit, {type, type}, 0, REALS(a < b)},
      {"cmp_eq_" + suffix, bit, {type, type}, 0, REALS(a == b)},
      {"cmp_ge_" + suffix, bit, {type, type}, 0, REALS(a >= b)},
  };
}

std::vector<Operation> arithmetic(Type type) {
  const std::string suffix = name_of_type(type);
  const unsigned one = type.bits < 64 ? short_form : 0, two = one | (type.bits == 16 ? packs : 0);
  return {
      {"add_" + suffix, type, {type, type}, two, REALS(sum(t, a, b))},
      {"mul_" + suffix, type, {type, type}, two, REALS(product(t, a, b))},
      {"min_" + suffix, type, {type, type}, two, REALS(least(a, b))},
      {"max_" + suffix, type, {type, type}, two, REALS(most(a, b))},
      {"fma_" + suffix, type, {type, type, type}, type.bits == 16 ? selects | packs : 0U, nullptr, fused},
      {"floor_" + suffix, type, {type}, one, REALS(std::floor(a))},
      {"ceil_" + suffix, type, {type}, one, REALS(std::ceil(a))},
      {"rndne_" + suffix, type, {type}, one, REALS(std::nearbyint(a))},
      {"fract_" + suffix, type, {type}, one, REALS(fraction(t, a))},
      {"frexp_mant_" + suffix, type, {type}, one, REALS(mantissa(a))},
      {"ldexp_" + suffix, type, {type, type.bits == 16 ? i16 : i32}, 0, REALS(std::ldexp(a, static_cast<int>(b)))},
  };
}

std::vector<Operation> other_real_operations() {
  std::vector<Operation> all{
      {"sub_f16", f16, {f16, f16}, short_form, REALS(a - b)},
      {"sub_f32", f32, {f32, f32}, short_form, REALS(a - b)},
      {"mad_f16", f16, {f16, f16, f16}, selects, nullptr, unfused},
      {"mad_f32", f32, {f32, f32, f32}, 0, nullptr, unfused},
      {"mul_legacy_f32", f32, {f32, f32}, 0, REALS(a == 0 || b == 0 ? 0 : a * b)},
  };
  for (const auto& [one, other] :
       {std::pair{f32, f16}, {f32, f64}, {f32, i32}, {f32, u32}, {f64, i32}, {f64, u32}, {f16, i16}, {f16, u16}}) {
    all.push_back({"cvt_" + name_of_type(one) + "_" + name_of_type(other), one, {other}, 0, REALS(a)});
    all.push_back({"cvt_" + name_of_type(other) + "_" + name_of_type(one), other, {one}, 0, REALS(a)});
  }
  return all;
}
// clang-format on

#undef INTEGERS
#undef REALS

}  // namespace

std::optional<uint64_t> Operation::evaluate(std::array<uint64_t, 3> operands, bool clamp, unsigned denormals) const {
  const auto allows = [&](Type type, unsigned which) { return (denormals >> (type.bits == 32 ? 0 : 2) & which) != 0; };
  std::array<Integer, 3> integers{};
  std::array<Real, 3> reals{};
  for (size_t i = 0; i < sources.size(); ++i) {
    integers[i] = integer_of(sources[i], operands[i]);
    reals[i] = sources[i].is_real() ? real_of(sources[i], operands[i]) : integers[i];
    if (sources[i].is_real() && !allows(sources[i], 1)) reals[i] = flushed(sources[i], reals[i]);
  }
  if (on_integers != nullptr) {
    const Integer exact = on_integers(integers[0], integers[1], integers[2]);
    return (clamp ? std::clamp(exact, lowest_of(result), highest_of(result)) : exact) & result.mask();
  }
  Real value = on_reals(result, reals[0], reals[1], reals[2]);
  if (!result.is_real()) {
    return std::isnan(value)
               ? 0
               : static_cast<Integer>(std::clamp<Real>(value, lowest_of(result), highest_of(result))) & result.mask();
  }
  if (clamp && (on_reals != unfused || !std::isnan(value))) value = least(most(value, 0), 1);
  if (!allows(result, 2)) value = flushed_result(result, value);
  return std::isnan(value) ? std::nullopt : std::optional(bits_of(result, value));
}

const std::vector<Operation>& operations() {
  static const std::vector<Operation> table = [] {
    std::vector<Operation> all;
    const auto add = [&](const std::vector<Operation>& more) { all.insert(all.end(), more.begin(), more.end()); };
    add(integer_operations());
    add(other_real_operations());
    for (const Type type : {u16, i16, u32, i32, f16, f32}) add(orderings(type));
    for (const Type type : {u16, i16, u32, i32, u64, i64, f16, f32, f64}) add(comparisons(type));
    for (const Type type : {f16, f32, f64}) add(arithmetic(type));
    return all;
  }();
  return table;
}

const Operation& operation_named(const std::string& name) {
  const auto found = std::ranges::find(operations(), name, &Operation::name);
  if (found == operations().end()) throw std::logic_error("the model has no v_" + name);
  return *found;
}

}  // namespace gcnkit::test
