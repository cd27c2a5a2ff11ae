// This program runs under `gcnkit exec`. It goes beneath the devices, to do what they never would.
#include <algorithm>
#include <sstream>
#include <thread>

#include <gmock/gmock.h>

#include <gcnkit/gcnkit.hpp>

#include "runtime/amd/launching.hpp"
#include "runtime/drm/launcher.hpp"
#include "runtime/rocr/launcher.hpp"
#include "runtime/rocr/library.hpp"
#include "tests/emulator/driver/simulated.hpp"
#include "tests/runtime/amd/meet.hpp"
#include "tests/support/devices.hpp"

namespace gcnkit::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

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
  drm::SdmaCopier copier(card);
  const CodeObject code = amd::assemble_gws_initialiser(card.info.target);
  const drm::CodeImage image(card, copier, code);
  const drm::GpuMemory arguments(card, drm::GpuMemory::Place::host, 4096);
  const auto sgprs = detail::pack_user_sgprs(code.kernel().descriptor.kernel_code_properties,
                                             {.kernarg_segment_ptr = arguments.address()});
  drm::ComputeCommands commands(card);
  commands.dispatch(amd::gws_initialisation(code, {}), {image.address() + code.kernel().entry_address, sgprs});
  const std::vector<uint32_t> words = commands.finish();
  EXPECT_EQ(complaint_about(card, words, drm::GwsAllocation(card).list()), "");
  EXPECT_THAT(complaint_about(card, words), HasSubstr("GWS"));
}

TEST_F(Simulated, DrmClearsTheTrapHandlerBitOfOldCompilers) {
  const drm::Card card = drm::open_card({});
  drm::SdmaCopier copier(card);
  const CodeObject code = assemble(".kernel nothing\n.end_kernel", {.target = card.info.target});
  const drm::CodeImage image(card, copier, code);
  KernelInfo kernel = code.kernel();
  kernel.descriptor.compute_pgm_rsrc2 |= 1 << 6;
  drm::ComputeCommands commands(card);
  commands.dispatch({.kernel = &kernel}, {image.address() + kernel.entry_address});
  std::vector<uint32_t> words = commands.finish();
  EXPECT_EQ(complaint_about(card, words), "");
  std::ranges::find(words, amd::pm4::pgm_rsrc1)[2] = kernel.descriptor.compute_pgm_rsrc2;
  EXPECT_THAT(complaint_about(card, words), HasSubstr("register 0x20e, which the job has not set"));
}

TEST_F(Simulated, NamesPacketsThatItCannotRun) {
  const drm::Card card = drm::open_card({});
  EXPECT_THAT(complaint_about(card, {0xc0003900, 0}), HasSubstr("PM4 packet 0x39"));
  EXPECT_THAT(complaint_about(card, {0xc0031502, 1, 1}), HasSubstr("malformed"));
  EXPECT_THAT(complaint_about(card, {0xc0031502, 1, 1, 1, 5}), HasSubstr("register 0x207, which the job has not set"));
  EXPECT_THAT(complaint_about(card, {0x2f}, nullptr, AMDGPU_HW_IP_DMA), HasSubstr("SDMA opcode 47"));
  EXPECT_THAT(
      complaint_about(card, drm::copy_commands(card.family().sdma, 0x7000, 0x7000, 4), nullptr, AMDGPU_HW_IP_DMA),
      HasSubstr("0x7000, which is not mapped"));
}

TEST_F(Simulated, DrmGetsGwsOnlyWhileRocrInTheSameProcessHasNone) {
  const Device drm = Device::open({.kind = DeviceKind::drm});
  {
    const Device rocr = Device::open({.kind = DeviceKind::rocr});
    EXPECT_EQ(meet_on(rocr), 2);
    EXPECT_THAT([&] { meet_on(drm); }, ThrowsMessage<KernelError>(HasSubstr("GWS is busy")));
  }
  EXPECT_EQ(meet_on(drm), 2);
}

// gcnkit's assembler writes no such descriptor, but LLVM's does.
TEST_F(Simulated, RocrRefusesAMisalignedDescriptor) {
  const CodeObject code = assemble(".kernel nothing\n.end_kernel", {});
  KernelInfo moved = code.kernel();
  moved.descriptor_address += 16;
  EXPECT_THAT([&] { rocr::Executable(rocr::find_agent({}), code).kernel_object(moved); },
              ThrowsMessage<Error>(HasSubstr("multiple of 64 bytes")));
}

