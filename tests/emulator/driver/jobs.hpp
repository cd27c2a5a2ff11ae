// A render node, with memory, to which a test sends packets of its own.
#pragma once

#include <amdgpu_drm.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "tests/emulator/driver/simulated.hpp"

namespace gcnkit::test {

class Jobs : public Simulated {
 protected:
  /// The memory is two buffers of this size, which lie side by side from `base`.
  static constexpr uint32_t half = 8 << 20;
  static constexpr uint32_t base = 1 << 30;
  static constexpr uint32_t commands_address = base / 2;

  explicit Jobs(uint32_t engine) : engine(engine) {}
  ~Jobs() override { close(node_); }

  void SetUp() override {
    Simulated::SetUp();
    if (IsSkipped()) return;
    node_ = open("/dev/dri/renderD128", O_RDWR);
    commands_ = map(commands_address, 4096);
    low = map(base, half);
    high = map(base + half, half);
  }

  static unsigned generation() { return options().target.processor->generation; }
  int call(unsigned long request, auto&& arguments) const { return error_of(node_, request, arguments); }

  /// Returns the context, whose first job it is.
  uint32_t submit(const std::vector<uint32_t>& words, const std::vector<drm_amdgpu_cs_chunk>& others = {}) const {
    std::ranges::copy(words, commands_.begin());
    drm_amdgpu_ctx created{{.op = AMDGPU_CTX_OP_ALLOC_CTX}};
    EXPECT_EQ(call(DRM_IOCTL_AMDGPU_CTX, created), 0);
    const drm_amdgpu_cs_chunk_ib buffer{
        .va_start = commands_address, .ib_bytes = static_cast<uint32_t>(4 * words.size()), .ip_type = engine};
    const drm_amdgpu_cs_chunk commands = chunk_of(AMDGPU_CHUNK_ID_IB, buffer);
    std::vector<uint64_t> chunks{address_of(commands)};
    for (const drm_amdgpu_cs_chunk& other : others) chunks.push_back(address_of(other));
    const uint32_t context = created.out.alloc.ctx_id, count = chunks.size();
    EXPECT_EQ(call(DRM_IOCTL_AMDGPU_CS,
                   drm_amdgpu_cs{{.ctx_id = context, .num_chunks = count, .chunks = address_of(chunks[0])}}),
              0);
    return context;
  }

  /// Returns what the driver logged, which is nothing if the job ran to its end.
  std::string run(const std::vector<uint32_t>& words) const {
    testing::internal::CaptureStderr();
    const int error = call(DRM_IOCTL_AMDGPU_WAIT_CS, drm_amdgpu_wait_cs{{1, UINT64_MAX, engine, 0, 0, submit(words)}});
    const std::string logged = testing::internal::GetCapturedStderr();
    EXPECT_EQ(error == 0, logged.empty()) << logged;
    return logged;
  }

  uint32_t engine;
  std::span<uint32_t> low;
  std::span<uint32_t> high;

 private:
  std::span<uint32_t> map(uint64_t address, uint64_t size) const {
    drm_amdgpu_gem_create created{{size, 0, AMDGPU_GEM_DOMAIN_GTT}};
    EXPECT_EQ(call(DRM_IOCTL_AMDGPU_GEM_CREATE, created), 0);
    EXPECT_EQ(
        call(DRM_IOCTL_AMDGPU_GEM_VA, drm_amdgpu_gem_va{.handle = created.out.handle,
                                                        .operation = AMDGPU_VA_OP_MAP,
                                                        .flags = AMDGPU_VM_PAGE_READABLE | AMDGPU_VM_PAGE_WRITEABLE,
                                                        .va_address = address,
                                                        .map_size = size}),
        0);
    drm_amdgpu_gem_mmap offset{{created.out.handle}};
    EXPECT_EQ(call(DRM_IOCTL_AMDGPU_GEM_MMAP, offset), 0);
    void* host =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, node_, static_cast<off_t>(offset.out.addr_ptr));
    return {static_cast<uint32_t*>(host), size / 4};
  }

  int node_ = -1;
  std::span<uint32_t> commands_;
};

}  // namespace gcnkit::test
