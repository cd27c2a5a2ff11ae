// The vector ALU's floating-point arithmetic and conversions.
#include "runtime/lifter/rows/alu.hpp"

namespace gcnkit::lifter {
namespace {

/// Two roundings, and no denormals whatever the mode.
void multiply_add(Wave& wave, const Instruction& instruction) {
  const auto plain = [](F32 a, F32 b, F32 c) { return a * b + c; };
  const auto flushing = [](F32 a, F32 b, F32 c) {
    return flush_denormal(flush_denormal(flush_denormal(a) * flush_denormal(b)) + flush_denormal(c));
  };
  run_alu<VectorAlu>(wave, instruction, wave.float_mode.device_flushes_f32 ? +plain : +flushing);
}

F32 median(F32 a, F32 b, F32 c) {
  return select(unordered(a, b) | unordered(c, c), min(min(a, b), c), max(min(a, b), min(max(a, b), c)));
}

void add_arithmetic_rows(Rows& rows) {
  valu(rows, "v_add_f32", [](F32 a, F32 b) { return a + b; });
  valu(rows, "v_sub_f32", [](F32 a, F32 b) { return a - b; });
  valu(rows, "v_subrev_f32", [](F32 a, F32 b) { return b - a; });
  valu(rows, "v_mul_f32", [](F32 a, F32 b) { return a * b; });
  for (const char* name : {"v_fma_f32", "v_fmac_f32"})
    valu(rows, name, [](F32 a, F32 b, F32 c) { return fma(a, b, c); });
  for (const char* name : {"v_mad_f32", "v_mac_f32", "v_madmk_f32", "v_madak_f32"}) rows.add(name, multiply_add);
  valu(rows, "v_min_f32", [](F32 a, F32 b) { return min(a, b); });
  valu(rows, "v_max_f32", [](F32 a, F32 b) { return max(a, b); });
  valu(rows, "v_min3_f32", [](F32 a, F32 b, F32 c) { return min(min(a, b), c); });
  valu(rows, "v_max3_f32", [](F32 a, F32 b, F32 c) { return max(max(a, b), c); });
  valu(rows, "v_med3_f32", median);
  valu(rows, "v_floor_f32", [](F32 a) { return floor(a); });
  valu(rows, "v_ceil_f32", [](F32 a) { return ceil(a); });
  valu(rows, "v_trunc_f32", [](F32 a) { return trunc(a); });
  valu(rows, "v_rndne_f32", [](F32 a) { return round_even(a); });
  valu(rows, "v_fract_f32", [](F32 a) {
    const F32 fraction = a - floor(a);
    return select(fraction >= 1, F32(0x1.fffffep-1F), fraction);
  });
  for (const char* name : {"v_rcp_f32", "v_rcp_iflag_f32"}) valu(rows, name, [](F32 a) { return 1 / a; });
  valu(rows, "v_sqrt_f32", [](F32 a) { return sqrt(a); });
  valu(rows, "v_rsq_f32", [](F32 a) { return 1 / sqrt(a); });
}

template <unsigned Byte>
F32 from_byte(U32 a) {
  return to<F32>(as<I32>(bit_field(a, 8 * Byte, 8)));
}

void add_conversion_rows(Rows& rows) {
  valu(rows, "v_cvt_f32_i32", [](I32 a) { return to<F32>(a); });
  valu(rows, "v_cvt_f32_u32", [](U32 a) { return to<F32>(a); });
  valu(rows, "v_cvt_i32_f32", [](F32 a) { return to<I32>(a); });
  valu(rows, "v_cvt_u32_f32", [](F32 a) { return to<U32>(a); });
  valu(rows, "v_cvt_flr_i32_f32", [](F32 a) { return to<I32>(floor(a)); });
  valu(rows, "v_cvt_rpi_i32_f32", [](F32 a) { return to<I32>(floor(a + 0.5F)); });
  valu(rows, "v_cvt_f32_ubyte0", from_byte<0>);
  valu(rows, "v_cvt_f32_ubyte1", from_byte<1>);
  valu(rows, "v_cvt_f32_ubyte2", from_byte<2>);
  valu(rows, "v_cvt_f32_ubyte3", from_byte<3>);
}

}  // namespace

void add_float_rows(Rows& rows) {
  add_arithmetic_rows(rows);
  add_conversion_rows(rows);
}

}  // namespace gcnkit::lifter
