// Reciprocals, roots, exponentials and sines. The hardware's are approximate; these are within one unit in the last
// place. The reciprocals refine a device's own estimate, and the others give the same bits on every device.
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <string>

#include "asm/isa/features.hpp"
#include "emulator/lifter/rows/alu.hpp"
#include "emulator/lifter/rows/meanings.hpp"

namespace gcnkit::lifter {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

/// The sum of coefficient(n) * x ^ n, for n below `terms`.
template <class V, class Coefficient>
V series(V x, int terms, Coefficient coefficient) {
  V sum = coefficient(terms - 1);
  for (int n = terms - 2; n >= 0; --n) sum = fma(sum, x, coefficient(n));
  return sum;
}

constexpr double inverse_factorial(int n) { return n <= 1 ? 1 : inverse_factorial(n - 1) / n; }

// The coefficients of exp2 and log2 are minimax fits, each rounded to fp32 before the later ones were fitted. Both
// functions take denormals for zeros and give none, whatever the mode is.

F32 exp2(F32 a) { return select(a < -126, F32(0), select(a < 128, exp2_in_range(a), a + infinity)); }

/// With a mantissa of 1 + f near 1, the polynomial is what f / ln 2 misses of its logarithm.
F32 log2(const Modes& /*modes*/, F32 a) {
  constexpr std::array coefficients{0x1.49db6cp-26F, -0x1.715470p-1F, 0x1.ec7096p-2F, -0x1.715afep-2F,
                                    0x1.277ec6p-2F,  -0x1.eaa190p-3F, 0x1.a2dd48p-3F, -0x1.881206p-3F,
                                    0x1.7eb0cep-3F,  -0x1.c1eb4ep-4F};
  constexpr float least_normal = std::numeric_limits<float>::min();
  const I32 exponent = as<I32>(bits_of(a) - bits_of(F32(std::numbers::sqrt2_v<float> / 2))) >> 23;
  const F32 f = as<F32>(as<I32>(a) - (exponent << 23)) - 1;
  const F32 rest = f * series(f, coefficients.size(), [&](int n) { return coefficients[n]; });
  const F32 usual = fma(f, std::numbers::log2e_v<float>, rest) + to<F32>(exponent);
  return select(fabs(a) < least_normal, F32(-infinity),
                select(a < 0, F32(not_a_number), select(a < infinity, usual, a)));
}

/// The angle is at most a quarter of a turn.
F32 sine_near_zero(F64 turns) {
  const F64 x = turns * (2 * std::numbers::pi);
  return to<F32>(x * series(-(x * x), 8, [](int n) { return inverse_factorial(2 * n + 1); }));
}

F32 sine(const Modes& /*modes*/, F32 turns) {
  const F64 rest = to<F64>(turns - round_even(turns));
  const F64 folded = select(fabs(rest) > 0.25, copysign(F64(0.5), rest) - rest, rest);
  return select(turns == 0, turns, sine_near_zero(folded));
}

F32 cosine(const Modes& /*modes*/, F32 turns) {
  return sine_near_zero(0.25 - to<F64>(fabs(turns - round_even(turns))));
}

template <Real T>
Bit is_near(Val<T> error) {
  return fabs(error) < 0x1p-16;
}

/// An estimate that is far out is one of the special cases. In fp32 it is right as it is, and in fp64 the exact way
/// is taken, for the sake of denormals.
template <Real T, class Exact>
Val<T> settle(const Modes& modes, Val<T> guess, Val<T> error, Val<T> refined, Exact exact) {
  return sizeof(T) == 4 ? select(is_near(error), refined, guess) : modes.usually(is_near(error), refined, exact);
}

/// The guess, its error and the refined value. One term of a series doubles an estimate's good bits, which is enough
/// for fp32, and two terms triple them.
template <Real T>
std::array<Val<T>, 3> refine_reciprocal(const Modes& modes, Val<T> a) {
  const Val<T> guess(modes.device.estimate(Estimate::reciprocal, a.value));
  const Val<T> error = fma(-a, guess, 1);
  return {guess, error, fma(guess, sizeof(T) == 4 ? error : fma(error, error, error), guess)};
}

template <Real T>
Val<T> reciprocal(const Modes& modes, Val<T> a) {
  if (modes.device.has_exact_reals()) return sizeof(T) == 4 ? modes.flushed(1 / modes.flushed(a)) : 1 / a;
  const auto [guess, error, refined] = refine_reciprocal(modes, a);
  return settle(modes, guess, error, refined, [&] { return 1 / a; });
}

template <Real T>
Val<T> reciprocal_root(const Modes& modes, Val<T> a) {
  const Val<T> guess(modes.device.estimate(Estimate::reciprocal_root, a.value));
  const Val<T> error = fma(-(a * guess * 0.5), guess, 0.5);
  return settle(modes, guess, error, fma(guess, sizeof(T) == 4 ? error : fma(error * 1.5, error, error), guess),
                [&] { return 1 / sqrt(a); });
}

template <Real T>
Val<T> clamped(Val<T> a) {
  return from_bits<T>(bits_of(a) - to<Val<BitsOf<T>>>(is_infinite(a)));
}

F32 zero_for_infinity(F32 a) { return select(is_infinite(a), copysign(F32(0), a), a); }

template <F32 (*Function)(const Modes&, F32)>
F16 half(const Modes& modes, F16 a) {
  return to<F16>(Function(modes, to<F32>(a)));
}

template <F32 (*Function)(const Modes&, F32)>
void add_function(Rows& rows, const std::string& name) {
  valu(rows, name + "_f16", half<Function>);
  valu(rows, name + "_f32", Function);
  valu(rows, name + "_clamp_f32", [](const Modes& modes, F32 a) { return clamped(Function(modes, a)); });
}

/// Some processors take any angle beyond 256 turns for 0.
template <F32 (*Function)(const Modes&, F32)>
void add_trigonometric(Rows& rows, const std::string& name) {
  valu(rows, name + "_f16", half<Function>);
  const Row any = vector_row(Function);
  const Row near = vector_row(
      [](const Modes& modes, F32 a) { return Function(modes, select(is_finite(a) & (fabs(a) > 256), F32(0), a)); });
  rows.add(name + "_f32", [=](WaveBuilder& wave, const Instruction& i) {
    (has(wave.processor, Feature::wide_trigonometry) ? any : near)(wave, i);
  });
}

/// 53 bits of 2/pi, from where a large angle needs them to be reduced.
F64 two_over_pi_segment(const Modes& modes, F64 angle, U32 segment) {
  constexpr std::array<uint64_t, 19> two_over_pi = {
      0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
      0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
      0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
      0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b0000};  // the hardware has 1,200 bits
  const I32 exponent = biased_exponent(angle);
  const U32 skipped = 53 * (segment & 31) + as<U32>(max(exponent - 1077, 0));
  U64 first = 0, second = 0;
  for (unsigned i = 0; i < two_over_pi.size(); ++i) {
    first = select((skipped >> 6) == i, U64(two_over_pi[i]), first);
    second = select((skipped >> 6) + 1 == i, U64(two_over_pi[i]), second);
  }
  const U64 bits = (first << skipped | second >> 1 >> ~skipped) >> 11;
  return scale(modes, to<F64>(as<I64>(bits)), select(exponent >= 1968, I32(128 - 53), -53) - as<I32>(skipped));
}

}  // namespace

