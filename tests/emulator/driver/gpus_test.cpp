// This program runs under `gcnkit exec --gpus 2 --memory 256`.
#include <fmt/core.h>

#include <gcnkit/gcnkit.hpp>
#include <gcnkit/ranks.hpp>

#include "tests/emulator/driver/simulated.hpp"
#include "tests/runtime/amd/meet.hpp"
#include "tests/support/sandbox.hpp"

namespace gcnkit::test {
namespace {

using testing::HasSubstr;

TEST_F(Simulated, EachGpuHasItsOwnMemory) {
  constexpr size_t over_half = 150 << 20;
  // ROCr comes last, since it keeps what is freed for its next allocation.
  for (const DeviceKind kind : {DeviceKind::drm, DeviceKind::rocr}) {
    ASSERT_EQ(Device::count(kind), 2);
    const Device first = Device::open({.kind = kind, .index = 0}), second = Device::open({.kind = kind, .index = 1});
    const RawBuffer one = first.allocate_bytes(over_half), other = second.allocate_bytes(over_half);
    EXPECT_THROW(second.allocate_bytes(over_half), Error);
  }
}

TEST_F(Simulated, EachGpuHasItsOwnGws) {
  const Device holder = Device::open({.kind = DeviceKind::rocr, .index = 1});
  EXPECT_EQ(meet_on(holder), 2);
  EXPECT_EQ(meet_on(Device::open({.kind = DeviceKind::drm, .index = 0})), 2);
  EXPECT_THAT([] { meet_on(Device::open({.kind = DeviceKind::drm, .index = 1})); },
              testing::ThrowsMessage<KernelError>(HasSubstr("GWS is busy")));
}

TEST_F(Simulated, RanksOfOneMachineTakeItsGpusInTurn) {
  for (const DeviceKind kind : {DeviceKind::rocr, DeviceKind::drm}) {
    for (int rank = 0; rank < 3; ++rank) {
      EXPECT_EQ(stencil::open_share({.kind = kind}, {.own = rank, .count = 3}).info().index, rank % 2);
    }
  }
}

using TwoGpus = Sandbox;

TEST_F(TwoGpus, TheSecondPassesTheSelftest) {
  for (const std::string device : {"rocr:1", "drm:1"}) {
    output_of("gcnkit exec --gpus 2 --cus 4 -- gcnkit selftest --device " + device);
  }
}

TEST_F(TwoGpus, RanksGiveTheBitsOfOneProcess) {
  if (!has_mpi()) GTEST_SKIP() << "no Open MPI";
  const std::string wave = "gcnkit-wave --size 67x45 --steps 31";
  output_of(wave + " --device cpu -o expected.npy");
  for (const std::string device : {"rocr", "drm"}) {
    output_of(
        fmt::format("gcnkit exec --gpus 2 --cus 4 -- {} -n 2 {} --device {} -o out.npy && cmp expected.npy out.npy >&2",
                    local_mpirun, wave, device));
  }
}

}  // namespace
}  // namespace gcnkit::test
