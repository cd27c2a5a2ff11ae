#include "emulator/driver/kfd_memory.hpp"

#include "asm/support/bytes.hpp"
#include "runtime/amd/packets.hpp"

namespace gcnkit::sim {
namespace {

/// A ring that is allocated with this flag is mapped twice in a row, as Doorbell::doubled_ring needs.
unsigned copies_of(uint32_t flags) { return (flags & KFD_IOC_ALLOC_MEM_FLAGS_AQL_QUEUE_MEM) != 0 ? 2 : 1; }

}  // namespace

KfdMemory::KfdMemory(Machine& machine) : machine_(machine) {
  for (const SimulatedGpu& gpu : machine.gpus) {
    gpus_.push_back({machine.memory.allocate_doorbells(gpu.index, doorbell_count * machine.model.doorbell_bytes())});
  }
}

void KfdMemory::adopt(unsigned gpu, FileTag render_file) {
  require(render_file.device == Model::render_node(gpu), EINVAL);
  PageTable* const offered = &machine_.gpus[gpu].address_space(render_file.serial);
  require(gpus_[gpu].address_space == nullptr || gpus_[gpu].address_space == offered, EBUSY);
  gpus_[gpu].address_space = offered;
}

PageTable& KfdMemory::address_space(unsigned gpu) const {
  require(gpus_[gpu].address_space != nullptr, ENODEV);
  return *gpus_[gpu].address_space;
}

void KfdMemory::allocate(kfd_ioctl_alloc_memory_of_gpu_args& arguments) {
  const unsigned gpu = machine_.model.gpu_of_kfd_id(arguments.gpu_id);
  require(gpus_[gpu].address_space != nullptr, ENODEV);
  const uint64_t size = align_up(arguments.size / copies_of(arguments.flags), page_size);
  require(size != 0, EINVAL);
  const auto pages = pages_for(gpu, arguments, size);
  arguments.handle = add(gpu, {arguments.va_addr, pages, arguments.flags});
  arguments.mmap_offset = pages->file_offset.value_or(0);
}

/// Returns the buffer's handle.
uint64_t KfdMemory::add(unsigned gpu, const Buffer& buffer) {
  require(buffer.address % page_size == 0, EINVAL);
  const uint64_t handle = amd::join_halves(next_handle_++, Model::kfd_id(gpu));
  buffers_.emplace(handle, buffer);
  return handle;
}

std::shared_ptr<BufferPages> KfdMemory::pages_for(unsigned gpu, const kfd_ioctl_alloc_memory_of_gpu_args& arguments,
                                                  uint64_t size) {
  using Kind = PhysicalMemory::Kind;
  const auto has = [&](uint32_t flag) { return (arguments.flags & flag) != 0; };
  const Kind vram = has(KFD_IOC_ALLOC_MEM_FLAGS_PUBLIC) ? Kind::visible_vram : Kind::reserved_vram;
  if (has(KFD_IOC_ALLOC_MEM_FLAGS_VRAM)) return machine_.memory.allocate(gpu, vram, size);
  if (has(KFD_IOC_ALLOC_MEM_FLAGS_GTT)) return machine_.memory.allocate(gpu, Kind::system, size);
  if (has(KFD_IOC_ALLOC_MEM_FLAGS_MMIO_REMAP)) {
    require(arguments.size == page_size, EINVAL);
    return machine_.memory.allocate(gpu, Kind::system, size);
  }
  if (has(KFD_IOC_ALLOC_MEM_FLAGS_DOORBELL)) {
    require(arguments.size == gpus_[gpu].doorbells->size, EINVAL);
    return gpus_[gpu].doorbells;
  }
  require(has(KFD_IOC_ALLOC_MEM_FLAGS_USERPTR) && arguments.mmap_offset != 0 && arguments.mmap_offset % page_size == 0,
          EINVAL);
  return std::make_shared<BufferPages>(
      BufferPages{Kind::of_program, reinterpret_cast<std::byte*>(arguments.mmap_offset), size, std::nullopt, gpu});
}

void KfdMemory::release(kfd_ioctl_free_memory_of_gpu_args& arguments) {
  require(lookup(buffers_, arguments.handle, EINVAL).mapped.none(), EBUSY);
  buffers_.erase(arguments.handle);
  machine_.dma_bufs.forget_closed();
}

/// Both ioctls name the GPUs in this way, and count those that are done. Every GPU can reach every other's memory.
template <class Arguments, class Change>
void KfdMemory::change_mappings(Arguments& arguments, Change change) {
  require(arguments.n_devices != 0 && arguments.n_success <= arguments.n_devices, EINVAL);
  machine_.model.gpu_of_kfd_id(amd::high_half(arguments.handle));
  Buffer& buffer = lookup(buffers_, arguments.handle, ENOMEM);
  const auto ids = user_array<const uint32_t>(arguments.device_ids_array_ptr, arguments.n_devices);
  for (; arguments.n_success < ids.size(); ++arguments.n_success) {
    change(buffer, machine_.model.gpu_of_kfd_id(ids[arguments.n_success]));
  }
}

void KfdMemory::map(kfd_ioctl_map_memory_to_gpu_args& arguments) {
  change_mappings(arguments, [&](Buffer& buffer, unsigned gpu) {
    require(buffer.address != 0, EINVAL);
    const BufferPages& pages = *buffer.pages;
    const bool writable = (buffer.flags & KFD_IOC_ALLOC_MEM_FLAGS_WRITABLE) != 0;
    for (unsigned copy = 0; copy < copies_of(buffer.flags) && !buffer.mapped[gpu]; ++copy) {
      address_space(gpu).map({buffer.address + copy * pages.size, pages.size, pages.host, writable, buffer.pages});
    }
    buffer.mapped.set(gpu);
  });
}

void KfdMemory::unmap(kfd_ioctl_unmap_memory_from_gpu_args& arguments) {
  change_mappings(arguments, [&](Buffer& buffer, unsigned gpu) {
    require(buffer.mapped[gpu], EINVAL);
    for (unsigned copy = 0; copy < copies_of(buffer.flags); ++copy) {
      address_space(gpu).unmap(buffer.address + copy * buffer.pages->size);
    }
    buffer.mapped.reset(gpu);
  });
}

void KfdMemory::export_dma_buf(ExportDmaBufArguments& arguments) {
  arguments.dmabuf_fd = machine_.dma_bufs.export_pages(pages_of(arguments.handle), arguments.flags);
}

void KfdMemory::describe_dma_buf(kfd_ioctl_get_dmabuf_info_args& arguments) {
  const auto pages = machine_.dma_bufs.import_pages(static_cast<int>(arguments.dmabuf_fd));
  arguments.size = pages->size;
  arguments.metadata_size = 0;
  arguments.gpu_id = Model::kfd_id(pages->gpu);
  arguments.flags = pages->in_vram() ? KFD_IOC_ALLOC_MEM_FLAGS_VRAM : KFD_IOC_ALLOC_MEM_FLAGS_GTT;
  if (pages->kind == BufferPages::Kind::visible_vram) arguments.flags |= KFD_IOC_ALLOC_MEM_FLAGS_PUBLIC;
}

void KfdMemory::import_dma_buf(kfd_ioctl_import_dmabuf_args& arguments) {
  const unsigned gpu = machine_.model.gpu_of_kfd_id(arguments.gpu_id);
  arguments.handle = add(gpu, {arguments.va_addr, machine_.dma_bufs.import_pages(static_cast<int>(arguments.dmabuf_fd)),
                               static_cast<uint32_t>(KFD_IOC_ALLOC_MEM_FLAGS_WRITABLE)});
}

}  // namespace gcnkit::sim
