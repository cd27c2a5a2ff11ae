#pragma once

#include "emulator/lifter/primitive.hpp"

namespace gcnkit::cpu {

/// The offsets at which an access is both mapped and within its limit. None of this depends on the lanes, so it
/// leaves a loop with the window, and the test that stays behind is one comparison.
struct Reach {
  Reach(const lifter::Access& access, const lifter::Window& window);

  /// How many offsets, from the first, have `bytes` bytes within reach.
  lifter::U64 count(uint64_t bytes) const;

  lifter::U64 origin;  ///< where the device keeps the byte at offset 0
  lifter::U64 first = 0;
  lifter::U64 end = 0;
};

}  // namespace gcnkit::cpu
