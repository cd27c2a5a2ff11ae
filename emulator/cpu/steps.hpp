#pragma once

#include <array>
#include <cstdint>
#include <span>

#include <llvm/IR/Constant.h>

#include <gcnkit/target.hpp>

namespace gcnkit::cpu {

/// Each lane's value less lane 0's.
struct Steps {
  std::array<int64_t, wave_size> lanes{};

  bool operator==(const Steps&) const = default;
  bool uniform() const { return *this == Steps{}; }
  int64_t lowest() const;
  int64_t highest() const;
  bool multiples_of(int64_t unit) const;
  /// The lowest bit in which lanes differ.
  uint64_t granule() const;
  /// The bits from there up to the highest that a step can reach.
  uint64_t differing_bits() const;
};

llvm::Constant* constant_lanes(std::span<const int64_t> steps, llvm::Type* type);

}  // namespace gcnkit::cpu
