// Without a GPU, NVIDIA's assembler can still say whether the PTX is well formed.
#include <filesystem>

#include <llvm/Support/Program.h>

#include <gcnkit/files.hpp>

#include "emulator/cuda/codegen.hpp"
#include "tests/support/devices.hpp"

namespace gcnkit {
namespace {

TEST(Ptx, PtxasAcceptsEveryShippedKernel) {
  const auto ptxas = llvm::sys::findProgramByName("ptxas");
  if (!ptxas) GTEST_SKIP() << "ptxas is not installed";
  const std::string path = testing::TempDir() + "gcnkit-" + std::to_string(getpid()) + ".ptx";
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
        write_file(path, std::as_bytes(std::span(ptx)));
        EXPECT_EQ(llvm::sys::ExecuteAndWait(*ptxas, {"ptxas", "-arch=sm_90", "-O0", path, "-o", "/dev/null"}), 0)
            << kernel.name;
        ++checked;
      }
    }
  }
  std::filesystem::remove(path);
  EXPECT_GT(checked, 0U);
}

}  // namespace
}  // namespace gcnkit
