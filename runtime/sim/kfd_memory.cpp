#include "runtime/sim/kfd_memory.hpp"

#include <utility>

#include "asm/support/bytes.hpp"
#include "runtime/amd/packets.hpp"

namespace gcnkit::sim {
namespace {

constexpr unsigned doorbell_count = 1024;

/// Both ioctls that map memory name the GPUs in this way.
template <class Arguments>
void check_gpus(Arguments& arguments) {
  require(arguments.n_devices != 0 && arguments.n_success <= arguments.n_devices, EINVAL);
  check_gpu(amd::high_half(arguments.handle));
  for (const uint32_t id : user_array<const uint32_t>(arguments.device_ids_array_ptr, arguments.n_devices)) {
    check_gpu(id);
  }
}

/// Before gfx9 an AQL ring appears twice in a row.
unsigned copies_of(uint32_t flags) { return (flags & KFD_IOC_ALLOC_MEM_FLAGS_AQL_QUEUE_MEM) != 0 ? 2 : 1; }

}  // namespace

KfdMemory::KfdMemory(Gpu& gpu)
    : gpu_(gpu), doorbells_(gpu.memory.allocate_doorbells(doorbell_count * gpu.model.doorbell_bytes())) {}

void KfdMemory::adopt(uint64_t render_tag) {
  require(!render_tag_ || render_tag_ == render_tag, EBUSY);
  render_tag_ = render_tag;
}

void KfdMemory::allocate(kfd_ioctl_alloc_memory_of_gpu_args& arguments) {
  check_gpu(arguments.gpu_id);
  require(render_tag_.has_value(), ENODEV);
  const uint64_t size = align_up(arguments.size / copies_of(arguments.flags), page_size);
  require(size != 0 && arguments.va_addr != 0 && arguments.va_addr % page_size == 0, EINVAL);
  const auto pages = pages_for(arguments, size);
  arguments.handle = amd::join_halves(next_handle_++, Model::kfd_gpu_id);
  arguments.mmap_offset = pages->file_offset.value_or(0);
  buffers_.emplace(arguments.handle, Buffer{arguments.va_addr, pages, arguments.flags});
}

std::shared_ptr<Pages> KfdMemory::pages_for(const kfd_ioctl_alloc_memory_of_gpu_args& arguments, uint64_t size) {
  using Kind = PhysicalMemory::Kind;
  const auto has = [&](uint32_t flag) { return (arguments.flags & flag) != 0; };
  const Kind vram = has(KFD_IOC_ALLOC_MEM_FLAGS_PUBLIC) ? Kind::visible_vram : Kind::reserved_vram;
  if (has(KFD_IOC_ALLOC_MEM_FLAGS_VRAM)) return gpu_.memory.allocate(vram, size);
  if (has(KFD_IOC_ALLOC_MEM_FLAGS_GTT)) return gpu_.memory.allocate(Kind::system, size);
  if (has(KFD_IOC_ALLOC_MEM_FLAGS_MMIO_REMAP)) {
    require(arguments.size == page_size, EINVAL);
    return gpu_.memory.allocate(Kind::system, size);
  }
  if (has(KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL)) {
    require(arguments.size == doorbells_->size, EINVAL);
    return doorbells_;
  }
  require(has(KFD_IOC_ALLOC_MEM_FLAGS_USERPTR) && arguments.mmap_offset != 0 && arguments.mmap_offset % page_size == 0,
          EINVAL);
  return std::make_shared<Pages>(Pages{reinterpret_cast<std::byte*>(arguments.mmap_offset), size});
}

void KfdMemory::release(kfd_ioctl_free_memory_of_gpu_args& arguments) {
  require(!lookup(buffers_, arguments.handle, EINVAL).mapped, EBUSY);
  buffers_.erase(arguments.handle);
}

void KfdMemory::map(kfd_ioctl_map_memory_to_gpu_args& arguments) {
  check_gpus(arguments);
  Buffer& buffer = lookup(buffers_, arguments.handle, ENOMEM);
  const Pages& pages = *buffer.pages;
  const bool writable = (buffer.flags & KFD_IOC_ALLOC_MEM_FLAGS_WRITABLE) != 0;
  for (unsigned copy = 0; copy < copies_of(buffer.flags) && !buffer.mapped; ++copy) {
    address_space_.map({buffer.address + copy * pages.size, pages.size, pages.host, writable, buffer.pages});
  }
  buffer.mapped = true;
  arguments.n_success = arguments.n_devices;
}

void KfdMemory::unmap(kfd_ioctl_unmap_memory_from_gpu_args& arguments) {
  check_gpus(arguments);
  Buffer& buffer = lookup(buffers_, arguments.handle, ENOMEM);
  require(std::exchange(buffer.mapped, false), EINVAL);
  for (unsigned copy = 0; copy < copies_of(buffer.flags); ++copy) {
    address_space_.unmap(buffer.address + copy * buffer.pages->size);
  }
  arguments.n_success = arguments.n_devices;
}

}  // namespace gcnkit::sim
