// The vector ALU's floating-point arithmetic, in three widths.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <string>

#include "asm/isa/features.hpp"
#include "emulator/lifter/rows/alu.hpp"
#include "emulator/lifter/rows/arithmetic.hpp"
#include "emulator/lifter/rows/meanings.hpp"

namespace gcnkit::lifter {
namespace {

/// A real that is ordered by its bits, so that no device flushes it.
template <Real T>
struct Unflushed {
  using Bits = Val<BitsOf<T>>;

  friend Bit is_nan(Unflushed a) { return (a.bits & (Format<T>::sign - 1)) > Format<T>::infinity; }
  friend Unflushed select(Bit condition, Unflushed a, Unflushed b) { return {select(condition, a.bits, b.bits)}; }
  friend Unflushed min(Unflushed a, Unflushed b) {
    return select(is_nan(b) | (~is_nan(a) & (a.rank() < b.rank())), a, b);
  }
  friend Unflushed max(Unflushed a, Unflushed b) {
    return select(is_nan(b) | (~is_nan(a) & (a.rank() > b.rank())), a, b);
  }
  Bits rank() const { return select(bits >= Format<T>::sign, ~bits, bits | Format<T>::sign); }

  Bits bits;
};

/// Compilers flush the operands of a minimum first, and it then makes no difference whether it would.
template <Real T>
bool may_be_denormal(WaveBuilder& wave, const isa::Operand& source) {
  if (ir::known(modes_of(wave).denormals<T>().value) == 3 || !source) return false;
  if (sizeof(T) != 4 || source.select != isa::Select::dword) return true;
  const U32 bits = wave.read(source);
  if (const auto constant = ir::known(bits.value)) {
    return std::fpclassify(std::bit_cast<float, uint32_t>(*constant)) == FP_SUBNORMAL;
  }
  return !ir::is_flush(as<F32>(bits).value);
}

/// `Choice` gives one of its operands. `Sources` has a T for each.
template <Real T, class... Sources, class Choice>
void add_choice_row(Rows& rows, const std::string& name, Choice) {
  const Row flushing = vector_row([](Val<Sources>... values) { return Choice()(values...); });
  const Row passing = vector_row([](Val<BitsOf<Sources>>... bits) { return Choice()(Unflushed<T>{bits}...).bits; });
  rows.add(name, [=](WaveBuilder& wave, const Instruction& i) {
    const bool passes =
        !has(wave.processor, Feature::min_max_flush) && !i.clamp && i.omod == 0 &&
        std::ranges::any_of(i.src, [&](const isa::Operand& source) { return may_be_denormal<T>(wave, source); });
    (passes ? passing : flushing)(wave, i);
  });
}

/// IEEE 754's minimum and maximum, unlike the older instructions, prefer a NaN to a number.
template <Real T>
Val<T> or_nan(Val<T> chosen, Val<T> a, Val<T> b, Val<T> c) {
  return select(unordered(a, b) | is_nan(c), from_bits<T>(Format<T>::nan), chosen);
}

template <Real T>
void add_choice_rows(Rows& rows, const std::string& type) {
  add_choice_row<T, T, T>(rows, "v_min_" + type, [](auto a, auto b) { return min(a, b); });
  add_choice_row<T, T, T>(rows, "v_max_" + type, [](auto a, auto b) { return max(a, b); });
  add_choice_row<T, T, T, T>(rows, "v_min3_" + type, [](auto a, auto b, auto c) { return min(min(a, b), c); });
  add_choice_row<T, T, T, T>(rows, "v_max3_" + type, [](auto a, auto b, auto c) { return max(max(a, b), c); });
  add_choice_row<T, T, T, T>(rows, "v_med3_" + type, [](auto a, auto b, auto c) {
    return select(is_nan(a) | is_nan(b) | is_nan(c), min(min(a, b), c), middle(a, b, c));
  });
  valu(rows, "v_minimum3_" + type, [](Val<T> a, Val<T> b, Val<T> c) { return or_nan(min(min(a, b), c), a, b, c); });
  valu(rows, "v_maximum3_" + type, [](Val<T> a, Val<T> b, Val<T> c) { return or_nan(max(max(a, b), c), a, b, c); });
}

/// The result is below 1 even where the subtraction rounds up to it.
template <Real T>
Val<T> fraction(Val<T> a) {
  const Val<T> rest = a - floor(a);
  return select(rest >= number<T>(1), from_bits<T>(bits_of(number<T>(1)) - 1), rest);
}

template <Real T>
void add_exponent_rows(Rows& rows, const std::string& type) {
  using V = Val<T>;
  using Exponent = std::conditional_t<sizeof(T) == 2, I16, I32>;
  valu(rows, "v_ldexp_" + type, [](const Modes& modes, V a, Exponent n) { return scale(modes, a, to<I32>(n)); });
  valu(rows, "v_frexp_mant_" + type, mantissa_of<T>);
  valu(rows, (sizeof(T) == 2 ? "v_frexp_exp_i16_" : "v_frexp_exp_i32_") + type,
       [](const Modes& modes, V a) { return to<Exponent>(exponent_of(modes, a)); });
}

template <>
void add_exponent_rows<float>(Rows& rows, const std::string& /*type*/) {
  valu(rows, "v_ldexp_f32",
       [](const Modes& modes, F32 a, I32 n) { return F32(evaluate(modes, Meaning::scale, {a.value, n.value})); });
  valu(rows, "v_frexp_mant_f32", function_of<Meaning::mantissa>);
  valu(rows, "v_frexp_exp_i32_f32", function_of<Meaning::exponent, I32>);
}

template <Real T>
void add_arithmetic_rows(Rows& rows, const std::string& type) {
  using V = Val<T>;
  valu(rows, "v_add_" + type, add<T>);
  valu(rows, "v_sub_" + type, [](const Modes& modes, V a, V b) { return add(modes, a, -b); });
  valu(rows, "v_subrev_" + type, [](const Modes& modes, V a, V b) { return add(modes, b, -a); });
  valu(rows, "v_mul_" + type, multiply<T>);
  for (const std::string name : {"v_fma_", "v_fmac_", "v_fma_legacy_", "v_fmamk_", "v_fmaak_"}) {
    valu(rows, name + type, fused_multiply_add<T>);
  }
  add_choice_rows<T>(rows, type);
  valu(rows, "v_floor_" + type, [](V a) { return floor(a); });
  valu(rows, "v_ceil_" + type, [](V a) { return ceil(a); });
  valu(rows, "v_trunc_" + type, [](V a) { return trunc(a); });
  valu(rows, "v_rndne_" + type, [](V a) { return round_even(a); });
  valu(rows, "v_fract_" + type, fraction<T>);
  add_exponent_rows<T>(rows, type);
}

/// In Direct3D 9, zero times anything is zero.
F32 legacy_product(const Modes& modes, F32 a, F32 b) {
  return select((a == 0) | (b == 0), F32(0), multiply(modes, a, b));
}

/// This rounds twice, and has no denormals whatever the mode.
template <Real T, auto Product = multiply<T>>
Val<T> multiply_add(const Modes& modes, Val<T> a, Val<T> b, Val<T> c) {
  return modes.flushed(add(modes, modes.flushed(Product(modes, modes.flushed(a), modes.flushed(b))), modes.flushed(c)));
}

void add_unfused_rows(Rows& rows) {
  for (const std::string name : {"v_mad_", "v_mac_", "v_madmk_", "v_madak_"}) {
    valu(rows, name + "f16", multiply_add<Half>);
    valu(rows, name + "f32", multiply_add<float>);
  }
  valu(rows, "v_mad_legacy_f16", multiply_add<Half>);  // legacy only in how it writes its register
  for (const char* name : {"v_mad_legacy_f32", "v_mac_legacy_f32"}) {
    valu(rows, name, multiply_add<float, legacy_product>);
  }
  valu(rows, "v_mul_legacy_f32", legacy_product);
  valu(rows, "v_mullit_f32", [](const Modes& modes, F32 a, F32 b, F32 c) {
    constexpr float lowest = std::numeric_limits<float>::lowest();
    return select((b > lowest) & (c > 0), legacy_product(modes, a, b), lowest);
  });
  valu(rows, "v_min_legacy_f32", [](F32 a, F32 b) { return select(a < b, a, b); });
  valu(rows, "v_max_legacy_f32", [](F32 a, F32 b) { return select(a >= b, a, b); });
}

/// Chooses by the longest of a direction's components.
F32 by_major_axis(F32 x, F32 y, F32 z, F32 if_x, F32 if_y, F32 if_z) {
  return select((fabs(z) >= fabs(x)) & (fabs(z) >= fabs(y)), if_z, select(fabs(y) >= fabs(x), if_y, if_x));
}

void add_cube_rows(Rows& rows) {
  valu(rows, "v_cubeid_f32", [](F32 x, F32 y, F32 z) {
    return by_major_axis(x, y, z, select(x < 0, F32(1), 0), select(y < 0, F32(3), 2), select(z < 0, F32(5), 4));
  });
  valu(rows, "v_cubesc_f32",
       [](F32 x, F32 y, F32 z) { return by_major_axis(x, y, z, select(x < 0, z, -z), x, select(z < 0, -x, x)); });
  valu(rows, "v_cubetc_f32", [](F32 x, F32 y, F32 z) { return by_major_axis(x, y, z, -y, select(y < 0, -z, z), -y); });
  valu(rows, "v_cubema_f32", [](F32 x, F32 y, F32 z) { return 2 * by_major_axis(x, y, z, x, y, z); });
}

}  // namespace

void add_float_rows(Rows& rows) {
  add_arithmetic_rows<Half>(rows, "f16");
  add_arithmetic_rows<float>(rows, "f32");
  add_arithmetic_rows<double>(rows, "f64");
  add_unfused_rows(rows);
  add_cube_rows(rows);
}

}  // namespace gcnkit::lifter
