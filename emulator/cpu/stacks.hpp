#pragma once

#include <cstddef>
#include <deque>
#include <vector>

#include "emulator/cpu/pages.hpp"

namespace gcnkit::cpu {

/// The stacks of one thread's fibers, kept from one dispatch to the next. Each is named by its top.
class Stacks {
 public:
  /// No stack may be in use.
  void make_room_for(size_t frame_bytes);
  /// How far below its top a stack surely goes.
  size_t depth() const { return bytes_ / 2; }

  /// Throws Error, unless there is a spare.
  std::byte* take();
  bool has_spare() const { return !spares_.empty(); }
  /// Never throws, so a fiber may return its own.
  void give_back(std::byte* stack) { spares_.push_back(stack); }

 private:
  size_t bytes_ = 0;
  std::deque<Pages> all_;
  std::vector<std::byte*> spares_;
};

}  // namespace gcnkit::cpu
