#include "emulator/driver/memory.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include <fmt/core.h>

#include "asm/support/bytes.hpp"
#include "emulator/driver/system.hpp"
#include "runtime/amd/packets.hpp"

namespace gcnkit::sim {
namespace {

constexpr uint64_t doorbells_offset(unsigned gpu) { return uint64_t{gpu + 1} << 32; }
constexpr uint64_t first_offset = doorbells_offset(SimulationOptions::most_gpus);
/// Offsets are never used twice, so that a stale mapping cannot reach a new buffer.
constexpr uint64_t file_size = uint64_t{1} << 56;

constexpr uint64_t huge_page_size = 2 << 20;
/// Huge pages of the file cannot wait for their first use, so a buffer that may be mostly unused does without.
constexpr uint64_t most_bytes_to_collapse = uint64_t{1} << 30;
constexpr int madv_collapse = 25;  // Linux 6.1

/// AMD's Zen cores pick a way of their L1 cache by the address bits below this. A kernel that streams through two
/// buffers a multiple of it apart has each evict the other, and loses a fifth of its speed.
constexpr uint64_t way_predictor_span = 256 << 20;

/// Maps at the start of a huge page, and at another place in the predictor's span than the last buffers. The result is
/// null if that fails.
std::byte* map_apart(uint64_t size, int flags, int file, uint64_t offset) {
  static std::atomic<uint64_t> next_place = 0;
  void* const reserved = mmap(nullptr, size + way_predictor_span, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (reserved == MAP_FAILED) return nullptr;
  const uint64_t lead =
      (next_place.fetch_add(huge_page_size) - reinterpret_cast<uint64_t>(reserved)) % way_predictor_span;
  std::byte* const host = static_cast<std::byte*>(reserved) + lead;
  munmap(reserved, lead);
  munmap(host + size, way_predictor_span - lead);
  if (mmap(host, size, PROT_READ | PROT_WRITE, flags | MAP_FIXED, file, static_cast<off_t>(offset)) == host) {
    return host;
  }
  munmap(host, size);
  return nullptr;
}

/// Streaming kernels run nearly twice as fast on huge pages. Linux gives a shared file none unless it is told to.
void collapse_into_huge_pages(const BufferPages& pages) {
  const uint64_t size = pages.size / huge_page_size * huge_page_size;
  if (size == 0 || size > most_bytes_to_collapse) return;
  for (uint64_t offset = 0; offset < size; offset += huge_page_size) pages.host[offset] = {};  // it skips empty ones
  madvise(pages.host, size, madv_collapse);
}

/// Opens a descriptor's file again, with a position and locks of its own. Returns -1 if that fails.
int reopen(int descriptor, int flags) { return open(fmt::format("/proc/self/fd/{}", descriptor).c_str(), flags); }

/// The preloaded fstat would disguise the answer.
bool true_status(int descriptor, struct stat& status) { return syscall(SYS_fstat, descriptor, &status) == 0; }

}  // namespace

uint64_t host_memory_bytes() { return sysconf(_SC_PHYS_PAGES) * page_size; }

std::shared_ptr<std::byte> map_zeros(uint64_t size) {
  void* const zeros = mmap(nullptr, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(zeros != MAP_FAILED, ENOMEM);
  return {static_cast<std::byte*>(zeros), [size](std::byte* start) { munmap(start, size); }};
}

PhysicalMemory::PhysicalMemory(uint64_t vram_bytes)
    : file_(memfd_create("gcnkit-gpu", MFD_CLOEXEC)), vram_bytes_(vram_bytes), next_offset_(first_offset) {
  if (file_ < 0 || ftruncate(file_, file_size) != 0 || !true_status(file_, identity_)) refuse(errno);
}

std::shared_ptr<BufferPages> PhysicalMemory::allocate(unsigned gpu, Kind kind, uint64_t size) {
  require(size <= (kind == Kind::system ? host_memory_bytes() : vram_bytes_), ENOMEM);
  const uint64_t offset = next_offset_.fetch_add(align_up(size, huge_page_size));
  auto pages = map({kind, nullptr, size, kind == Kind::hidden_vram ? std::nullopt : std::optional(offset), gpu});
  if (kind == Kind::visible_vram) collapse_into_huge_pages(*pages);
  return pages;
}

std::shared_ptr<BufferPages> PhysicalMemory::allocate_doorbells(unsigned gpu, uint64_t size) {
  return map({Kind::system, nullptr, size, doorbells_offset(gpu), gpu});
}

std::shared_ptr<BufferPages> PhysicalMemory::map(const BufferPages& unmapped) {
  const uint64_t size = unmapped.size;
  const uint64_t vram = unmapped.in_vram() ? size : 0;
  vram_used_[unmapped.gpu] += vram;
  std::shared_ptr<BufferPages> pages(new BufferPages(unmapped), [this, vram](const BufferPages* freed) {
    if (freed->host != nullptr) munmap(freed->host, freed->size);
    if (freed->file_offset) {
      fallocate(file_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, *freed->file_offset, freed->size);
    }
    vram_used_[freed->gpu] -= vram;
    delete freed;
  });
  require(vram == 0 || vram_used_[unmapped.gpu] <= vram_bytes_, ENOMEM);
  pages->host = pages->file_offset ? map_apart(size, MAP_SHARED, file_, *pages->file_offset)
                                   : map_apart(size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(pages->host != nullptr, ENOMEM);
  madvise(pages->host, size, MADV_HUGEPAGE);
  return pages;
}

int PhysicalMemory::open(int flags, FileTag tag) const {
  const int descriptor = reopen(file_, flags & (O_ACCMODE | O_CLOEXEC));
  if (descriptor < 0) refuse(errno);
  lseek(descriptor, static_cast<off_t>(amd::join_halves(tag.device, tag.serial)), SEEK_SET);
  return descriptor;
}

bool PhysicalMemory::is_file(const struct stat& status) const {
  return status.st_dev == identity_.st_dev && status.st_ino == identity_.st_ino;
}

std::optional<FileTag> PhysicalMemory::tag_of(int descriptor) const {
  struct stat status{};
  if (!true_status(descriptor, status) || !is_file(status)) return std::nullopt;
  const uint64_t position = lseek(descriptor, 0, SEEK_CUR);
  return FileTag{amd::low_half(position), amd::high_half(position)};
}

int DmaBufs::export_pages(std::shared_ptr<BufferPages> pages, unsigned flags) {
  require(pages->kind != BufferPages::Kind::of_program, EPERM);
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

std::shared_ptr<BufferPages> DmaBufs::import_pages(int descriptor) {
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
