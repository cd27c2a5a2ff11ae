// The simulated driver's answers to bare ioctls. The expected errors are those of Linux 6.1 and 6.12.
#include <amdgpu_drm.h>
#include <fcntl.h>
#include <linux/kfd_ioctl.h>
#include <unistd.h>

#include <fstream>
#include <vector>

#include <gmock/gmock.h>

#include "tests/emulator/driver/simulated.hpp"

namespace gcnkit::test {
namespace {

class RenderNode : public Simulated {
 protected:
  void SetUp() override {
    Simulated::SetUp();
    if (IsSkipped()) return;
    node_ = open("/dev/dri/renderD128", O_RDWR);
    drm_amdgpu_ctx arguments{{.op = AMDGPU_CTX_OP_ALLOC_CTX}};
    ASSERT_EQ(call(DRM_IOCTL_AMDGPU_CTX, arguments), 0);
    context_ = arguments.out.alloc.ctx_id;
  }
  ~RenderNode() override { close(node_); }

  int call(unsigned long request, auto&& arguments) const { return error_of(node_, request, arguments); }

  uint32_t create(drm_amdgpu_gem_create_in request) const {
    drm_amdgpu_gem_create arguments{request};
    EXPECT_EQ(call(DRM_IOCTL_AMDGPU_GEM_CREATE, arguments), 0);
    return arguments.out.handle;
  }

  int submit(const std::vector<drm_amdgpu_cs_chunk>& chunks) const {
    std::vector<uint64_t> pointers;
    for (const drm_amdgpu_cs_chunk& chunk : chunks) pointers.push_back(address_of(chunk));
    const auto count = static_cast<uint32_t>(pointers.size());
    return call(DRM_IOCTL_AMDGPU_CS,
                drm_amdgpu_cs{{.ctx_id = context_, .num_chunks = count, .chunks = address_of(pointers[0])}});
  }

  /// With no commands, at an address that is mapped.
  drm_amdgpu_cs_chunk_ib empty_commands(uint32_t engine) const {
    const drm_amdgpu_gem_va mapping{.handle = create({4096, 0, AMDGPU_GEM_DOMAIN_GTT}),
                                    .operation = AMDGPU_VA_OP_MAP,
                                    .va_address = 1 << 30,
                                    .map_size = 4096};
    EXPECT_EQ(call(DRM_IOCTL_AMDGPU_GEM_VA, drm_amdgpu_gem_va(mapping)), 0);
    return {.va_start = mapping.va_address, .ip_type = engine};
  }

