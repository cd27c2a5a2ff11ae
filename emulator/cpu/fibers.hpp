// Fibers: stacks between which one thread switches by itself, at the cost of a few instructions.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <utility>
#include <vector>

#include "emulator/cpu/memory.hpp"

namespace gcnkit::cpu {

class Fibers;

/// Leaves the caller's stack pointer in `from`, and goes on where that of `to` was left.
extern "C" void gcnkit_switch_stacks(void** from, void* to, Fibers* fibers);

struct Fiber {
  std::byte* stack_top = nullptr;
  size_t stack_bytes = 0;
  void* stack_pointer = nullptr;
};

/// One thread's fibers, which all run the same function. Their stacks are kept from one dispatch to the next.
class Fibers {
 public:
  /// The body never returns. It ends by releasing its fiber and switching to another.
  explicit Fibers(std::function<void()> body) : body_(std::move(body)) {}

  /// No fiber may exist.
  void make_room_for(size_t frame_bytes);

  /// Throws Error if it needs a new stack and gets none. A fiber, which must not throw, asks has_spare() first.
  Fiber& create();
  bool has_spare() const { return !spares_.empty(); }
  /// Abandons a fiber wherever it is. It never throws.
  void release(Fiber& fiber) { spares_.push_back(&fiber); }

  /// Returns when some fiber switches back to the caller's. It is quickest as a tail call, since each return after it
  /// is mispredicted.
  void switch_to(Fiber& next) {
    tell_sanitizer_of_leaving(next);
    gcnkit_switch_stacks(&std::exchange(current_, &next)->stack_pointer, next.stack_pointer, this);
    tell_sanitizer_of_arrival();
  }
  /// Switches to the thread's own stack.
  void yield() { switch_to(thread_); }

 private:
  static void start(Fibers* fibers) {
    fibers->tell_sanitizer_of_arrival();
    fibers->body_();
  }
  void tell_sanitizer_of_leaving(const Fiber& next);
  void tell_sanitizer_of_arrival();

  std::function<void()> body_;
  size_t stack_bytes_ = 0;
  std::deque<HostPages> stacks_;
  std::deque<Fiber> all_;
  std::vector<Fiber*> spares_;
  Fiber thread_;
  Fiber* current_ = &thread_;
  [[maybe_unused]] Fiber* last_left_ = nullptr;  ///< known only under AddressSanitizer
};

#ifndef __SANITIZE_ADDRESS__
inline void Fibers::tell_sanitizer_of_leaving(const Fiber& /*next*/) {}
inline void Fibers::tell_sanitizer_of_arrival() {}
#endif

}  // namespace gcnkit::cpu
