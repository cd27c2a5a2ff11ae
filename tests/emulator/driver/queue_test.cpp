// KFD's queues, events and buffers, used as libhsakmt and ROCr use them. The numbers and layouts that Debian 12's
// headers lack are written out from Linux 6.12's kfd_ioctl.h and ROCr's hsa_ext_amd.h.
#include <amdgpu_drm.h>
#include <fcntl.h>
#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>
#include <linux/kfd_ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstring>
#include <fstream>
#include <functional>
#include <optional>
#include <thread>

#include <gmock/gmock.h>

#include "tests/emulator/driver/simulated.hpp"

namespace gcnkit::test {
namespace {

using namespace std::chrono_literals;

using AqlWords = std::array<uint64_t, 8>;

constexpr unsigned long export_dma_buf = _IOWR('K', 0x24, uint64_t[2]);
constexpr unsigned long runtime_enable = _IOWR('K', 0x25, uint64_t[2]);

/// What the GPU sees of the test, at the same addresses.
struct alignas(4096) Shared {
  std::array<AqlWords, 16> ring;
  amd_queue_t queue;
  amd_signal_t inactive;
  amd_signal_t watched;
  amd_signal_t completion;
  std::array<uint64_t, 5> context_save_area;
  uint64_t exceptions;
  alignas(256) std::array<uint64_t, 32> descriptor;
  std::array<uint32_t, 2> code;
};

bool eventually(const std::function<bool()>& condition, std::chrono::milliseconds time_limit = 20s) {
  const auto deadline = std::chrono::steady_clock::now() + time_limit;
  while (!condition() && std::chrono::steady_clock::now() < deadline) std::this_thread::sleep_for(1ms);
  return condition();
}

/// KFD's state belongs to the process, so these tests share its memory and its page of events.
class Queues : public Simulated {
 protected:
  void SetUp() override {
    Simulated::SetUp();
    if (IsSkipped()) return;
    if (kfd < 0) open_driver();
    kfd_ioctl_create_event_args created{.auto_reset = 1};
    ASSERT_EQ(call(AMDKFD_IOC_CREATE_EVENT, created), 0);
    event = created.event_id;
  }

  void TearDown() override {
    if (IsSkipped()) return;
    destroy_queue();
    call(runtime_enable, std::array<uint64_t, 2>{});
  }

  static bool is_current() { return options().kfd_minor_version == 17; }
  static int call(unsigned long request, auto&& arguments) { return error_of(kfd, request, arguments); }

  static kfd_ioctl_alloc_memory_of_gpu_args allocate(uint64_t address, uint64_t size, uint32_t flags) {
    kfd_ioctl_alloc_memory_of_gpu_args arguments{address, size, 0,
                                                 address, gpu,  flags | KFD_IOC_ALLOC_MEM_FLAGS_WRITABLE};
    EXPECT_EQ(call(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, arguments), 0);
    return arguments;
  }

  static uint64_t* map(int device, uint64_t offset, size_t size) {
    return static_cast<uint64_t*>(
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, device, static_cast<off_t>(offset)));
  }

  int create_queue(uint32_t type = KFD_IOC_QUEUE_TYPE_COMPUTE_AQL, uint32_t sdma_engine = 0) {
    destroy_queue();
    std::memset(&shared, 0, sizeof shared);
    shared.queue.queue_inactive_signal.handle = address_of(shared.inactive);
    shared.context_save_area = {0, 0, 0, address_of(shared.exceptions), event};
    kfd_ioctl_create_queue_args settings{.ring_base_address = address_of(shared.ring),
                                         .write_pointer_address = address_of(shared.queue.write_dispatch_id),
                                         .read_pointer_address = address_of(shared.queue.read_dispatch_id),
                                         .ring_size = sizeof shared.ring,
                                         .gpu_id = gpu,
                                         .queue_type = type,
                                         .ctx_save_restore_address = address_of(shared.context_save_area)};
    std::array<uint64_t, 12> arguments{};
    std::memcpy(arguments.data(), &settings, sizeof settings);
    arguments.back() = sdma_engine;
    if (const int error = call(_IOWR('K', 2, uint64_t[12]), arguments)) return error;
    std::memcpy(&settings, arguments.data(), sizeof settings);
    queue_id = settings.queue_id;
    doorbell = map(kfd, settings.doorbell_offset / 8192 * 8192, 8192) + settings.doorbell_offset % 8192 / 8;
    return 0;
  }

