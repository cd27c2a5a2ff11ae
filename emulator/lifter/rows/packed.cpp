// A packed instruction is its plain twin, run on each half. A mixed one widens its sources first.
#include <string>

#include "asm/isa/constants.hpp"
#include "emulator/lifter/rows/alu.hpp"

namespace gcnkit::lifter {
namespace {

/// The instruction for one half of the result, which it leaves in a temporary register.
Instruction half_of(WaveBuilder& wave, const Instruction& packed, unsigned half) {
  const bool has_selects = packed.encoding == isa::Encoding::vop3p;
  const unsigned selects = half == 0 ? packed.op_sel : has_selects ? packed.op_sel_hi : 7;
  Instruction plain = packed;
  plain.op_sel = 0;
  plain.dst = temporary(half);
  for (unsigned i = 0; i < 3 && packed.src[i]; ++i) {
    const unsigned chosen = selects >> i & 1;
    plain.src[i] = temporary(2 + i);
    plain.src[i].neg = half == 0 ? packed.src[i].neg : packed.src[i].abs;
    wave.write(plain.src[i],
               packed.dst.dwords == 2 ? wave.read(packed.src[i], chosen) : wave.read(packed.src[i]) >> 16 * chosen);
  }
  return plain;
}

Row packed_row(Row plain) {
  return [plain = std::move(plain)](WaveBuilder& wave, const Instruction& instruction) {
    for (unsigned half = 0; half < 2; ++half) plain(wave, half_of(wave, instruction, half));
    const U32 low = wave.read(temporary(0)), high = wave.read(temporary(1));
    wave.write_all(instruction.dst, instruction.dst.dwords == 2 ? ir::Values{low.value, high.value}
                                                                : ir::Values{(low | high << 16).value});
  };
}

/// op_sel_hi says that a source is fp16, and op_sel in which half.
F32 widened_source(WaveBuilder& wave, const Instruction& instruction, unsigned index) {
  const isa::Operand& source = instruction.src[index];
  if ((instruction.op_sel_hi >> index & 1) != 0) {
    const U16 bits = to<U16>(wave.read(source) >> 16 * (instruction.op_sel >> index & 1));
    return to<F32>(modes_of(wave).input(from_bits<Half>(bits)));
  }
  if (source.kind != isa::Operand::Kind::constant) return as<F32>(wave.read(source));
  return from_bits<float>(source.index >= isa::reg::one_half ? isa::float_constant(source.index, isa::Type::b32)
                                                             : isa::integer_constant(source.index));
}

/// `half` is where an fp16 result goes; without it the result is fp32.
Row mixed_row(Row plain, std::optional<unsigned> half) {
  return [plain = std::move(plain), half](WaveBuilder& wave, const Instruction& instruction) {
    Instruction single = instruction;
    for (unsigned i = 0; i < 3; ++i) {
      wave.write(temporary(i), bits_of(widened_source(wave, instruction, i)));
      single.src[i] = temporary(i);
      single.src[i].neg = instruction.src[i].neg;
      single.src[i].abs = instruction.src[i].abs;
    }
    if (!half) return plain(wave, single);
    single.dst = temporary(0);
    plain(wave, single);
    const Modes modes = modes_of(wave);
    const F16 result = modes.result(narrow<Half>(as<F32>(wave.read(single.dst)), modes.rounding<Half>()));
    const U32 kept = wave.read(instruction.dst) & (0xffff0000 >> 16 * *half);
    wave.write(instruction.dst, kept | to<U32>(bits_of(result)) << 16 * *half);
  };
}

}  // namespace

void add_packed_rows(Rows& rows) {
  for (const std::string name :
       {"mad_i16",     "mad_u16",     "mul_lo_u16",   "add_i16",     "add_u16", "sub_i16", "sub_u16",
        "lshlrev_b16", "lshrrev_b16", "ashrrev_i16",  "min_i16",     "min_u16", "max_i16", "max_u16",
        "fma_f16",     "fmac_f16",    "add_f16",      "mul_f16",     "min_f16", "max_f16", "fma_f32",
        "add_f32",     "mul_f32",     "minimum3_f16", "maximum3_f16"}) {
    rows.add("v_pk_" + name, packed_row(*rows.find("v_" + name)));
  }
  rows.add("v_pk_mov_b32", [](WaveBuilder& wave, const Instruction& i) {
    wave.write_all(i.dst, {wave.read(i.src[0], i.op_sel & 1).value, wave.read(i.src[1], i.op_sel >> 1 & 1).value});
  });
  for (const std::string name : {"v_mad_", "v_fma_"}) {
    const Row plain = *rows.find(name + "f32");
    rows.add(name + "mix_f32", mixed_row(plain, std::nullopt));
    rows.add(name + "mixlo_f16", mixed_row(plain, 0));
    rows.add(name + "mixhi_f16", mixed_row(plain, 1));
  }
}

}  // namespace gcnkit::lifter
