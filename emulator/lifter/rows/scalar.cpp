// The scalar ALU.
#include <string>

#include "emulator/lifter/rows/alu.hpp"
#include "emulator/lifter/rows/arithmetic.hpp"

namespace gcnkit::lifter {
namespace {

template <class V>
std::pair<V, Bit> with_nonzero(V result) {
  return {result, result != 0};
}

/// A 64-bit operation that masks pass through. It is done on both forms of its operands.
template <class Logic>
void write_both_forms(WaveBuilder& wave, const isa::Operand& dst, const isa::Operand& a, const isa::Operand& b,
                      Logic logic) {
  const bool masks = wave.holds_mask(a) || wave.holds_mask(b);
  const Bit lanes = logic(wave.read_mask(a), wave.read_mask(b));
  wave.write_mask(dst, lanes, masks ? std::nullopt : std::optional(logic(wave.read_pair(a), wave.read_pair(b))));
}

void set_scc_if_nonzero(WaveBuilder& wave, const isa::Operand& pair) {
  wave.set_scc(wave.holds_mask(pair) ? wave.any_in(pair) : wave.read_pair(pair) != 0);
}

template <class Logic>
void add_saveexec(Rows& rows, const std::string& name, Logic logic) {
  rows.add("s_" + name + "_saveexec_b64", [logic](WaveBuilder& wave, const Instruction& instruction) {
    const Bit saved = wave.exec();
    write_both_forms(wave, WaveBuilder::exec_pair, instruction.src[0], WaveBuilder::exec_pair, logic);
    set_scc_if_nonzero(wave, WaveBuilder::exec_pair);
    wave.write_mask(instruction.dst, saved);
  });
}

template <class Logic>
void add_logic(Rows& rows, const std::string& name, Logic logic) {
  salu(rows, "s_" + name + "_b32", [](U32 a, U32 b) { return with_nonzero(Logic()(a, b)); });
  rows.add("s_" + name + "_b64", [logic](WaveBuilder& wave, const Instruction& instruction) {
    write_both_forms(wave, instruction.dst, instruction.src[0], instruction.src[1], logic);
    set_scc_if_nonzero(wave, instruction.dst);
  });
  add_saveexec(rows, name, logic);
}

void add_logic_rows(Rows& rows) {
  add_logic(rows, "and", [](auto a, auto b) { return a & b; });
  add_logic(rows, "or", [](auto a, auto b) { return a | b; });
  add_logic(rows, "xor", [](auto a, auto b) { return a ^ b; });
  add_logic(rows, "andn2", [](auto a, auto b) { return a & ~b; });
  add_logic(rows, "orn2", [](auto a, auto b) { return a | ~b; });
  add_logic(rows, "nand", [](auto a, auto b) { return ~(a & b); });
  add_logic(rows, "nor", [](auto a, auto b) { return ~(a | b); });
  add_logic(rows, "xnor", [](auto a, auto b) { return ~(a ^ b); });
  add_saveexec(rows, "andn1", [](auto a, auto b) { return ~a & b; });
  add_saveexec(rows, "orn1", [](auto a, auto b) { return ~a | b; });
  for (const bool negates_first : {false, true}) {
    rows.add(negates_first ? "s_andn1_wrexec_b64" : "s_andn2_wrexec_b64",
             [negates_first](WaveBuilder& wave, const Instruction& i) {
               write_both_forms(wave, WaveBuilder::exec_pair, i.src[0], WaveBuilder::exec_pair,
                                [&](auto a, auto b) { return negates_first ? ~a & b : a & ~b; });
               set_scc_if_nonzero(wave, WaveBuilder::exec_pair);
               wave.write_mask(i.dst, wave.exec());
             });
  }
  salu(rows, "s_not_b32", [](U32 a) { return with_nonzero(~a); });
  rows.add("s_not_b64", [](WaveBuilder& wave, const Instruction& i) {
    write_both_forms(wave, i.dst, i.src[0], i.src[0], [](auto a, auto) { return ~a; });
    set_scc_if_nonzero(wave, i.dst);
  });
}

void add_move_rows(Rows& rows) {
  for (const char* name : {"s_mov_b32", "s_movk_i32"}) salu(rows, name, [](U32 a) { return a; });
  salu(rows, "s_cselect_b32", [](U32 a, U32 b, Bit scc) { return select(scc, a, b); });
  for (const char* name : {"s_cmov_b32", "s_cmovk_i32"}) {
    rows.add(name, [](WaveBuilder& wave, const Instruction& i) {
      wave.write(i.dst, select(wave.scc(), wave.read(i.src[0]), wave.read(i.dst)));
    });
  }
  rows.add("s_mov_b64", [](WaveBuilder& wave, const Instruction& i) {
    write_both_forms(wave, i.dst, i.src[0], i.src[0], [](auto a, auto) { return a; });
  });
  for (const bool keeps : {false, true}) {
    rows.add(keeps ? "s_cmov_b64" : "s_cselect_b64", [keeps](WaveBuilder& wave, const Instruction& i) {
      const auto choose = [&](auto a, auto b) { return select(wave.scc(), a, b); };
      write_both_forms(wave, i.dst, i.src[0], keeps ? i.dst : i.src[1], choose);
    });
  }
}

template <unsigned Count>
std::pair<U32, Bit> shift_add(U32 a, U32 b) {
  const U64 sum = (to<U64>(a) << Count) + to<U64>(b);
  return {low(sum), high(sum) != 0};
}

void add_arithmetic_rows(Rows& rows) {
  salu(rows, "s_add_u32", add_carry);
  // With the s_add_u32 before it, this mostly moves a pointer, and a device does that best as one sum.
  rows.add("s_addc_u32", [add = alu_row<ScalarAlu>(add_with_carry)](WaveBuilder& wave, const Instruction& i) {
    add(wave, i);
    if (i.dst.kind == isa::Operand::Kind::sgpr && i.dst.index % 2 == 1) {
      const isa::Operand pair = WaveBuilder::sgpr(i.dst.index - 1, 2);
      wave.write_pair(pair, wave.read_pair(pair));
    }
  });
  salu(rows, "s_sub_u32", sub_borrow);
  salu(rows, "s_subb_u32", sub_with_borrow);
  for (const char* name : {"s_add_i32", "s_addk_i32"}) {
    salu(rows, name, [](I32 a, I32 b) { return std::pair{a + b, (~(a ^ b) & (a ^ (a + b))) < 0}; });
  }
  salu(rows, "s_sub_i32", [](I32 a, I32 b) { return std::pair{a - b, ((a ^ b) & (a ^ (a - b))) < 0}; });
  for (const char* name : {"s_mul_i32", "s_mulk_i32"}) salu(rows, name, [](U32 a, U32 b) { return a * b; });
  salu(rows, "s_mul_hi_u32", mul_high_unsigned);
  salu(rows, "s_mul_hi_i32", mul_high_signed);
  salu(rows, "s_min_i32", [](I32 a, I32 b) { return std::pair{min(a, b), a < b}; });
  salu(rows, "s_min_u32", [](U32 a, U32 b) { return std::pair{min(a, b), a < b}; });
  salu(rows, "s_max_i32", [](I32 a, I32 b) { return std::pair{max(a, b), a > b}; });
  salu(rows, "s_max_u32", [](U32 a, U32 b) { return std::pair{max(a, b), a > b}; });
  salu(rows, "s_abs_i32", [](I32 a) { return with_nonzero(max(a, -a)); });
  salu(rows, "s_absdiff_i32", [](I32 a, I32 b) { return with_nonzero(max(a - b, b - a)); });
  salu(rows, "s_lshl1_add_u32", shift_add<1>);
  salu(rows, "s_lshl2_add_u32", shift_add<2>);
  salu(rows, "s_lshl3_add_u32", shift_add<3>);
  salu(rows, "s_lshl4_add_u32", shift_add<4>);
  salu(rows, "s_sext_i32_i8", [](U32 a) { return to<I32>(to<I8>(a)); });
  salu(rows, "s_sext_i32_i16", [](U32 a) { return to<I32>(to<I16>(a)); });
  salu(rows, "s_pack_ll_b32_b16", [](U32 a, U32 b) { return (a & 0xffff) | b << 16; });
  salu(rows, "s_pack_lh_b32_b16", [](U32 a, U32 b) { return (a & 0xffff) | (b & 0xffff0000); });
  salu(rows, "s_pack_hh_b32_b16", [](U32 a, U32 b) { return a >> 16 | (b & 0xffff0000); });
}

/// The lowest bit of each group of four that has any set.
template <class U>
U live_quads(U word) {
  return (word | word >> 1 | word >> 2 | word >> 3) & static_cast<U::Scalar>(0x1111111111111111);
}

template <class U>
std::pair<U, Bit> quad_mask(U word) {
  const U quads = live_quads(word);
  U mask = 0;
  for (unsigned quad = 0; quad < 2 * sizeof(typename U::Scalar); ++quad) mask = mask | (quads >> 4 * quad & 1) << quad;
  return with_nonzero(mask);
}

template <class U, class I>
void add_bit_rows(Rows& rows, const std::string& bits) {
  salu(rows, "s_lshl_b" + bits, [](U a, U32 n) { return with_nonzero(a << n); });
  salu(rows, "s_lshr_b" + bits, [](U a, U32 n) { return with_nonzero(a >> n); });
  salu(rows, "s_ashr_i" + bits, [](I a, U32 n) { return with_nonzero(a >> n); });
  salu(rows, "s_bfm_b" + bits, bit_mask<U>);
  salu(rows, "s_bfe_u" + bits, [](U a, U32 b) { return with_nonzero(extract_bits(a, b, bit_field(b, 16, 7))); });
  salu(rows, "s_bfe_i" + bits, [](I a, U32 b) { return with_nonzero(extract_bits(a, b, bit_field(b, 16, 7))); });
  salu(rows, "s_wqm_b" + bits, [](U a) { return with_nonzero(live_quads(a) * 15); });
  salu(rows, "s_quadmask_b" + bits, quad_mask<U>);
  salu(rows, "s_brev_b" + bits, [](U a) { return reverse_bits(a); });
  salu(rows, "s_bcnt0_i32_b" + bits, [](U a) { return with_nonzero(to<U32>(popcount(~a))); });
  salu(rows, "s_bcnt1_i32_b" + bits, [](U a) { return with_nonzero(to<U32>(popcount(a))); });
  salu(rows, "s_ff0_i32_b" + bits, [](U a) { return lowest_one(~a); });
  salu(rows, "s_ff1_i32_b" + bits, lowest_one<U>);
  salu(rows, "s_flbit_i32_b" + bits, highest_one<U>);
  salu(rows, bits == "32" ? "s_flbit_i32" : "s_flbit_i32_i64", highest_unlike_sign<I>);
  salu(rows, "s_bitcmp0_b" + bits, [](U a, U32 n) { return ~bit_at(a, n); });
  salu(rows, "s_bitcmp1_b" + bits, [](U a, U32 n) { return bit_at(a, n); });
  for (const bool set : {false, true}) {
    rows.add((set ? "s_bitset1_b" : "s_bitset0_b") + bits, [set](WaveBuilder& wave, const Instruction& i) {
      const U64 bit = to<U64>(U(1) << wave.read(i.src[0]));
      const U64 old = i.dst.dwords == 2 ? wave.read_pair(i.dst) : to<U64>(wave.read(i.dst));
      const U64 result = set ? old | bit : old & ~bit;
      if (i.dst.dwords == 2) return wave.write_pair(i.dst, result);
      wave.write(i.dst, low(result));
    });
  }
}

template <class V>
void add_comparisons(Rows& rows, const std::string& type) {
  for (const std::string prefix : {"s_cmp_", "s_cmpk_"}) {
    const auto name = [&](const char* relation) { return (prefix + relation).append(type); };
    salu(rows, name("eq"), [](V a, V b) { return a == b; });
    salu(rows, name("lg"), [](V a, V b) { return a != b; });
    salu(rows, name("gt"), [](V a, V b) { return a > b; });
    salu(rows, name("ge"), [](V a, V b) { return a >= b; });
    salu(rows, name("lt"), [](V a, V b) { return a < b; });
    salu(rows, name("le"), [](V a, V b) { return a <= b; });
  }
}

}  // namespace

void add_scalar_rows(Rows& rows) {
  add_logic_rows(rows);
  add_move_rows(rows);
  add_arithmetic_rows(rows);
  add_bit_rows<U32, I32>(rows, "32");
  add_bit_rows<U64, I64>(rows, "64");
  add_comparisons<U32>(rows, "_u32");
  add_comparisons<I32>(rows, "_i32");
  salu(rows, "s_bitreplicate_b64_b32", [](U32 a) { return spaced_bits(a) * 3; });
  salu(rows, "s_cmp_eq_u64", [](U64 a, U64 b) { return a == b; });
  salu(rows, "s_cmp_lg_u64", [](U64 a, U64 b) { return a != b; });
}

}  // namespace gcnkit::lifter
