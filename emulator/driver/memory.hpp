// The GPU's memory is one sparse file. Device nodes are opened as that file, so a program maps a buffer with the real
// mmap, at the offset that an ioctl gave it.
#pragma once

#include <sys/stat.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

namespace gcnkit::sim {

inline constexpr uint64_t page_size = 4096;

uint64_t host_memory_bytes();

/// Opens a descriptor's file again, with a position and locks of its own. Returns -1 if that fails.
int reopen(int descriptor, int flags);

/// The storage of one buffer object.
struct Pages {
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
};

class PhysicalMemory {
 public:
  using Kind = Pages::Kind;

  explicit PhysicalMemory(uint64_t vram_bytes);

  /// Zeroed. Refuses with ENOMEM.
  std::shared_ptr<Pages> allocate(Kind kind, uint64_t size);
  /// libhsakmt takes the lower half of the doorbells' offset for a position within them, so that half must be zero.
  std::shared_ptr<Pages> allocate_doorbells(uint64_t size);

  uint64_t vram_bytes() const { return vram_bytes_; }
  uint64_t vram_used() const { return vram_used_; }

  /// A new descriptor of the file. The tag is kept as its position, which duplicates share and nothing else uses.
  int open(int flags, uint64_t tag) const;
  bool is_file(const struct stat& status) const;
  /// Empty if the descriptor is of another file.
  std::optional<uint64_t> tag_of(int descriptor) const;

 private:
  std::shared_ptr<Pages> map(const Pages& unmapped);

  int file_;
  struct stat identity_{};
  uint64_t vram_bytes_;
  std::atomic<uint64_t> vram_used_ = 0;
  std::atomic<uint64_t> next_offset_;
};

}  // namespace gcnkit::sim
