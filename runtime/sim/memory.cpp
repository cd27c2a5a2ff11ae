#include "runtime/sim/memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

#include <fmt/core.h>

#include "runtime/sim/system.hpp"

namespace gcnkit::sim {
namespace {

constexpr uint64_t doorbells_offset = uint64_t{1} << 32;
constexpr uint64_t first_offset = 2 * doorbells_offset;
/// Offsets are never used twice, so that a stale mapping cannot reach a new buffer.
constexpr uint64_t file_size = uint64_t{1} << 56;

/// The library's own fstat would disguise the answer.
bool true_status(int descriptor, struct stat& status) { return syscall(SYS_fstat, descriptor, &status) == 0; }

}  // namespace

PhysicalMemory::PhysicalMemory(uint64_t vram_bytes)
    : file_(memfd_create("gcnkit-gpu", MFD_CLOEXEC)), vram_bytes_(vram_bytes), next_offset_(first_offset) {
  if (file_ < 0 || ftruncate(file_, file_size) != 0 || !true_status(file_, identity_)) refuse(errno);
}

std::shared_ptr<Pages> PhysicalMemory::allocate(Kind kind, uint64_t size) {
  const uint64_t host_bytes = sysconf(_SC_PHYS_PAGES) * page_size;
  require(size <= (kind == Kind::system ? host_bytes : vram_bytes_), ENOMEM);
  return map(size, kind == Kind::hidden_vram ? std::nullopt : std::optional(next_offset_.fetch_add(size)),
             kind == Kind::system ? 0 : size);
}

std::shared_ptr<Pages> PhysicalMemory::allocate_doorbells(uint64_t size) { return map(size, doorbells_offset, 0); }

std::shared_ptr<Pages> PhysicalMemory::map(uint64_t size, std::optional<uint64_t> file_offset, uint64_t vram) {
  vram_used_ += vram;
  std::shared_ptr<Pages> pages(new Pages{nullptr, size, file_offset}, [this, vram](const Pages* freed) {
    if (freed->host != nullptr) munmap(freed->host, freed->size);
    if (freed->file_offset)
      fallocate(file_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, *freed->file_offset, freed->size);
    vram_used_ -= vram;
    delete freed;
  });
  require(vram == 0 || vram_used_ <= vram_bytes_, ENOMEM);
  void* host = file_offset ? mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_, *file_offset)
                           : mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(host != MAP_FAILED, ENOMEM);
  madvise(host, size, MADV_HUGEPAGE);
  pages->host = static_cast<std::byte*>(host);
  return pages;
}

int PhysicalMemory::open(int flags, uint64_t tag) const {
  const int descriptor = ::open(fmt::format("/proc/self/fd/{}", file_).c_str(), flags & (O_ACCMODE | O_CLOEXEC));
  if (descriptor < 0) refuse(errno);
  lseek(descriptor, static_cast<off_t>(tag), SEEK_SET);
  return descriptor;
}

bool PhysicalMemory::is_file(const struct stat& status) const {
  return status.st_dev == identity_.st_dev && status.st_ino == identity_.st_ino;
}

std::optional<uint64_t> PhysicalMemory::tag_of(int descriptor) const {
  struct stat status{};
  if (!true_status(descriptor, status) || !is_file(status)) return std::nullopt;
  return lseek(descriptor, 0, SEEK_CUR);
}

}  // namespace gcnkit::sim