  int node_ = -1;
  uint32_t context_ = 0;
};

TEST_F(RenderNode, RefusesBadBuffersAndMappings) {
  drm_amdgpu_gem_create unlisted_gws{{1, 1, AMDGPU_GEM_DOMAIN_GWS, AMDGPU_GEM_CREATE_VM_ALWAYS_VALID}};
  EXPECT_EQ(call(DRM_IOCTL_AMDGPU_GEM_CREATE, unlisted_gws), EINVAL);

  constexpr uint64_t discardable = 1 << 12;
  const uint32_t hidden = create({4096, 0, AMDGPU_GEM_DOMAIN_VRAM, AMDGPU_GEM_CREATE_NO_CPU_ACCESS | discardable});
  EXPECT_EQ(call(DRM_IOCTL_AMDGPU_GEM_MMAP, drm_amdgpu_gem_mmap{{hidden}}), EPERM);
  drm_amdgpu_gem_va mapping{.handle = hidden, .operation = AMDGPU_VA_OP_MAP, .va_address = 1 << 30, .map_size = 4096};
  EXPECT_EQ(call(DRM_IOCTL_AMDGPU_GEM_VA, mapping), 0);
  EXPECT_EQ(call(DRM_IOCTL_AMDGPU_GEM_VA, mapping), EINVAL) << "it overlaps itself";
}

TEST_F(RenderNode, RefusesTooMuchGwsOnlyInAJob) {
  const drm_amdgpu_cs_chunk_ib commands = empty_commands(AMDGPU_HW_IP_COMPUTE);
  drm_amdgpu_bo_list_entry entry{create({65, 1, AMDGPU_GEM_DOMAIN_GWS})};
  const drm_amdgpu_bo_list_in list{.bo_number = 1, .bo_info_size = sizeof entry, .bo_info_ptr = address_of(entry)};
  std::vector chunks{chunk_of(AMDGPU_CHUNK_ID_IB, commands), chunk_of(AMDGPU_CHUNK_ID_BO_HANDLES, list)};
  EXPECT_EQ(submit(chunks), ENOMEM);
  entry = {create({64, 1, AMDGPU_GEM_DOMAIN_GWS})};
  EXPECT_EQ(submit(chunks), 0);
  chunks.push_back(chunks.back());
  EXPECT_EQ(submit(chunks), EINVAL) << "a job has one list";
}

TEST_F(RenderNode, RefusesBadSubmissions) {
  drm_amdgpu_cs_chunk_ib commands = empty_commands(AMDGPU_HW_IP_COMPUTE);
  const drm_amdgpu_cs_chunk whole = chunk_of(AMDGPU_CHUNK_ID_IB, commands);
  EXPECT_EQ(submit({{AMDGPU_CHUNK_ID_IB, whole.length_dw - 1, whole.chunk_data}}), EINVAL);
  EXPECT_EQ(submit(std::vector(125, whole)), 0);
  EXPECT_EQ(submit(std::vector(126, whole)), EINVAL);
  for (const auto& [engine, rings] :
       {std::pair(AMDGPU_HW_IP_GFX, 1), {AMDGPU_HW_IP_COMPUTE, 4}, {AMDGPU_HW_IP_DMA, 2}}) {
    commands.ip_type = engine;
    commands.ring = rings;
    EXPECT_EQ(submit({whole}), EINVAL);
    --commands.ring;
    EXPECT_EQ(submit({whole}), 0);
  }
  commands.ib_bytes = 4 << 20;
  EXPECT_EQ(submit({whole}), EINVAL);
}

TEST_F(RenderNode, WaitsForNothingOnAnUnusedRing) {
  const auto wait = [&](uint64_t job, uint32_t instance) {
    return call(DRM_IOCTL_AMDGPU_WAIT_CS,
                drm_amdgpu_wait_cs{{.handle = job, .ip_instance = instance, .ctx_id = context_}});
  };
  EXPECT_EQ(wait(UINT64_MAX, 0), 0);
  EXPECT_EQ(wait(UINT64_MAX, 1), EINVAL);
  EXPECT_EQ(wait(1, 0), EINVAL);
}

TEST_F(RenderNode, TellsOfAResetOnceInTheOldQuery) {
  drm_amdgpu_cs_chunk_ib zeros = empty_commands(AMDGPU_HW_IP_COMPUTE);
  zeros.ib_bytes = 32;
  ASSERT_EQ(submit({chunk_of(AMDGPU_CHUNK_ID_IB, zeros)}), 0);
  EXPECT_EQ(call(DRM_IOCTL_AMDGPU_WAIT_CS, drm_amdgpu_wait_cs{{1, UINT64_MAX, AMDGPU_HW_IP_COMPUTE, 0, 0, context_}}),
            ETIME);
  for (const uint32_t expected : {AMDGPU_CTX_UNKNOWN_RESET, AMDGPU_CTX_NO_RESET}) {
    drm_amdgpu_ctx query{{.op = AMDGPU_CTX_OP_QUERY_STATE, .ctx_id = context_}};
    EXPECT_EQ(call(DRM_IOCTL_AMDGPU_CTX, query), 0);
    EXPECT_EQ(query.out.state.reset_status, expected);
  }
}

TEST_F(RenderNode, RefusesBadContextsAndQueries) {
  EXPECT_EQ(call(DRM_IOCTL_AMDGPU_CTX, drm_amdgpu_ctx{{.op = AMDGPU_CTX_OP_ALLOC_CTX, .flags = 1}}), EINVAL);
  EXPECT_EQ(
      call(DRM_IOCTL_AMDGPU_CTX, drm_amdgpu_ctx{{.op = AMDGPU_CTX_OP_ALLOC_CTX, .priority = AMDGPU_CTX_PRIORITY_HIGH}}),
      EACCES);
  drm_amdgpu_info_hw_ip engine{};
  drm_amdgpu_info query{address_of(engine), sizeof engine, AMDGPU_INFO_HW_IP_INFO};
  query.query_hw_ip = {.type = AMDGPU_HW_IP_COMPUTE, .ip_instance = 1};
  EXPECT_EQ(call(DRM_IOCTL_AMDGPU_INFO, query), EINVAL);

  testing::internal::CaptureStderr();
  EXPECT_EQ(call(DRM_IOCTL_AMDGPU_SCHED, drm_amdgpu_sched{}), EINVAL);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), testing::HasSubstr("DRM ioctl 0x55 is not simulated"));
}

