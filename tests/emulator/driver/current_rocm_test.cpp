// HIP and ROCr 6.3, which scripts/current-rocm installs. They take other paths through the driver than Debian's 5.2.
#include <csignal>

#include <fmt/core.h>

#include "tests/support/sandbox.hpp"

namespace gcnkit::test {
namespace {

class CurrentRocm : public Sandbox {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(GCNKIT_CURRENT_ROCM "/lib/libamdhip64.so.6")) {
      GTEST_SKIP() << "scripts/current-rocm has not been run";
    }
  }

  static std::string exec(const std::string& rest, std::string_view gpu = "gfx90a --cus 4") {
    return fmt::format("ulimit -c 0; LD_LIBRARY_PATH=$PWD:'{}/lib' gcnkit exec -mcpu={} {}", GCNKIT_CURRENT_ROCM, gpu,
                       rest);
  }

  /// HIP 6.3 finds no kernel in a program whose path has a space, as this folder's does, so it goes in the parent.
  bool build_hip_program(const std::string& name) const {
    if (run("command -v hipcc").status != 0) return false;
    // The packages have no compiler, but their library takes what Debian's builds.
    std::filesystem::create_symlink(GCNKIT_CURRENT_ROCM "/lib/libamdhip64.so.6", path("libamdhip64.so.5"));
    std::filesystem::copy_file(GCNKIT_HIP_PROGRAMS "/" + name + ".hip", path("program.hip"));
    output_of("hipcc --offload-arch=gfx90a -std=c++17 -O2 program.hip -o ../" + name);
    return true;
  }
};

TEST_F(CurrentRocm, HipWorksOnGfx90a) {
  if (!build_hip_program("services")) GTEST_SKIP() << "hipcc is not installed";
  EXPECT_EQ(output_of(exec("-- ../services")), "copy whole\nevents 123456\ngraph 777\nheap 81\n");
  const Outcome failed = run(exec("-- ../services fail"));
  EXPECT_EQ(failed.status, 128 + SIGABRT);
  EXPECT_THAT(failed.err, testing::HasSubstr("HSA_STATUS_ERROR_EXCEPTION"));
}

TEST_F(CurrentRocm, HipUsesSeveralGpus) {
  if (!build_hip_program("gpus")) GTEST_SKIP() << "hipcc is not installed";
  EXPECT_EQ(output_of(exec("--gpus 3 -- ../gpus")), "relayed 123\nreached 1234\nmasked 12345\nmapped 6\n");
  const Outcome alone = run(exec("--gpus 2 -- ../gpus without-access"));
  EXPECT_NE(alone.status, 0);
  EXPECT_THAT(alone.err, testing::HasSubstr("wild address"));
}

TEST_F(CurrentRocm, TheRocrDevicePassesItsSelftestOnBothVersionsOfKfd) {
  for (const std::string version : {"1.11", "1.17"}) {
    output_of(exec("--kfd " + version + " -- gcnkit selftest --device rocr"));
  }
}

TEST_F(CurrentRocm, TheRocrDeviceRunsGfx942) {
  output_of(exec("-- gcnkit selftest --device rocr", "gfx942 --cus 16"));
  write("private.cl", R"(
    __kernel void reverse(__global uint* out, uint turn) {
      uint values[100];
      for (uint i = 0; i < 100; ++i) values[(i + turn) % 100] = i + get_global_id(0);
      grid_sync();
      if (get_global_id(0) % 1024 == 0) out[get_global_id(0) / 1024] = values[get_group_id(0)];
    })");
  const std::string launch = "gcnkit run private.cl --grid 4096 --group 256 zeros:u32:4 97 --print out --device ";
  for (const std::string device : {"rocr", "drm"}) {
    EXPECT_THAT(output_of(exec("-- " + launch + device, "gfx942 --cus 32")), testing::HasSubstr("3 1031 2059 3087"));
  }
}

}  // namespace
}  // namespace gcnkit::test
