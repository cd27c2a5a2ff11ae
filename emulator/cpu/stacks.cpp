#include "emulator/cpu/stacks.hpp"

#include <sys/mman.h>

#include <bit>

namespace gcnkit::cpu {

void Stacks::make_room_for(size_t frame_bytes) {
  constexpr size_t room_for_calls = size_t{1} << 19;
  const size_t needed = std::bit_ceil(frame_bytes + room_for_calls);
  if (needed <= bytes_) return;
  spares_.clear();
  all_.clear();
  bytes_ = needed;
}

std::byte* Stacks::take() {
  if (has_spare()) {
    std::byte* stack = spares_.back();
    spares_.pop_back();
    return stack;
  }
  constexpr size_t guard_bytes = 4096;
  const Pages& pages = all_.emplace_back(bytes_);
  spares_.reserve(all_.size());
  mprotect(pages.data(), guard_bytes, PROT_NONE);
  // Stacks that all began at the same offset in a page would fight over the same lines of the cache.
  constexpr size_t stagger = 17 * 64;
  return pages.data() + bytes_ - all_.size() * stagger % (64 * 1024);
}

}  // namespace gcnkit::cpu
