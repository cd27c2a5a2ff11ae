#include "emulator/driver/kfd_memory.hpp"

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

/// A ring that is allocated with this flag is mapped twice in a row, as Doorbell::doubled_ring needs.
unsigned copies_of(uint32_t flags) { return (flags & KFD_IOC_ALLOC_MEM_FLAGS_AQL_QUEUE_MEM) != 0 ? 2 : 1; }

}  // namespace

KfdMemory::KfdMemory(SimulatedGpu& gpu)
    : gpu_(gpu), doorbells_(gpu.memory.allocate_doorbells(doorbell_count * gpu.model.doorbell_bytes())) {}

void KfdMemory::adopt(uint64_t render_tag) {
  require(!render_tag_ || render_tag_ == render_tag, EBUSY);
  render_tag_ = render_tag;
}

PageTable& KfdMemory::address_space() const {
  require(render_tag_.has_value(), ENODEV);
  return gpu_.address_space(*render_tag_);
}

void KfdMemory::allocate(kfd_ioctl_alloc_memory_of_gpu_args& arguments) {
  check_gpu(arguments.gpu_id);
  require(render_tag_.has_value(), ENODEV);
  const uint64_t size = align_up(arguments.size / copies_of(arguments.flags), page_size);
  require(size != 0, EINVAL);
  const auto pages = pages_for(arguments, size);
  arguments.handle = add({arguments.va_addr, pages, arguments.flags});
  arguments.mmap_offset = pages->file_offset.value_or(0);
}

/// Returns the buffer's handle.
uint64_t KfdMemory::add(const Buffer& buffer) {
  require(buffer.address % page_size == 0, EINVAL);
  const uint64_t handle = amd::join_halves(next_handle_++, Model::kfd_gpu_id);
  buffers_.emplace(handle, buffer);
  return handle;
}

std::shared_ptr<BufferPages> KfdMemory::pages_for(const kfd_ioctl_alloc_memory_of_gpu_args& arguments, uint64_t size) {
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
  return std::make_shared<BufferPages>(
      BufferPages{Kind::of_program, reinterpret_cast<std::byte*>(arguments.mmap_offset), size});
}

void KfdMemory::release(kfd_ioctl_free_memory_of_gpu_args& arguments) {
  require(!lookup(buffers_, arguments.handle, EINVAL).mapped, EBUSY);
  buffers_.erase(arguments.handle);
  gpu_.dma_bufs.forget_closed();
}

void KfdMemory::map(kfd_ioctl_map_memory_to_gpu_args& arguments) {
  check_gpus(arguments);
  Buffer& buffer = lookup(buffers_, arguments.handle, ENOMEM);
  require(buffer.address != 0, EINVAL);
  const BufferPages& pages = *buffer.pages;
  const bool writable = (buffer.flags & KFD_IOC_ALLOC_MEM_FLAGS_WRITABLE) != 0;
  for (unsigned copy = 0; copy < copies_of(buffer.flags) && !buffer.mapped; ++copy) {
    address_space().map({buffer.address + copy * pages.size, pages.size, pages.host, writable, buffer.pages});
  }
  buffer.mapped = true;
  arguments.n_success = arguments.n_devices;
}

void KfdMemory::unmap(kfd_ioctl_unmap_memory_from_gpu_args& arguments) {
  check_gpus(arguments);
  Buffer& buffer = lookup(buffers_, arguments.handle, ENOMEM);
  require(std::exchange(buffer.mapped, false), EINVAL);
  for (unsigned copy = 0; copy < copies_of(buffer.flags); ++copy) {
    address_space().unmap(buffer.address + copy * buffer.pages->size);
  }
  arguments.n_success = arguments.n_devices;
}

void KfdMemory::export_dma_buf(ExportDmaBufArguments& arguments) {
  arguments.dmabuf_fd = gpu_.dma_bufs.export_pages(pages_of(arguments.handle), arguments.flags);
}

void KfdMemory::describe_dma_buf(kfd_ioctl_get_dmabuf_info_args& arguments) {
  const auto pages = gpu_.dma_bufs.import_pages(static_cast<int>(arguments.dmabuf_fd));
  arguments.size = pages->size;
  arguments.metadata_size = 0;
  arguments.gpu_id = Model::kfd_gpu_id;
  arguments.flags = pages->in_vram() ? KFD_IOC_ALLOC_MEM_FLAGS_VRAM : KFD_IOC_ALLOC_MEM_FLAGS_GTT;
  if (pages->kind == BufferPages::Kind::visible_vram) arguments.flags |= KFD_IOC_ALLOC_MEM_FLAGS_PUBLIC;
}

void KfdMemory::import_dma_buf(kfd_ioctl_import_dmabuf_args& arguments) {
  check_gpu(arguments.gpu_id);
  arguments.handle = add({arguments.va_addr, gpu_.dma_bufs.import_pages(static_cast<int>(arguments.dmabuf_fd)),
                          static_cast<uint32_t>(KFD_IOC_ALLOC_MEM_FLAGS_WRITABLE)});
}

}  // namespace gcnkit::sim
