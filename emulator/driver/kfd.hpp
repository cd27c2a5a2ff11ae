// /dev/kfd, with the interface of Linux 6.1 or 6.12. KFD (the Kernel Fusion Driver) is the compute half of amdgpu. It
// gives a process memory, events and queues, and the process then feeds those queues without a system call.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "emulator/driver/events.hpp"
#include "emulator/driver/gpu.hpp"
#include "emulator/driver/kfd_abi.hpp"
#include "emulator/driver/kfd_memory.hpp"
#include "emulator/driver/user_queue.hpp"

namespace gcnkit::sim {

/// The driver's state for this process, which all its descriptors share.
class Kfd {
 public:
  explicit Kfd(Machine& machine);

  /// Refuses as Linux does.
  void ioctl(unsigned long request, void* argument);

 private:
  void locked_ioctl(unsigned number, void* argument);
  /// Refuses with EINVAL if no GPU has the id.
  SimulatedGpu& gpu_with_id(uint32_t id) const { return machine_.gpus[model_.gpu_of_kfd_id(id)]; }
  void check_gpu(uint32_t id) const { gpu_with_id(id); }

  void get_version(kfd_ioctl_get_version_args& arguments);
  void get_apertures(kfd_ioctl_get_process_apertures_new_args& arguments);
  void get_clocks(kfd_ioctl_get_clock_counters_args& arguments);
  void get_available_memory(kfd_ioctl_get_available_memory_args& arguments);
  void get_tile_config(kfd_ioctl_get_tile_config_args& arguments);
  void set_xnack_mode(kfd_ioctl_set_xnack_mode_args& arguments);
  void set_memory_policy(kfd_ioctl_set_memory_policy_args& arguments);
  void acquire_vm(kfd_ioctl_acquire_vm_args& arguments);
  void enable_runtime(RuntimeEnableArguments& arguments);
  void create_event(kfd_ioctl_create_event_args& arguments);
  void release_memory(kfd_ioctl_free_memory_of_gpu_args& arguments);

  void create_queue(kfd_ioctl_create_queue_args& arguments);
  std::optional<unsigned> choose_sdma_engine(const SimulatedGpu& gpu,
                                             const kfd_ioctl_create_queue_args& arguments) const;
  void update_queue(kfd_ioctl_update_queue_args& arguments);
  void destroy_queue(kfd_ioctl_destroy_queue_args& arguments);
  void set_cu_mask(kfd_ioctl_set_cu_mask_args& arguments);
  void allocate_gws(kfd_ioctl_alloc_queue_gws_args& arguments);
  bool send_exception(uint64_t context_save_area, QueueException exception);
  void on_fault(const SimulatedGpu& gpu, const std::exception& error);

  Machine& machine_;
  const Model& model_;
  Events events_;
  std::atomic<bool> runtime_enabled_ = false;  ///< whether queues report their errors as exceptions

  std::mutex mutex_;  // for what follows
  KfdMemory memory_;
  bool xnack_;
  std::map<uint32_t, std::unique_ptr<UserQueue>> queues_;
  std::set<uint32_t> doorbells_in_use_;  // a queue has the id of its doorbell
  std::set<const SimulatedGpu*> evicted_from_;
};

}  // namespace gcnkit::sim
