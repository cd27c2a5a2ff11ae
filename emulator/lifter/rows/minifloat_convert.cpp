// Conversions to and from the narrow floats, which may be packed, scaled and rounded stochastically.
//
// All go through fp32, which holds any source exactly. A conversion's sources are the values, then the random bits if
// it rounds stochastically, then the scale if it has one. Values or results that fill less than a register lie in the
// part of it that op_sel chooses.
#include <string>

#include <fmt/core.h>

#include "emulator/lifter/rows/alu.hpp"
#include "emulator/lifter/rows/arithmetic.hpp"
#include "emulator/lifter/rows/minifloat.hpp"
#include "emulator/lifter/rows/packing.hpp"

namespace gcnkit::lifter {
namespace {

/// The type of a conversion's values, under its name in a mnemonic.
struct ValueType {
  enum class Kind : uint8_t { single, half, bfloat, minifloat };

  const char* name;
  unsigned bits;
  Kind kind;
  Minifloat (*format)(const Processor&) = nullptr;
};

constexpr ValueType f32_type{"f32", 32, ValueType::Kind::single};
constexpr ValueType f16_type{"f16", 16, ValueType::Kind::half};
constexpr ValueType bf16_type{"bf16", 16, ValueType::Kind::bfloat};
constexpr ValueType fp8_type{"fp8", 8, ValueType::Kind::minifloat, fp8_of};
constexpr ValueType bf8_type{"bf8", 8, ValueType::Kind::minifloat, bf8_of};
constexpr ValueType fp6_type{"fp6", 6, ValueType::Kind::minifloat, [](const Processor&) { return e2m3; }};
constexpr ValueType bf6_type{"bf6", 6, ValueType::Kind::minifloat, [](const Processor&) { return e3m2; }};
constexpr ValueType fp4_type{"fp4", 4, ValueType::Kind::minifloat, [](const Processor&) { return e2m1; }};

/// Two factors, because the lowest scale alone would be a denormal, which the device may flush.
F32 times_scale(F32 value, U32 scale) {
  const I32 exponent = as<I32>(scale - unit_scale), half = exponent >> 1;
  const F32 product = value * power_of_two<float>(half) * power_of_two<float>(exponent - half);
  return select(scale == nan_scale, from_bits<float>(Format<float>::nan), product);
}

struct Conversion {
  void operator()(WaveBuilder& wave, const Instruction& instruction) const {
    const Modes modes = modes_of(wave);
    const unsigned count_in_first = 32 * instruction.src[0].dwords / source.bits;
    const unsigned value_sources = count_in_first < count ? 2 : 1;
    Quantisation how{.saturates = modes.flag(isa::mode::fp16_overflow)};
    if (is_stochastic) how.random = wave.read(instruction.src[value_sources]);
    if (instruction.has(Trait::scaled_conversion)) {
      const F32 scale = as<F32>(wave.read(instruction.src[value_sources + (is_stochastic ? 1 : 0)]));
      how.scale = as<U32>(biased_exponent(scale));
    }
    std::vector<std::vector<F32>> values;
    for (unsigned index = 0; index < value_sources; ++index) {
      values.push_back(source_values(wave, instruction, index, count / value_sources));
    }
    std::vector<U32> results;
    for (unsigned n = 0; n < count; ++n) {  // two sources take turns
      results.push_back(result_of(wave, values[n % value_sources][n / value_sources], how));
      if (how.random) how.random = next_random(*how.random);
    }
    ir::Values words = pack_fields(results, result.bits);
    if (const unsigned width = count * result.bits; width < 32) {
      const unsigned part = width == 8 ? instruction.op_sel >> 2 & 3 : instruction.op_sel >> 3 & 1;
      words[0] = with_field(wave.read(instruction.dst), part * width, width, U32(words[0])).value;
    }
    wave.write_all(instruction.dst, words);
  }

  std::vector<F32> source_values(WaveBuilder& wave, const Instruction& instruction, unsigned index,
                                 unsigned wanted) const {
    const isa::Operand& operand = instruction.src[index];
    const std::vector<U32> codes = unpack_fields(wave.read_all(operand), source.bits);
    const size_t first = instruction.op_sel % (codes.size() / wanted) * wanted;
    std::vector<F32> values;
    for (unsigned n = 0; n < wanted; ++n) {
      const F32 value = value_of(wave, codes[first + n]);
      values.push_back(source.format != nullptr ? value : with_signs<float>(bits_of(value), operand));
    }
    return values;
  }

  F32 value_of(WaveBuilder& wave, U32 code) const {
    switch (source.kind) {
      case ValueType::Kind::single: return modes_of(wave).input(as<F32>(code));
      case ValueType::Kind::half: return to<F32>(modes_of(wave).input(from_bits<Half>(to<U16>(code))));
      case ValueType::Kind::bfloat: return from_bfloat16(code);
      default: return decode(code, source.format(wave.processor));
    }
  }

