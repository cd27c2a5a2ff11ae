// The simulated amdgpu driver, as system calls see it.
//
// `gcnkit exec` preloads interpose.cpp, which stands in for the C library's functions on paths and descriptors and
// calls the functions here. Everything above the kernel's interface, such as ROCr, HIP and Mesa, runs unmodified.
//
//   Discovery    Programs find a GPU by its files in /dev and /sys: device_files.cpp, model.cpp and paths.cpp.
//   /dev/kfd     ROCr allocates memory and creates queues (kfd*.cpp, events.cpp). A thread watches the doorbell of each
//                queue (user_queue.cpp), and runs its packets as the firmware would (aql.cpp).
//   Render node  libdrm allocates buffers and submits jobs (render_*.cpp, buffer_objects.cpp, contexts.cpp), which a
//                thread for each engine runs in order (scheduler.cpp). Fences tell of their ends (fences.cpp,
//                sync_objects.cpp).
//   The GPUs     Both halves share their memory (memory.cpp, page_table.cpp) and their engines (pm4.cpp, sdma.cpp).
//                Each dispatch ends in gpu.cpp, which gives it to the engine of the `cpu` device.
//
// The simulation is strict, since code that passes here is meant to work on hardware: what it does not know, it names
// and refuses. A system call is refused by throwing std::system_error, which interpose.cpp turns into errno.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "emulator/driver/device_files.hpp"

namespace gcnkit::sim {

int open_device(dev_t device, int flags);
/// `mode` is that of access().
bool may_access_devices(int mode);
/// Makes a status that of a device.
void describe_device(dev_t device, struct stat& status);

/// Makes the status of a descriptor that is a simulated device's look like one.
void disguise_status(int descriptor, struct stat& status);

/// Runs an ioctl. The result is false if the descriptor is not the simulation's.
bool try_ioctl(int descriptor, unsigned long request, void* argument);

/// What a path of the program stands for. Every path passes through here, and most cost only a look at their names.
class ResolvedPath {
 public:
  /// `directory` is where a relative path starts, as for openat.
  ResolvedPath(int directory, const char* path) noexcept;

  /// The path to give to Linux.
  const char* c_str() const { return replacement_ ? replacement_->c_str() : given_; }

  bool simulated = false;
  std::optional<dev_t> device;

 private:
  void resolve(int directory);

  const char* given_;
  std::optional<std::string> replacement_;
};

/// Whether a simulated root or device has this name.
bool is_simulated_name(std::string_view name);

/// Whether the simulation decides that a real directory has, or lacks, this entry.
bool is_simulated_entry(int directory, std::string_view name) noexcept;

/// The simulated files that a real directory seems to hold: "dri" and "kfd" for /dev.
std::vector<std::string> simulated_entries(int directory) noexcept;

}  // namespace gcnkit::sim
