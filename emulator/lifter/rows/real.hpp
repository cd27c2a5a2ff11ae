// Floating-point formats, the MODE register, and rounding in its four directions.
//
// The devices only round to nearest. For another direction, the nearest result moves by one unit in the last place if
// the exact one lies on that side of it. fp16 and fp32 learn the side from a wider format; fp64 computes its error.
#pragma once

#include <utility>

#include "asm/isa/descriptor.hpp"
#include "emulator/lifter/primitive.hpp"

namespace gcnkit::lifter {

template <Real T>
struct Format {
  using Bits = BitsOf<T>;
  static constexpr unsigned fraction_bits = sizeof(T) == 2 ? 10 : sizeof(T) == 4 ? 23 : 52;
  static constexpr int bias = sizeof(T) == 2 ? 15 : sizeof(T) == 4 ? 127 : 1023;
  static constexpr Bits sign = Bits{1} << (8 * sizeof(T) - 1);
  static constexpr Bits smallest_normal = Bits{1} << fraction_bits;
  static constexpr Bits infinity = sign - smallest_normal;
  static constexpr Bits quiet = smallest_normal / 2;
  static constexpr Bits nan = infinity | quiet;
};

/// Holds the product of any two T exactly.
template <Real T>
using Wider = Val<std::conditional_t<sizeof(T) == 2, float, double>>;

template <Real T>
Val<BitsOf<T>> bits_of(Val<T> value) {
  return as<Val<BitsOf<T>>>(value);
}

template <Real T>
Val<T> from_bits(Val<BitsOf<T>> bits) {
  return as<Val<T>>(bits);
}

/// A constant that T holds exactly.
template <Real T>
Val<T> number(double value) {
  return to<Val<T>>(F64(value));
}

template <Real T>
Bit is_nan(Val<T> value) {
  return unordered(value, value);
}

template <Real T>
Bit is_finite(Val<T> value) {
  return (bits_of(value) & Format<T>::infinity) != Format<T>::infinity;
}

template <Real T>
Bit is_infinite(Val<T> value) {
  return bits_of(fabs(value)) == Format<T>::infinity;
}

template <Real T>
Bit is_negative(Val<T> value) {
  return (bits_of(value) & Format<T>::sign) != 0;
}

template <Real T>
I32 biased_exponent(Val<T> value) {
  return to<I32>((bits_of(value) & Format<T>::infinity) >> Format<T>::fraction_bits);
}

/// The exponent must be that of a normal number.
template <Real T>
Val<T> power_of_two(I32 exponent) {
  return from_bits<T>(to<Val<BitsOf<T>>>(exponent + Format<T>::bias) << Format<T>::fraction_bits);
}

/// Whether the value lies between 2 ^ -reach and 2 ^ reach.
template <Real T>
Bit is_within(Val<T> value, int reach) {
  return (value >= power_of_two<T>(-reach)) & (value <= power_of_two<T>(reach));
}

template <Real T>
Val<T> flush_denormal(Val<T> value) {
  const auto bits = bits_of(value);
  return from_bits<T>(select((bits & Format<T>::infinity) == 0, bits & Format<T>::sign, bits));
}

template <Real T>
Val<T> flush_if(Bit condition, Val<T> value) {
  return ir::known(condition.value) == 0 ? value : select(condition, flush_denormal(value), value);
}

/// As a row's first parameter, this gives it the MODE register, which is a constant in most kernels.
class Modes {
 public:
  Modes(Primitives& device, Bit exec, U32 bits, bool device_flushes_f32)
      : device(device), exec_(exec), bits_(bits), device_flushes_f32_(device_flushes_f32) {}

  U32 field(isa::BitField which) const { return bit_field(bits_, which.shift, which.width); }
  Bit flag(isa::BitField which) const { return field(which) != 0; }

  template <Real T>
  U32 rounding() const {
    return field(sizeof(T) == 4 ? isa::mode::round_32 : isa::mode::round_16_64);
  }
  /// Bit 0 allows denormal inputs, and bit 1 denormal results.
  template <Real T>
  U32 denormals() const {
    return field(sizeof(T) == 4 ? isa::mode::denormals_32 : isa::mode::denormals_16_64);
  }