F32 exp2_in_range(F32 a) {
  constexpr std::array coefficients{1.0F,           0x1.62e430p-1F,  0x1.ebfbdcp-3F, 0x1.c6af7ap-5F,
                                    0x1.3b2dd2p-7F, 0x1.5f094ap-10F, 0x1.417ab0p-13F};
  const F32 shifted = a + 0x1.8p23F;  // its low bits are the nearest whole number
  const F32 power = series(a - (shifted - 0x1.8p23F), coefficients.size(), [&](int n) { return coefficients[n]; });
  return as<F32>(bits_of(power) + (bits_of(shifted) << Format<float>::fraction_bits));
}

std::pair<F32, Bit> usual_reciprocal(const Modes& modes, F32 a) {
  const auto [guess, error, refined] = refine_reciprocal(modes, a);
  return {refined, is_near(error)};
}

ir::Value spell_out(const Modes& modes, Meaning what, const ir::Values& operands) {
  const F32 a(operands[0]);
  switch (what) {
    case Meaning::reciprocal: return reciprocal(modes, a).value;
    case Meaning::root: return sqrt(modes.flushed(a)).value;  // A denormal counts as 0 in any mode.
    case Meaning::exp2: return exp2(a).value;
    case Meaning::mantissa: return mantissa_of(modes, a).value;
    case Meaning::exponent: return exponent_of(modes, a).value;
    case Meaning::scale: break;
  }
  return scale(modes, a, I32(operands[1])).value;
}

void add_transcendental_rows(Rows& rows) {
  add_function<function_of<Meaning::reciprocal>>(rows, "v_rcp");
  add_function<function_of<Meaning::root>>(rows, "v_sqrt");
  add_function<reciprocal_root<float>>(rows, "v_rsq");
  add_function<function_of<Meaning::exp2>>(rows, "v_exp");
  add_function<log2>(rows, "v_log");
  add_trigonometric<sine>(rows, "v_sin");
  add_trigonometric<cosine>(rows, "v_cos");
  valu(rows, "v_rcp_iflag_f32", reciprocal<float>);
  valu(rows, "v_exp_legacy_f32", function_of<Meaning::exp2>);
  valu(rows, "v_log_legacy_f32", log2);
  valu(rows, "v_rcp_legacy_f32", [](const Modes& m, F32 a) { return zero_for_infinity(reciprocal(m, a)); });
  valu(rows, "v_rsq_legacy_f32", [](const Modes& m, F32 a) { return zero_for_infinity(reciprocal_root(m, a)); });
  valu(rows, "v_rcp_f64", reciprocal<double>);
  valu(rows, "v_sqrt_f64", [](F64 a) { return sqrt(a); });
  valu(rows, "v_rsq_f64", reciprocal_root<double>);
  valu(rows, "v_rcp_clamp_f64", [](const Modes& m, F64 a) { return clamped(reciprocal(m, a)); });
  valu(rows, "v_rsq_clamp_f64", [](const Modes& m, F64 a) { return clamped(reciprocal_root(m, a)); });
  valu(rows, "v_trig_preop_f64", two_over_pi_segment);
}

}  // namespace gcnkit::lifter
