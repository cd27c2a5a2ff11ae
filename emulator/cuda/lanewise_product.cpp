#include "emulator/cuda/lanewise_product.hpp"

#include <fmt/format.h>

#include "emulator/lifter/rows/real.hpp"

namespace gcnkit::cuda {

using namespace lifter;

namespace {

ir::Values dwords_of_number(ir::Value number) {
  if (number->getType()->getScalarSizeInBits() == 32) return {ir::convert(ir::Convert::bits, number, ir::Type::i32)};
  const U64 bits = bits_of(F64(number));
  return {low(bits).value, high(bits).value};
}

ir::Value number_in(std::span<const ir::Value> dwords, ir::Type type) {
  return ir::convert(ir::Convert::bits, dwords.size() == 1 ? dwords[0] : join(U32(dwords[0]), U32(dwords[1])).value,
                     type);
}

}  // namespace

ir::Values LanewiseProducts::multiply(const MatrixCall& call) {
  constexpr unsigned most_inlined_terms = 64;
  return call.product.sum_items() * call.product.terms() <= most_inlined_terms ? multiply_here(call)
                                                                               : multiply_by_call(call);
}

ir::Values LanewiseProducts::multiply_by_call(const MatrixCall& call) const {
  MatrixCall own = call;
  auto operands = llvm::concat<ir::Value>(own.factors[0], own.factors[1], own.addend);
  const auto body = [&](const ir::Values& parameters) {
    llvm::copy(parameters, operands.begin());
    Warp warp(warp_.layout);
    return LanewiseProducts(warp).multiply_here(own);
  };
  return call_routine(fmt::format("gcn_product_{:x}", std::bit_cast<uint32_t>(call.product)),
                      {operands.begin(), operands.end()}, body);
}

ir::Values LanewiseProducts::multiply_here(const MatrixCall& call) {
  const MatrixProduct product = call.product;
  const auto flushed = [&](ir::Value sum) { return product.flushes_sums ? flush_denormal(F32(sum)).value : sum; };
  ir::Values results;
  for (unsigned item = 0; item < product.sum_items(); ++item) {
    const unsigned dwords = product.dwords_per_sum();
    ir::Value sum =
        flushed(number_in(std::span(call.addend).subspan(size_t{item} * dwords, dwords), product.sum_type()));
    if (!product.is_scaled) sum = add_terms(call, item, sum, 0, product.terms());
    for (unsigned block = 0; product.is_scaled && block < product.depth / terms_per_scale; ++block) {
      const auto scale = [&](Side side) {
        return split_scale(from_line(product, side, item, block * product.lines(), call.factor(side).back()), side);
      };
      const F32 partial(add_terms(call, item, F32(0).value, block * terms_per_scale, terms_per_scale));
      sum = add_scaled(F32(sum), partial, scale(Side::a), scale(Side::b)).value;
    }
    llvm::append_range(results, dwords_of_number(flushed(sum)));
  }
  return results;
}

ir::Value LanewiseProducts::add_terms(const MatrixCall& call, unsigned item, ir::Value sum, unsigned first,
                                      unsigned count) {
  const MatrixProduct product = call.product;
  for (unsigned k = first; k < first + count; ++k) {
    const ir::Value a = element(call, Side::a, item, k);
    ir::Value b = element(call, Side::b, item, product.is_sparse ? k / 2 * 4 : k);
    if (product.is_sparse) {
      const MatrixProduct::Holder holder = product.holder(Side::a, k);
      const U32 position =
          sparse_position(from_line(product, Side::a, item, holder.lane, call.factor(Side::a).back()), holder.item);
      for (unsigned other = 1; other < 4; ++other) {
        b = ir::select((position == other).value, element(call, Side::b, item, k / 2 * 4 + other), b);
      }
    }
    sum = product.a == Element::i8 ? (I32(sum) + I32(a) * I32(b)).value : ir::call(ir::Function::fma, {a, b, sum});
  }
  return sum;
}

U32 LanewiseProducts::from_line(const MatrixProduct& product, Side side, unsigned item, unsigned first_lane,
                                ir::Value lanes) {
  Permutation sources{};
  for (unsigned lane = 0; lane < wave_size; ++lane) {
    const auto [row, column] = product.sum_at(item, lane);
    sources[lane] = static_cast<int8_t>(first_lane + (side == Side::a ? row : column));
  }
  ir::Value& moved = moved_[{lanes, sources}];
  if (moved == nullptr) moved = warp_.permute(U32(lanes), sources).value;
  return U32(moved);
}

ir::Value LanewiseProducts::element(const MatrixCall& call, Side side, unsigned item, unsigned k) {
  const MatrixProduct product = call.product;
  const MatrixProduct::Holder holder = product.holder(side, k);
  ir::Values& own = decoded_[{std::bit_cast<uint32_t>(product), side, call.factor(side), holder.item}];
  if (own.empty()) own = dwords_of_number(item_value(product, side, call.factor(side), holder.item));
  ir::Values dwords;
  for (ir::Value dword : own) dwords.push_back(from_line(product, side, item, holder.lane, dword).value);
  return number_in(dwords, product.sum_type());
}

}  // namespace gcnkit::cuda
