// The buffers and the address space that KFD keeps for a process.
#pragma once

#include <cerrno>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "emulator/driver/gpu.hpp"
#include "emulator/driver/kfd_abi.hpp"
#include "emulator/driver/system.hpp"

namespace gcnkit::sim {

inline void check_gpu(uint32_t id) { require(id == Model::kfd_gpu_id, EINVAL); }

class KfdMemory {
 public:
  explicit KfdMemory(SimulatedGpu& gpu);

  /// KFD borrows the address space of an open render node, which is known by its tag.
  void adopt(uint64_t render_tag);

  void allocate(kfd_ioctl_alloc_memory_of_gpu_args& arguments);
  void release(kfd_ioctl_free_memory_of_gpu_args& arguments);
  void map(kfd_ioctl_map_memory_to_gpu_args& arguments);
  void unmap(kfd_ioctl_unmap_memory_from_gpu_args& arguments);
  void export_dma_buf(ExportDmaBufArguments& arguments);
  void describe_dma_buf(kfd_ioctl_get_dmabuf_info_args& arguments);
  void import_dma_buf(kfd_ioctl_import_dmabuf_args& arguments);

  const std::shared_ptr<BufferPages>& pages_of(uint64_t handle) const { return lookup(buffers_, handle, EINVAL).pages; }
  const BufferPages& doorbells() const { return *doorbells_; }
  /// Refuses with ENODEV until one has been adopted.
  PageTable& address_space() const;

 private:
  struct Buffer {
    uint64_t address;  ///< 0 for one that only the render node will map
    std::shared_ptr<BufferPages> pages;
    uint32_t flags;
    bool mapped = false;
  };

  uint64_t add(const Buffer& buffer);
  std::shared_ptr<BufferPages> pages_for(const kfd_ioctl_alloc_memory_of_gpu_args& arguments, uint64_t size);

  SimulatedGpu& gpu_;
  std::shared_ptr<BufferPages> doorbells_;
  std::optional<uint64_t> render_tag_;
  uint32_t next_handle_ = 1;
  std::map<uint64_t, Buffer> buffers_;
};

}  // namespace gcnkit::sim
