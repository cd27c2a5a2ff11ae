#pragma once

#include <algorithm>
#include <span>

#include "emulator/lifter/matrix.hpp"
#include "emulator/lifter/source.hpp"

namespace gcnkit::cpu {

/// Whether an MI300X gives other bits than a chain of fused multiply-adds does.
inline bool has_own_rounding(const lifter::MatrixProduct& product) {
  return product.sum_type() == lifter::ir::Type::f32 && product.a != lifter::Element::f32;
}

/// Throws Error if the kernel has such a product that is not among those whose results were captured.
void check_mi300x_covers(const lifter::Source& source);

inline unsigned terms_per_mi300x_step(const lifter::MatrixProduct& product) {
  constexpr unsigned bits_per_step = 128;
  return std::min(product.terms(), bits_per_step / lifter::width_of(product.a));
}

/// Emits addend + the products of the factors of one step.
lifter::F32 add_step_as_mi300x(const lifter::MatrixProduct& product, lifter::F32 addend, std::span<const lifter::F32> a,
                               std::span<const lifter::F32> b);

}  // namespace gcnkit::cpu
