#include "emulator/lifter/rows/real.hpp"

namespace gcnkit::lifter {
namespace {

/// A sum and what its rounding lost.
template <Real T>
std::pair<Val<T>, Val<T>> two_sum(Val<T> a, Val<T> b) {
  const Val<T> sum = a + b;
  const Val<T> b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

template <Real T>
Val<T> next_toward(Val<T> value, Bit down) {
  using Bits = Val<BitsOf<T>>;
  return from_bits<T>(bits_of(value) + select(down == is_negative(value), Bits(1), ~Bits(0)));
}

/// `error` has the sign of the exact result less the nearest, or is NaN if there is nothing to correct.
template <Real T, Real E>
Val<T> redirect(Val<T> nearest, Val<E> error, U32 rounding) {
  const Bit above = error > 0, below = error < 0;
  const Bit inward = select(is_negative(nearest), above, below);
  const Bit moves =
      ((rounding == upward) & above) | ((rounding == downward) & below) | ((rounding == toward_zero) & inward);
  return select(moves, next_toward(nearest, below), nearest);
}

template <Real T, class Directed>
Val<T> by_rounding(U32 rounding, Val<T> nearest, Directed directed) {
  return branch(rounding == to_nearest, [&] { return nearest; }, directed);
}

/// Terms that cancel give -0 when rounding down.
template <Real T>
Val<T> with_sign_of_zero(Val<T> sum, Val<T> a, Val<T> b, U32 rounding) {
  return select((rounding == downward) & (a == -b) & (is_negative(a) != is_negative(b)), -fabs(sum), sum);
}

template <Real T>
Val<T> narrow_sum(Wider<T> a, Wider<T> b, U32 rounding) {
  return narrow<T>(with_sign_of_zero(sum_rounded_to_odd(a, b), a, b, rounding), rounding);
}

/// An infinity that finite operands gave lies beyond the exact result.
F64 or_overflow(F64 error, F64 nearest, Bit finite_operands) {
  return select(finite_operands & is_infinite(nearest), -nearest, error);
}

/// The error of a tiny product would itself underflow, so it is found in a larger scale.
F64 product_error(F64 a, F64 b, F64 nearest) {
  const F64 boost = select(fabs(nearest) < 0x1p-900, F64(0x1p550), 1);
  return fma(a * boost, b * boost, -(nearest * boost * boost));
}

/// Each factor but the last is exact, or else the result is 0 or infinite anyway.
F64 scale_in_steps(F64 value, I32 exponent) {
  constexpr int longest_down = 1022 - 53, longest_up = 1023;
  for (int step = 0; step < 2; ++step) {
    const I32 part = select(exponent > longest_up, I32(longest_up), select(exponent < -1022, I32(-longest_down), 0));
    value = value * power_of_two<double>(part);
    exponent = exponent - part;
  }
  return value * power_of_two<double>(min(max(exponent, -1022), longest_up));
}

}  // namespace

template <Real T>
Val<T> sum_rounded_to_odd(Val<T> a, Val<T> b) {
  const auto [sum, lost] = two_sum(a, b);
  return select(((lost < 0) | (lost > 0)) & ((bits_of(sum) & 1) == 0), next_toward(sum, lost < 0), sum);
}

// The method is from Boldo and Muller, "Exact and approximated error of the FMA".
F64 fma_error(F64 a, F64 b, F64 c, F64 nearest) {
  const F64 product = a * b;
  const auto [low_sum, low_lost] = two_sum(c, fma(a, b, -product));
  const auto [sum, lost] = two_sum(product, low_sum);
  return ((sum - nearest) + lost) + low_lost;
}

template <Real T>
Val<T> narrow(Wider<T> value, U32 rounding) {
  const auto nearest = to<Val<T>>(value);
  return by_rounding(rounding, nearest, [&] { return redirect(nearest, value - to<Wider<T>>(nearest), rounding); });
}

template <Real T>
Val<T> add(const Modes& modes, Val<T> a, Val<T> b) {
  const U32 rounding = modes.rounding<T>();
  return by_rounding(rounding, a + b, [&] {
    if constexpr (sizeof(T) == 8) {
      const auto [sum, lost] = two_sum(a, b);
      return redirect(with_sign_of_zero(sum, a, b, rounding), or_overflow(lost, sum, is_finite(a) & is_finite(b)),
                      rounding);
    } else {
      return narrow_sum<T>(to<Wider<T>>(a), to<Wider<T>>(b), rounding);
    }
  });
}

template <Real T>
Val<T> multiply(const Modes& modes, Val<T> a, Val<T> b) {
  const U32 rounding = modes.rounding<T>();
  return by_rounding(rounding, a * b, [&] {
    if constexpr (sizeof(T) == 8) {
      return redirect(a * b, product_error(a, b, a * b), rounding);
    } else {
      return narrow<T>(to<Wider<T>>(a) * to<Wider<T>>(b), rounding);
    }
  });
}

template <Real T>
Val<T> fused_multiply_add(const Modes& modes, Val<T> a, Val<T> b, Val<T> c) {
  const U32 rounding = modes.rounding<T>();
  if constexpr (sizeof(T) == 2) {  // a device without fp16 would round twice
    return narrow_sum<T>(to<F32>(a) * to<F32>(b), to<F32>(c), rounding);
  } else {
    const Val<T> nearest = fma(a, b, c);
    return by_rounding(rounding, nearest, [&] {
      if constexpr (sizeof(T) == 8) {
        const F64 error = or_overflow(fma_error(a, b, c, nearest), nearest, is_finite(a) & is_finite(b) & is_finite(c));
        return redirect(select(nearest == 0, with_sign_of_zero(nearest, a * b, c, rounding), nearest), error, rounding);
      } else {
        return narrow_sum<T>(to<F64>(a) * to<F64>(b), to<F64>(c), rounding);
      }
    });
  }
}

template <Real T>
Val<T> scale_far(const Modes& modes, Val<T> value, I32 exponent) {
  const int reach = 3 * Format<T>::bias;  // takes any finite value to 0 or infinity
  exponent = min(max(exponent, -reach), reach);
  const U32 rounding = modes.rounding<T>();
  if constexpr (sizeof(T) == 8) {
    const F64 nearest = scale_in_steps(value, exponent);
    return by_rounding(rounding, nearest,
                       [&] { return redirect(nearest, value - scale_in_steps(nearest, -exponent), rounding); });
  } else {
    return narrow<T>(to<Wider<T>>(value) * power_of_two<typename Wider<T>::Scalar>(exponent), rounding);
  }
}

template <Real T>
Val<T> scale(const Modes& modes, Val<T> value, I32 exponent) {
  if (modes.device_splits(value) && ir::known(modes.rounding<T>().value) == to_nearest) {
    return Val<T>(modes.device.real_part(RealPart::scaled, {value.value, ir::spread(exponent.value)}));
  }
  const Bit one_factor = as<U32>(exponent + (Format<T>::bias - 1)) < 2 * Format<T>::bias;
  return modes.usually(one_factor, multiply(modes, value, power_of_two<T>(exponent)),
                       [&] { return scale_far(modes, value, exponent); });
}

template F32 sum_rounded_to_odd(F32, F32);
template F64 sum_rounded_to_odd(F64, F64);
template F16 narrow<Half>(F32, U32);
template F32 narrow<float>(F64, U32);
template F16 add(const Modes&, F16, F16);
template F32 add(const Modes&, F32, F32);
template F64 add(const Modes&, F64, F64);
template F16 multiply(const Modes&, F16, F16);
template F32 multiply(const Modes&, F32, F32);
template F64 multiply(const Modes&, F64, F64);
template F16 fused_multiply_add(const Modes&, F16, F16, F16);
template F32 fused_multiply_add(const Modes&, F32, F32, F32);
template F64 fused_multiply_add(const Modes&, F64, F64, F64);
template F32 scale_far(const Modes&, F32, I32);
template F16 scale(const Modes&, F16, I32);
template F32 scale(const Modes&, F32, I32);
template F64 scale(const Modes&, F64, I32);

}  // namespace gcnkit::lifter
