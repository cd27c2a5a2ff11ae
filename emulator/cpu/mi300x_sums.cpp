// How an MI300X adds up the products of fp16, bf16, XF32, FP8 and BF8. AMD does not document it. These rules are the
// ones that Xie and others inferred (MMA-Sim, arXiv 2511.10909), and that AMD's rocjitsu refined against captures.
//
// A step takes 128 bits of each line. Its products are exact, and are cut to a grid 24 bits below the largest of their
// exponents. Their sum and C are then rounded down to grids below the larger of theirs, and added. The total is
// rounded down to 32 bits, and that to the nearest fp32. Every number here is exact in fp64.
#include "emulator/cpu/mi300x_sums.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

#include "asm/isa/features.hpp"
#include "emulator/lifter/rows/real.hpp"

namespace gcnkit::cpu {
namespace {

using lifter::Element;

constexpr double smallest_normal_f32 = 0x1p-126;
constexpr uint32_t mi300x_nan = 0xffc00000;

/// Two to the power of a number's exponent. A denormal has that of the smallest normal number.
double magnitude_of(double number, double smallest_normal) {
  return std::max(std::bit_cast<double>(std::bit_cast<uint64_t>(number) & lifter::Format<double>::infinity),
                  smallest_normal);
}

double rounded_down(double number, double grid) { return std::floor(number / grid) * grid; }

double smallest_normal_of(Element element) {
  if (const auto small = lifter::minifloat_of(element)) return std::ldexp(1, 1 - small->bias);
  return element == Element::f16 ? 0x1p-14 : smallest_normal_f32;
}

struct Product {
  double value;
  double magnitude;  ///< the product of those of its factors, or 0 for a zero
};

/// Adds every `stride`-th product. The result has the magnitude of the largest.
Product cut_and_add(std::span<const Product> products, size_t stride) {
  Product sum{0, smallest_normal_f32 * smallest_normal_f32};
  for (size_t i = 0; i < products.size(); i += stride) sum.magnitude = std::max(sum.magnitude, products[i].magnitude);
  const double grid = sum.magnitude * 0x1p-24, scale = 1 / grid;
  for (size_t i = 0; i < products.size(); i += stride) sum.value += static_cast<int32_t>(products[i].value * scale);
  return {sum.value * grid, sum.magnitude};
}

/// The 8-bit formats add their even and their odd products apart.
Product add_in_two_halves(std::span<const Product> products) {
  const Product even = cut_and_add(products, 2), odd = cut_and_add(products.subspan(1), 2);
  const double magnitude = std::max(even.magnitude, odd.magnitude), grid = magnitude * 0x1p-24;
  return {rounded_down(even.value, grid) + rounded_down(odd.value, grid), magnitude};
}

float add_step(float addend, std::span<const Product> products, bool has_bytes) {
  // A product beyond fp32's range counts as infinite.
  double not_finite = std::isfinite(addend) ? 0 : addend;
  for (const Product& product : products) {
    if (!(std::abs(product.value) < 0x1p128)) not_finite += product.value * INFINITY;
  }
  if (not_finite != 0)
    return std::isnan(not_finite) ? std::bit_cast<float>(mi300x_nan) : static_cast<float>(not_finite);

  const Product sum = has_bytes ? add_in_two_halves(products) : cut_and_add(products, 1);
  const double own = magnitude_of(addend, smallest_normal_f32), larger = std::max(own, sum.magnitude);
  const bool drops_addend = has_bytes && own < larger * 0x1p-25;
  const double total =
      rounded_down(sum.value, larger * 0x1p-32) + (drops_addend ? 0 : rounded_down(addend, larger * 0x1p-24));
  const double kept = rounded_down(total, magnitude_of(total, smallest_normal_f32) * 0x1p-31);
  return kept == 0 ? 0 : static_cast<float>(kept);
}

}  // namespace

void check_mi300x_covers(const lifter::Source& source) {
  const Processor& processor = *source.program.processor;
  for (const isa::Block& block : source.flow.blocks) {
    for (const isa::Instruction& instruction : block.instructions) {
      if (!instruction.has(Trait::matrix)) continue;
      if (has(processor, Feature::matrix_sums_captured) && !instruction.has(Trait::matrix_sparse)) continue;
      if (!instruction.has(Trait::matrix_formats) && !has_own_rounding(lifter::product_of(processor, instruction)))
        continue;
      throw Error(
          ErrorCode::unsupported,
          fmt::format("{}: the exact bits of {} on {} are not known; exact MFMA covers gfx942's dense instructions",
                      source.program.place(instruction.address), instruction.opcode->mnemonic, processor.name));
    }
  }
}

void add_as_mi300x(WorkerContext* /*context*/, uint32_t product_bits, const float* a, const float* b, float* sums) {
  constexpr unsigned bits_per_step = 128;
  const auto product = std::bit_cast<lifter::MatrixProduct>(product_bits);
  const unsigned width = lifter::width_of(product.a), lines = product.lines();
  const unsigned terms = std::min(product.terms(), bits_per_step / width);
  const double smallest_a = smallest_normal_of(product.a), smallest_b = smallest_normal_of(product.b);
  std::array<Product, bits_per_step / 8> products{};
  for (unsigned place = 0; place < product.sum_items() * wave_size; ++place) {
    const auto [row, column] = product.sum_at(place / wave_size, place % wave_size);
    for (unsigned first = 0; first < product.terms(); first += terms) {
      for (unsigned i = 0; i < terms; ++i) {
        const double x = a[(first + i) * lines + row], y = b[(first + i) * lines + column];
        products[i] = {x * y, x * y == 0 ? 0 : magnitude_of(x, smallest_a) * magnitude_of(y, smallest_b)};
      }
      sums[place] = add_step(sums[place], std::span(products).first(terms), width == 8);
    }
  }
}

}  // namespace gcnkit::cpu
