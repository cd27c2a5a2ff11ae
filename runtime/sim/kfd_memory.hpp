// The buffers and the address space that KFD keeps for a process.
#pragma once

#include <linux/kfd_ioctl.h>

#include <cerrno>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "runtime/sim/gpu.hpp"
#include "runtime/sim/system.hpp"

namespace gcnkit::sim {

inline void check_gpu(uint32_t id) { require(id == Model::kfd_gpu_id, EINVAL); }

class KfdMemory {
 public:
  explicit KfdMemory(Gpu& gpu);

  /// KFD borrows the address space of an open render node, which is known by its tag.
  void adopt(uint64_t render_tag);

  void allocate(kfd_ioctl_alloc_memory_of_gpu_args& arguments);
  void release(kfd_ioctl_free_memory_of_gpu_args& arguments);
  void map(kfd_ioctl_map_memory_to_gpu_args& arguments);
  void unmap(kfd_ioctl_unmap_memory_from_gpu_args& arguments);

  const std::shared_ptr<Pages>& pages_of(uint64_t handle) const { return lookup(buffers_, handle, EINVAL).pages; }
  const Pages& doorbells() const { return *doorbells_; }
  const AddressSpace& address_space() const { return address_space_; }

 private:
  struct Buffer {
    uint64_t address;
    std::shared_ptr<Pages> pages;
    uint32_t flags;
    bool mapped = false;
  };

  std::shared_ptr<Pages> pages_for(const kfd_ioctl_alloc_memory_of_gpu_args& arguments, uint64_t size);

  Gpu& gpu_;
  AddressSpace address_space_;
  std::shared_ptr<Pages> doorbells_;
  std::optional<uint64_t> render_tag_;
  uint32_t next_handle_ = 1;
  std::map<uint64_t, Buffer> buffers_;
};

}  // namespace gcnkit::sim
