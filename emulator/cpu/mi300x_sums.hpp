#pragma once

#include <cstdint>

#include "emulator/cpu/context.hpp"
#include "emulator/lifter/matrix.hpp"
#include "emulator/lifter/source.hpp"

namespace gcnkit::cpu {

/// Whether an MI300X gives other bits than a chain of fused multiply-adds does.
inline bool has_own_rounding(const lifter::MatrixProduct& product) {
  return product.sum_type() == lifter::ir::Type::f32 && product.a != lifter::Element::f32;
}

/// Throws Error if the kernel has such a product that is not among those whose results were captured.
void check_mi300x_covers(const lifter::Source& source);

/// Callbacks::add_as_mi300x
void add_as_mi300x(WorkerContext* context, uint32_t product_bits, const float* a, const float* b, float* sums);

}  // namespace gcnkit::cpu
