// The AMD devices, through Debian's own ROCr and libdrm, over the simulated driver.
#include <csignal>
#include <sstream>

#include <fmt/core.h>

#include "tests/support/sandbox.hpp"

namespace gcnkit::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Exec : public Sandbox {
 protected:
  Exec() { std::filesystem::copy_file(GCNKIT_TEST_KERNELS, path("k.s")); }

  static std::string launch(const std::string& simulation, const std::string& device, const std::string& rest) {
    return fmt::format("gcnkit exec {} -- gcnkit run k.s --device {} --kernel {}", simulation, device, rest);
  }
};

TEST_F(Exec, RocminfoListsTheAgent) {
  EXPECT_THAT(output_of("gcnkit exec -mcpu=gfx906 --cus 60 -- rocminfo"),
              AllOf(ContainsRegex("Name: +gfx906"), ContainsRegex("Compute Unit: +60")));
}

TEST_F(Exec, PassesOnArgumentsAndTheExitStatus) {
  const Outcome outcome = run("gcnkit exec -- sh -c 'printf %s, \"$@\"; exit 7' sh --help -mcpu=x '[a,b]' '' -- x");
  EXPECT_EQ(outcome.out, "--help,-mcpu=x,[a,b],,--,x,");
  EXPECT_EQ(outcome.status, 7);
  EXPECT_EQ(output_of("gcnkit exec --cus 2 -mcpu gfx906 echo -mcpu=x --cus"), "-mcpu=x --cus\n");
  expect_failure("gcnkit exec -- no-such-program", 2, "cannot run 'no-such-program'");
  expect_failure("gcnkit exec --gpus 17 -- true", 2, "16");
  expect_failure("gcnkit exec --kfd 1.13 -- true", 2, "1.11 (Linux 6.1) and 1.17");
  expect_failure("gcnkit exec -mcpu=gfx805 -- true", 2, "no chip as gfx805");
}

TEST_F(Exec, AnUnmodifiedHipProgramRuns) {
  if (run("command -v hipcc").status != 0) GTEST_SKIP() << "hipcc is not installed";
  std::filesystem::copy_file(GCNKIT_HIP_PROGRAMS "/program.hip", path("program.hip"));
  output_of("hipcc --offload-arch=gfx900 -std=c++17 -O2 program.hip -o program");
  output_of("gcnkit as k.s -mcode-object-version=4 -o k.co");  // HIP 5.2 reads no later one
  EXPECT_EQ(output_of("gcnkit exec -- ./program k.co"),
            "sum 294528\nscratch 110\nvirtual 7 9\nrotated 513\nmodule 2301\n");
  output_of("gcnkit exec --check -- ./program k.co");  // grid.sync() is no race
}

TEST_F(Exec, HipFindsAGfx8Gpu) {
  if (run("command -v hipcc").status != 0) GTEST_SKIP() << "hipcc is not installed";
  write("count.cpp",
        "extern \"C\" int hipGetDeviceCount(int*); int main() { int n = 0; return hipGetDeviceCount(&n) + n - 1; }");
  output_of("c++ count.cpp -lamdhip64 -o count");
  for (const std::string gpu : {"gfx801", "gfx802", "gfx803"}) output_of("gcnkit exec -mcpu=" + gpu + " -- ./count");
}

TEST_F(Exec, TheWaveSolverGivesTheBitsOfTheCpuDevice) {
  const std::string wave = "gcnkit-wave --size 203x131 --steps 61";
  output_of(wave + " --device cpu --kernel plain -o expected.npy");
  const std::pair<std::string, std::string> routes[] = {{"rocr", "gfx803"}, {"rocr", "gfx900"}, {"rocr", "gfx906"},
                                                        {"rocr", "gfx90a"}, {"drm", "gfx600"},  {"drm", "gfx701"},
                                                        {"drm", "gfx803"},  {"drm", "gfx900"},  {"drm", "gfx950"}};
  for (const auto& [device, target] : routes) {
    for (const std::string kernel : {"plain", "tuned"}) {
      output_of(
          fmt::format("gcnkit exec -mcpu={} -- {} --device {} --kernel {} -o out.npy && cmp expected.npy out.npy >&2",
                      target, wave, device, kernel));
    }
  }
}

TEST_F(Exec, SelftestPassesAlsoWhenGwsOperationsAreRefused) {
  for (const std::string route : {"-- gcnkit selftest --device rocr", "-mcpu=gfx90a -- gcnkit selftest --device drm"}) {
    EXPECT_THAT(output_of("gcnkit exec --cus 4 " + route),
                AllOf(HasSubstr("simulated"), Not(HasSubstr("skipped")), Not(HasSubstr("not usable"))));
  }
  for (const std::string target : {"gfx701", "gfx802"}) {
    EXPECT_THAT(
        output_of("gcnkit exec --cus 4 --inject refuse-gws -mcpu=" + target + " -- gcnkit selftest --device drm"),
        HasSubstr("7 passed"));
  }
  const Outcome busy = run("gcnkit exec --cus 4 --inject gws-busy -- gcnkit selftest --device rocr");
  EXPECT_EQ(busy.status, 3);
  EXPECT_THAT(busy.out, HasSubstr("FAILED: GWS is busy"));
}