TEST(JobLimits, AValueThatStandsAloneSaysLittleOfCompute) {
  using drm::JobLimits;
  const auto limits = [](const char* parameter, unsigned engine) {
    std::istringstream text(parameter);
    return drm::read_job_limits(text, engine);
  };
  EXPECT_EQ(limits("\n", AMDGPU_HW_IP_COMPUTE), JobLimits(Seconds(2), Seconds(70)));
  EXPECT_EQ(limits("10000\n", AMDGPU_HW_IP_COMPUTE), JobLimits(Seconds(2))) << "it may have been 10000,-1";
  EXPECT_EQ(limits("0\n", AMDGPU_HW_IP_COMPUTE), JobLimits(Seconds(2)));
  EXPECT_EQ(limits("500\n", AMDGPU_HW_IP_COMPUTE), JobLimits(Seconds(0.5)));
  EXPECT_EQ(limits("10000,-1\n", AMDGPU_HW_IP_COMPUTE), JobLimits());
  EXPECT_EQ(limits("1000,0x1f40,3\n", AMDGPU_HW_IP_COMPUTE), JobLimits(Seconds(8), Seconds(18)));
  EXPECT_EQ(limits("1000,8000\n", AMDGPU_HW_IP_GFX), JobLimits(Seconds(1), Seconds(11)));
  EXPECT_EQ(limits("-1\n", AMDGPU_HW_IP_GFX), JobLimits());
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

TEST_F(Simulated, BothDevicesGiveTheCodesOfTheirFailures) {
  for (const DeviceKind kind : {DeviceKind::rocr, DeviceKind::drm}) {
    SCOPED_TRACE(name_of(kind));
    const Device device = Device::open({.kind = kind});
    const CodeObject other = assemble(".kernel nothing\n.end_kernel", {.target = Target::parse("gfx803")});
    EXPECT_THAT([&] { device.load(other); }, throws_code(ErrorCode::unsupported));

    const Module module = device.load(assemble_file(GCNKIT_TEST_KERNELS, device.target()));
    const auto word = device.allocate<uint32_t>(1);
    EXPECT_THAT([&] { device.allocate_bytes(device.info().memory_bytes); }, throws_code(ErrorCode::out_of_memory));
    // A memory fault would end this process's use of ROCr, and a job that never ends would keep drm's ring busy.
    if (kind == DeviceKind::rocr) {
      EXPECT_THAT([&] { module.kernel("forever").launch({.timeout = Seconds(0.05)}, word).wait(); },
                  throws_code(ErrorCode::timeout));
    }
    const Kernel failing = module.kernel(kind == DeviceKind::rocr ? "trap" : "wild");
    EXPECT_THAT([&] { failing.launch({.grid = {wave_size}}, word).wait(); }, throws_code(ErrorCode::fault));
  }
}

TEST_F(Simulated, BothDevicesKnowThatTheHostDoesTheirWork) {
  const unsigned threads = Device::open({.kind = DeviceKind::cpu}).info().parallel_groups;
  for (const DeviceKind kind : {DeviceKind::rocr, DeviceKind::drm}) {
    const DeviceInfo info = Device::open({.kind = kind}).info();
    EXPECT_TRUE(info.runs_on_host);
    EXPECT_EQ(info.parallel_groups, threads);
  }
}

TEST(ChipFamilies, EveryProcessorHasOneAndANewOneIsRefused) {
  for (const Processor& processor : processors()) EXPECT_NO_THROW(amd::family_of(processor)) << processor.name;
  for (const char* name : {"gfx1100", "gfx90"}) {
    Processor unknown = processors().back();
    unknown.name = name;
    EXPECT_THAT([&] { amd::family_of(unknown); }, ThrowsMessage<Error>(HasSubstr(name)));
  }
}

TEST_F(Simulated, ALateDoorbellDoesNotHideAnEarlierOne) {
  const hsa_agent_t gpu = rocr::find_agent({}).gpu;
  const rocr::Libhsa& api = rocr::hsa();
  hsa_queue_t* queue = nullptr;
  ASSERT_EQ(api.hsa_queue_create(gpu, 64, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, 0, 0, &queue), HSA_STATUS_SUCCESS);
  const rocr::CompletionSignal done;
  auto* const packets = static_cast<hsa_barrier_and_packet_t*>(queue->base_address);
  api.hsa_queue_add_write_index_relaxed(queue, 2);
  packets[0] = {.header = HSA_PACKET_TYPE_BARRIER_AND};
  packets[1] = {.header = HSA_PACKET_TYPE_BARRIER_AND, .completion_signal = done.arm()};
  for (const hsa_signal_value_t index : {1, 0}) api.hsa_signal_store_screlease(queue->doorbell_signal, index);
  const auto five_seconds = static_cast<uint64_t>(5 * rocr::ticks_per_second());
  EXPECT_EQ(
      api.hsa_signal_wait_scacquire(done.handle(), HSA_SIGNAL_CONDITION_EQ, 0, five_seconds, HSA_WAIT_STATE_BLOCKED),
      0);
  api.hsa_queue_destroy(queue);
}

TEST_F(Simulated, DevicesOnOneGpuWorkFromSeveralThreads) {
  constexpr unsigned launches = 20;
  std::vector<std::jthread> threads;
  while (threads.size() < 2) {
    threads.emplace_back([] {
      const Device device = Device::open({.kind = DeviceKind::rocr});
      const Kernel meet = device.load(assemble_file(GCNKIT_TEST_KERNELS, device.target())).kernel("meet");
      const auto count = device.allocate<uint32_t>(1);
      for (unsigned i = 0; i < launches; ++i) meet.launch({.grid = {3 * wave_size}, .gws_init = {{3, 2}}}, count);
      EXPECT_EQ(count.download().front(), 3 * launches);
    });
  }
}

}  // namespace
}  // namespace gcnkit::test
