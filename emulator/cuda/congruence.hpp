// PTX needs its accesses aligned, and is faster the wider they are. This finds what is certain, before a kernel runs,
// about the low bits of a thread's two lanes and the distance between them.
#pragma once

#include <array>
#include <optional>

#include <llvm/IR/ValueMap.h>

#include "emulator/cuda/warp.hpp"

namespace gcnkit::cuda {

struct Congruence {
  bool operator==(const Congruence&) const = default;
  bool is_multiple_of(unsigned unit) const { return first_is_multiple_of(unit) && uint64_t{1} << zeros[1] >= unit; }
  bool first_is_multiple_of(unsigned unit) const { return uint64_t{1} << zeros[0] >= unit; }

  Warp::Pair<unsigned> zeros{};    ///< low bits that are 0
  std::optional<uint32_t> step{};  ///< the second lane less the first, where that is small
};

class CongruenceAnalysis {
 public:
  CongruenceAnalysis(llvm::Function& function, const lifter::Primitives& primitives, Layout layout);

  /// Also of a value that has been emitted since.
  Congruence of(llvm::Value* value) const;

 private:
  Congruence derive(llvm::Instruction& instruction) const;
  Congruence derive_binary(llvm::Instruction& instruction) const;

  const lifter::Primitives& primitives_;
  Layout layout_;
  llvm::ValueMap<llvm::Value*, Congruence> found_;
};

}  // namespace gcnkit::cuda