/// KFD's state belongs to the process, so these tests share it.
class Kfd : public Simulated {
 protected:
  void SetUp() override {
    Simulated::SetUp();
    if (IsSkipped() || kfd_ >= 0) return;
    kfd_ = open("/dev/kfd", O_RDWR);
    std::ifstream("/sys/class/kfd/kfd/topology/nodes/1/gpu_id") >> gpu_;
    const auto node = static_cast<uint32_t>(open("/dev/dri/renderD128", O_RDWR));
    ASSERT_EQ(call(AMDKFD_IOC_ACQUIRE_VM, kfd_ioctl_acquire_vm_args{node, gpu_}), 0);
  }

  static int call(unsigned long request, auto&& arguments) { return error_of(kfd_, request, arguments); }

  static kfd_ioctl_alloc_memory_of_gpu_args memory(uint64_t address, uint64_t size, uint32_t flags) {
    return {.va_addr = address,
            .size = size,
            .mmap_offset = address,
            .gpu_id = gpu_,
            .flags = flags | KFD_IOC_ALLOC_MEM_FLAGS_WRITABLE};
  }

  static inline int kfd_ = -1;
  static inline uint32_t gpu_ = 0;
};

TEST_F(Kfd, RefusesBadSettingsAndMemory) {
  EXPECT_EQ(call(AMDKFD_IOC_SET_MEMORY_POLICY, kfd_ioctl_set_memory_policy_args{.gpu_id = gpu_, .default_policy = 2}),
            EINVAL);
  EXPECT_EQ(call(AMDKFD_IOC_SET_TRAP_HANDLER, kfd_ioctl_set_trap_handler_args{.gpu_id = gpu_ + 1}), EINVAL);
  EXPECT_EQ(call(AMDKFD_IOC_SET_SCRATCH_BACKING_VA, kfd_ioctl_set_scratch_backing_va_args{.gpu_id = gpu_ + 1}), EINVAL);
  EXPECT_EQ(call(AMDKFD_IOC_SET_XNACK_MODE, kfd_ioctl_set_xnack_mode_args{1}), EPERM);
  EXPECT_EQ(call(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, memory(1 << 20, 8192, KFD_IOC_ALLOC_MEM_FLAGS_MMIO_REMAP)), EINVAL);
  EXPECT_EQ(call(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU,
                 memory(1 << 20, 1, KFD_IOC_ALLOC_MEM_FLAGS_GTT | KFD_IOC_ALLOC_MEM_FLAGS_AQL_QUEUE_MEM)),
            EINVAL);
  EXPECT_EQ(call(AMDKFD_IOC_MAP_MEMORY_TO_GPU, kfd_ioctl_map_memory_to_gpu_args{1, address_of(gpu_), 1}), EINVAL)
      << "the handle names no GPU";
}