  void destroy_queue() {
    if (queue_id) call(AMDKFD_IOC_DESTROY_QUEUE, kfd_ioctl_destroy_queue_args{*queue_id});
    queue_id.reset();
  }

  void submit(AqlWords packet) const {
    shared.completion.value = 1;
    packet.back() = address_of(shared.completion);
    const uint64_t index = shared.queue.write_dispatch_id;
    shared.ring[index % shared.ring.size()] = packet;
    shared.queue.write_dispatch_id = index + 1;
    std::atomic_ref(*doorbell).store(index);
  }

  /// One work-item runs the instruction, and ends.
  void dispatch(uint32_t instruction) const {
    shared.descriptor[2] = sizeof shared.descriptor;
    shared.code = {instruction, 0xbf810000};
    constexpr uint64_t ones = uint64_t{1} << 32 | 1;
    submit({HSA_PACKET_TYPE_KERNEL_DISPATCH | 1 << 16 | uint64_t{0x10001} << 32, ones, ones, 0,
            address_of(shared.descriptor)});
  }

  static bool completed() { return shared.completion.value == 0; }

  /// Waits for the event, and returns the age that the driver then gives. Empty after a timeout.
  std::optional<uint64_t> wait(uint64_t last_age, uint32_t milliseconds) const {
    kfd_event_data entry{.event_id = event};
    std::memcpy(&entry, &last_age, sizeof last_age);
    kfd_ioctl_wait_events_args arguments{address_of(entry), 1, 1, milliseconds};
    EXPECT_EQ(call(AMDKFD_IOC_WAIT_EVENTS, arguments), 0);
    std::memcpy(&last_age, &entry, sizeof last_age);
    return arguments.wait_result == KFD_IOC_WAIT_RESULT_COMPLETE ? std::optional(last_age) : std::nullopt;
  }

  static inline int kfd = -1;
  static inline int node = -1;
  static inline uint32_t gpu = 0;
  static inline Shared shared;
  static inline uint64_t* event_slots = nullptr;
  uint32_t event = 0;
  std::optional<uint32_t> queue_id;
  uint64_t* doorbell = nullptr;

