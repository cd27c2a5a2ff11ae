// Launches that would hang a card are refused, and those that fail on one say so.
#include <string>

#include <fmt/core.h>

#include "tests/support/sandbox.hpp"

namespace gcnkit::test {
namespace {

/// The LDS of `turn` lets a CU hold two workgroups.
constexpr std::string_view hang_kernels = R"(
.include "gcnkit/barrier.inc"
.kernel turn
.args state: u32*, count: u32*
.group 64
.lds all: u32[8192]
.vgpr at, one
    grid_barrier_init state
    grid_barrier
    s_mov_b64 exec, 1
    v_mov_b32 at, 0
    v_mov_b32 one, 1
    global_atomic_add at, one, count
.end_kernel

.kernel trap_after_barrier
.args state: u32*
.group 64
    grid_barrier_init state
    grid_barrier
    s_trap 2
.end_kernel

.kernel fault_after_barrier
.args state: u32*
.group 64
.vgpr at
    grid_barrier_init state
    grid_barrier
    v_mov_b32 at, 0x7f000000
    global_store_dword at, at, state
.end_kernel

.kernel take_turns
.args count: u32*
.group 1
.vgpr at, value
    v_mov_b32 at, 0
    gws ds_gws_sema_p
    global_load_dword value, at, count glc
    v_add_u32 value, 1, value
    global_store_dword at, value, count
    s_waitcnt vmcnt(0)
    gws ds_gws_sema_v
.end_kernel
)";

class Hangs : public Sandbox {
 protected:
  Hangs() { write("k.s", hang_kernels); }

  static std::string turn(const std::string& simulation, const std::string& rest) {
    return fmt::format("gcnkit exec {} -- gcnkit run k.s --kernel turn zeros:u32:4 zeros:u32:1 --print count {}",
                       simulation, rest);
  }

  /// The workgroups of `turn` run, and one more is refused.
  void expect_room_for(unsigned groups, const std::string& simulation, const std::string& options,
                       const std::string& environment = "") const {
    EXPECT_EQ(output_of(environment + turn(simulation, options + " --grid max")), fmt::format("{}\n", groups));
    expect_failure(environment + turn(simulation, fmt::format("{} --grid {}", options, 64 * (groups + 1))), 2,
                   fmt::format("must all be resident at once, but only {} fit", groups));
  }
};

TEST_F(Hangs, ABarrierOfAtomicsNeedsAResidentGridToo) {
  expect_room_for(6, "--cus 3 -mcpu=tahiti", "--device drm");
  expect_room_for(8, "--cus 4 -mcpu=gfx803", "--device rocr");
  expect_room_for(8, "--cus 4", "--device rocr --no-gws");
  expect_room_for(8, "--cus 4 --inject gws-busy", "--device rocr --no-gws");
  output_of("gcnkit as k.s --no-gws -o k.co && mv k.co k.s");
  expect_room_for(6, "", "--device cpu --cus 3");
}

TEST_F(Hangs, AGwsMutexNeedsNoResidency) {
  for (const std::string device : {"rocr", "drm"}) {
    EXPECT_EQ(output_of("gcnkit exec --cus 4 -- gcnkit run k.s --kernel take_turns --grid 5000 --gws-init 0=1 "
                        "zeros:u32:1 --print count --device " +
                        device),
              "5000\n");
  }
}

// ROCr's own figure, under HSA_COOP_CU_COUNT=1, is (n & ~7) - 8.
TEST_F(Hangs, Gfx90aKeepsACuOfEachEngineSpare) {
  for (const std::string device : {"rocr", "drm"}) {
    expect_room_for(2 * 96, "--cus 104 -mcpu=gfx90a", "--device " + device);
  }
  expect_room_for(2 * 96, "", "--device cpu -mcpu=gfx90a --cus 110");
  expect_room_for(2 * 24, "--cus 24 -mcpu=gfx908", "--device rocr");
}

TEST_F(Hangs, UnderACuMaskOnlyOneWorkgroupIsSure) {
  expect_room_for(1, "--cus 4", "--device rocr", "HSA_CU_MASK=0:0-1 ");
  expect_room_for(8, "--cus 4", "--device rocr", "HSA_CU_MASK=0:0-3 ");
  expect_room_for(8, "--cus 4", "--device rocr", "HSA_CU_MASK=0:0-1 HSA_CU_MASK_SKIP_INIT=1 ");
}

TEST_F(Hangs, AnErrorOnTheCooperativeQueueEndsTheLaunch) {
  for (const std::string kfd : {"1.11", "1.17"}) {
    const std::string launch = fmt::format(
        "gcnkit exec --cus 4 --kfd {} -- gcnkit run k.s --device rocr --grid 128 zeros:u32:4 --kernel ", kfd);
    expect_failure(launch + "trap_after_barrier", 3, "its queue had an error");
    expect_failure(launch + "fault_after_barrier", 3, "memory fault");
  }
}

}  // namespace
}  // namespace gcnkit::test
