// The vector ALU's conversions.
#include "emulator/lifter/rows/alu.hpp"
#include "emulator/lifter/rows/arithmetic.hpp"

namespace gcnkit::lifter {
namespace {

template <Real T, class From>
Val<T> rounded(const Modes& modes, From a) {
  const U32 rounding = modes.rounding<T>();
  if (sizeof(T) == 4 && ir::known(rounding.value) == to_nearest) return to<Val<T>>(a);
  return narrow<T>(to<Wider<T>>(a), rounding);
}

template <class To, class From>
To converted(From a) {
  return to<To>(a);
}

template <unsigned Byte>
F32 from_byte(U32 a) {
  return to<F32>(as<I32>(bit_field(a, 8 * Byte, 8)));
}

template <class V>
U32 pack(V low, V high) {
  return to<U32>(to<U16>(low)) | to<U32>(to<U16>(high)) << 16;
}

template <class V>
I16 signed_normalised(V a) {
  return to<I16>(to_normalised(to<F32>(a), -1, 0x7fff));
}

template <class V>
U16 unsigned_normalised(V a) {
  return to<U16>(to_normalised(to<F32>(a), 0, 0xffff));
}

U32 into_byte(F32 a, U32 byte, U32 word) {
  const U32 shift = 8 * (byte & 3);
  return (word & ~(U32(0xff) << shift)) | as<U32>(round_within(a, 0, 255)) << shift;
}

void add_plain_conversions(Rows& rows) {
  valu(rows, "v_cvt_f32_i32", rounded<float, I32>);
  valu(rows, "v_cvt_f32_u32", rounded<float, U32>);
  valu(rows, "v_cvt_f32_f64", rounded<float, F64>);
  valu(rows, "v_cvt_f16_f32", rounded<Half, F32>);
  valu(rows, "v_cvt_f16_i16", rounded<Half, I16>);
  valu(rows, "v_cvt_f16_u16", rounded<Half, U16>);
  valu(rows, "v_cvt_f32_f16", converted<F32, F16>);
  valu(rows, "v_cvt_f64_f32", converted<F64, F32>);
  valu(rows, "v_cvt_f64_i32", converted<F64, I32>);
  valu(rows, "v_cvt_f64_u32", converted<F64, U32>);
  valu(rows, "v_cvt_i32_f32", converted<I32, F32>);
  valu(rows, "v_cvt_u32_f32", converted<U32, F32>);
  valu(rows, "v_cvt_i32_f64", converted<I32, F64>);
  valu(rows, "v_cvt_u32_f64", converted<U32, F64>);
  valu(rows, "v_cvt_i16_f16", [](F16 a) { return saturate<I16>(to<I32>(to<F32>(a))); });
  valu(rows, "v_cvt_u16_f16", [](F16 a) { return saturate<U16>(to<I32>(to<F32>(a))); });
  valu(rows, "v_cvt_flr_i32_f32", [](F32 a) { return to<I32>(floor(a)); });
  valu(rows, "v_cvt_rpi_i32_f32", [](F32 a) { return to<I32>(floor(a)) + to<I32>(a - floor(a) >= 0.5F); });
  valu(rows, "v_cvt_off_f32_i4", [](I32 a) { return to<F32>(a << 28 >> 28) * 0.0625F; });
  valu(rows, "v_cvt_f32_ubyte0", from_byte<0>);
  valu(rows, "v_cvt_f32_ubyte1", from_byte<1>);
  valu(rows, "v_cvt_f32_ubyte2", from_byte<2>);
  valu(rows, "v_cvt_f32_ubyte3", from_byte<3>);
  valu(rows, "v_cvt_norm_i16_f16", signed_normalised<F16>);
  valu(rows, "v_cvt_norm_u16_f16", unsigned_normalised<F16>);
}

void add_packing_rows(Rows& rows) {
  valu(rows, "v_cvt_pknorm_i16_f32", [](F32 a, F32 b) { return pack(signed_normalised(a), signed_normalised(b)); });
  valu(rows, "v_cvt_pknorm_i16_f16", [](F16 a, F16 b) { return pack(signed_normalised(a), signed_normalised(b)); });
  valu(rows, "v_cvt_pknorm_u16_f32", [](F32 a, F32 b) { return pack(unsigned_normalised(a), unsigned_normalised(b)); });
  valu(rows, "v_cvt_pknorm_u16_f16", [](F16 a, F16 b) { return pack(unsigned_normalised(a), unsigned_normalised(b)); });
  valu(rows, "v_cvt_pkrtz_f16_f32", [](const Modes& modes, F32 a, F32 b) {
    const auto half = [&](F32 value) { return bits_of(modes.result(narrow<Half>(value, toward_zero))); };
    return pack(half(a), half(b));
  });
  valu(rows, "v_cvt_pk_i16_i32", [](I32 a, I32 b) { return pack(saturate<I16>(a), saturate<I16>(b)); });
  valu(rows, "v_cvt_pk_u16_u32", [](U32 a, U32 b) { return pack(saturate<U16>(a), saturate<U16>(b)); });
  valu(rows, "v_pack_b32_f16", [](F16 a, F16 b) { return pack(bits_of(a), bits_of(b)); });
  valu(rows, "v_sat_pk_u8_i16",
       [](I32 a) { return to<U32>(saturate<U8>(a << 16 >> 16)) | to<U32>(saturate<U8>(a >> 16)) << 8; });
  valu(rows, "v_cvt_pk_u8_f32", into_byte);
  rows.add("v_cvt_pkaccum_u8_f32", [row = vector_row(into_byte)](WaveBuilder& wave, Instruction instruction) {
    instruction.src[2] = instruction.dst;
    row(wave, instruction);
  });
}

}  // namespace

void add_conversion_rows(Rows& rows) {
  add_plain_conversions(rows);
  add_packing_rows(rows);
}

}  // namespace gcnkit::lifter
