// /dev/kfd, at version 1.11 of its interface: that of Linux 6.1.
#pragma once

#include <linux/kfd_ioctl.h>

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "runtime/sim/events.hpp"
#include "runtime/sim/gpu.hpp"
#include "runtime/sim/user_queue.hpp"

namespace gcnkit::sim {

/// The driver's state for this process, which all its descriptors share.
class Kfd {
 public:
  /// What PhysicalMemory::tag_of gives for /dev/kfd. Render nodes have the tags above it.
  static constexpr uint64_t tag = 1;

  explicit Kfd(Gpu& gpu);

  /// Refuses as Linux does.
  void ioctl(unsigned long request, void* argument);

 private:
  struct Buffer {
    uint64_t address;
    std::shared_ptr<Pages> pages;
    uint32_t flags;
    bool mapped = false;
  };

  void locked_ioctl(unsigned number, void* argument);

  void get_version(kfd_ioctl_get_version_args& arguments);
  void get_apertures(kfd_ioctl_get_process_apertures_new_args& arguments);
  void get_clocks(kfd_ioctl_get_clock_counters_args& arguments);
  void get_available_memory(kfd_ioctl_get_available_memory_args& arguments);
  void get_tile_config(kfd_ioctl_get_tile_config_args& arguments);
  void set_xnack_mode(kfd_ioctl_set_xnack_mode_args& arguments);
  void acquire_vm(kfd_ioctl_acquire_vm_args& arguments);
  void create_event(kfd_ioctl_create_event_args& arguments);

  void allocate(kfd_ioctl_alloc_memory_of_gpu_args& arguments);
  std::shared_ptr<Pages> pages_for(const kfd_ioctl_alloc_memory_of_gpu_args& arguments, uint64_t size);
  void release(kfd_ioctl_free_memory_of_gpu_args& arguments);
  void map(kfd_ioctl_map_memory_to_gpu_args& arguments);
  void unmap(kfd_ioctl_unmap_memory_from_gpu_args& arguments);

  void create_queue(kfd_ioctl_create_queue_args& arguments);
  void update_queue(kfd_ioctl_update_queue_args& arguments);
  void destroy_queue(kfd_ioctl_destroy_queue_args& arguments);
  void allocate_gws(kfd_ioctl_alloc_queue_gws_args& arguments);
  void on_fault(const cpu::Fault& fault);

  Gpu& gpu_;
  Events events_;
  AddressSpace address_space_;
  unsigned doorbell_size_;
  std::shared_ptr<Pages> doorbells_;

  std::mutex mutex_;  // for what follows
  std::optional<uint64_t> render_tag_;
  uint64_t next_handle_ = 1;
  std::map<uint64_t, Buffer> buffers_;
  std::map<uint32_t, std::unique_ptr<UserQueue>> queues_;
  bool evicted_ = false;
};

}  // namespace gcnkit::sim
