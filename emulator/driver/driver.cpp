#include "emulator/driver/driver.hpp"

#include <fcntl.h>
#include <linux/sync_file.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <deque>
#include <mutex>

#include "emulator/driver/kfd.hpp"
#include "emulator/driver/render_node.hpp"
#include "emulator/driver/system.hpp"

namespace gcnkit::sim {
namespace {

/// The hardware is made when the program first opens a device, and is never destroyed: a GPU outlasts a program's exit
/// handlers.
class Hardware {
 public:
  static Hardware* existing() { return instance_; }

  static Hardware& get() {
    static std::mutex mutex;
    // A child has none of the threads. As under Linux, it has to open the devices again.
    [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, [] { instance_ = nullptr; });
    const std::lock_guard lock(mutex);
    if (instance_ == nullptr) instance_ = new Hardware;
    return *instance_;
  }

  int open(dev_t device, int flags) {
    if (device == Model::kfd_device()) return machine_.memory.open(flags, {device});
    const std::lock_guard lock(mutex_);
    const FileTag tag{device, static_cast<uint32_t>(render_files_.size())};
    const unsigned gpu = Model::gpu_of_render_node(device);
    render_files_.emplace_back(machine_.gpus[gpu], schedulers_[gpu], tag.serial);
    return machine_.memory.open(flags, tag);
  }

  bool try_ioctl(int descriptor, unsigned long request, void* argument) {
    if (_IOC_TYPE(request) == SYNC_IOC_MAGIC) return machine_.fences.try_file_ioctl(descriptor, request, argument);
    const auto tag = machine_.memory.tag_of(descriptor);
    if (!tag) return false;
    const bool is_kfd = tag->device == Model::kfd_device();
    require(_IOC_TYPE(request) == (is_kfd ? AMDKFD_IOCTL_BASE : DRM_IOCTL_BASE), ENOTTY);
    is_kfd ? kfd_.ioctl(request, argument) : render_file(tag->serial).ioctl(request, argument);
    return true;
  }

  const PhysicalMemory& memory() const { return machine_.memory; }

 private:
  Hardware() {
    for (SimulatedGpu& gpu : machine_.gpus) schedulers_.emplace_back(gpu);
  }

  RenderFile& render_file(uint32_t serial) {
    const std::lock_guard lock(mutex_);
    require(serial < render_files_.size(), EBADF);
    return render_files_[serial];
  }

  static inline std::atomic<Hardware*> instance_ = nullptr;

  Machine machine_{Model::of_process()};
  Kfd kfd_{machine_};
  std::deque<Scheduler> schedulers_;  // one for each GPU
  std::mutex mutex_;
  std::deque<RenderFile> render_files_;  // by serial number
};

bool devices_are_forbidden() { return Model::of_process().injects(Injection::no_permission); }

}  // namespace

int open_device(dev_t device, int flags) {
  require((flags & O_DIRECTORY) == 0, ENOTDIR);
  require(!devices_are_forbidden(), EACCES);
  return Hardware::get().open(device, flags);
}

bool may_access_devices(int mode) { return mode == F_OK || ((mode & X_OK) == 0 && !devices_are_forbidden()); }

void describe_device(dev_t device, struct stat& status) {
  status.st_mode = S_IFCHR | (devices_are_forbidden() ? 0600 : 0666);
  status.st_rdev = device;
  status.st_size = 0;
}

void disguise_status(int descriptor, struct stat& status) {
  const Hardware* hardware = Hardware::existing();
  if (hardware == nullptr || !hardware->memory().is_file(status)) return;
  if (const auto tag = hardware->memory().tag_of(descriptor)) describe_device(tag->device, status);
}

bool try_ioctl(int descriptor, unsigned long request, void* argument) {
  Hardware* hardware = Hardware::existing();
  return hardware != nullptr && hardware->try_ioctl(descriptor, request, argument);
}

}  // namespace gcnkit::sim

/// The linker sends libgcnkit.so's static destructors here, and they never run: a program's exit handlers may still use
/// the GPU, and a kernel may still be running.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" int __wrap___cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/, void* /*library*/) { return 0; }
