#include "emulator/driver/driver.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <map>
#include <mutex>

#include "emulator/driver/kfd.hpp"
#include "emulator/driver/render_node.hpp"
#include "emulator/driver/system.hpp"

namespace gcnkit::sim {
namespace {

using Kind = DeviceFile::Kind;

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

  int open(Kind kind, int flags) {
    if (kind == Kind::kfd) return gpu.memory.open(flags, Kfd::tag);
    const std::lock_guard lock(mutex_);
    const uint64_t tag = Kfd::tag + 1 + render_files_.size();
    render_files_.try_emplace(tag, gpu, scheduler_, tag);
    return gpu.memory.open(flags, tag);
  }

  void ioctl(uint64_t tag, unsigned long request, void* argument) {
    require(_IOC_TYPE(request) == (tag == Kfd::tag ? AMDKFD_IOCTL_BASE : DRM_IOCTL_BASE), ENOTTY);
    if (tag == Kfd::tag) return kfd_.ioctl(request, argument);
    std::unique_lock lock(mutex_);
    RenderFile& file = lookup(render_files_, tag, EBADF);
    lock.unlock();
    file.ioctl(request, argument);
  }

  SimulatedGpu gpu{Model::of_process()};

 private:
  static inline std::atomic<Hardware*> instance_ = nullptr;

  Kfd kfd_{gpu};
  Scheduler scheduler_{gpu};
  std::mutex mutex_;
  std::map<uint64_t, RenderFile> render_files_;  // by tag
};

bool devices_are_forbidden() { return Model::of_process().injects(Injection::no_permission); }

}  // namespace

int open_device(Kind device, int flags) {
  require((flags & O_DIRECTORY) == 0, ENOTDIR);
  require(!devices_are_forbidden(), EACCES);
  return Hardware::get().open(device, flags);
}

bool may_access_devices(int mode) { return mode == F_OK || ((mode & X_OK) == 0 && !devices_are_forbidden()); }

void describe_device(Kind device, struct stat& status) {
  status.st_mode = S_IFCHR | (devices_are_forbidden() ? 0600 : 0666);
  status.st_rdev = device == Kind::kfd ? makedev(Model::kfd_major, 0) : makedev(Model::drm_major, Model::render_minor);
  status.st_size = 0;
}

void disguise_status(int descriptor, struct stat& status) {
  const Hardware* hardware = Hardware::existing();
  if (hardware == nullptr || !hardware->gpu.memory.is_file(status)) return;
  describe_device(hardware->gpu.memory.tag_of(descriptor) == Kfd::tag ? Kind::kfd : Kind::render_node, status);
}

bool try_ioctl(int descriptor, unsigned long request, void* argument) {
  Hardware* hardware = Hardware::existing();
  const auto tag = hardware != nullptr ? hardware->gpu.memory.tag_of(descriptor) : std::nullopt;
  if (tag) hardware->ioctl(*tag, request, argument);
  return tag.has_value();
}

}  // namespace gcnkit::sim

/// The linker sends libgcnkit.so's static destructors here, and they never run: a program's exit handlers may still use
/// the GPU, and a kernel may still be running.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" int __wrap___cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/, void* /*library*/) { return 0; }
