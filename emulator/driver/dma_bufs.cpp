#include "emulator/driver/dma_bufs.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <utility>

#include "emulator/driver/system.hpp"

namespace gcnkit::sim {
namespace {

std::pair<dev_t, ino_t> identity_of(int descriptor) {
  struct stat status{};
  require(fstat(descriptor, &status) == 0, EBADF);
  return {status.st_dev, status.st_ino};
}

}  // namespace

int DmaBufs::export_pages(std::shared_ptr<Pages> pages, unsigned flags) {
  require(pages->kind != Pages::Kind::of_program, EPERM);
  forget_closed();
  const int probe = memfd_create("gcnkit-dmabuf", MFD_CLOEXEC);
  require(probe >= 0, EMFILE);
  // The file does not hold the buffer's bytes, and without the right to read it cannot be mapped.
  const int descriptor = reopen(probe, O_WRONLY | static_cast<int>(flags & O_CLOEXEC));
  if (descriptor < 0 || ftruncate(probe, static_cast<off_t>(pages->size)) != 0 || flock(descriptor, LOCK_EX) != 0) {
    close(descriptor);
    close(probe);
    refuse(EMFILE);
  }
  const std::lock_guard lock(mutex_);
  exports_.emplace(identity_of(probe), Export{std::move(pages), probe});
  return descriptor;
}

std::shared_ptr<Pages> DmaBufs::import_pages(int descriptor) {
  const std::lock_guard lock(mutex_);
  const auto found = exports_.find(identity_of(descriptor));
  if (found == exports_.end()) refuse_unknown("a dma-buf of another process or driver");
  return found->second.pages;
}

void DmaBufs::forget_closed() {
  const std::lock_guard lock(mutex_);
  std::erase_if(exports_, [](const auto& entry) {
    return flock(entry.second.probe, LOCK_EX | LOCK_NB) == 0 && close(entry.second.probe) == 0;
  });
}

}  // namespace gcnkit::sim
