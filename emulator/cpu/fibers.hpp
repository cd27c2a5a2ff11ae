// Fibers: stacks between which one thread switches by itself, at the cost of a few dozen instructions.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <utility>
#include <vector>

#include <boost/context/detail/fcontext.hpp>

#include "emulator/cpu/memory.hpp"

namespace gcnkit::cpu {

/// This is Boost's lowest layer, because boost::context::fiber would unwind a stack that it abandons, and compiled
/// code cannot be unwound.
struct Fiber {
  std::byte* stack_top = nullptr;
  boost::context::detail::fcontext_t continuation = nullptr;
};

/// One thread's fibers, which all run the same function. Their stacks are kept from one dispatch to the next.
class Fibers {
 public:
  /// The body ends with finish(). To return instead would cost a mispredicted jump, since switches unbalance the calls.
  explicit Fibers(std::function<void()> body) : body_(std::move(body)) {}

  /// No fiber may exist.
  void make_room_for(size_t frame_bytes);

  /// Throws Error if it needs a new stack and gets none. A fiber, which must not throw, asks has_spare() first.
  Fiber& create();
  bool has_spare() const { return !spares_.empty(); }
  /// Abandons a fiber wherever it is. It never throws.
  void release(Fiber& fiber) { spares_.push_back(&fiber); }

  /// Returns when some fiber switches back to the caller's.
  void switch_to(Fiber& next) {
    previous_ = std::exchange(current_, &next);
    arrive(boost::context::detail::jump_fcontext(next.continuation, this));
  }
  /// Switches to the thread's own stack.
  void yield() { switch_to(thread_); }
  /// Releases the caller's fiber, and never returns.
  void finish() {
    release(*current_);
    yield();
  }

 private:
  /// Only the fiber that is entered learns where the one that was left has stopped.
  void arrive(boost::context::detail::transfer_t from) { previous_->continuation = from.fctx; }
  static void start(boost::context::detail::transfer_t from);

  std::function<void()> body_;
  size_t stack_bytes_ = 0;
  std::deque<HostPages> stacks_;
  std::deque<Fiber> all_;
  std::vector<Fiber*> spares_;
  Fiber thread_;
  Fiber* current_ = &thread_;
  Fiber* previous_ = nullptr;
};

}  // namespace gcnkit::cpu
