// Takes out of the vectors what is the same in all their lanes.
//
// A loop that advances a vector of addresses adds the same to each lane. Carried as a vector, that costs up to eight
// registers and as many additions a turn, only for the sake of an access that may fail its check. So such an induction
// variable becomes its first value plus a scalar that counts from 0. The sum is dead code where the addresses are
// affine, and where they are not, it shows that each lane walks through memory.
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Dominators.h>

#include "emulator/cpu/linear_form.hpp"
#include "emulator/cpu/passes.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

bool holds_integers(llvm::Value* value) {
  return ir::is_vector(value) && value->getType()->isIntOrIntVectorTy() && !value->getType()->isIntOrIntVectorTy(1);
}

void scalarise_arithmetic() {
  Builder& builder = Builder::current();
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&builder.function)) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(*block)) {
      const auto is_broadcast = [](llvm::Value* each) { return holds_integers(each) && llvm::getSplatValue(each); };
      if (!llvm::isa<llvm::BinaryOperator, llvm::ZExtInst, llvm::SExtInst, llvm::TruncInst>(instruction) ||
          !holds_integers(&instruction) || !llvm::all_of(instruction.operands(), is_broadcast)) {
        continue;
      }
      llvm::Instruction* scalar = instruction.clone();
      scalar->mutateType(instruction.getType()->getScalarType());
      for (llvm::Use& operand : scalar->operands()) operand = llvm::getSplatValue(operand);
      builder.SetInsertPoint(&instruction);
      instruction.replaceAllUsesWith(ir::spread(builder.Insert(scalar)));
      instruction.eraseFromParent();
    }
  }
}

void scalarise_induction(llvm::PHINode& phi, llvm::BasicBlock* before, llvm::BasicBlock* latch) {
  const LinearForm next = LinearForm::of(phi.getIncomingValueForBlock(latch));
  const auto is_step = [&](const auto& term) { return term.first == &phi || !ir::is_vector(term.first); };
  if (next.terms.lookup(&phi) != 1 || !llvm::all_of(next.terms, is_step)) return;

  Builder& builder = Builder::current();
  llvm::Type* type = phi.getType()->getScalarType();
  const auto number = [&](uint64_t bits) { return builder.CreateTrunc(U64(bits).value, type); };
  builder.SetInsertPoint(&phi);
  llvm::PHINode* moved = builder.CreatePHI(type, 2);
  builder.SetInsertPoint(latch->getTerminator());
  llvm::Value* step = number(next.constant);
  for (const auto& [term, factor] : next.terms) {
    if (term != &phi) step = builder.CreateAdd(step, builder.CreateMul(term, number(factor)));
  }
  moved->addIncoming(number(0), before);
  moved->addIncoming(builder.CreateAdd(moved, step), latch);
  builder.SetInsertPoint(phi.getParent()->getFirstInsertionPt());
  phi.replaceAllUsesWith(builder.CreateAdd(phi.getIncomingValueForBlock(before), ir::spread(moved)));
  phi.eraseFromParent();
}

}  // namespace

void scalarise_uniform_values() {
  scalarise_arithmetic();
  const llvm::DominatorTree dominators(Builder::current().function);
  const llvm::LoopInfo loops(dominators);
  // Once an inner loop's variable is a sum, the outer loop's that it continues may be an induction variable too.
  const auto outer_first = loops.getLoopsInPreorder();
  for (const llvm::Loop* loop : llvm::reverse(outer_first)) {
    llvm::BasicBlock* before = nullptr;
    llvm::BasicBlock* latch = nullptr;
    if (!loop->getIncomingAndBackEdge(before, latch)) continue;
    for (llvm::PHINode& phi : llvm::make_early_inc_range(loop->getHeader()->phis())) {
      if (holds_integers(&phi)) scalarise_induction(phi, before, latch);
    }
  }
  scalarise_arithmetic();
}

}  // namespace gcnkit::cpu
