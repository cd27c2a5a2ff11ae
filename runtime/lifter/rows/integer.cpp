// The vector ALU's integer and bit instructions.
#include "runtime/lifter/rows/alu.hpp"
#include "runtime/lifter/rows/arithmetic.hpp"

namespace gcnkit::lifter {
namespace {

U32 u24(U32 a) { return a & 0xffffff; }
I32 i24(I32 a) { return a << 8 >> 8; }

template <class V>
V median(V a, V b, V c) {
  return max(min(a, b), min(max(a, b), c));
}

void add_addition_rows(Rows& rows) {
  valu(rows, "v_add_u32", [](U32 a, U32 b) { return a + b; });
  valu(rows, "v_sub_u32", [](U32 a, U32 b) { return a - b; });
  valu(rows, "v_subrev_u32", [](U32 a, U32 b) { return b - a; });
  valu(rows, "v_add_i32", [](I32 a, I32 b) { return a + b; });
  valu(rows, "v_sub_i32", [](I32 a, I32 b) { return a - b; });
  valu(rows, "v_add_co_u32", add_carry);
  valu(rows, "v_sub_co_u32", sub_borrow);
  valu(rows, "v_subrev_co_u32", [](U32 a, U32 b) { return sub_borrow(b, a); });
  valu(rows, "v_addc_co_u32", add_with_carry);
  valu(rows, "v_subb_co_u32", sub_with_borrow);
  valu(rows, "v_subbrev_co_u32", [](U32 a, U32 b, Bit borrow) { return sub_with_borrow(b, a, borrow); });
  valu(rows, "v_add3_u32", [](U32 a, U32 b, U32 c) { return a + b + c; });
  valu(rows, "v_lshl_add_u32", [](U32 a, U32 n, U32 c) { return (a << n) + c; });
  valu(rows, "v_add_lshl_u32", [](U32 a, U32 b, U32 n) { return (a + b) << n; });
  valu(rows, "v_xad_u32", [](U32 a, U32 b, U32 c) { return (a ^ b) + c; });
}

void add_multiplication_rows(Rows& rows) {
  for (const char* name : {"v_mul_lo_u32", "v_mul_lo_i32"}) valu(rows, name, [](U32 a, U32 b) { return a * b; });
  valu(rows, "v_mul_hi_u32", mul_high_unsigned);
  valu(rows, "v_mul_hi_i32", mul_high_signed);
  valu(rows, "v_mul_u32_u24", [](U32 a, U32 b) { return u24(a) * u24(b); });
  valu(rows, "v_mul_i32_i24", [](I32 a, I32 b) { return i24(a) * i24(b); });
  valu(rows, "v_mul_hi_u32_u24", [](U32 a, U32 b) { return mul_high_unsigned(u24(a), u24(b)); });
  valu(rows, "v_mul_hi_i32_i24", [](I32 a, I32 b) { return mul_high_signed(i24(a), i24(b)); });
  valu(rows, "v_mad_u32_u24", [](U32 a, U32 b, U32 c) { return u24(a) * u24(b) + c; });
  valu(rows, "v_mad_i32_i24", [](I32 a, I32 b, I32 c) { return i24(a) * i24(b) + c; });
  valu(rows, "v_mad_u64_u32", [](U32 a, U32 b, U64 c) {
    const U64 sum = to<U64>(a) * to<U64>(b) + c;
    return std::pair{sum, sum < c};
  });
  // The mask takes bit 64 of the exact sum, which is its sign.
  valu(rows, "v_mad_i64_i32", [](I32 a, I32 b, I64 c) {
    const I64 product = to<I64>(a) * to<I64>(b);
    const I64 sum = product + c;
    return std::pair{sum, select((product ^ c) < 0, sum, c) < 0};
  });
}

template <class V>
void add_order_rows(Rows& rows, const std::string& type) {
  valu(rows, "v_min_" + type, [](V a, V b) { return min(a, b); });
  valu(rows, "v_max_" + type, [](V a, V b) { return max(a, b); });
  valu(rows, "v_min3_" + type, [](V a, V b, V c) { return min(min(a, b), c); });
  valu(rows, "v_max3_" + type, [](V a, V b, V c) { return max(max(a, b), c); });
  valu(rows, "v_med3_" + type, median<V>);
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

void add_bit_rows(Rows& rows) {
  valu(rows, "v_mov_b32", [](U32 a) { return a; });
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
  rows.add("v_nop", [](Wave&, const Instruction&) {});
  rows.add("v_swap_b32", [](Wave& wave, const Instruction& i) {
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
  add_shift_rows<U32, I32>(rows, "32");
  add_shift_rows<U64, I64>(rows, "64");
  add_bit_rows(rows);
}

}  // namespace gcnkit::lifter
