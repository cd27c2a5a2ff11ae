// Congruence analysis: what is certain, before a kernel runs, of the low bits of each integer.
//
// GCN takes an address of any alignment. PTX needs an access to be aligned to its size, and a misaligned one kills the
// CUDA context. So an access whose alignment is unknown costs a vote, and a second form in smaller pieces. And if a
// thread's two lanes are known to lie side by side, and to be aligned as one, a single wider access serves both.
//
// For each value, the analysis finds how many low bits are 0 in each of the two lanes, and the *step* from the first
// lane to the second, if that is a small constant. The facts start from constants, from the lane id (even, with a step
// of 1, if a thread has neighbouring lanes), and from pointer arguments, which the lifter masks to their alignment.
// LLVM's own known bits would not do, because they hold no relation between lanes and give up on deep phis.
//
// Zeros follow the rules of arithmetic modulo a power of two: a sum has the fewer of its operands', a product has their
// total, and an AND has the more. Steps add and scale likewise. Widening, comparison and the bitwise operations keep a
// step only if it is *carry-free*: it is smaller than the lowest bit that the first lane can have set. The lanes then
// differ in those low bits alone, so nothing wraps between them, and no bound that is aligned as well separates them.
//
// The analysis also keeps an upper bound, which mostly shows that an LDS access needs no test against the limit.
//
// This is an abstract interpretation, solved optimistically. A phi starts from the edges that have been visited, and
// the function is walked until nothing changes. A value only ever loses zeros, its step or its bound, which a phi gives
// up if it keeps growing, so that ends. Each fact then follows from those of the operands, on every edge, and so holds
// by induction over a run. Unlike the affine analysis of `cpu`, it speculates on nothing, and needs no test when the
// kernel runs.
#pragma once

#include <array>
#include <optional>

#include <llvm/IR/ValueMap.h>

#include "emulator/cuda/warp.hpp"
#include "emulator/lifter/source.hpp"

namespace gcnkit::cuda {

struct Congruence {
  bool operator==(const Congruence&) const = default;
  bool is_multiple_of(unsigned unit) const { return first_is_multiple_of(unit) && uint64_t{1} << zeros[1] >= unit; }
  bool first_is_multiple_of(unsigned unit) const { return uint64_t{1} << zeros[0] >= unit; }
  uint32_t largest_dword() const {
    return std::min<uint64_t>(largest, UINT32_MAX) & -(1U << std::min(zeros[0], zeros[1]));
  }

  Warp::Pair<unsigned> zeros{};    ///< low bits that are 0
  std::optional<uint32_t> step{};  ///< the second lane less the first, where that is small
  uint64_t largest = UINT64_MAX;   ///< as an unsigned number
};

class CongruenceAnalysis {
 public:
  /// Analyses the current Builder's function.
  CongruenceAnalysis(const lifter::Source& source, const lifter::Primitives& primitives, LaneLayout layout);

  /// The value may have been emitted since the analysis.
  Congruence of(llvm::Value* value) const;

 private:
  Congruence derive(llvm::Instruction& instruction) const;
  Congruence derive_binary(llvm::Instruction& instruction) const;
  uint64_t derive_largest(llvm::Instruction& instruction) const;

  const unsigned waves_in_group_;
  const lifter::Primitives& primitives_;
  LaneLayout layout_;
  llvm::ValueMap<llvm::Value*, Congruence> found_;
};

}  // namespace gcnkit::cuda