  /// A narrow result is the value over the scale, and a wide one the value times it.
  U32 result_of(WaveBuilder& wave, F32 value, Quantisation how) const {
    if (result.format != nullptr) return encode(value, result.format(wave.processor), how);
    const Modes modes = modes_of(wave);
    const Bit may_saturate = how.saturates & is_finite(value);
    if (source.format != nullptr) value = modes.result(times_scale(value, how.scale));
    if (result.kind == ValueType::Kind::single) return bits_of(value);
    if (result.kind == ValueType::Kind::bfloat) return to_bfloat16(value, how.random);
    constexpr Minifloat binary16{5, Format<Half>::fraction_bits, Format<Half>::bias, Minifloat::Specials::ieee};
    const U16 bits = how.random ? to<U16>(encode(value, binary16, {.random = how.random})) : bits_of(to<F16>(value));
    const Bit is_limited = may_saturate & is_infinite(from_bits<Half>(bits));
    return to<U32>(bits_of(modes.result(from_bits<Half>(bits - to<U16>(is_limited)))));
  }

  ValueType result;
  ValueType source;
  unsigned count;
  bool is_stochastic = false;
};

/// `form` is what the name has between "v_cvt_" and the two types.
void add_conversion(Rows& rows, std::string_view form, const Conversion& conversion) {
  rows.add(fmt::format("v_cvt_{}{}_{}", form, conversion.result.name, conversion.source.name), conversion);
}

/// These take SDWA, which brings the byte or the half to the bottom of the source.
void add_eight_bit_widening(Rows& rows, const ValueType& type) {
  rows.add(fmt::format("v_cvt_f32_{}", type.name), [=](WaveBuilder& wave, const Instruction& i) {
    VectorAlu alu(wave, i);
    write_results(alu, decode(U32(alu.source(0, ir::Type::i32)), type.format(wave.processor)));
  });
  rows.add(fmt::format("v_cvt_pk_f32_{}", type.name), [=](WaveBuilder& wave, const Instruction& i) {
    VectorAlu alu(wave, i);
    const U32 codes(alu.source(0, ir::Type::i32));
    const Minifloat format = type.format(wave.processor);
    write_results(alu, join(bits_of(decode(codes, format)), bits_of(decode(codes >> 8, format))));
  });
}

/// Unlike the others, this obeys omod and clamp. Neither depends on whether it comes before the rounding or after.
void add_pair_narrowing(Rows& rows, const ValueType& type) {
  const Row modify = vector_row([](F32 a) { return a; });
  rows.add(fmt::format("v_cvt_pk_{}_f32", type.name), [=](WaveBuilder& wave, const Instruction& instruction) {
    Instruction pair = instruction;
    for (unsigned index = 0; index < 2 && (instruction.clamp || instruction.omod != 0); ++index) {
      Instruction one = instruction;
      one.src[0] = instruction.src[index];
      pair.src[index] = one.dst = temporary(index);
      modify(wave, one);
    }
    Conversion{type, f32_type, 2}(wave, pair);
  });
}

void add_scaled_conversions(Rows& rows, const ValueType& wide) {
  for (const ValueType& narrow : {fp8_type, bf8_type}) {
    add_conversion(rows, "scalef32_", {wide, narrow, 1});
    add_conversion(rows, "scalef32_sr_", {narrow, wide, 1, true});
  }
  for (const ValueType& narrow : {fp8_type, bf8_type, fp4_type}) {
    add_conversion(rows, "scalef32_pk_", {wide, narrow, 2});
    add_conversion(rows, "scalef32_pk_", {narrow, wide, 2});
  }
  add_conversion(rows, "scalef32_sr_pk_", {fp4_type, wide, 2, true});
  for (const ValueType& narrow : {fp6_type, bf6_type}) {
    add_conversion(rows, "scalef32_pk32_", {wide, narrow, 32});
    add_conversion(rows, wide.bits == 32 ? "scalef32_2xpk16_" : "scalef32_pk32_", {narrow, wide, 32});
    add_conversion(rows, "scalef32_sr_pk32_", {narrow, wide, 32, true});
  }
}

}  // namespace

void add_minifloat_conversion_rows(Rows& rows) {
  for (const ValueType& type : {fp8_type, bf8_type}) {
    add_eight_bit_widening(rows, type);
    add_conversion(rows, "pk_", {type, f32_type, 2});
    add_conversion(rows, "sr_", {type, f32_type, 1, true});
  }
  for (const ValueType& type : {f16_type, bf16_type}) {
    add_pair_narrowing(rows, type);
    add_conversion(rows, "sr_", {type, f32_type, 1, true});
  }
  valu(rows, "v_cvt_f32_bf16", [](U16 a) { return from_bfloat16(to<U32>(a)); });
  for (const ValueType& wide : {f32_type, f16_type, bf16_type}) add_scaled_conversions(rows, wide);
}

}  // namespace gcnkit::lifter
