// The vector ALU's integer and bit instructions.
#include <span>

#include "emulator/lifter/rows/alu.hpp"
#include "emulator/lifter/rows/arithmetic.hpp"

namespace gcnkit::lifter {
namespace {

template <class V>
V u24(V a) {
  return a & 0xffffff;
}

template <class V>
V i24(V a) {
  constexpr unsigned spare = 8 * sizeof(typename V::Scalar) - 24;
  return a << spare >> spare;
}

constexpr auto plus = [](auto a, auto b) { return a + b; };
constexpr auto minus = [](auto a, auto b) { return a - b; };
constexpr auto minus_reversed = [](auto a, auto b) { return b - a; };
constexpr auto product_plus = [](auto a, auto b, auto c) { return a * b + c; };

/// `Exact` is computed in the result's type, or with clamp in one that cannot overflow.
template <class Result, class... Sources, class Exact>
void add_exact(Rows& rows, std::string_view name, Exact) {
  valu(rows, name, vector_row([](Sources... sources) { return Exact()(to<Result>(sources)...); }),
       vector_row([](Sources... sources) { return saturate<Result>(Exact()(to<I64>(sources)...)); }));
}

/// A sum that carried saturates to all ones, and a difference that borrowed to 0.
template <bool Adds, class... Sources, class Meaning>
void add_carrying(Rows& rows, std::string_view name, Meaning) {
  valu(rows, name, vector_row([](Sources... sources) { return Meaning()(sources...); }),
       vector_row([](Sources... sources) {
         const auto [value, carry] = Meaning()(sources...);
         return std::pair{select(carry, Adds ? ~decltype(value)(0) : 0, value), carry};
       }));
}

void add_addition_rows(Rows& rows) {
  add_exact<U32, U32, U32>(rows, "v_add_u32", plus);
  add_exact<U32, U32, U32>(rows, "v_sub_u32", minus);
  add_exact<U32, U32, U32>(rows, "v_subrev_u32", minus_reversed);
  add_exact<I32, I32, I32>(rows, "v_add_i32", plus);
  add_exact<I32, I32, I32>(rows, "v_sub_i32", minus);
  add_exact<U16, U16, U16>(rows, "v_add_u16", plus);
  add_exact<U16, U16, U16>(rows, "v_sub_u16", minus);
  add_exact<U16, U16, U16>(rows, "v_subrev_u16", minus_reversed);
  add_exact<I16, I16, I16>(rows, "v_add_i16", plus);
  add_exact<I16, I16, I16>(rows, "v_sub_i16", minus);
  add_carrying<true, U32, U32>(rows, "v_add_co_u32", [](U32 a, U32 b) { return add_carry(a, b); });
  add_carrying<false, U32, U32>(rows, "v_sub_co_u32", [](U32 a, U32 b) { return sub_borrow(a, b); });
  add_carrying<false, U32, U32>(rows, "v_subrev_co_u32", [](U32 a, U32 b) { return sub_borrow(b, a); });
  add_carrying<true, U32, U32, Bit>(rows, "v_addc_co_u32", [](U32 a, U32 b, Bit c) { return add_with_carry(a, b, c); });
  add_carrying<false, U32, U32, Bit>(rows, "v_subb_co_u32",
                                     [](U32 a, U32 b, Bit c) { return sub_with_borrow(a, b, c); });
  add_carrying<false, U32, U32, Bit>(rows, "v_subbrev_co_u32",
                                     [](U32 a, U32 b, Bit c) { return sub_with_borrow(b, a, c); });
  valu(rows, "v_add3_u32", [](U32 a, U32 b, U32 c) { return a + b + c; });
  valu(rows, "v_lshl_add_u32", [](U32 a, U32 n, U32 c) { return (a << n) + c; });
  valu(rows, "v_lshl_add_u64", [](U64 a, U32 n, U64 c) { return (a << select((n & 7) <= 4, n & 7, 0)) + c; });
  valu(rows, "v_add_lshl_u32", [](U32 a, U32 b, U32 n) { return (a + b) << n; });
  valu(rows, "v_xad_u32", [](U32 a, U32 b, U32 c) { return (a ^ b) + c; });
}

/// The mask takes bit 64 of the exact sum, which is its sign.
template <bool Saturates>
std::pair<I64, Bit> wide_multiply_add(I32 a, I32 b, I64 c) {
  const I64 product = to<I64>(a) * to<I64>(b);
  const I64 sum = Saturates ? intrinsic<ir::Function::sadd_sat>(product, c) : product + c;
  return {sum, select((product ^ c) < 0, sum, c) < 0};
}

void add_multiplication_rows(Rows& rows) {
  for (const char* name : {"v_mul_lo_u32", "v_mul_lo_i32"}) valu(rows, name, [](U32 a, U32 b) { return a * b; });
  valu(rows, "v_mul_hi_u32", mul_high_unsigned);
  valu(rows, "v_mul_hi_i32", mul_high_signed);
  add_exact<U32, U32, U32>(rows, "v_mul_u32_u24", [](auto a, auto b) { return u24(a) * u24(b); });
  add_exact<I32, I32, I32>(rows, "v_mul_i32_i24", [](auto a, auto b) { return i24(a) * i24(b); });
  valu(rows, "v_mul_hi_u32_u24", [](U32 a, U32 b) { return mul_high_unsigned(u24(a), u24(b)); });
  valu(rows, "v_mul_hi_i32_i24", [](I32 a, I32 b) { return mul_high_signed(i24(a), i24(b)); });
  add_exact<U32, U32, U32, U32>(rows, "v_mad_u32_u24", [](auto a, auto b, auto c) { return u24(a) * u24(b) + c; });
  add_exact<I32, I32, I32, I32>(rows, "v_mad_i32_i24", [](auto a, auto b, auto c) { return i24(a) * i24(b) + c; });
  valu(rows, "v_mul_lo_u16", [](U16 a, U16 b) { return a * b; });
  for (const std::string prefix : {"v_mad_", "v_mad_legacy_"}) {
    add_exact<U16, U16, U16, U16>(rows, prefix + "u16", product_plus);
    add_exact<I16, I16, I16, I16>(rows, prefix + "i16", product_plus);
  }
  add_exact<U32, U16, U16, U32>(rows, "v_mad_u32_u16", product_plus);
  add_exact<I32, I16, I16, I32>(rows, "v_mad_i32_i16", product_plus);
  add_carrying<true, U32, U32, U64>(rows, "v_mad_u64_u32", [](U32 a, U32 b, U64 c) {
    const U64 sum = to<U64>(a) * to<U64>(b) + c;
    return std::pair{sum, sum < c};
  });
  valu(rows, "v_mad_i64_i32", vector_row(wide_multiply_add<false>), vector_row(wide_multiply_add<true>));
}

template <class V>
void add_order_rows(Rows& rows, const std::string& type) {
  valu(rows, "v_min_" + type, [](V a, V b) { return min(a, b); });
  valu(rows, "v_max_" + type, [](V a, V b) { return max(a, b); });
  valu(rows, "v_min3_" + type, [](V a, V b, V c) { return min(min(a, b), c); });
  valu(rows, "v_max3_" + type, [](V a, V b, V c) { return max(max(a, b), c); });
  valu(rows, "v_med3_" + type, middle<V>);
}

template <class U, class I>
void add_shift_rows(Rows& rows, const std::string& bits) {
  valu(rows, "v_lshlrev_b" + bits, [](U32 n, U a) { return a << n; });
  valu(rows, "v_lshrrev_b" + bits, [](U32 n, U a) { return a >> n; });
  valu(rows, "v_ashrrev_i" + bits, [](U32 n, I a) { return a >> n; });
  valu(rows, "v_lshl_b" + bits, [](U a, U32 n) { return a << n; });
  valu(rows, "v_lshr_b" + bits, [](U a, U32 n) { return a >> n; });
  valu(rows, "v_ashr_i" + bits, [](I a, U32 n) { return a >> n; });
}

template <class Byte>
U16 shift_and_pack(I32 a, I32 b, U32 n) {
  const auto byte = [&](I32 value) { return to<U16>(to<U8>(saturate<Byte>(value >> n))); };
  return byte(a) | byte(b) << 8;
}

/// The function whose value for each choice of the sources is a bit of `table`. The first source is the highest bit of
/// the index. A source on which a part of the table does not depend costs nothing there.
template <class V>
V by_truth_table(unsigned table, std::span<const V> sources) {
  if (sources.empty()) return table != 0 ? ~V(0) : V(0);
  const unsigned half = 1U << (sources.size() - 1);
  const unsigned if_clear = table & ((1U << half) - 1), difference = if_clear ^ table >> half;
  const V otherwise = by_truth_table(if_clear, sources.subspan(1));
  return difference == 0 ? otherwise : otherwise ^ (sources[0] & by_truth_table(difference, sources.subspan(1)));
}

template <class V>
void look_up_bits(WaveBuilder& wave, const Instruction& instruction) {
  VectorAlu alu(wave, instruction);
  unsigned index = 0;
  const std::array sources{fetch_source<V>(alu, index), fetch_source<V>(alu, index), fetch_source<V>(alu, index)};
  write_results(alu, by_truth_table<V>(instruction.truth_table, sources));
}

void add_bit_rows(Rows& rows) {
  for (const char* name : {"v_mov_b32", "v_accvgpr_read_b32", "v_accvgpr_write_b32", "v_accvgpr_mov_b32"}) {
    valu(rows, name, [](U32 a) { return a; });
  }
  valu(rows, "v_mov_b64", [](U64 a) { return a; });
  rows.add("v_bitop3_b16", look_up_bits<U16>);
  rows.add("v_bitop3_b32", look_up_bits<U32>);
  valu(rows, "v_prng_b32", next_random);
  valu(rows, "v_ashr_pk_i8_i32", shift_and_pack<I8>);
  valu(rows, "v_ashr_pk_u8_i32", shift_and_pack<U8>);
  valu(rows, "v_cndmask_b32", [](U32 a, U32 b, Bit mask) { return select(mask, b, a); });
  valu(rows, "v_not_b32", [](U32 a) { return ~a; });
  valu(rows, "v_and_b32", [](U32 a, U32 b) { return a & b; });
  valu(rows, "v_or_b32", [](U32 a, U32 b) { return a | b; });
  valu(rows, "v_xor_b32", [](U32 a, U32 b) { return a ^ b; });
  valu(rows, "v_xnor_b32", [](U32 a, U32 b) { return ~(a ^ b); });
  valu(rows, "v_or3_b32", [](U32 a, U32 b, U32 c) { return a | b | c; });
  valu(rows, "v_and_or_b32", [](U32 a, U32 b, U32 c) { return (a & b) | c; });
  valu(rows, "v_lshl_or_b32", [](U32 a, U32 n, U32 c) { return a << n | c; });
  valu(rows, "v_bfi_b32", [](U32 mask, U32 a, U32 b) { return (mask & a) | (~mask & b); });
  valu(rows, "v_bfm_b32", bit_mask<U32>);
  valu(rows, "v_bfe_u32", [](U32 a, U32 first, U32 width) { return a >> first & bit_mask<U32>(width, 0); });
  valu(rows, "v_bfe_i32", [](I32 a, U32 first, U32 width) { return extract_bits(a, first, width & 31); });
  valu(rows, "v_alignbit_b32", [](U32 a, U32 b, U32 n) { return b >> n | a << 1 << ~n; });
  valu(rows, "v_alignbyte_b32", [](U32 a, U32 b, U32 n) { return low(join(b, a) >> (n & 3) * 8); });
  valu(rows, "v_bfrev_b32", [](U32 a) { return reverse_bits(a); });
  valu(rows, "v_bcnt_u32_b32", [](U32 a, U32 b) { return popcount(a) + b; });
  valu(rows, "v_ffbl_b32", lowest_one<U32>);
  valu(rows, "v_ffbh_u32", highest_one<U32>);
  valu(rows, "v_ffbh_i32", highest_unlike_sign<I32>);
  for (const char* name : {"v_nop", "v_clrexcp"}) rows.add(name, [](WaveBuilder&, const Instruction&) {});
  rows.add("v_swap_b32", [](WaveBuilder& wave, const Instruction& i) {
    const U32 old = wave.read(i.dst);
    wave.write(i.dst, wave.read(i.src[0]));
    wave.write(i.src[0], old);
  });
}

}  // namespace

void add_integer_rows(Rows& rows) {
  add_addition_rows(rows);
  add_multiplication_rows(rows);
  add_order_rows<U32>(rows, "u32");
  add_order_rows<I32>(rows, "i32");
  add_order_rows<U16>(rows, "u16");
  add_order_rows<I16>(rows, "i16");
  add_shift_rows<U16, I16>(rows, "16");
  add_shift_rows<U32, I32>(rows, "32");
  add_shift_rows<U64, I64>(rows, "64");
  add_bit_rows(rows);
}

}  // namespace gcnkit::lifter
