// This program runs under `gcnkit exec`. It goes beneath the devices, to do what they never would.
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <gcnkit/gcnkit.hpp>
#include <gcnkit/simulation.hpp>

#include "runtime/amd/launching.hpp"
#include "runtime/drm/launcher.hpp"

namespace gcnkit {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Simulated : public testing::Test {
 protected:
  void SetUp() override {
    if (std::getenv(SimulationOptions::variable) == nullptr) GTEST_SKIP() << "this would hang a real GPU";
  }
};

/// What the driver logs when a job ends badly, or nothing if it ends well.
std::string complaint_about(const drm::Card& card, const std::vector<uint32_t>& commands,
                            amdgpu_bo_list_handle buffers = nullptr, unsigned engine = AMDGPU_HW_IP_COMPUTE) {
  drm::Ring ring(card, engine);
  testing::internal::CaptureStderr();
  ring.submit(commands, buffers);
  bool failed = false;
  try {
    ring.wait([] {});
  } catch (const Error&) {
    failed = true;
  }
  const std::string log = testing::internal::GetCapturedStderr();
  EXPECT_EQ(failed, !log.empty()) << log;
  return log;
}

TEST_F(Simulated, AJobGetsGwsOnlyFromItsBufferList) {
  const drm::Card card = drm::open_card({});
  drm::Copier copier(card);
  const CodeObject code = amd::assemble_gws_initialiser(card.info.target);
  const drm::Image image(card, copier, code);
  const drm::GpuMemory arguments(card, drm::GpuMemory::Place::host, 4096);
  const auto sgprs = detail::pack_user_sgprs(code.kernel().descriptor.kernel_code_properties,
                                             {.kernarg_segment_ptr = arguments.address()});
  drm::ComputeCommands commands(card.processor());
  commands.dispatch(amd::gws_initialisation(code, {}), {image.address() + code.kernel().entry_address, sgprs});
  const std::vector<uint32_t> words = commands.finish();
  EXPECT_EQ(complaint_about(card, words, drm::GwsAllocation(card).list()), "");
  EXPECT_THAT(complaint_about(card, words), HasSubstr("GWS"));
}

TEST_F(Simulated, NamesPacketsThatItCannotRun) {
  const drm::Card card = drm::open_card({});
  EXPECT_THAT(complaint_about(card, {0xc0002d00, 0}), HasSubstr("PM4 packet 0x2d"));
  EXPECT_THAT(complaint_about(card, {0xc0031502, 1, 1}), HasSubstr("malformed"));
  EXPECT_THAT(complaint_about(card, {0xc0031502, 1, 1, 1, 5}), HasSubstr("register 0x207, which the job has not set"));
  EXPECT_THAT(complaint_about(card, {0x2f}, nullptr, AMDGPU_HW_IP_DMA),
              HasSubstr("SDMA packet with header 0x0000002f"));
  EXPECT_THAT(complaint_about(card, drm::copy_commands(card.processor(), 0x7000, 0x7000, 4), nullptr, AMDGPU_HW_IP_DMA),
              HasSubstr("0x7000, which is not mapped"));
}

TEST_F(Simulated, RefusesWhatLinuxRefuses) {
  const int node = open("/dev/dri/renderD128", O_RDWR);
  const auto error_of = [&](unsigned long request, auto& arguments) {
    return ioctl(node, request, &arguments) == 0 ? 0 : errno;
  };
  const auto create = [&](drm_amdgpu_gem_create_in request) {
    drm_amdgpu_gem_create arguments{request};
    const int error = error_of(DRM_IOCTL_AMDGPU_GEM_CREATE, arguments);
    return std::pair(error, +arguments.out.handle);
  };
  EXPECT_EQ(create({65, 1, AMDGPU_GEM_DOMAIN_GWS}).first, ENOMEM);
  EXPECT_EQ(create({1, 1, AMDGPU_GEM_DOMAIN_GWS, AMDGPU_GEM_CREATE_VM_ALWAYS_VALID}).first, EINVAL);

  const uint32_t hidden = create({4096, 0, AMDGPU_GEM_DOMAIN_VRAM, AMDGPU_GEM_CREATE_NO_CPU_ACCESS}).second;
  drm_amdgpu_gem_mmap map{{hidden}};
  EXPECT_EQ(error_of(DRM_IOCTL_AMDGPU_GEM_MMAP, map), EPERM);
  drm_amdgpu_gem_va mapping{.handle = hidden, .operation = AMDGPU_VA_OP_MAP, .va_address = 1 << 30, .map_size = 4096};
  EXPECT_EQ(error_of(DRM_IOCTL_AMDGPU_GEM_VA, mapping), 0);
  EXPECT_EQ(error_of(DRM_IOCTL_AMDGPU_GEM_VA, mapping), EINVAL) << "it overlaps itself";

  drm_amdgpu_sched priority{};
  testing::internal::CaptureStderr();
  EXPECT_EQ(error_of(DRM_IOCTL_AMDGPU_SCHED, priority), EINVAL);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("DRM ioctl 0x55 is not simulated"));
  close(node);
}

TEST_F(Simulated, RocrStaysUsableAfterATimeoutOrAQueueError) {
  const Device device = Device::open({.kind = DeviceKind::rocr});
  const Module module = device.load(assemble_file(GCNKIT_TEST_KERNELS, device.target()));
  const auto count = device.allocate<uint32_t>(1);
  const auto meet = [&](unsigned arrivals) {
    module.kernel("meet").launch({.grid = {2 * wave_size}, .gws_init = {{3, arrivals - 1}}}, count).wait();
  };
  const auto spin = [&] {
    module.kernel("forever").launch({.timeout = Seconds(0.2)}, device.allocate<uint32_t>(1)).wait();
  };
  for (int round = 0; round < 2; ++round) {
    EXPECT_THAT(spin, ThrowsMessage<KernelError>(HasSubstr("timed out")));
    EXPECT_THAT([&] { meet(3); }, ThrowsMessage<KernelError>(HasSubstr("queue had an error")));
    meet(2);
  }
  EXPECT_EQ(count.download().front(), 4);
}

TEST_F(Simulated, DevicesOnOneGpuWorkFromSeveralThreads) {
  constexpr unsigned launches = 20;
  std::vector<std::jthread> threads;
  for (const DeviceKind kind : {DeviceKind::rocr, DeviceKind::rocr}) {
    threads.emplace_back([kind] {
      const Device device = Device::open({.kind = kind});
      const Kernel meet = device.load(assemble_file(GCNKIT_TEST_KERNELS, device.target())).kernel("meet");
      const auto count = device.allocate<uint32_t>(1);
      for (unsigned i = 0; i < launches; ++i) meet.launch({.grid = {3 * wave_size}, .gws_init = {{3, 2}}}, count);
      EXPECT_EQ(count.download().front(), 3 * launches);
    });
  }
}

}  // namespace
}  // namespace gcnkit
