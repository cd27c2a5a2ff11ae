#pragma once

#include <optional>

#include <llvm/ADT/DenseMap.h>

#include "emulator/lifter/passes/bdd.hpp"
#include "emulator/lifter/placeholder.hpp"

namespace gcnkit::cuda {

/// A branch on whether a mask has any lane, as s_cbranch_execz and its kin make.
struct VoteBranch {
  static std::optional<VoteBranch> ending(llvm::BasicBlock& block, const lifter::Primitives& primitives);

  /// The branch goes to `if_any` from now on, whatever the mask is.
  void assume_any() const;

  llvm::BranchInst* branch;
  llvm::Value* vote;
  llvm::Value* mask;
  llvm::BasicBlock* if_any;
  llvm::BasicBlock* if_none;
};

/// What follows from a mask having no lane. Code under an empty EXEC mostly does nothing, and where that can be proved,
/// the branch that skips it is not needed.
///
/// Masks get formulas, as in the lifter's pass `masks`, and the assumption holds in every lane. A write under an empty
/// mask is the old value. All else is unknown, so an answer of "no" means only that nothing was proved.
class EmptyMask {
 public:
  EmptyMask(llvm::Value* mask, const lifter::Primitives& primitives);

  bool is_empty(llvm::Value* mask);
  bool are_equal(llvm::Value* a, llvm::Value* b);
  /// Whether running the block has no effect but its values, and cannot fail, apart from what is excused.
  bool is_harmless(llvm::BasicBlock& block, llvm::ArrayRef<llvm::Instruction*> excused = {});
  /// Takes a phi of masks for one of its operands.
  void substitute(llvm::Value* phi, llvm::Value* operand);

 private:
  lifter::Bdd formula(llvm::Value* mask, unsigned depth = 12);
  bool is_impossible(lifter::Bdd formula);
  llvm::Value* unwritten(llvm::Value* value);

  const lifter::Primitives& primitives_;
  lifter::BddTable bdds_;
  llvm::DenseMap<llvm::Value*, lifter::Bdd> formulas_;
  lifter::Bdd empty_;
};

/// Roughly the instructions that a lane runs for the block. Most selects and all copies cost nothing in the end.
unsigned cost_of(const llvm::BasicBlock& block, const lifter::Primitives& primitives);
unsigned cost_of(const llvm::Loop& loop, const lifter::Primitives& primitives);

}  // namespace gcnkit::cuda
