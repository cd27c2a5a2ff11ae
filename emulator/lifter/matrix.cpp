#include "emulator/lifter/matrix.hpp"

#include <algorithm>
#include <bit>

#include "emulator/lifter/builder.hpp"
#include "emulator/lifter/placeholder.hpp"
#include "emulator/lifter/rows/packing.hpp"
#include "emulator/lifter/rows/real.hpp"

namespace gcnkit::lifter {

std::optional<Minifloat> minifloat_of(Element element) {
  constexpr std::array formats{e4m3, e5m2, e4m3_fnuz, e5m2_fnuz, e2m3, e3m2, e2m1};
  if (element < Element::e4m3) return std::nullopt;
  return formats[static_cast<size_t>(element) - static_cast<size_t>(Element::e4m3)];
}

unsigned width_of(Element element) {
  constexpr std::array<unsigned, 6> widths{64, 32, 32, 16, 16, 8};
  const auto small = minifloat_of(element);
  return small ? small->bits() : widths[static_cast<size_t>(element)];
}

// A lane holds a run of consecutive elements. A factor of eight dwords is laid out as two of four.
MatrixProduct::Holder MatrixProduct::holder(Side side, unsigned k) const {
  const unsigned run = dwords(side) == 8 ? items(side) / 2 : items(side);
  const unsigned runs = wave_size / lines();
  return {.lane = k / run % runs * lines(), .item = k / run / runs * run + k % run};
}

MatrixProduct::Sum MatrixProduct::sum_at(unsigned item, unsigned lane) const {
  const unsigned group = lane / size, groups = wave_size / size;
  const auto in_block = [&](unsigned block, unsigned row) {
    return Sum{block * size + row, block * size + lane % size};
  };
  if (a == Element::f64) return size == 4 ? in_block(group % 4, group / 4) : in_block(0, 4 * item + group);
  if (size == 4) return in_block(group, item);
  const unsigned items_per_block = sum_items() / blocks;
  return in_block(item / items_per_block, item % 4 + 4 * (group + groups * (item % items_per_block / 4)));
}

MatrixCall MatrixCall::of(const Placeholder& placeholder) {
  MatrixCall call{.product = std::bit_cast<MatrixProduct>(placeholder.site.index),
                  .home = static_cast<unsigned>(*ir::known(placeholder.operand(0)))};
  unsigned next = 1;
  const auto take = [&](unsigned count) {
    ir::Values values(count);
    std::ranges::generate(values, [&] { return placeholder.operand(next++); });
    return values;
  };
  const auto factor = [&](Side side) {
    return take(call.product.dwords(side) + (call.product.has_annex(side) ? 1 : 0));
  };
  call.factors = {factor(Side::a), factor(Side::b)};
  call.addend = take(call.product.sum_dwords());
  return call;
}

ir::Values MatrixCall::emit(Primitives& primitives) const {
  ir::Values operands{U32(home).value};
  for (const ir::Values& dwords : {factors[0], factors[1], addend}) {
    std::ranges::transform(dwords, std::back_inserter(operands), ir::spread);
  }
  return primitives.matrix(std::bit_cast<uint32_t>(product), operands, product.sum_dwords());
}

std::vector<Placeholder> matrix_placeholders(const Primitives& primitives) {
  std::vector<Placeholder> all = Placeholder::all(Builder::current().function, primitives);
  std::erase_if(all, [](const Placeholder& each) { return each.site.primitive != Primitive::matrix; });
  return all;
}

ir::Value item_value(const MatrixProduct& product, Side side, const ir::Values& factor, unsigned item) {
  const Element element = product.element(side);
  if (element == Element::f64) return as<F64>(join(U32(factor[2 * item]), U32(factor[2 * item + 1]))).value;
  const U32 bits = field_bits(factor, width_of(element), item);
  const Bit flushes = product.flushes_factors != 0;
  switch (element) {
    case Element::f32:
    case Element::xf32: return flush_if(flushes, as<F32>(bits)).value;
    case Element::f16: return to<F32>(flush_if(flushes, from_bits<Half>(to<U16>(bits)))).value;
    case Element::bf16: return flush_if(flushes, from_bfloat16(bits)).value;
    case Element::i8: return to<I32>(to<I8>(bits)).value;
    default: return decode(bits, *minifloat_of(element)).value;
  }
}

// One side rounds its first half down and the other up, so that neither product of halves passes 2 ^ 127.
SplitScale split_scale(U32 scale, Side side) {
  const U32 code = scale & 0xff;
  const I32 exponent = as<I32>(code - unit_scale);
  const I32 half = (exponent + (side == Side::a ? 0 : 1)) >> 1;
  const F32 nan = from_bits<float>(Format<float>::nan);
  return {select(code == nan_scale, nan, power_of_two<float>(half)), power_of_two<float>(exponent - half)};
}

}  // namespace gcnkit::lifter
