// Finds the 64-bit values that are a pointer argument plus an index.
//
// An *index* is made of values of 32 bits and small constants, by sums, products and shifts. Buffers lie tens of
// gigabytes apart, so as in C, an index moves a pointer within its buffer or else to a fault. Any other 64 bits may be
// a pointer, or the distance between two, and nothing is known of a sum that has them.
//
// The analysis is optimistic about loops: a phi starts from the edges that have been visited, and the function is
// walked until nothing changes. A value can only become unknown, so that ends.
#pragma once

#include <optional>

#include <llvm/IR/ValueMap.h>

#include "emulator/cuda/congruence.hpp"

namespace gcnkit::cuda {

struct Origin {
  enum class Kind : uint8_t { unknown, index, pointer };

  bool operator==(const Origin&) const = default;
  Origin operator+(const Origin& other) const {
    return kind == Kind::index ? other : other.kind == Kind::index ? *this : Origin{};
  }

  Kind kind = Kind::unknown;
  uint32_t argument = 0;  ///< the offset of the pointer
};

class Origins {
 public:
  /// Analyses the current Builder's function.
  Origins(const lifter::Source& source, const lifter::Primitives& primitives, const CongruenceAnalysis& congruence);

  Origin of(llvm::Value* value) const;
  /// The offset of the pointer argument, if the value is just that.
  std::optional<uint32_t> as_argument(llvm::Value* value) const;
  /// The one pointer argument that went into the lanes which were last written. This proves nothing.
  std::optional<uint32_t> guess(llvm::Value* value) const;

 private:
  Origin derive(llvm::Instruction& instruction) const;

  const lifter::Source& source_;
  const lifter::Primitives& primitives_;
  const CongruenceAnalysis& congruence_;
  llvm::ValueMap<llvm::Value*, Origin> found_;
};

}  // namespace gcnkit::cuda
