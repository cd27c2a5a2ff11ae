// The PTX of the kernels that ship with gcnkit, which needs no GPU.
#include <filesystem>

#include "emulator/cuda/codegen.hpp"
#include "tests/emulator/ptxas.hpp"
#include "tests/support/devices.hpp"

namespace gcnkit {
namespace {

TEST(Ptx, PtxasAcceptsEveryShippedKernel) {
  if (!test::has_ptxas()) GTEST_SKIP() << "ptxas is not installed";
  unsigned checked = 0;
  for (const auto& file : std::filesystem::directory_iterator(GCNKIT_KERNELS)) {
    if (file.path().extension() != ".s") continue;
    for (const bool no_gws : {false, true}) {
      const CodeObject object = assemble_file(file.path(), {.no_gws = no_gws});
      for (const KernelInfo& kernel : object.kernels()) {
        const auto [x, y, z] = kernel.required_group.value_or(std::array<uint32_t, 3>{256, 1, 1});
        const lifter::Shape shape{.group = {x, y, z},
                                  .whole_groups = no_gws,
                                  .lds_bytes = kernel.descriptor.group_segment_fixed_size,
                                  .buffers_repeat = false};
        const std::string ptx = cuda::generate_ptx({lifter::Program::of(object, kernel), shape});
        EXPECT_TRUE(test::ptxas_accepts(ptx)) << kernel.name;
        ++checked;
      }
    }
  }
  EXPECT_GT(checked, 0U);
}

}  // namespace
}  // namespace gcnkit