TEST_F(Exec, TheSolverStaysWithinTheJobTimeout) {
  // It is stopped after three times the limit. Threads that meet at barriers have no steady pace on a busy machine.
  const Outcome outcome =
      run("timeout --preserve-status -sINT 5 gcnkit exec --cus 4 --threads 1 --job-timeout 1.5 -- "
          "gcnkit-wave --device drm --size 300 --steps 99999999999");
  EXPECT_EQ(outcome.status, 128 + SIGINT);
  EXPECT_THAT(outcome.err, Not(HasSubstr("timed out")));
}

TEST_F(Exec, TheDefaultIsTheFirstDeviceThatCanRunTheKernel) {
  const auto chosen = [&](const std::string& gpu, const std::string& rest) {
    const Outcome outcome =
        run(fmt::format("gcnkit exec -mcpu={} -- gcnkit run k.s --grid 64 zeros:u8:4 {}", gpu, rest));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.err;
  };
  EXPECT_THAT(chosen("gfx906", "--kernel nothing"), ContainsRegex("device: rocr .* as gfx906"));
  EXPECT_THAT(chosen("gfx803", "--kernel meet --gws-init 3=0"), ContainsRegex("device: (cpu|cuda) .* as gfx803"));
  EXPECT_THAT(chosen("gfx906", "--kernel nothing -mcpu=gfx900"), ContainsRegex("device: (cpu|cuda) .* as gfx900"));
}

class EitherDevice : public Exec, public testing::WithParamInterface<std::string> {
 protected:
  static std::string launch(const std::string& simulation, const std::string& rest) {
    return Exec::launch(simulation, GetParam(), rest);
  }
};
INSTANTIATE_TEST_SUITE_P(Amd, EitherDevice, testing::Values("rocr", "drm"),
                         [](const auto& test) { return test.param; });

TEST_P(EitherDevice, RunsPartialWorkgroupsDynamicLdsAndCodeObjectVersion6) {
  write("x.npy", npy_file("<f4", "(5,)", bytes_of<float>({1, 2, 3, 4, 5})));
  EXPECT_EQ(output_of(launch("", "axpy --grid 4 --group 3 2 x.npy x.npy --print y")), "3 6 9 12 5\n");
  EXPECT_EQ(output_of(launch("", "store_scalars --grid 1 zeros:i32:4 -1 2 0x300000000 lds:8 --print 0")),
            "-1 2 3 16\n");
  output_of("gcnkit as k.s -mcode-object-version=6 -o k.co && mv k.co k.s");
  EXPECT_EQ(output_of(launch("--cus 2", "meet --grid max --gws-init 3=63 zeros:u32:1 --print 0")), "64\n");
}

TEST_P(EitherDevice, GivesAKernelScratch) {
  // The larger table takes ROCr's other path, which lends the memory for one dispatch.
  write("table.cl", R"(
    kernel void look_up(global uint* values, uint last) {
      volatile uint table[SIZE];
      const uint id = __builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x();
      for (uint i = 0; i <= last; ++i) table[i] = id * i;
      if (id % 64 == 1) values[id / 64] = table[last - 1];
    })");
  for (const std::string target : {"gfx803", "gfx900"}) {
    for (const int size : {8, 1000}) {
      EXPECT_EQ(output_of(fmt::format("gcnkit exec -mcpu={} -- gcnkit run table.cl --device {} -DSIZE={} --grid 192 "
                                      "--group 64 zeros:u32:3 7 --print 0",
                                      target, GetParam(), size)),
                "6 390 774\n");
    }
  }
}

TEST_P(EitherDevice, SaysWhyALaunchIsRefused) {
  const std::string nothing = "nothing --grid 1 zeros:u8:1";
  const std::string meet = "meet --grid 64 --gws-init 3=0 zeros:u32:1";
  expect_failure(launch("--inject no-driver", nothing), 2, "amdgpu driver");
  expect_failure(launch("--inject no-permission", nothing), 2, "no permission to open /dev/");
  expect_failure(launch("--inject no-gws", meet), 2, "--no-gws");
  expect_failure(launch("--inject gws-busy", meet), GetParam() == "rocr" ? 2 : 3, "GWS is busy");
  expect_failure(launch("-mcpu=gfx906", nothing + " -mcpu=gfx900"), 2, "cannot run code for gfx900");
  expect_failure(launch("-mcpu=gfx906:sramecc+", nothing + " -mcpu=gfx906:sramecc-"), 2,
                 "the GPU is a gfx906:sramecc+");
  expect_failure(launch("-mcpu=gfx906", nothing + " -mcpu=gfx906:sramecc+"), 2, "the GPU is a gfx906:sramecc-");
  expect_failure(launch("--memory 64", "axpy --grid 1 1 zeros:f32:10000000 zeros:f32:10000000"), 2, "out of memory");
}