 private:
  static void open_driver() {
    kfd = open("/dev/kfd", O_RDWR);
    node = open("/dev/dri/renderD128", O_RDWR);
    std::ifstream("/sys/class/kfd/kfd/topology/nodes/1/gpu_id") >> gpu;
    ASSERT_EQ(call(AMDKFD_IOC_ACQUIRE_VM, kfd_ioctl_acquire_vm_args{static_cast<uint32_t>(node), gpu}), 0);
    const uint64_t own = allocate(address_of(shared), sizeof shared, KFD_IOC_ALLOC_MEM_FLAGS_USERPTR).handle;
    ASSERT_EQ(call(AMDKFD_IOC_MAP_MEMORY_TO_GPU, kfd_ioctl_map_memory_to_gpu_args{own, address_of(gpu), 1}), 0);
    const auto page = allocate(1 << 20, 32768, KFD_IOC_ALLOC_MEM_FLAGS_GTT);
    ASSERT_EQ(call(AMDKFD_IOC_CREATE_EVENT, kfd_ioctl_create_event_args{.event_page_offset = page.handle}), 0);
    event_slots = map(node, page.mmap_offset, page.size);
  }
};

TEST_F(Queues, ABarrierValuePacketWaitsForItsCondition) {
  struct Case {
    hsa_signal_condition_t condition;
    int64_t mask, reference, too_early, enough;
  };
  ASSERT_EQ(create_queue(), 0);
  for (const Case& each : {Case{HSA_SIGNAL_CONDITION_EQ, 0xff, 7, 0x106, 0x107},
                           {HSA_SIGNAL_CONDITION_NE, 0xf0, 0, 0x0f, 0x10},
                           {HSA_SIGNAL_CONDITION_LT, -1, 1, int64_t{1} << 32, 0},
                           {HSA_SIGNAL_CONDITION_GTE, -1, 5, 4, 5}}) {
    shared.watched.value = each.too_early;
    submit({2 << 16, address_of(shared.watched), static_cast<uint64_t>(each.reference),
            static_cast<uint64_t>(each.mask), each.condition});
    EXPECT_FALSE(eventually(completed, 20ms));
    shared.watched.value = each.enough;
    ASSERT_TRUE(eventually(completed));
  }
  submit({2 << 16, 0, 1, 1, HSA_SIGNAL_CONDITION_EQ});
  EXPECT_TRUE(eventually(completed)) << "without a signal it waits for nothing";
}

TEST_F(Queues, ErrorsAreExceptionsOnlyOnceTheRuntimeIsEnabled) {
  constexpr uint32_t s_trap_2 = 0xbf920002, no_instruction = 0xffffffff;
  const auto reported = [] { return shared.exceptions != 0 || shared.inactive.value != 0; };
  ASSERT_EQ(create_queue(), 0);
  dispatch(s_trap_2);
  EXPECT_TRUE(eventually(reported));
  EXPECT_EQ(shared.inactive.value, 0x80000000);
  EXPECT_EQ(shared.exceptions, 0);

  const std::array<uint64_t, 2> enable{0, 1};
  ASSERT_EQ(call(runtime_enable, std::array(enable)), is_current() ? EEXIST : ENOTTY);
  if (!is_current()) return;
  destroy_queue();
  ASSERT_EQ(call(runtime_enable, std::array(enable)), 0);
  EXPECT_EQ(call(runtime_enable, std::array(enable)), EBUSY);

  const auto expect_exception = [&](unsigned code, int64_t in_signal) {
    EXPECT_TRUE(wait(0, 20'000));
    EXPECT_EQ(shared.exceptions, uint64_t{1} << (code - 1));
    EXPECT_EQ(shared.inactive.value, in_signal);
    EXPECT_FALSE(completed());
  };
  ASSERT_EQ(create_queue(), 0);
  dispatch(s_trap_2);
  expect_exception(1, 0);
  ASSERT_EQ(create_queue(), 0);
  dispatch(no_instruction);
  expect_exception(4, 0);
  ASSERT_EQ(create_queue(), 0);
  submit({9 << 16});
  expect_exception(23, 0x100);
}

TEST_F(Queues, AnAgeKeepsAWakeUpThatAnotherWaiterTook) {
  EXPECT_EQ(wait(1, 0), std::nullopt);
  ASSERT_EQ(call(AMDKFD_IOC_SET_EVENT, kfd_ioctl_set_event_args{event}), 0);
  EXPECT_EQ(wait(0, 0), 0);
  EXPECT_EQ(wait(0, 0), std::nullopt);
  EXPECT_EQ(wait(1, 0), is_current() ? std::optional(2) : std::nullopt);
  EXPECT_EQ(wait(2, 0), std::nullopt);
}

TEST_F(Queues, AnEventThatAKernelMarksWakesItsWaiter) {
  const std::jthread kernel([&] {
    std::this_thread::sleep_for(10ms);
    std::atomic_ref(event_slots[event]).store(event);
  });
  EXPECT_TRUE(wait(0, 20'000));
}

TEST_F(Queues, AMaskTakesComputeUnitsAway) {
  constexpr uint32_t s_nop = 0xbf800000;
  ASSERT_EQ(create_queue(), 0);
  const auto set_mask = [&](uint32_t mask, uint32_t bits) {
    return call(AMDKFD_IOC_SET_CU_MASK, kfd_ioctl_set_cu_mask_args{queue_id.value_or(0), bits, address_of(mask)});
  };
  EXPECT_EQ(set_mask(1, 4), EINVAL);
  EXPECT_EQ(set_mask(1 << (options().compute_units - 1), 32), 0);
  dispatch(s_nop);
  EXPECT_TRUE(eventually(completed));
  EXPECT_EQ(set_mask(1 << options().compute_units, 32), 0);
  dispatch(s_nop);
  EXPECT_TRUE(eventually([] { return shared.inactive.value != 0; }));
}

TEST_F(Queues, AnSdmaPacketMayWrapRoundTheRingOfAChosenEngine) {
  constexpr uint32_t by_engine_id = 4;
  EXPECT_EQ(create_queue(by_engine_id, 2), EINVAL);
  ASSERT_EQ(create_queue(is_current() ? by_engine_id : KFD_IOC_QUEUE_TYPE_SDMA, 1), 0);
  const auto ring_up_to = [&](uint64_t position) {
    std::atomic_ref(*doorbell).store(position);
    EXPECT_TRUE(eventually([&] { return shared.queue.read_dispatch_id == position; }));
  };
  ring_up_to(sizeof shared.ring - 8);  // zeros are NOPs
  const uint64_t target = address_of(shared.watched.value);
  shared.ring.back().back() = 5 | target << 32;  // a fence
  shared.ring.front().front() = target >> 32 | uint64_t{77} << 32;
  ring_up_to(sizeof shared.ring + 8);
  EXPECT_EQ(shared.watched.value, 77);
}

TEST_F(Queues, APm4QueueCountsDwords) {
  ASSERT_EQ(create_queue(KFD_IOC_QUEUE_TYPE_COMPUTE), 0);
  shared.ring[0] = {0xc0064900, 1 << 29 | address_of(shared.watched.value) << 32,  // RELEASE_MEM
                    address_of(shared.watched.value) >> 32 | uint64_t{77} << 32};
  std::atomic_ref(*doorbell).store(8);
  EXPECT_TRUE(eventually([] { return shared.queue.read_dispatch_id == 8; }));
  EXPECT_EQ(shared.watched.value, 77);
}

/// This is how hipMemCreate and hipMemMap work.
TEST_F(Queues, ADmaBufIsMappedThroughTheRenderNodeAndLivesUntilItIsClosed) {
  const auto available = [] {
    kfd_ioctl_get_available_memory_args arguments{.gpu_id = gpu};
    call(AMDKFD_IOC_AVAILABLE_MEMORY, arguments);
    return arguments.available;
  };
  const uint64_t at_first = available();
  const auto buffer = allocate(0, 4096, KFD_IOC_ALLOC_MEM_FLAGS_VRAM);
  std::array<uint64_t, 2> exported{buffer.handle, O_CLOEXEC};
  ASSERT_EQ(call(export_dma_buf, exported), is_current() ? 0 : ENOTTY);
  if (!is_current()) return;
  ASSERT_EQ(call(AMDKFD_IOC_FREE_MEMORY_OF_GPU, kfd_ioctl_free_memory_of_gpu_args{buffer.handle}), 0);
  drm_prime_handle imported{.fd = static_cast<int>(exported[1] >> 32)};
  EXPECT_EQ(lseek(imported.fd, 0, SEEK_END), 4096);
  ASSERT_EQ(error_of(node, DRM_IOCTL_PRIME_FD_TO_HANDLE, imported), 0);
  close(imported.fd);
  constexpr uint64_t address = uint64_t{1} << 36;
  ASSERT_EQ(
      error_of(node, DRM_IOCTL_AMDGPU_GEM_VA,
               drm_amdgpu_gem_va{imported.handle, 0, AMDGPU_VA_OP_MAP, AMDGPU_VM_PAGE_READABLE, address, 0, 4096}),
      0);

  ASSERT_EQ(create_queue(), 0);
  submit({HSA_PACKET_TYPE_BARRIER_AND, address});
  EXPECT_TRUE(eventually(completed)) << "KFD's queue reads the buffer, as a signal that is zero";
  EXPECT_EQ(available(), at_first - 4096);
  EXPECT_EQ(error_of(node, DRM_IOCTL_GEM_CLOSE, drm_gem_close{imported.handle}), 0);
  EXPECT_EQ(available(), at_first);
}

}  // namespace
}  // namespace gcnkit::test
