// Integers that stand for the numbers from 0 or -1 to 1.
#pragma once

#include "emulator/lifter/rows/real.hpp"

namespace gcnkit::lifter {

/// The nearest integer within the bounds, and 0 for NaN.
inline I32 round_within(F32 value, F32 lowest, F32 highest) {
  return select(is_nan(value), I32(0), to<I32>(round_even(min(max(value, lowest), highest))));
}

/// `one` is the integer that stands for 1. The product is exact in fp64.
inline I64 to_normalised(F32 value, F32 lowest, U32 one) {
  const F32 bounded = select(is_nan(value), F32(0), min(max(value, lowest), 1));
  return to<I64>(round_even(to<F64>(bounded) * to<F64>(one)));
}

}  // namespace gcnkit::lifter
