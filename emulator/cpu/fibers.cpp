#include "emulator/cpu/fibers.hpp"

#include <sys/mman.h>

#include <bit>

#include "asm/support/assert.hpp"

namespace gcnkit::cpu {

void Fibers::make_room_for(size_t frame_bytes) {
  constexpr size_t room_for_calls = size_t{1} << 19;
  const size_t needed = std::bit_ceil(frame_bytes + room_for_calls);
  if (needed <= stack_bytes_) return;
  GCNKIT_ASSERT(spares_.size() == all_.size());
  spares_.clear();
  all_.clear();
  stacks_.clear();
  stack_bytes_ = needed;
}

Fiber& Fibers::create() {
  if (!has_spare()) {
    constexpr size_t guard_bytes = 4096;
    std::byte* const bottom = stacks_.emplace_back(stack_bytes_).data();
    mprotect(bottom, guard_bytes, PROT_NONE);
    spares_.reserve(stacks_.size());
    // Stacks that all began at the same offset in a page would fight over the same lines of the cache.
    constexpr size_t stagger = 17 * 64;
    release(all_.emplace_back(Fiber{bottom + stack_bytes_ - stacks_.size() * stagger % (64 * 1024)}));
  }
  Fiber& fiber = *spares_.back();
  spares_.pop_back();
  fiber.continuation = boost::context::detail::make_fcontext(fiber.stack_top, stack_bytes_ / 2, start);
  return fiber;
}

void Fibers::start(boost::context::detail::transfer_t from) {
  Fibers& self = *static_cast<Fibers*>(from.data);
  self.arrive(from);
  self.body_();
}

}  // namespace gcnkit::cpu
