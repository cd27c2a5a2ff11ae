#include "emulator/cuda/tensor_cores.hpp"

#include <fmt/format.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "emulator/lifter/rows/packing.hpp"
#include "emulator/lifter/rows/real.hpp"

namespace gcnkit::cuda {
namespace {

using namespace lifter;

/// The fields of Indices. The last is the high dword of an fp64.
constexpr Indices k_field = 0xff, row_unit = 1 << 8, column_unit = 1 << 16, block_unit = 1 << 24, high_half = 1U << 31;
constexpr Indices row_field = column_unit - row_unit, column_field = block_unit - column_unit;

/// The positions in ThreadBits of a thread's place in its group, and of the group.
constexpr std::array in_group{0U, 1U};
constexpr std::array of_group{2U, 3U, 4U};

Indices lowest_bit(Indices bits) { return bits & -bits; }

/// Every combination of the bits, in rising order.
std::vector<Indices> combinations(Indices bits) {
  std::vector<Indices> all{0};
  while (all.back() != bits) all.push_back((all.back() - bits) & bits);
  return all;
}

/// Gives each position a bit of its own from `free`: the first of its wishes that is left, or else the lowest.
void settle(ThreadBits& chosen, std::span<const unsigned> positions, Indices free,
            std::initializer_list<ThreadBits> wishes) {
  const auto offer = [&](unsigned position, Indices bits) {
    if (chosen[position] == 0) chosen[position] = lowest_bit(bits & free);
    free &= ~chosen[position];
  };
  for (const ThreadBits& wish : wishes) {
    for (const unsigned position : positions) offer(position, wish[position]);
  }
  for (const unsigned position : positions) offer(position, free);
}

ThreadBits bits_of_threads(const Warp& warp, const std::function<Indices(unsigned lane)>& indices) {
  ThreadBits bits{};
  for (unsigned position = 0; position < bits.size(); ++position) {
    bits[position] = indices(warp.lane_of(1U << position, 0));
  }
  return bits;
}

llvm::CallInst* pure_ptx(llvm::Type* result, const std::string& text, const std::string& constraints,
                         const ir::Values& operands) {
  llvm::CallInst* call = Builder::current().assembly(result, text, constraints, operands, Builder::Effects::none);
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  call->addFnAttr(llvm::Attribute::WillReturn);
  return call;
}

constexpr uint32_t in_both_halves(uint32_t half) { return half << 16 | half; }
constexpr uint32_t exponents_of_bf16 = in_both_halves(0x7f80);

/// Fills each half with its top bit.
U32 spread_top_bits(U32 pair) {
  constexpr uint32_t signs_of_bytes_1_and_3 = 0xbb99;
  return U32(Builder::current().CreateIntrinsic(llvm::Intrinsic::nvvm_prmt,
                                                {pair.value, pair.value, U32(signs_of_bytes_1_and_3).value}));
}

/// Two codes, each at the top of a half, as bf16, which holds any of them exactly. A code's fields go to the bottom of
/// bf16's, so denormals stay denormals, and a multiplication makes up for the bias.
U32 to_bf16_pair(U32 codes, Minifloat format) {
  constexpr unsigned exponent_bits = 8, mantissa_bits = 7, bias = 127;
  constexpr uint32_t signs = in_both_halves(0x8000);
  const unsigned shift = mantissa_bits - format.mantissa_bits;
  const U32 magnitudes = codes >> (exponent_bits - format.exponent_bits) & in_both_halves((format.sign() - 1) << shift);
  U32 bits = magnitudes | (codes & signs);
  U32 addend = signs;  // -0 changes nothing, and all ones are NaN.
  if (format.specials == Minifloat::Specials::unsigned_zero) {
    addend = spread_top_bits(codes & ~(magnitudes + ~signs));
  } else if (format.specials != Minifloat::Specials::none) {
    const U32 is_special = spread_top_bits(magnitudes + (signs - in_both_halves((format.largest() + 1) << shift)));
    bits = bits | (is_special & exponents_of_bf16);
  }
  const U32 factor = in_both_halves((2 * bias - format.bias) << mantissa_bits);
  return U32(pure_ptx(bits.value->getType(), "fma.rn.bf16x2 $0, $1, $2, $3;", "=r,r,r,r",
                      {bits.value, factor.value, addend.value}));
}

U32 flush_pair(U32 pair, Element element) {
  constexpr uint32_t ones_of_f16 = in_both_halves(0x3c00);
  if (element == Element::f16) {
    return U32(pure_ptx(pair.value->getType(), "mul.rn.ftz.f16x2 $0, $1, $2;", "=r,r,r",
                        {pair.value, U32(ones_of_f16).value}));
  }
  return pair & spread_top_bits((pair & exponents_of_bf16) + exponents_of_bf16);
}

/// One mma.sync. `first` has two registers for each of `second`'s, except in fp64.
ir::Values mma(Element element, const ir::Values& first, const ir::Values& second, const ir::Values& sums) {
  struct Form {
    const char* types;
    unsigned rows, terms;  ///< with one register of `second`
    const char* sum_class;
    const char* factor_class;
  };
  const Form form = element == Element::f64    ? Form{"f64.f64.f64.f64", 8, 4, "d", "d"}
                    : element == Element::xf32 ? Form{"f32.tf32.tf32.f32", 16, 4, "f", "r"}
                    : element == Element::f16  ? Form{"f32.f16.f16.f32", 16, 8, "f", "r"}
                    : element == Element::i8   ? Form{"s32.s8.s8.s32", 16, 16, "r", "r"}
                                               : Form{"f32.bf16.bf16.f32", 16, 8, "f", "r"};
  ir::Values operands = first;
  llvm::append_range(operands, second);
  llvm::append_range(operands, sums);
  std::vector<std::string> constraints, lists;
  const auto add_list = [&](size_t count, const std::string& constraint) {
    std::vector<std::string> names;
    while (names.size() < count) {
      names.push_back(fmt::format("${}", constraints.size()));
      constraints.push_back(constraint);
    }
    lists.push_back(fmt::format("{{{}}}", fmt::join(names, ", ")));
  };
  add_list(sums.size(), std::string("=") + form.sum_class);
  add_list(first.size(), form.factor_class);
  add_list(second.size(), form.factor_class);
  add_list(sums.size(), form.sum_class);
  Builder& builder = Builder::current();
  llvm::CallInst* call =
      pure_ptx(llvm::StructType::get(builder.getContext(), std::vector(sums.size(), sums[0]->getType())),
               fmt::format("mma.sync.aligned.m{}n8k{}.row.col.{} {};", form.rows, form.terms * second.size(),
                           form.types, fmt::join(lists, ", ")),
               fmt::to_string(fmt::join(constraints, ",")), operands);
  call->setConvergent();
  ir::Values results;
  for (unsigned i = 0; i < sums.size(); ++i) results.push_back(builder.CreateExtractValue(call, i));
  return results;
}

}  // namespace

TensorProduct::TensorProduct(const MatrixProduct& product, Warp& warp)
    : product_(product),
      warp_(warp),
      // A minifloat is paired with the next but one, which for bytes is already in the other half of its dword.
      within_word_(minifloat_of(product.a) ? 2 : std::max(32 / width_of(product.a), 1U) - 1),
      words_((std::max<Indices>(product.depth, 1U << (std::popcount(within_word_) + in_group.size())) - 1) &
             ~within_word_),
      sums_at_rest_(bits_of_threads(warp, [&](unsigned lane) { return sum_indices(0, lane); })) {
  const ThreadBits a = factor_at_rest(Side::a), b = factor_at_rest(Side::b);
  auto& [a_wanted, b_wanted] = factors_wanted_;
  settle(b_wanted, in_group, product.is_scaled ? words_ % terms_per_scale : words_, {b});
  settle(b_wanted, of_group, (product.size - 1) * column_unit, {b});
  // The upper two bits of A's group are the place in the group of the sums.
  const Indices in_a_group = a[2] | a[3] | a[4];
  a_wanted = {b_wanted[0], b_wanted[1]};
  settle(a_wanted, of_group, (product.size - 1) * row_unit,
         {{0, 0, 0, sums_at_rest_[0], sums_at_rest_[1]}, a, {0, 0, in_a_group, in_a_group, in_a_group}});
  sums_wanted_ = {a_wanted[3], a_wanted[4], b_wanted[2], b_wanted[3], b_wanted[4]};
}

Indices TensorProduct::factor_indices(Side side, unsigned item, unsigned lane) const {
  const unsigned line = lane % product_.lines();
  unsigned k = 0;
  while (product_.holder(side, k) != MatrixProduct::Holder{lane - line, item}) ++k;
  return k + line % product_.size * (side == Side::a ? row_unit : column_unit) + line / product_.size * block_unit;
}

Indices TensorProduct::sum_indices(unsigned dword, unsigned lane) const {
  const auto [row, column] = product_.sum_at(dword / product_.dwords_per_sum(), lane);
  return row % product_.size * row_unit + column % product_.size * column_unit + row / product_.size * block_unit +
         dword % product_.dwords_per_sum() * high_half;
}

ThreadBits TensorProduct::factor_at_rest(Side side) const {
  return bits_of_threads(warp_, [&](unsigned lane) { return factor_indices(side, 0, lane); });
}

U32 TensorProduct::word_at(Side side, const ir::Values& dwords, unsigned item) const {
  const Element element = product_.element(side);
  const unsigned width = width_of(element);
  const U32 dword(dwords[item * width / 32]);
  const auto format = minifloat_of(element);
  if (!format) return product_.flushes_factors ? flush_pair(dword, element) : dword;
  if (width == 8) return to_bf16_pair(item % 2 == 0 ? dword << 8 : dword, *format);
  const U32 bits = field_bits(dwords, width, item);
  return to_bf16_pair((bits << (16 - width) & 0xffff) | field_bits(dwords, width, item + within_word_) << (32 - width),
                      *format);
}

Fragments TensorProduct::factor(Side side, const ir::Values& dwords) const {
  Fragments fragments{factor_at_rest(side), {}};
  for (unsigned part = 0; part < lanes_per_thread; ++part) {
    ir::Values own;
    for (ir::Value dword : dwords) own.push_back(warp_.split(U32(dword))[part].value);
    for (unsigned item = 0; item < product_.items(side); ++item) {
      if ((item & within_word_) != 0) continue;
      const Indices indices = factor_indices(side, item, warp_.lane_of(0U, part));
      fragments.registers[indices] = word_at(side, own, item).value;
      if (product_.a == Element::f64) fragments.registers[indices | high_half] = own[2 * item + 1];
      for (const Indices padding : combinations(words_ & -Indices{product_.depth})) {
        fragments.registers.emplace(indices | padding, U32(0).value);
      }
    }
  }
  return fragments.rearranged(factors_wanted_[static_cast<size_t>(side)], warp_.thread());
}

Fragments TensorProduct::sums(const ir::Values& dwords) const {
  Fragments fragments{sums_at_rest_, {}};
  for (unsigned dword = 0; dword < dwords.size(); ++dword) {
    const Warp::Pair<U32> parts = warp_.split(U32(dwords[dword]));
    for (unsigned part = 0; part < lanes_per_thread; ++part) {
      fragments.registers[sum_indices(dword, warp_.lane_of(0U, part))] = parts[part].value;
    }
  }
  return fragments.rearranged(sums_wanted_, warp_.thread());
}

ir::Values TensorProduct::dwords_of(const Fragments& sums) const {
  const Fragments at_rest = sums.rearranged(sums_at_rest_, warp_.thread());
  ir::Values dwords;
  for (unsigned dword = 0; dword < product_.sum_dwords(); ++dword) {
    const auto part = [&](unsigned index) {
      return U32(at_rest.registers.at(sum_indices(dword, warp_.lane_of(0U, index))));
    };
    dwords.push_back(warp_.merge<U32>({part(0), part(1)}).value);
  }
  return dwords;
}

void TensorProduct::add_terms(const Fragments& a, const Fragments& b, Fragments& sums, Indices fixed,
                              Indices varying) const {
  const bool is_wide = product_.a == Element::f64;
  // These bits tell apart the registers of one mma. The others tell apart the mmas.
  const Indices second_k = is_wide ? 0 : lowest_bit(varying & b.register_bits());
  const Indices second_column = is_wide ? 0 : lowest_bit(b.register_bits() & column_field);
  const Indices second_row = a.threads[of_group[0]];
  const auto read = [&](const Fragments& from, Indices indices, std::initializer_list<Indices> offsets, ir::Type type) {
    ir::Values values;
    for (const Indices offset : llvm::SmallSetVector<Indices, 4>(offsets.begin(), offsets.end())) {
      const auto dword = [&](Indices half) {
        return U32(from.registers.at((indices & from.register_bits()) | offset | half));
      };
      values.push_back(is_wide ? as<F64>(join(dword(0), dword(high_half))).value
                               : ir::convert(ir::Convert::bits, dword(0).value, type));
    }
    return values;
  };
  for (const Indices k : combinations(varying & b.register_bits() & ~second_k)) {
    for (const Indices tile : combinations(sums.register_bits() & ~(second_row | second_column | high_half))) {
      const std::initializer_list<Indices> places{0, second_row, second_column, second_column | second_row};
      const ir::Values results = mma(
          product_.a, read(b, tile | fixed | k, {0, second_column, second_k, second_k | second_column}, ir::Type::i32),
          read(a, tile | fixed | k, {0, second_k}, ir::Type::i32), read(sums, tile, places, product_.sum_type()));
      for (size_t i = 0; i < results.size(); ++i) {
        const Indices indices = tile | places.begin()[i];
        if (is_wide) {
          sums.registers[indices] = low(bits_of(F64(results[i]))).value;
          sums.registers[indices | high_half] = high(bits_of(F64(results[i]))).value;
        } else {
          sums.registers[indices] = ir::convert(ir::Convert::bits, results[i], ir::Type::i32);
        }
      }
    }
  }
}

SplitScale TensorProduct::scale(const MatrixCall& call, Side side, Indices sum, unsigned block) const {
  const Indices field = side == Side::a ? row_field : column_field;
  const U32 line = ((indices_of_thread(sums_wanted_, warp_.thread()) & field) | (sum & field)) / lowest_bit(field);
  const U32 lane = line + block * product_.lines();
  const Warp::Pair<U32> scales = warp_.split(U32(call.factor(side).back()));
  const U32 both = pure_shuffle((scales[0] & 0xff) | scales[1] << 8, warp_.thread_of(lane));
  return split_scale(both >> 8 * warp_.part_of(lane), side);
}

Fragments TensorProduct::multiply(const MatrixCall& call, const Fragments& a, const Fragments& b,
                                  Fragments sums) const {
  if (!product_.is_scaled) {
    add_terms(a, b, sums, 0, k_field);
    return sums;
  }
  for (unsigned block = 0; block < product_.depth / terms_per_scale; ++block) {
    Fragments partial = sums;
    for (auto& [indices, value] : partial.registers) value = U32(0).value;
    add_terms(a, b, partial, block * terms_per_scale, terms_per_scale - 1);
    std::map<Indices, SplitScale> of_rows, of_columns;
    for (auto& [indices, value] : sums.registers) {
      const Indices row = indices & row_field, column = indices & column_field;
      if (!of_rows.contains(row)) of_rows.emplace(row, scale(call, Side::a, row, block));
      if (!of_columns.contains(column)) of_columns.emplace(column, scale(call, Side::b, column, block));
      const F32 term = as<F32>(U32(partial.registers.at(indices)));
      value = bits_of(add_scaled(as<F32>(U32(value)), term, of_rows.at(row), of_columns.at(column))).value;
    }
  }
  return sums;
}

}  // namespace gcnkit::cuda
