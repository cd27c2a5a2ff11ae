// The helpers around a Newton-Raphson division. v_div_scale moves the operands away from the ends of the range and
// says in a mask whether that changed the quotient; v_div_fmas takes the last step and undoes the change; v_div_fixup
// supplies the special cases.
#include "emulator/lifter/rows/alu.hpp"

namespace gcnkit::lifter {
namespace {

template <Real T>
constexpr int shift = sizeof(T) == 4 ? 64 : 128;

/// Whether the operands are so near 1 that they need no scaling and no special case.
template <Real T>
Bit are_moderate(Val<T> denominator, Val<T> numerator) {
  constexpr int reach = sizeof(T) == 2 ? 7 : sizeof(T) == 4 ? 47 : 383;
  return is_within(fabs(denominator), reach) & is_within(fabs(numerator), reach);
}

/// `value` is one of the other two. Where the quotient is tiny and the denominator huge, the manuals scale the
/// denominator up; that would overflow, and v_div_fmas expects it to go down.
template <Real T>
std::pair<Val<T>, Bit> prescale_any(Val<T> value, Val<T> denominator, Val<T> numerator) {
  constexpr int bias = Format<T>::bias;
  const Bit huge_quotient = biased_exponent(numerator) - biased_exponent(denominator) >= (sizeof(T) == 4 ? 96 : 768);
  const Bit tiny_denominator = biased_exponent(denominator) == 0;
  const Bit huge_denominator = fabs(denominator) > power_of_two<T>(bias - 1);
  const Bit tiny_quotient = decompose(numerator).second - decompose(denominator).second <= 1 - bias;
  const Bit tiny_numerator = biased_exponent(numerator) <= (sizeof(T) == 4 ? 23 : 53);
  const auto only = [&](Val<T> scaled, int by) { return select(value == scaled, I32(by), 0); };

  I32 by = select(tiny_quotient, only(numerator, shift<T>), select(tiny_numerator, I32(shift<T>), 0));
  by = select(huge_denominator, select(tiny_quotient, only(denominator, -shift<T>), -shift<T>), by);
  by = select(huge_quotient, only(denominator, shift<T>), select(tiny_denominator, I32(shift<T>), by));
  const Bit has_zero = (numerator == 0) | (denominator == 0);
  return {select(has_zero, from_bits<T>(Format<T>::nan), value * power_of_two<T>(by)),
          ~has_zero & (huge_quotient | (tiny_quotient & ~tiny_denominator))};
}

template <Real T>
std::pair<Val<T>, Bit> prescale(const Modes& modes, Val<T> value, Val<T> denominator, Val<T> numerator) {
  const Bit moderate = are_moderate(denominator, numerator);
  return {modes.usually(moderate, value, [&] { return prescale_any(value, denominator, numerator).first; }),
          modes.usually(moderate, Bit(false), [&] { return prescale_any(value, denominator, numerator).second; })};
}

/// A quotient that was scaled down is still large, and one that was scaled up still small.
template <Real T>
I32 postscale(Val<T> quotient, Bit was_scaled) {
  return select(was_scaled, select(fabs(quotient) >= 2, I32(shift<T>), -shift<T>), 0);
}

F32 finish_single(const Modes& modes, F32 a, F32 b, F32 c, Bit was_scaled) {
  const F64 sum = sum_rounded_to_odd(to<F64>(a) * to<F64>(b), to<F64>(c));
  return narrow<float>(sum * power_of_two<double>(postscale(c, was_scaled)), modes.rounding<float>());
}

/// A denormal result is rounded twice, which goes wrong only where the first rounding made a tie.
F64 finish_double(const Modes& modes, F64 a, F64 b, F64 c, Bit was_scaled) {
  const F64 sum = fused_multiply_add(modes, a, b, c);
  const F64 factor = power_of_two<double>(postscale(c, was_scaled));
  const F64 half_step = 0x1p-1074 * 0x1p127;
  const Bit is_tie = (factor < 1) & (fabs(sum - sum * factor * 0x1p128) == half_step);
  const F64 error = fma_error(a, b, c, sum);
  return select(is_tie & (error != 0), sum + copysign(half_step, error), sum) * factor;
}

template <Real T>
Val<T> fix_up_any(Val<T> quotient, Val<T> denominator, Val<T> numerator) {
  using Is = Format<T>;
  const Val<T> zero = number<T>(0);
  const auto quiet = [](Val<T> nan) { return from_bits<T>(bits_of(nan) | Is::quiet); };
  const Bit underflows = biased_exponent(numerator) - biased_exponent(denominator) < -Is::bias - int{Is::fraction_bits};
  const Bit is_large = (denominator == zero) | is_infinite(numerator);
  const Bit is_small = is_infinite(denominator) | (numerator == zero);
  const Bit overflows = ~is_small & ~underflows & ~is_finite(quotient);
  const Val<T> size =
      select(is_large | overflows, from_bits<T>(Is::infinity), select(is_small | underflows, zero, quotient));
  Val<T> result = copysign(size, from_bits<T>(bits_of(denominator) ^ bits_of(numerator)));
  result = select(is_large & is_small, from_bits<T>(Is::sign | Is::nan), result);
  return select(is_nan(numerator), quiet(numerator), select(is_nan(denominator), quiet(denominator), result));
}

template <Real T>
Val<T> fix_up(const Modes& modes, Val<T> quotient, Val<T> denominator, Val<T> numerator) {
  return modes.usually(are_moderate(denominator, numerator) & is_finite(quotient),
                       copysign(quotient, from_bits<T>(bits_of(denominator) ^ bits_of(numerator))),
                       [&] { return fix_up_any(quotient, denominator, numerator); });
}

/// Its sources keep their denormals, and VCC is a fourth.
template <Real T>
Row finishing_row(Val<T> (*finish)(const Modes&, Val<T>, Val<T>, Val<T>, Bit)) {
  return [finish](WaveBuilder& wave, const Instruction& instruction) {
    VectorAlu alu(wave, instruction);
    const auto source = [&](unsigned i) { return from_bits<T>(Val<BitsOf<T>>(alu.source(i, type_of<BitsOf<T>>()))); };
    const Val<T> a = source(0), b = source(1), c = source(2);
    const Bit was_scaled = wave.read_mask(WaveBuilder::vcc_pair);
    write_results(alu, alu.modes.usually(~was_scaled, fused_multiply_add(alu.modes, a, b, c),
                                         [&] { return finish(alu.modes, a, b, c, was_scaled); }));
  };
}

}  // namespace

void add_division_rows(Rows& rows) {
  valu(rows, "v_div_scale_f32", prescale<float>);
  valu(rows, "v_div_scale_f64", prescale<double>);
  rows.add("v_div_fmas_f32", finishing_row(finish_single));
  rows.add("v_div_fmas_f64", finishing_row(finish_double));
  for (const char* name : {"v_div_fixup_f16", "v_div_fixup_legacy_f16"}) valu(rows, name, fix_up<Half>);
  valu(rows, "v_div_fixup_f32", fix_up<float>);
  valu(rows, "v_div_fixup_f64", fix_up<double>);
}

}  // namespace gcnkit::lifter
