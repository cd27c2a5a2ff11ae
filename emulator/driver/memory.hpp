// The memory of all the GPUs is one sparse file. Device nodes are opened as that file, so a program maps a buffer with
// the real mmap, at the offset that an ioctl gave it.
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include <gcnkit/simulation.hpp>

namespace gcnkit::sim {

inline constexpr uint64_t page_size = 4096;

uint64_t host_memory_bytes();

/// The storage of one buffer object.
struct BufferPages {
  enum class Kind : uint8_t {
    of_program,  ///< memory that the program already had
    system,
    visible_vram,
    reserved_vram,  ///< the program may map it, but only to keep its addresses
    hidden_vram,
  };

  bool in_vram() const { return kind != Kind::of_program && kind != Kind::system; }

  Kind kind;
  std::byte* host = nullptr;
  uint64_t size = 0;
  std::optional<uint64_t> file_offset{};  ///< if the program may map it
  unsigned gpu = 0;                       ///< for which it was allocated
};

/// Which open device a descriptor stands for.
struct FileTag {
  dev_t device;
  uint32_t serial = 0;  ///< It counts the openings of render nodes.
};

/// Memory that reads as zeros, and costs nothing. Refuses with ENOMEM.
std::shared_ptr<std::byte> map_zeros(uint64_t size);

class PhysicalMemory {
 public:
  using Kind = BufferPages::Kind;

  explicit PhysicalMemory(uint64_t vram_bytes);

  /// Returns zeroed memory, or refuses with ENOMEM.
  std::shared_ptr<BufferPages> allocate(unsigned gpu, Kind kind, uint64_t size);
  /// libhsakmt takes the lower half of the doorbells' offset for a position within them, so that half must be zero.
  std::shared_ptr<BufferPages> allocate_doorbells(unsigned gpu, uint64_t size);

  uint64_t vram_bytes() const { return vram_bytes_; }
  uint64_t vram_used(unsigned gpu) const { return vram_used_[gpu]; }

  /// A new descriptor of the file. The tag is kept as its position, which duplicates share and nothing else uses.
  int open(int flags, FileTag tag) const;
  bool is_file(const struct stat& status) const;
  /// The result is empty if the descriptor is of another file.
  std::optional<FileTag> tag_of(int descriptor) const;

 private:
  std::shared_ptr<BufferPages> map(const BufferPages& unmapped);

  int file_;
  struct stat identity_{};
  uint64_t vram_bytes_;
  std::array<std::atomic<uint64_t>, SimulationOptions::most_gpus> vram_used_{};
  std::atomic<uint64_t> next_offset_;
};

/// A dma-buf is the descriptor by which a program passes a buffer between KFD and render nodes. Here it is an empty
/// file of the buffer's size. It keeps the buffer alive while the program has it open.
class DmaBufs {
 public:
  /// Only O_CLOEXEC counts among the flags.
  int export_pages(std::shared_ptr<BufferPages> pages, unsigned flags);
  std::shared_ptr<BufferPages> import_pages(int descriptor);
  /// Lets go of the buffers whose descriptors have all been closed.
  void forget_closed();

 private:
  struct Export {
    std::shared_ptr<BufferPages> pages;
    int probe;  ///< another descriptor of the file, which cannot lock it while the program's is open
  };

  std::mutex mutex_;
  std::map<std::pair<dev_t, ino_t>, Export> exports_;
};

}  // namespace gcnkit::sim
