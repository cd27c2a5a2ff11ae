#include "emulator/cpu/fibers.hpp"

#include <sys/mman.h>

#include <array>
#include <bit>
#include <new>

#include "asm/support/assert.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>
#endif

// A library's switch would also save and restore the floating-point mode, which takes longer than all the rest, and
// which the fibers of a thread share. The last jump is no return, which the CPU would expect to lead back to the
// caller.
asm(R"(
  .pushsection .text
  .p2align 4
  .globl gcnkit_switch_stacks
  .hidden gcnkit_switch_stacks
  .type gcnkit_switch_stacks, @function
gcnkit_switch_stacks:
  .irp saved, rbp, rbx, r12, r13, r14, r15
    push %\saved
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp saved, r15, r14, r13, r12, rbx, rbp
    pop %\saved
  .endr
  mov %rdx, %rdi
  pop %rcx
  jmp *%rcx
  .size gcnkit_switch_stacks, . - gcnkit_switch_stacks
  .popsection
)");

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
    const size_t bytes = stack_bytes_ - stacks_.size() * stagger % (64 * 1024);
    release(all_.emplace_back(Fiber{bottom + bytes, bytes}));
  }
  Fiber& fiber = *spares_.back();
  spares_.pop_back();
  // This is what a switch takes from the stack. The last word stands for the return address of start().
  struct FirstFrame {
    std::array<void*, 6> registers;
    void (*resumes)(Fibers*);
    void* caller;
  };
  fiber.stack_pointer = new (fiber.stack_top - sizeof(FirstFrame)) FirstFrame{{}, start, nullptr};
  return fiber;
}

#ifdef __SANITIZE_ADDRESS__
void Fibers::tell_sanitizer_of_leaving(const Fiber& next) {
  // A fiber may be abandoned wherever it stops, and the red zones of its frames would then stay on the stack.
  if (current_ != &thread_) __asan_handle_no_return();
  last_left_ = current_;
  __sanitizer_start_switch_fiber(nullptr, next.stack_top - next.stack_bytes, next.stack_bytes);
}

/// This is also how the bounds of the thread's own stack are learnt.
void Fibers::tell_sanitizer_of_arrival() {
  const bool is_news = last_left_->stack_top == nullptr;
  const void* bottom = nullptr;
  __sanitizer_finish_switch_fiber(nullptr, &bottom, &last_left_->stack_bytes);
  last_left_->stack_top = static_cast<std::byte*>(const_cast<void*>(bottom)) + last_left_->stack_bytes;
  // A process may end while a fiber runs, and the search for leaks would then miss what the thread's frames hold.
  if (is_news) __lsan_register_root_region(bottom, last_left_->stack_bytes);
}
#endif

}  // namespace gcnkit::cpu
