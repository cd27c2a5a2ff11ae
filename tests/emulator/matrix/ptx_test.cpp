// The PTX of each kind of product, which needs no GPU.
#include "emulator/cuda/codegen.hpp"
#include "tests/emulator/matrix/reference.hpp"
#include "tests/emulator/ptxas.hpp"
#include "tests/support/devices.hpp"

namespace gcnkit::test {
namespace {

TEST(MatrixPtx, HasTensorCoresWhereTheGpuDoesAndPtxasAcceptsIt) {
  const auto compile = [](const char* target, std::initializer_list<const char*> mnemonics, int capability) {
    std::string code;
    for (const char* mnemonic : mnemonics) code += Reference(target, mnemonic).text() + "\n";
    const CodeObject object = assemble(kernel_around(code), {.target = Target::parse(target)});
    std::string ptx =
        cuda::generate_ptx({lifter::Program::of(object, object.kernel()), {.group = {wave_size}}}, capability);
    EXPECT_TRUE(!has_ptxas() || ptxas_accepts(ptx, "sm_80")) << code;
    return ptx;
  };
  using testing::AllOf, testing::HasSubstr, testing::Not;
  EXPECT_THAT(compile("gfx942",
                      {"v_mfma_f64_16x16x4_f64", "v_mfma_f32_16x16x8_xf32", "v_mfma_i32_32x32x16_i8",
                       "v_mfma_f32_16x16x32_fp8_bf8", "v_smfmac_f32_16x16x32_f16"},
                      80),
              AllOf(HasSubstr("f64.f64.f64"), HasSubstr("tf32.tf32"), HasSubstr("s8.s8"), HasSubstr("bf16.bf16")));
  EXPECT_THAT(compile("gfx950", {"v_mfma_scale_f32_16x16x128_f8f6f4"}, 80), HasSubstr("mma.sync"));
  EXPECT_THAT(compile("gfx90a", {"v_mfma_f32_16x16x16f16", "v_mfma_f32_16x16x8bf16"}, 80), HasSubstr("f16.f16"));
  EXPECT_THAT(compile("gfx90a", {"v_mfma_f32_16x16x16f16"}, 75),
              AllOf(HasSubstr(".target sm_70"), Not(HasSubstr("mma.sync"))));
}

}  // namespace
}  // namespace gcnkit::test
