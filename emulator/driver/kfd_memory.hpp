// The buffers and the address spaces that KFD keeps for a process.
#pragma once

#include <bitset>
#include <cerrno>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "emulator/driver/gpu.hpp"
#include "emulator/driver/kfd_abi.hpp"
#include "emulator/driver/system.hpp"

namespace gcnkit::sim {

class KfdMemory {
 public:
  static constexpr unsigned doorbell_count = 1024;

  explicit KfdMemory(Machine& machine);

  /// KFD borrows the address space of an open render node of each GPU.
  void adopt(unsigned gpu, FileTag render_file);

  void allocate(kfd_ioctl_alloc_memory_of_gpu_args& arguments);
  void release(kfd_ioctl_free_memory_of_gpu_args& arguments);
  void map(kfd_ioctl_map_memory_to_gpu_args& arguments);
  void unmap(kfd_ioctl_unmap_memory_from_gpu_args& arguments);
  void export_dma_buf(ExportDmaBufArguments& arguments);
  void describe_dma_buf(kfd_ioctl_get_dmabuf_info_args& arguments);
  void import_dma_buf(kfd_ioctl_import_dmabuf_args& arguments);

  const std::shared_ptr<BufferPages>& pages_of(uint64_t handle) const { return lookup(buffers_, handle, EINVAL).pages; }
  const BufferPages& doorbells(unsigned gpu) const { return *gpus_[gpu].doorbells; }
  /// Refuses with ENODEV until one has been adopted.
  PageTable& address_space(unsigned gpu) const;

 private:
  struct Buffer {
    uint64_t address;  ///< 0 for one that only the render node will map
    std::shared_ptr<BufferPages> pages;
    uint32_t flags;
    std::bitset<SimulationOptions::most_gpus> mapped{};
  };

  struct OfGpu {
    std::shared_ptr<BufferPages> doorbells;
    PageTable* address_space = nullptr;
  };

  uint64_t add(unsigned gpu, const Buffer& buffer);
  std::shared_ptr<BufferPages> pages_for(unsigned gpu, const kfd_ioctl_alloc_memory_of_gpu_args& arguments,
                                         uint64_t size);
  template <class Arguments, class Change>
  void change_mappings(Arguments& arguments, Change change);

  Machine& machine_;
  std::vector<OfGpu> gpus_;
  uint32_t next_handle_ = 1;
  std::map<uint64_t, Buffer> buffers_;
};

}  // namespace gcnkit::sim
