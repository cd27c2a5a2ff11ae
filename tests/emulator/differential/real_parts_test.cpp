// Some hosts have instructions for frexp and ldexp. All must agree with the C library, at the ends of the range too.
#include <bit>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "tests/emulator/differential/hosts.hpp"

namespace gcnkit::test {
namespace {

template <class T>
struct alignas(8) Record {
  T value, fraction, scaled;
  int32_t power, exponent;
};

template <class T>
bool are_same(T a, T b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

template <class T>
std::vector<Record<T>> edge_records() {
  using Is = std::numeric_limits<T>;
  std::vector<Record<T>> records;
  for (const T value : {T{0}, Is::denorm_min(), 3 * Is::denorm_min(), Is::min() - Is::denorm_min(), Is::min(), T{0.5},
                        1 - Is::epsilon() / 2, T{1}, T{1.5}, 1 + Is::epsilon(), T{3} / 7, T{12345}, Is::max() / 2,
                        Is::max(), Is::infinity(), Is::quiet_NaN()}) {
    for (const int power : {0, 1, Is::digits, Is::max_exponent - 1, Is::max_exponent, Is::max_exponent + Is::digits - 3,
                            2 * Is::max_exponent + Is::digits - 4, INT32_MAX}) {
      for (unsigned signs = 0; signs < 4; ++signs) {
        records.push_back({.value = signs % 2 == 0 ? value : -value, .power = signs < 2 ? power : -power});
      }
    }
  }
  return records;
}

template <class T>
void expect_parts(const Device& device, bool keeps_denormals) {
  constexpr std::string_view source = R"(
    .kernel parts
    .args records: u8*
    .group 64
    .vgpr at, value[2], fraction[2], scaled[2], power, exponent
      s_setreg_imm32_b32 hwreg(HW_REG_MODE, 4, 4), {5}
      v_lshl_add_u32 at, group_id_x, 6, local_id_x
      v_mul_u32_u24 at, {0}, at
      global_load_{1} value[0:{2}], at, records
      global_load_dword power, at, records offset:3 * {3}
      v_frexp_mant_f{4} fraction[0:{2}], value[0:{2}]
      v_frexp_exp_i32_f{4} exponent, value[0:{2}]
      v_ldexp_f{4} scaled[0:{2}], value[0:{2}], power
      global_store_{1} at, fraction[0:{2}], records offset:{3}
      global_store_{1} at, scaled[0:{2}], records offset:2 * {3}
      global_store_dword at, exponent, records offset:3 * {3} + 4
    .end_kernel)";
  const std::string text = fmt::format(source, sizeof(Record<T>), sizeof(T) == 8 ? "dwordx2" : "dword", sizeof(T) / 8,
                                       sizeof(T), 8 * sizeof(T), keeps_denormals ? 15 : 0);
  std::vector<Record<T>> records = edge_records<T>();
  const RawBuffer buffer = device.allocate_bytes(records.size() * sizeof(Record<T>));
  buffer.write_bytes(std::as_bytes(std::span(records)));
  device.load(assemble(text, {})).kernel().launch({.grid = {static_cast<uint32_t>(records.size())}}, buffer).wait();
  buffer.read_bytes(std::as_writable_bytes(std::span(records)));
  const auto flushed = [&](T x) { return keeps_denormals || std::fpclassify(x) != FP_SUBNORMAL ? x : x * 0; };
  for (const Record<T>& record : records) {
    SCOPED_TRACE(fmt::format("{:a} and {}", record.value, record.power));
    const T value = flushed(record.value);
    int exponent = 0;
    ASSERT_PRED2(are_same<T>, record.fraction, std::frexp(value, &exponent));
    ASSERT_EQ(record.exponent, std::isfinite(value) ? exponent : 0);
    ASSERT_PRED2(are_same<T>, record.scaled, flushed(std::ldexp(value, record.power)));
  }
}

GCNKIT_ON_EACH_HOST(RealParts);

TEST_P(RealParts, AreThoseOfTheCLibrary) {
  for (const bool keeps_denormals : {true, false}) {
    expect_parts<float>(device(), keeps_denormals);
    expect_parts<double>(device(), keeps_denormals);
  }
}

// Each row of lanes gives the same, so LLVM keeps only one.
TEST_P(RealParts, OfAVectorThatTurnsOutConstantAreFlushed) {
  const Kernel fraction = kernel(R"(
    .kernel fraction
    .args out: f32*
    .group 64
    .denormals flush
    .vgpr at, x
      v_and_b32 x, 64, local_id_x
      v_lshrrev_b32 x, 7, x
      v_or_b32 x, 0x41400000, x
      v_frexp_mant_f32 x, x
      v_lshlrev_b32 at, 2, local_id_x
      global_store_dword at, x, out
    .end_kernel)");
  const auto out = device().allocate<float>(wave_size);
  fraction.launch({.grid = {wave_size}}, out).wait();
  EXPECT_EQ(out.download(), std::vector(wave_size, 0.75F));
}

}  // namespace
}  // namespace gcnkit::test
