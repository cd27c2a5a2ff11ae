#pragma once

#include "runtime/lifter/primitive.hpp"

namespace gcnkit::cpu {

using namespace lifter;

/// The offsets at which an access is both mapped and within its limit. None of this depends on the lanes, so it
/// leaves a loop with the window, and the test that stays behind is one comparison.
struct Reach {
  Reach(const Access& access, const Window& window) : origin(window.host + access.displacement), first(0), end(0) {
    const I64 displacement = as<I64>(access.displacement);
    const auto constant = ir::known(displacement.value);
    const bool forward = access.kind.bounded || (constant && static_cast<int64_t>(*constant) >= 0);
    if (!forward) first = as<U64>(max(-as<I64>(window.below) - displacement, 0));
    const U64 limit = access.kind.bounded ? to<U64>(access.limit) : uint64_t{1} << 32;
    end = min(as<U64>(max(as<I64>(window.above) - displacement, 0)), limit);
  }

  /// How many offsets, from the first, have `bytes` bytes within reach.
  U64 count(uint64_t bytes) const { return intrinsic<ir::Function::usub_sat>(end, first + (bytes - 1)); }

  U64 origin;  ///< where the device keeps the byte at offset 0
  U64 first;
  U64 end;
};

}  // namespace gcnkit::cpu
