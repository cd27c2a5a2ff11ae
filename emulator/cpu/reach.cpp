#include "emulator/cpu/reach.hpp"

namespace gcnkit::cpu {

using namespace lifter;

Reach::Reach(const Access& access, const Window& window) : origin(window.host + access.displacement) {
  const I64 displacement = as<I64>(access.displacement);
  const auto constant = ir::known(displacement.value);
  const bool forward = access.kind.bounded || (constant && static_cast<int64_t>(*constant) >= 0);
  if (!forward) first = as<U64>(max(-as<I64>(window.below) - displacement, 0));
  const U64 limit = access.kind.bounded ? to<U64>(access.limit) : uint64_t{1} << 32;
  end = min(as<U64>(max(as<I64>(window.above) - displacement, 0)), limit);
}

U64 Reach::count(uint64_t bytes) const { return intrinsic<ir::Function::usub_sat>(end, first + (bytes - 1)); }

}  // namespace gcnkit::cpu