TEST_F(Kfd, KeepsItsPageOfEventsAndLimitsThem) {
  alignas(4096) static std::byte own_pages[KFD_SIGNAL_EVENT_LIMIT * 8];
  auto own = memory(address_of(own_pages), sizeof own_pages, KFD_IOC_ALLOC_MEM_FLAGS_USERPTR);
  auto page = memory(2 << 20, sizeof own_pages, KFD_IOC_ALLOC_MEM_FLAGS_GTT);
  ASSERT_EQ(call(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, own), 0);
  ASSERT_EQ(call(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, page), 0);
  EXPECT_EQ(call(AMDKFD_IOC_CREATE_EVENT, kfd_ioctl_create_event_args{.event_page_offset = own.handle}), EINVAL);
  kfd_ioctl_create_event_args first{.event_page_offset = page.handle, .event_type = KFD_IOC_EVENT_MEMORY};
  EXPECT_EQ(call(AMDKFD_IOC_CREATE_EVENT, first), 0);
  EXPECT_EQ(first.event_page_offset, 0);
  EXPECT_EQ(call(AMDKFD_IOC_FREE_MEMORY_OF_GPU, kfd_ioctl_free_memory_of_gpu_args{page.handle}), EPERM);

  for (int i = 1; i < KFD_SIGNAL_EVENT_LIMIT; ++i) {
    ASSERT_EQ(call(AMDKFD_IOC_CREATE_EVENT, kfd_ioctl_create_event_args{}), 0);
  }
  EXPECT_EQ(call(AMDKFD_IOC_CREATE_EVENT, kfd_ioctl_create_event_args{}), ENOSPC);
  kfd_ioctl_wait_events_args for_none{};
  EXPECT_EQ(call(AMDKFD_IOC_WAIT_EVENTS, for_none), 0);
  EXPECT_EQ(for_none.wait_result, KFD_IOC_WAIT_RESULT_COMPLETE);
}

TEST_F(Kfd, LimitsItsQueues) {
  auto ring = memory(4 << 20, 8192, KFD_IOC_ALLOC_MEM_FLAGS_GTT);
  ASSERT_EQ(call(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU, ring), 0);
  ASSERT_EQ(call(AMDKFD_IOC_MAP_MEMORY_TO_GPU, kfd_ioctl_map_memory_to_gpu_args{ring.handle, address_of(gpu_), 1}), 0);
  const uint64_t index = ring.va_addr + 4096;
  kfd_ioctl_create_queue_args queue{
      .ring_base_address = ring.va_addr, .write_pointer_address = index, .read_pointer_address = index, .gpu_id = gpu_};
  uint32_t count = 0;
  const auto create_all = [&](uint32_t type) {
    queue.queue_type = type;
    while (call(AMDKFD_IOC_CREATE_QUEUE, queue) == 0) ++count;
    return errno;
  };
  EXPECT_EQ(create_all(KFD_IOC_QUEUE_TYPE_SDMA), ENOMEM);
  EXPECT_EQ(queue.ring_size, KFD_MIN_QUEUE_RING_SIZE);
  EXPECT_EQ(create_all(KFD_IOC_QUEUE_TYPE_COMPUTE_AQL), ENOSPC);
  EXPECT_EQ(count, 127);

  EXPECT_EQ(call(AMDKFD_IOC_UPDATE_QUEUE, kfd_ioctl_update_queue_args{.ring_size = 3000}), EINVAL);
  EXPECT_EQ(call(AMDKFD_IOC_SET_XNACK_MODE, kfd_ioctl_set_xnack_mode_args{0}), EBUSY);
  const auto set_gws = [](uint32_t id, uint32_t gws) {
    return call(AMDKFD_IOC_ALLOC_QUEUE_GWS, kfd_ioctl_alloc_queue_gws_args{id, gws});
  };
  EXPECT_EQ(set_gws(count - 1, 0), EINVAL) << "it has none to give back";
  EXPECT_EQ(set_gws(count - 1, 1), 0);
  EXPECT_EQ(set_gws(count - 2, 1), EBUSY);
  for (uint32_t id = 0; id < count; ++id) {
    EXPECT_EQ(call(AMDKFD_IOC_DESTROY_QUEUE, kfd_ioctl_destroy_queue_args{id}), 0);
  }
}

}  // namespace
}  // namespace gcnkit::test
