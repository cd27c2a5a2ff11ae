#pragma once

#include <cstdint>
#include <optional>

#include <llvm/ADT/MapVector.h>

#include "emulator/lifter/value.hpp"

namespace llvm {
class Loop;
class Value;
}  // namespace llvm

namespace gcnkit::cpu {

/// An integer, or each lane of a vector of them, as a constant plus multiples of other values. It wraps as they do. A
/// broadcast scalar appears as that scalar.
struct LinearForm {
  static LinearForm of(llvm::Value* value);
  void add(llvm::Value* value, uint64_t factor = 1, unsigned depth = 8);
  bool has_terms_of(const LinearForm& other) const;
  /// The sum, where the builder is. Its terms must be scalars of 64 bits.
  lifter::U64 emit() const;

  llvm::SmallMapVector<llvm::Value*, uint64_t, 4> terms{};
  uint64_t constant = 0;
};

/// The constant that each turn of the loop adds to a value, in every lane, if there is one.
std::optional<int64_t> step_in(const llvm::Loop& loop, llvm::Value* value, unsigned depth = 6);

}  // namespace gcnkit::cpu
