// How an MI300X adds up the products of fp16, bf16, XF32, FP8 and BF8. AMD does not document it. These rules are the
// ones that Xie and others inferred (MMA-Sim, arXiv 2511.10909), and that AMD's rocjitsu refined against captures.
//
// A step takes 128 bits of each line. Its products are exact, and are cut to a grid 24 bits below the largest of their
// exponents. Their sum and C are then rounded down to grids below the larger of theirs, and added. The total is
// rounded down to 32 bits, and that to the nearest fp32. Every number here is exact in fp64.
#include "emulator/cpu/mi300x_sums.hpp"

#include <cmath>
#include <vector>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

#include "asm/isa/features.hpp"
#include "emulator/lifter/rows/real.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

constexpr double smallest_normal_f32 = 0x1p-126;
constexpr uint32_t mi300x_nan = 0xffc00000;

/// It is one instruction, where max() spends several on NaNs.
F64 larger_of(F64 a, F64 b) { return select(a > b, a, b); }

/// Two to the power of a number's exponent. A denormal has that of the smallest normal number.
F64 magnitude_of(F64 number, double smallest_normal) {
  return larger_of(from_bits<double>(bits_of(number) & Format<double>::infinity), smallest_normal);
}

F64 rounded_down(F64 number, F64 grid) { return lifter::floor(number / grid) * grid; }

/// A factor, a product, or a sum of products.
struct Term {
  F64 value;
  F64 magnitude;  ///< by which it is aligned; a zero has 0
};

Term factor_term(F32 number, Element element) {
  const auto small = minifloat_of(element);
  const double smallest_normal = small                     ? std::ldexp(1, 1 - small->bias)
                                 : element == Element::f16 ? 0x1p-14
                                                           : smallest_normal_f32;
  const F64 value = to<F64>(number);
  return {value, select(value == 0, F64(0), magnitude_of(value, smallest_normal))};
}

/// Adds every `stride`-th product. The sum has the magnitude of the largest.
Term cut_and_add(std::span<const Term> products, size_t stride) {
  Term sum{0, smallest_normal_f32 * smallest_normal_f32};
  for (size_t i = 0; i < products.size(); i += stride) sum.magnitude = larger_of(sum.magnitude, products[i].magnitude);
  const F64 grid = sum.magnitude * 0x1p-24, scale = 1 / grid;
  for (size_t i = 0; i < products.size(); i += stride) sum.value = sum.value + lifter::trunc(products[i].value * scale);
  return {sum.value * grid, sum.magnitude};
}

/// The 8-bit formats add their even and their odd products apart.
Term add_in_two_halves(std::span<const Term> products) {
  const Term even = cut_and_add(products, 2), odd = cut_and_add(products.subspan(1), 2);
  const F64 magnitude = larger_of(even.magnitude, odd.magnitude), grid = magnitude * 0x1p-24;
  return {rounded_down(even.value, grid) + rounded_down(odd.value, grid), magnitude};
}

F32 finite_sum(F64 addend, std::span<const Term> products, bool has_bytes) {
  const Term sum = has_bytes ? add_in_two_halves(products) : cut_and_add(products, 1);
  const F64 own = magnitude_of(addend, smallest_normal_f32), larger = larger_of(own, sum.magnitude);
  if (has_bytes) addend = select(own < larger * 0x1p-25, F64(0), addend);
  const F64 total = rounded_down(sum.value, larger * 0x1p-32) + rounded_down(addend, larger * 0x1p-24);
  const F64 kept = rounded_down(total, magnitude_of(total, smallest_normal_f32) * 0x1p-31);
  return to<F32>(kept + 0);  // which makes a zero positive
}

}  // namespace

void check_mi300x_covers(const Source& source) {
  const Processor& processor = *source.program.processor;
  for (const isa::Block& block : source.flow.blocks) {
    for (const isa::Instruction& instruction : block.instructions) {
      if (!instruction.has(Trait::matrix)) continue;
      if (has(processor, Feature::matrix_sums_captured) && !instruction.has(Trait::matrix_sparse)) continue;
      if (!instruction.has(Trait::matrix_formats) && !has_own_rounding(product_of(processor, instruction))) continue;
      throw Error(
          ErrorCode::unsupported,
          fmt::format("{}: the exact bits of {} on {} are not known; exact MFMA covers gfx942's dense instructions",
                      source.program.place(instruction.address), instruction.opcode->mnemonic, processor.name));
    }
  }
}

F32 add_step_as_mi300x(const MatrixProduct& product, F32 addend, std::span<const F32> a, std::span<const F32> b) {
  std::vector<Term> products;
  F64 not_finite = to<F64>(select(is_finite(addend), F32(0), addend));
  for (size_t i = 0; i < a.size(); ++i) {
    const Term first = factor_term(a[i], product.a), second = factor_term(b[i], product.b);
    const F64 value = first.value * second.value;
    products.push_back({value, first.magnitude * second.magnitude});
    // A product beyond fp32's range counts as infinite.
    not_finite = select(lifter::fabs(value) < 0x1p128, not_finite, not_finite + value * INFINITY);
  }
  const F32 special = select(is_nan(not_finite), from_bits<float>(mi300x_nan), to<F32>(not_finite));
  return select(not_finite == 0, finite_sum(to<F64>(addend), products, width_of(product.a) == 8), special);
}

}  // namespace gcnkit::cpu
