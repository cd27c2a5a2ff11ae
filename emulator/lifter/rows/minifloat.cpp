// These conversions work on the bits, so a device that flushes fp32 denormals gives the same results.
#include "emulator/lifter/rows/minifloat.hpp"

#include <cmath>

#include "asm/isa/features.hpp"
#include "emulator/lifter/rows/real.hpp"

namespace gcnkit::lifter {
namespace {

using Single = Format<float>;
using Specials = Minifloat::Specials;

/// The fp32 bits of a magnitude, in which a denormal has a leading one too, and so an exponent below 1.
I32 normalised_bits(U32 magnitude) {
  constexpr int lowest_bit = Single::bias - 1 + Single::fraction_bits;
  const I32 of_denormal = as<I32>(to<F32>(as<I32>(magnitude))) - (lowest_bit << Single::fraction_bits);
  return select(magnitude < Single::smallest_normal, of_denormal, as<I32>(magnitude));
}

/// What to add to `bits` so that dropping the lowest `dropped` rounds to nearest, and ties to even.
U32 rounding_addend(U32 bits, U32 dropped) { return (U32(1) << (dropped - 1)) - 1 + (bits >> dropped & 1); }

/// The code of a finite magnitude, if the format's exponent had no upper end. A significand that rounds up to the next
/// power of two carries into the exponent, and so does a denormal that rounds up to a normal number.
U32 unbounded_code(U32 magnitude, Minifloat format, const Quantisation& how) {
  constexpr unsigned whole_significand = Single::fraction_bits + 2;  // dropping this many bits leaves 0
  const I32 bits = normalised_bits(magnitude);
  const I32 exponent = (bits >> Single::fraction_bits) + format.bias - as<I32>(how.scale);
  const U32 significand = (as<U32>(bits) & (Single::smallest_normal - 1)) | Single::smallest_normal;
  const unsigned surplus = Single::fraction_bits - format.mantissa_bits;
  const U32 underflow = as<U32>(min(max(1 - exponent, 0), whole_significand));
  const U32 dropped = min(underflow + surplus, whole_significand);
  const U32 rounded = how.random ? ((significand >> underflow) + (*how.random >> (32 - surplus))) >> surplus
                                 : (significand + rounding_addend(significand, dropped)) >> dropped;
  return select(magnitude == 0, U32(0), rounded + (as<U32>(max(exponent, 1) - 1) << format.mantissa_bits));
}

}  // namespace

Minifloat fp8_of(const Processor& processor) {
  return has(processor, Feature::fp8_without_negative_zero) ? e4m3_fnuz : e4m3;
}
Minifloat bf8_of(const Processor& processor) {
  return has(processor, Feature::fp8_without_negative_zero) ? e5m2_fnuz : e5m2;
}

F32 decode(U32 code, Minifloat format) {
  const U32 magnitude = code & (format.sign() - 1), sign = code & format.sign();
  const U32 normal = (magnitude << (Single::fraction_bits - format.mantissa_bits)) +
                     ((Single::bias - format.bias) << Single::fraction_bits);
  const float unit = std::ldexp(1.0F, 1 - format.bias - static_cast<int>(format.mantissa_bits));
  U32 bits = select(magnitude < 1U << format.mantissa_bits, bits_of(to<F32>(as<I32>(magnitude)) * unit), normal);
  switch (format.specials) {
    case Specials::none: break;
    case Specials::ieee:
      bits = select(magnitude > format.largest() + 1, U32(Single::nan),
                    select(magnitude > format.largest(), U32(Single::infinity), bits));
      break;
    case Specials::one_nan: bits = select(magnitude > format.largest(), U32(Single::nan), bits); break;
    case Specials::unsigned_zero: bits = select((sign | magnitude) == format.sign(), U32(Single::nan), bits); break;
  }
  return from_bits<float>(bits | sign << (32 - format.bits()));
}

U32 encode(F32 value, Minifloat format, const Quantisation& how) {
  const U32 magnitude = bits_of(value) & ~Single::sign;
  const U32 sign = bits_of(value) >> (32 - format.bits()) & format.sign();
  // The code after the largest number is infinity if there is one, and else NaN.
  const U32 highest = format.largest() + to<U32>(~how.saturates & (format.specials != Specials::none));
  const U32 code = select(magnitude == Single::infinity, highest, min(unbounded_code(magnitude, format, how), highest));
  const Bit is_undefined = (magnitude > Single::infinity) | (how.scale == nan_scale);
  if (format.specials == Specials::unsigned_zero) {
    return select(is_undefined, U32(format.sign()), select(code == 0, code, sign | code));
  }
  const uint32_t quiet = 1U << (format.mantissa_bits - 1);
  const uint32_t nan = format.specials == Specials::ieee ? format.largest() + 1 + quiet : format.sign() - 1;
  return sign | select(is_undefined, U32(nan), code);
}

U32 to_bfloat16(F32 value, const std::optional<U32>& random) {
  const U32 bits = bits_of(value);
  return select(is_nan(value), bits | Single::quiet, bits + (random ? *random >> 16 : rounding_addend(bits, 16))) >> 16;
}

}  // namespace gcnkit::lifter
