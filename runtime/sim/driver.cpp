#include "runtime/sim/driver.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <map>
#include <mutex>

#include "runtime/sim/file_tree.hpp"
#include "runtime/sim/kfd.hpp"
#include "runtime/sim/render_node.hpp"
#include "runtime/sim/system.hpp"

namespace gcnkit::sim {
namespace {

using Kind = FileTree::Node::Kind;

constexpr unsigned kfd_major = 241;

const Model& model() {
  static const Model instance;
  return instance;
}

const FileTree& tree() {
  static const FileTree instance(model());
  return instance;
}

/// Made when the program first opens a device, and never destroyed: a GPU outlasts a program's exit handlers.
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

  Gpu gpu{model()};

 private:
  static inline std::atomic<Hardware*> instance_ = nullptr;

  Kfd kfd_{gpu};
  Scheduler scheduler_{gpu};
  std::mutex mutex_;
  std::map<uint64_t, RenderFile> render_files_;  // by tag
};

int open_text(const std::string& text, int flags) {
  require((flags & O_ACCMODE) == O_RDONLY, EACCES);
  const int descriptor = memfd_create("gcnkit-sysfs", (flags & O_CLOEXEC) != 0 ? MFD_CLOEXEC : 0);
  if (descriptor < 0) refuse(errno);
  if (pwrite(descriptor, text.data(), text.size(), 0) == std::ssize(text)) return descriptor;
  close(descriptor);
  refuse(ENOMEM);
}

void describe_device(Kind kind, struct stat& status) {
  status.st_mode = S_IFCHR | (model().injects(Injection::no_permission) ? 0600 : 0666);
  status.st_rdev = kind == Kind::kfd ? makedev(kfd_major, 0) : makedev(Model::drm_major, Model::render_minor);
  status.st_size = 0;
}

}  // namespace

int open_path(std::string_view path, int flags) {
  const FileTree::Node& node = tree().at(path);
  if (node.kind == Kind::text) return open_text(node.text, flags);
  require(node.kind != Kind::directory, ENOENT);  // only opendir lists the tree
  require(!model().injects(Injection::no_permission), EACCES);
  return Hardware::get().open(node.kind, flags);
}

void stat_path(std::string_view path, struct stat& status) {
  const FileTree::Node& node = tree().at(path);
  status = {};
  status.st_nlink = 1;
  status.st_size = std::ssize(node.text);
  status.st_mode = node.kind == Kind::directory ? S_IFDIR | 0755 : S_IFREG | 0444;
  if (node.kind == Kind::kfd || node.kind == Kind::render_node) describe_device(node.kind, status);
}

std::vector<std::string> list_path(std::string_view path) { return tree().list(path); }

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
