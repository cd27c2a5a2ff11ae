// This program runs under `gcnkit exec`. The GPU is shared with other libraries, other workgroups and a desktop.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include <gmock/gmock.h>

#include <gcnkit/gcnkit.hpp>
#include <gcnkit/wave.hpp>

#include "runtime/drm/commands.hpp"
#include "runtime/drm/memory.hpp"
#include "tests/emulator/driver/simulated.hpp"

namespace gcnkit::test {
namespace {

// The other library does as libhsakmt does: it asks libdrm for the GPU, and chooses its addresses by itself.
TEST_F(Simulated, DrmHasAnAddressSpaceOfItsOwn) {
  const drm::Card card = drm::open_card({});
  const drm::GpuMemory ours(card, drm::GpuMemory::Place::host, 4096);

  const detail::SharedLibrary library({"libdrm_amdgpu.so.1"}, "");
  GCNKIT_IMPORT(amdgpu_device_initialize);
  GCNKIT_IMPORT(amdgpu_device_deinitialize);
  GCNKIT_IMPORT(amdgpu_bo_alloc);
  GCNKIT_IMPORT(amdgpu_bo_va_op);
  GCNKIT_IMPORT(amdgpu_bo_free);
  const int descriptor = open(drm::render_nodes().front().c_str(), O_RDWR);
  uint32_t version = 0;
  amdgpu_device_handle theirs = nullptr;
  ASSERT_EQ(amdgpu_device_initialize(descriptor, &version, &version, &theirs), 0);
  amdgpu_bo_alloc_request request{.alloc_size = 4096, .preferred_heap = AMDGPU_GEM_DOMAIN_GTT};
  amdgpu_bo_handle buffer = nullptr;
  ASSERT_EQ(amdgpu_bo_alloc(theirs, &request, &buffer), 0);
  EXPECT_EQ(amdgpu_bo_va_op(buffer, 0, 4096, ours.address(), 0, AMDGPU_VA_OP_MAP), 0);
  amdgpu_bo_free(buffer);
  amdgpu_device_deinitialize(theirs);
  close(descriptor);
}

// The mask is that of Linux's gc_9_4_2_sh_mask.h.
TEST_F(Simulated, DrmForcesSimdDistributionWhereKfdDoes) {
  const auto forces = [](const char* target, const detail::Launch& launch) {
    drm::Card card = drm::open_card({});
    card.info.target = Target::parse(target);
    drm::ComputeCommands commands(card);
    commands.dispatch(launch, {});
    const std::vector<uint32_t> words = commands.finish();
    return (std::ranges::find(words, amd::pm4::resource_limits)[1] & 0x00800000) != 0;
  };
  const KernelInfo kernel;
  EXPECT_TRUE(forces("gfx90a", {.kernel = &kernel, .uses_gws = true}));
  EXPECT_TRUE(forces("gfx90a", {.kernel = &kernel, .cooperative = true}));
  EXPECT_FALSE(forces("gfx90a", {.kernel = &kernel}));
  EXPECT_FALSE(forces("gfx908", {.kernel = &kernel, .cooperative = true, .uses_gws = true}));
}

TEST_F(Simulated, TheSolverLeavesGapsForADesktopOnRocr) {
  const Device device = Device::open({.kind = DeviceKind::rocr});
  ASSERT_FALSE(device.info().launch_time_limit);
  const auto fill = [](uint32_t, std::span<float> row) { std::ranges::fill(row, 0.25F); };
  wave::Solver solver(device, {16, 16, fill, fill}, wave::Method::plain);
  std::vector<uint64_t> steps_done;
  solver.advance(100, [&](uint64_t done) { steps_done.push_back(done); });
  EXPECT_THAT(steps_done, testing::Contains(1)) << "the first launch takes one step, to learn the pace";
}

TEST_F(Simulated, DeviceOpenNeverFallsBackOnDrm) {
  // Of the AMD devices, only drm takes code for either setting of XNACK.
  const Target target = Target::parse("gfx900:xnack+");
  EXPECT_EQ(Device::open({.kind = DeviceKind::drm, .target = target}).info().kind, DeviceKind::drm);
  EXPECT_THAT(Device::open({.target = target}).info().kind, testing::AnyOf(DeviceKind::cuda, DeviceKind::cpu));
  EXPECT_THROW(Device::open({.index = 0}), Error);
}

}  // namespace
}  // namespace gcnkit::test
