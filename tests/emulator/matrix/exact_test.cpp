// Each expected value is worked out from one rule of docs/matrix.md, and differs from what the next simpler rule gives.
#include <cmath>

#include "tests/emulator/matrix/reference.hpp"
#include "tests/support/devices.hpp"

namespace gcnkit::test {
namespace {

struct Term {
  int k;
  double a, b;
};

double exact_sum(const std::string& mnemonic, const std::vector<Term>& terms, double addend) {
  const Reference reference("gfx942", mnemonic);
  Lanes lanes(wave_size);
  for (const auto [k, a, b] : terms) {
    reference.set_factor(lanes, 0, 3, k, a);
    reference.set_factor(lanes, 1, 2, k, b);
  }
  reference.set_sum(lanes, 3, 2, addend);
  return reference.sum(run_on(Device::open({.exact_mfma = true}), "gfx942", reference.text(), lanes), 0, 3, 2);
}

TEST(ExactMfma, ProductsAreCutToTheGridOfTheLargestInTheirStep) {
  const auto beside_a_large_pair = [](const char* mnemonic, Term term) {
    return exact_sum(mnemonic, {{0, 1024, 1024}, {1, -1024, 1024}, term}, 0);
  };
  const char* halves = "v_mfma_f32_16x16x16_f16";
  EXPECT_EQ(beside_a_large_pair(halves, {7, 0x1p-4, 1.5}), 0x1p-4);
  EXPECT_EQ(beside_a_large_pair(halves, {7, 0x1p-4, -1.5}), -0x1p-4);
  EXPECT_EQ(beside_a_large_pair(halves, {8, 0x1p-4, 1.5}), 0x1.8p-4);
  EXPECT_EQ(beside_a_large_pair("v_mfma_f32_16x16x8_xf32", {3, 0x1p-4, 1.5}), 0x1p-4);
  EXPECT_EQ(beside_a_large_pair("v_mfma_f32_16x16x8_xf32", {4, 0x1p-4, 1.5}), 0x1.8p-4);
  // A denormal has the exponent of the smallest normal number, so the grid is 2 ^ -28 and not 2 ^ -38.
  EXPECT_EQ(exact_sum(halves, {{0, 0x1p-24, 1024}, {1, 0x1p-14, 0x1.8p-14}}, 0), 0x1p-14 + 0x1p-28);
}

TEST(ExactMfma, TheAddendIsRoundedDownAndTheTotalOnce) {
  const char* mnemonic = "v_mfma_f32_32x32x8_bf16";
  EXPECT_EQ(exact_sum(mnemonic, {{0, 1024, 1024}, {5, -1024, 1024}}, 0x1p-10), 0);
  EXPECT_EQ(exact_sum(mnemonic, {{0, 1024, 1024}, {5, -1024, 1024}}, -0x1p-10), -0x1p-4);
  EXPECT_EQ(exact_sum(mnemonic, {{0, 0x1p-24, 1}, {5, 0x1p-31, 1}}, 1), 1 + 0x1p-23);
  EXPECT_EQ(exact_sum(mnemonic, {{0, 0x1p-24, 1}, {5, 0x1p-32, 1}}, 1), 1);
  EXPECT_TRUE(std::isnan(exact_sum(mnemonic, {{0, 0x1p64, 0x1p64}, {5, -0x1p64, 0x1p64}}, 0)));
}

TEST(ExactMfma, BytesAddTheirEvenAndOddProductsApart) {
  const char* mnemonic = "v_mfma_f32_16x16x32_fp8_bf8";
  EXPECT_EQ(exact_sum(mnemonic, {{0, 128, 128}, {2, -128, 128}, {4, 0x1p-7, -0x1p-7}}, 0), 0);
  EXPECT_EQ(exact_sum(mnemonic, {{0, 128, 128}, {2, -128, 128}, {15, 0x1p-7, -0x1p-7}}, 0), -0x1p-10);
  EXPECT_EQ(exact_sum(mnemonic, {{0, 128, 128}, {2, -128, 128}}, -0x1p-11), -0x1p-10);
  EXPECT_EQ(exact_sum(mnemonic, {{0, 128, 128}, {2, -128, 128}}, -0x1p-12), 0);
  EXPECT_EQ(exact_sum(mnemonic, {{0, 128, 128}}, -INFINITY), -INFINITY);
}

TEST(ExactMfma, RefusesWhatWasNotCaptured) {
  const auto refusal = [](const char* target, const char* mnemonic) {
    return message_of<Error>([&] {
      run_on(Device::open({.exact_mfma = true}), target, Reference(target, mnemonic).text(), Lanes(wave_size));
    });
  };
  using testing::HasSubstr;
  EXPECT_THAT(refusal("gfx950", "v_mfma_f32_16x16x16_f16"),
              HasSubstr("test.s:54: the exact bits of v_mfma_f32_16x16x16_f16 on gfx950"));
  EXPECT_THAT(refusal("gfx942", "v_smfmac_f32_16x16x32_f16"), HasSubstr("are not known"));
  EXPECT_EQ(refusal("gfx950", "v_mfma_i32_16x16x64_i8"), "nothing was thrown");
  EXPECT_THAT(message_of<Error>([] { Device::open({.kind = DeviceKind::cuda, .exact_mfma = true}); }),
              HasSubstr("only cpu has exact MFMA"));
}

}  // namespace
}  // namespace gcnkit::test
