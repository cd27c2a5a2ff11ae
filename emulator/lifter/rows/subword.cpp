// Instructions that take a dword as a row of bytes, halves or nibbles: sums of differences, dot products, shuffles.
#include <string>
#include <vector>

#include "emulator/lifter/rows/alu.hpp"
#include "emulator/lifter/rows/arithmetic.hpp"
#include "emulator/lifter/rows/minifloat.hpp"

namespace gcnkit::lifter {
namespace {

/// With `Masked`, the parts where the reference is 0 do not count.
template <unsigned Width, bool Masked = false>
U32 differences(U32 a, U32 reference) {
  U32 sum = 0;
  for (unsigned first = 0; first < 32; first += Width) {
    const U32 x = Width == 32 ? a : bit_field(a, first, Width % 32);
    const U32 y = Width == 32 ? reference : bit_field(reference, first, Width % 32);
    sum = sum + select((y == 0) & Masked, U32(0), max(x, y) - min(x, y));
  }
  return sum;
}

U32 high_differences(U32 a, U32 reference) { return differences<8>(a, reference) << 16; }

template <class V>
V accumulate(V sum, V addend, bool saturates) {
  return saturates ? intrinsic<ir::Function::uadd_sat>(sum, addend) : sum + addend;
}

template <U32 (*Sum)(U32, U32)>
void add_difference_row(Rows& rows, std::string_view name) {
  valu(rows, name, vector_row([](U32 a, U32 b, U32 c) { return accumulate(Sum(a, b), c, false); }),
       vector_row([](U32 a, U32 b, U32 c) { return accumulate(Sum(a, b), c, true); }));
}

/// Four sums, of the reference against a window that slides along eight bytes.
Row sliding_row(U32 (*sum)(U32, U32)) {
  return [sum](WaveBuilder& wave, const Instruction& i) {
    const U64 bytes = wave.read_pair(i.src[0]);
    const U32 reference = wave.read(i.src[1]);
    const bool is_packed = i.dst.dwords == 2;
    std::vector<U32> sums;
    for (unsigned n = 0; n < 4; ++n) {
      const U32 part = sum(low(bytes >> 8 * n), reference);
      sums.push_back(is_packed
                         ? to<U32>(accumulate(to<U16>(part), to<U16>(wave.read_pair(i.src[2]) >> 16 * n), i.clamp))
                         : accumulate(part, wave.read(i.src[2], n), i.clamp));
    }
    if (is_packed) sums = {sums[0] | sums[1] << 16, sums[2] | sums[3] << 16};
    for (unsigned n = 0; n < sums.size(); ++n) wave.write(i.dst, sums[n], n);
  };
}

U32 average_bytes(U32 a, U32 b, U32 round_up) {
  return (a & b) + ((a ^ b) >> 1 & 0x7f7f7f7f) + ((a ^ b) & round_up & 0x01010101);
}

/// Selectors 0 to 7 take a byte, 8 to 11 the sign of an odd byte, 12 gives zeros and the rest ones.
U32 permute_bytes(U32 high, U32 low, U32 selectors) {
  const auto byte = [&](U32 index) { return select(index >= 4, high, low) >> 8 * index & 0xff; };
  const auto placed = [&](unsigned first) {
    const U32 selector = bit_field(selectors, first, 8);
    const Bit ones = select(selector < 12, byte(2 * (selector & 3) + 1) >= 0x80, selector > 12);
    return select(selector < 8, byte(selector), select(ones, U32(0xff), 0)) << first;
  };
  return (placed(0) | placed(8)) | (placed(16) | placed(24));  // in pairs, so that LLVM sees a half that moves whole
}

template <class V, unsigned Width, class Sum>
Sum dot(V a, V b, V c) {
  const auto part = [](V word, unsigned first) { return to<Sum>(word << (32 - first - Width) >> (32 - Width)); };
  Sum sum = to<Sum>(c);
  for (unsigned first = 0; first < 32; first += Width) sum = sum + part(a, first) * part(b, first);
  return sum;
}

/// The instruction with each factor's halves in the order that op_sel and op_sel_hi ask for, and with their signs.
Instruction with_halves_chosen(WaveBuilder& wave, Instruction instruction) {
  if (instruction.encoding == isa::Encoding::vop2) return instruction;
  if (instruction.encoding == isa::Encoding::vop3) instruction.op_sel_hi = 3;
  for (unsigned i = 0; i < 2; ++i) {
    const isa::Operand& source = instruction.src[i];
    const auto half = [&](unsigned selects) { return bit_field(wave.read(source), 16 * (selects >> i & 1), 16); };
    const uint32_t signs = (source.neg ? 0x8000 : 0) | (source.abs ? 0x80000000 : 0);
    wave.write(temporary(i), (half(instruction.op_sel) | half(instruction.op_sel_hi) << 16) ^ signs);
    instruction.src[i] = temporary(i);
  }
  instruction.src[2].abs = false;
  return instruction;
}

template <class V, unsigned Width>
void add_dot_rows(Rows& rows, const std::string& types) {
  const auto choosing = [](Row row) -> Row {
    if (Width != 16) return row;
    return [row = std::move(row)](WaveBuilder& wave, const Instruction& i) { row(wave, with_halves_chosen(wave, i)); };
  };
  const Row wrapping = choosing(vector_row(dot<V, Width, V>));
  const Row saturating = choosing(vector_row([](V a, V b, V c) { return saturate<V>(dot<V, Width, I64>(a, b, c)); }));
  for (const char* form : {"_", "c_"}) {
    valu(rows, "v_dot" + std::to_string(32 / Width) + form + types, wrapping, saturating);
  }
}

F32 low_half(const Modes& modes, U32 word) { return to<F32>(modes.input(from_bits<Half>(to<U16>(word)))); }
F32 low_bfloat(const Modes& modes, U32 word) { return modes.flushed(from_bfloat16(word)); }

/// The products are exact, and so is their sum unless they are far apart.
template <F32 (*LowValue)(const Modes&, U32)>
F32 dot_of_halves(const Modes& modes, U32 a, U32 b, F32 c) {
  const auto half = [&](U32 word) { return to<F64>(LowValue(modes, word)); };
  return modes.flushed(to<F32>(half(a) * half(b) + half(a >> 16) * half(b >> 16) + to<F64>(modes.flushed(c))));
}

}  // namespace

void add_subword_rows(Rows& rows) {
  add_difference_row<differences<8>>(rows, "v_sad_u8");
  add_difference_row<differences<16>>(rows, "v_sad_u16");
  add_difference_row<differences<32>>(rows, "v_sad_u32");
  add_difference_row<differences<8, true>>(rows, "v_msad_u8");
  add_difference_row<high_differences>(rows, "v_sad_hi_u8");
  rows.add("v_qsad_pk_u16_u8", sliding_row(differences<8>));
  rows.add("v_mqsad_pk_u16_u8", sliding_row(differences<8, true>));
  rows.add("v_mqsad_u32_u8", sliding_row(differences<8, true>));
  valu(rows, "v_lerp_u8", average_bytes);
  valu(rows, "v_perm_b32", permute_bytes);
  add_dot_rows<I32, 16>(rows, "i32_i16");
  add_dot_rows<U32, 16>(rows, "u32_u16");
  add_dot_rows<I32, 8>(rows, "i32_i8");
  add_dot_rows<U32, 8>(rows, "u32_u8");
  add_dot_rows<I32, 4>(rows, "i32_i4");
  add_dot_rows<U32, 4>(rows, "u32_u4");
  for (const std::string name : {"v_dot2_f32_", "v_dot2c_f32_"}) {
    rows.add(name + "f16", [row = vector_row(dot_of_halves<low_half>)](WaveBuilder& wave, const Instruction& i) {
      row(wave, with_halves_chosen(wave, i));
    });
    rows.add(name + "bf16", [row = vector_row(dot_of_halves<low_bfloat>)](WaveBuilder& wave, Instruction i) {
      i.src[2].neg = false;
      row(wave, with_halves_chosen(wave, i));
    });
  }
}

}  // namespace gcnkit::lifter
