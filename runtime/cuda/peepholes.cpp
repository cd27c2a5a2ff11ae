#include "runtime/cuda/peepholes.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "runtime/lifter/ir.hpp"

namespace gcnkit::cuda {

void keep_sign_modifiers(llvm::Function& function) {
  const auto is_arithmetic = [](const llvm::User* user) {
    return llvm::isa<llvm::BinaryOperator, llvm::IntrinsicInst>(user);
  };
  auto* type = llvm::FunctionType::get(llvm::Type::getFloatTy(function.getContext()),
                                       {llvm::Type::getFloatTy(function.getContext())}, false);
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (instruction.getOpcode() != llvm::Instruction::FNeg || !instruction.getType()->isFloatTy() ||
        !llvm::all_of(instruction.users(), is_arithmetic))
      continue;
    llvm::IRBuilder<> builder(&instruction);
    instruction.replaceAllUsesWith(
        builder.CreateCall(llvm::InlineAsm::get(type, "neg.f32 $0, $1;", "=f,f", false), instruction.getOperand(0)));
    instruction.eraseFromParent();
  }
}

void fold_votes(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* vote = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (vote == nullptr || vote->getIntrinsicID() != llvm::Intrinsic::nvvm_vote_any_sync ||
        !lifter::ir::known(vote->getArgOperand(1)))
      continue;
    vote->replaceAllUsesWith(vote->getArgOperand(1));
    vote->eraseFromParent();
  }
}

}  // namespace gcnkit::cuda
