#include "emulator/cpu/steps.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

#include <llvm/IR/Constants.h>

namespace gcnkit::cpu {

int64_t Steps::lowest() const { return std::ranges::min(lanes); }

int64_t Steps::highest() const { return std::ranges::max(lanes); }

bool Steps::multiples_of(int64_t unit) const {
  return std::ranges::all_of(lanes, [&](int64_t step) { return step % unit == 0; });
}

uint64_t Steps::granule() const {
  const uint64_t bits = std::reduce(lanes.begin(), lanes.end(), int64_t{0}, std::bit_or());
  return bits & -bits;
}

uint64_t Steps::differing_bits() const {
  return (std::bit_ceil(static_cast<uint64_t>(highest() - lowest()) + 1) - 1) & -granule();
}

llvm::Constant* constant_lanes(std::span<const int64_t> steps, llvm::Type* type) {
  std::vector<llvm::Constant*> lanes;
  for (const int64_t step : steps) lanes.push_back(llvm::ConstantInt::getSigned(type, step));
  return llvm::ConstantVector::get(lanes);
}

}  // namespace gcnkit::cpu
