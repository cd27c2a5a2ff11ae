#include "runtime/drm/memory.hpp"

#include <algorithm>
#include <cerrno>

#include <fmt/core.h>

#include "asm/support/bytes.hpp"

namespace gcnkit::drm {
namespace {

constexpr size_t page_size = 4096;
/// The GPU covers an aligned piece of this size with one entry of its TLB.
constexpr size_t fragment_size = 2 << 20;

}  // namespace

GpuMemory::GpuMemory(const Card& card, Place place, size_t size)
    : size_(align_up(std::max<size_t>(size, 1), page_size)) {
  const Libdrm& api = libdrm();
  const bool on_host = place == Place::host;
  amdgpu_bo_alloc_request request{.alloc_size = size_,
                                  .phys_alignment = size_ >= fragment_size ? fragment_size : page_size};
  request.preferred_heap = on_host ? AMDGPU_GEM_DOMAIN_GTT : AMDGPU_GEM_DOMAIN_VRAM;
  request.flags = AMDGPU_GEM_CREATE_VM_ALWAYS_VALID |
                  (on_host ? 0 : AMDGPU_GEM_CREATE_NO_CPU_ACCESS | AMDGPU_GEM_CREATE_VRAM_CLEARED);
  amdgpu_bo_handle object = nullptr;
  const int result = api.amdgpu_bo_alloc(card.handle.get(), &request, &object);
  if (result == -ENOMEM) {
    throw Error(ErrorCode::out_of_memory,
                fmt::format("out of memory: device 'drm' has no room for {} bytes more", size));
  }
  check(result, "allocate memory");
  object_ = {object, api.amdgpu_bo_free};

  // The page after the buffer stays unmapped, so that an overrun faults and spares the next buffer.
  amdgpu_va_handle range = nullptr;
  const uint64_t range_flags = place == Place::device_below_4_gib ? AMDGPU_VA_RANGE_32_BIT : 0;
  check(api.amdgpu_va_range_alloc(card.handle.get(), amdgpu_gpu_va_range_general, size_ + page_size,
                                  request.phys_alignment, 0, &address_, &range, range_flags),
        "find room in the GPU's address space");
  range_ = {range, api.amdgpu_va_range_free};
  check(api.amdgpu_bo_va_op(object, 0, size_, address_, 0, AMDGPU_VA_OP_MAP), "map memory for the GPU");
  if (on_host) check(api.amdgpu_bo_cpu_map(object, reinterpret_cast<void**>(&host_)), "map memory for the host");
}

GwsAllocation::GwsAllocation(const Card& card) {
  const Libdrm& api = libdrm();
  amdgpu_bo_alloc_request request{.alloc_size = gws_resource_count,
                                  .phys_alignment = 1,
                                  .preferred_heap = AMDGPU_GEM_DOMAIN_GWS,
                                  .flags = AMDGPU_GEM_CREATE_NO_CPU_ACCESS};
  amdgpu_bo_handle object = nullptr;
  check(api.amdgpu_bo_alloc(card.handle.get(), &request, &object), "allocate GWS");
  object_ = {object, api.amdgpu_bo_free};
  amdgpu_bo_list_handle list = nullptr;
  check(api.amdgpu_bo_list_create(card.handle.get(), 1, &object, nullptr, &list), "make a buffer list");
  list_ = {list, api.amdgpu_bo_list_destroy};
}

}  // namespace gcnkit::drm
