// The floating-point formats that no device computes in: those of 8, 6 and 4 bits, and bfloat16.
#pragma once

#include <optional>

#include <gcnkit/target.hpp>

#include "emulator/lifter/value.hpp"

namespace gcnkit::lifter {

/// A sign, an exponent and a mantissa, with denormals.
struct Minifloat {
  enum class Specials : uint8_t {
    none,           ///< Every code is a number.
    ieee,           ///< The highest exponent holds the infinities and the NaNs.
    one_nan,        ///< The highest magnitude is NaN, and there is no infinity.
    unsigned_zero,  ///< The code of -0 is NaN, and there is no infinity.
  };

  unsigned exponent_bits;
  unsigned mantissa_bits;
  int bias;
  Specials specials;

  constexpr unsigned bits() const { return 1 + exponent_bits + mantissa_bits; }
  constexpr uint32_t sign() const { return 1U << (bits() - 1); }
  /// The code of the largest finite number.
  constexpr uint32_t largest() const {
    return sign() - 1 - (specials == Specials::ieee ? 1U << mantissa_bits : specials == Specials::one_nan ? 1 : 0);
  }
  bool operator==(const Minifloat&) const = default;
};

inline constexpr Minifloat e4m3{4, 3, 7, Minifloat::Specials::one_nan};
inline constexpr Minifloat e5m2{5, 2, 15, Minifloat::Specials::ieee};
inline constexpr Minifloat e4m3_fnuz{4, 3, 8, Minifloat::Specials::unsigned_zero};
inline constexpr Minifloat e5m2_fnuz{5, 2, 16, Minifloat::Specials::unsigned_zero};
inline constexpr Minifloat e2m3{2, 3, 1, Minifloat::Specials::none};
inline constexpr Minifloat e3m2{3, 2, 3, Minifloat::Specials::none};
inline constexpr Minifloat e2m1{2, 1, 1, Minifloat::Specials::none};

/// What "fp8" and "bf8" mean in the name of one of the processor's instructions.
Minifloat fp8_of(const Processor& processor);
Minifloat bf8_of(const Processor& processor);

/// Exact, and never an fp32 denormal. The bits above the format's are ignored.
F32 decode(U32 code, Minifloat format);

/// A scale is a bare exponent, E8M0: it stands for 2 ^ (scale - 127), and the highest for NaN.
inline constexpr uint32_t unit_scale = 127, nan_scale = 255;

struct Quantisation {
  U32 scale = unit_scale;  ///< divides the value
  /// Its top bits are added below the result's last, and the sum is truncated. Without it, ties round to even.
  std::optional<U32> random{};
  /// An overflow or an infinity gives the largest number. It always does where the format has nothing else.
  Bit saturates = false;
};

U32 encode(F32 value, Minifloat format, const Quantisation& how);

/// The bits above the low 16 are ignored.
inline F32 from_bfloat16(U32 code) { return as<F32>(code << 16); }
/// `random` is as in Quantisation.
U32 to_bfloat16(F32 value, const std::optional<U32>& random = {});

}  // namespace gcnkit::lifter