TEST_P(EitherDevice, ReportsFailuresWithoutHanging) {
  const std::string rest = " --grid 64 zeros:u32:1";
  for (const std::string target : {"-mcpu=gfx803", "-mcpu=gfx900"}) {
    expect_failure(launch(target, "wild" + rest), 3, "failed: the GPU had a memory fault at address 0x");
  }
  expect_failure(launch("--inject gpu-fault", "forever" + rest), 3, "memory fault at address 0xdead000");
  expect_failure(launch("--inject gpu-reset", "forever" + rest), 3, "failed: the driver reset the GPU");
  expect_failure(launch("", "trap" + rest), 3, "kernel 'trap' failed");
  expect_failure(launch("", "meet --gws-init 3=1" + rest), 3, "kernel 'meet' failed");
  expect_failure(launch("", "forever --timeout 0.3" + rest), 3, "timed out after 0.3 s");
  expect_failure("timeout --preserve-status -sINT 2 " + launch("", "forever" + rest), 128 + SIGINT, "was cancelled");
}

TEST_F(Exec, DrmRunsAGcncListing) {
  write("listing.s", R"(
    .user_sgpr = 12
    .uax.uav9
    .ue(0) PTR_UAV_TABLE slot= 0 s[2:3]
    .ue(2) IMM_CONST_BUFFER slot= 1 s[8:11]
    .nvgpr: 2
    x_set_nsgpr 24
      s_buffer_load_dword s0, s[8:11], 4
      s_load_dwordx4 s[16:19], s[2:3], 0x48
      s_waitcnt lgkmcnt(0)
      v_add_i32 v1, vcc, s0, v0
      v_lshlrev_b32 v0, 2, v0
      buffer_store_dword v1, v0, s[16:19], 0 offen
      s_endpgm
    .end count_from)");
  EXPECT_EQ(
      output_of("gcnkit exec -mcpu=tahiti -- gcnkit run listing.s --device drm --grid 3 zeros:u32:3 u32:5 --print 0"),
      "5 6 7\n");
}

TEST_F(Exec, ADrmJobTimesOut) {
  for (const std::string gpu : {"gfx900", "bonaire"}) {
    expect_failure(launch("--job-timeout 0.5 -mcpu=" + gpu, "drm", "forever --grid 64 zeros:u32:1"), 3,
                   "amdgpu.lockup_timeout");
  }
}

TEST_F(Exec, DrmAvoidsWhatHangsComputeRings) {
  for (const std::string gpu : {"tahiti", "bonaire", "gfx902"}) {
    output_of(launch("-mcpu=" + gpu, "drm", "nothing --grid 1024 --group 1024 zeros:u8:1"));
  }
  output_of(launch("-mcpu=tonga", "drm", "nothing --grid 5000 --group 1 zeros:u8:1"));
}

TEST_F(Exec, DrmLeadsFlatScratchWhereTheScratchDescriptorDoes) {
  write("k.s", R"(
    .text
    .p2align 8
    show:
      s_load_dwordx2 s[10:11], s[4:5], 0
      s_waitcnt lgkmcnt(0)
      v_mov_b32 v4, s10
      v_mov_b32 v5, s11
      v_mov_b32 v0, s0
      v_mov_b32 v1, s1
      v_mov_b32 v2, s6
      v_mov_b32 v3, s7
      flat_store_dwordx4 v[4:5], v[0:3]
      s_endpgm
    .rodata
    .p2align 6
    .amdhsa_kernel show
      .amdhsa_private_segment_fixed_size 32
      .amdhsa_user_sgpr_private_segment_buffer 1
      .amdhsa_user_sgpr_kernarg_segment_ptr 1
      .amdhsa_user_sgpr_flat_scratch_init 1
      .amdhsa_system_sgpr_private_segment_wavefront_offset 1
      .amdhsa_next_free_vgpr 6
      .amdhsa_next_free_sgpr 12
    .end_amdhsa_kernel)");
  // 128 CUs have one wave more than COMPUTE_TMPRING_SIZE can count.
  for (const std::string gpu : {"-mcpu=gfx803", "-mcpu=gfx900 --cus 128"}) {
    uint32_t base_low = 0, base_high = 0, flat_low = 0, flat_high = 0;
    std::istringstream(output_of(launch(gpu, "drm", "show --grid 1 zeros:u32:4 --print 0"))) >> base_low >> base_high >>
        flat_low >> flat_high;
    EXPECT_EQ(flat_low, base_low);
    if (gpu == "-mcpu=gfx803") {
      EXPECT_EQ(base_high & 0xffff, 0);
      EXPECT_EQ(flat_high, 32);
    } else {
      EXPECT_EQ(flat_high, base_high & 0xffff);
    }
  }
}

}  // namespace
}  // namespace gcnkit::test