  template <Real T>
  Val<T> input(Val<T> value) const {
    return device_flushes<T>() ? flushed(value) : flush_if((denormals<T>() & 1) == 0, value);
  }
  template <Real T>
  Val<T> result(Val<T> value) const {
    return device_flushes<T>() ? flushed(value) : flush_if((denormals<T>() & 2) == 0, value);
  }
  /// Flushes whatever the mode, for the instructions that never have denormals.
  template <Real T>
  Val<T> flushed(Val<T> value) const {
    return device_flushes<T>() ? intrinsic<ir::Function::canonicalize>(value) : flush_denormal(value);
  }

  /// Gives `quick` in the lanes where `holds` does. The careful way is only taken if an active lane needs it.
  template <class V, class Careful>
  V usually(Bit holds, V quick, Careful careful) const {
    return branch(
        device.any(exec_ & ~holds), [&] { return select(holds, quick, careful()); }, [&] { return quick; },
        ir::Odds::nearly_never);
  }

  /// Whether Primitives::real_part() takes the value.
  template <Real T>
  bool device_splits(Val<T> value) const {
    return sizeof(T) >= 4 && device.has_exact_reals() && ir::is_vector(value.value);
  }

  Bit exec() const { return exec_; }

  Primitives& device;

 private:
  template <Real T>
  bool device_flushes() const {
    return sizeof(T) == 4 && device_flushes_f32_;
  }

  Bit exec_;
  U32 bits_;
  bool device_flushes_f32_;
};

enum Rounding : uint32_t { to_nearest, upward, downward, toward_zero };

/// Rounds a wider value.
template <Real T>
Val<T> narrow(Wider<T> value, U32 rounding);

template <Real T>
Val<T> add(const Modes& modes, Val<T> a, Val<T> b);
template <Real T>
Val<T> multiply(const Modes& modes, Val<T> a, Val<T> b);
template <Real T>
Val<T> fused_multiply_add(const Modes& modes, Val<T> a, Val<T> b, Val<T> c);
/// value * 2 ^ exponent
template <Real T>
Val<T> scale(const Modes& modes, Val<T> value, I32 exponent);
/// The same with no branch, which is slower if the exponent is that of a normal number.
template <Real T>
Val<T> scale_far(const Modes& modes, Val<T> value, I32 exponent);

/// a + b, with its last bit set if it is inexact. Narrowing that is as good as narrowing the exact sum.
template <Real T>
Val<T> sum_rounded_to_odd(Val<T> a, Val<T> b);

/// Has the sign of a * b + c - nearest, where `nearest` is the fused result.
F64 fma_error(F64 a, F64 b, F64 c, F64 nearest);

/// What frexp gives for a finite value other than 0.
template <Real T>
std::pair<Val<T>, I32> decompose(Val<T> value) {
  constexpr int boost = Format<T>::fraction_bits + 1;
  const Bit is_denormal = biased_exponent(value) == 0;
  const Val<T> normal = select(is_denormal, value * power_of_two<T>(boost), value);
  const auto fraction = bits_of(normal) & static_cast<BitsOf<T>>(~Format<T>::infinity);
  return {from_bits<T>(fraction | bits_of(number<T>(0.5))),
          biased_exponent(normal) - (Format<T>::bias - 1) - select(is_denormal, I32(boost), 0)};
}

template <Real T>
Bit has_exponent(Val<T> a) {
  return is_finite(a) & (a != number<T>(0));
}

template <Real T>
Val<T> mantissa_of(const Modes& modes, Val<T> a) {
  if (modes.device_splits(a)) return Val<T>(modes.device.real_part(RealPart::fraction, {a.value}));
  return select(has_exponent(a), decompose(a).first, a);
}

template <Real T>
I32 exponent_of(const Modes& modes, Val<T> a) {
  if (modes.device_splits(a)) return I32(modes.device.real_part(RealPart::exponent, {a.value}));
  return select(has_exponent(a), decompose(a).second, 0);
}

/// The nearest integer within the bounds, and 0 for NaN.
inline I32 round_within(F32 value, F32 lowest, F32 highest) {
  return select(is_nan(value), I32(0), to<I32>(round_even(min(max(value, lowest), highest))));
}

/// A normalised integer stands for a number from 0 or -1 to 1, and `one` for 1. The product is exact in fp64.
inline I64 to_normalised(F32 value, F32 lowest, U32 one) {
  const F32 bounded = select(is_nan(value), F32(0), min(max(value, lowest), 1));
  return to<I64>(round_even(to<F64>(bounded) * to<F64>(one)));
}

}  // namespace gcnkit::lifter
