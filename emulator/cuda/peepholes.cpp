// Changes to lowered IR that LLVM does not make by itself.
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include "emulator/cuda/passes.hpp"

namespace gcnkit::cuda {
namespace {

auto erasable_instructions() {
  return llvm::make_early_inc_range(llvm::instructions(lifter::Builder::current().function));
}

/// The instruction has one operand.
void replace_with_ptx(llvm::Instruction& instruction, const char* text, const char* constraints) {
  lifter::Builder& builder = lifter::Builder::current();
  builder.SetInsertPoint(&instruction);
  instruction.replaceAllUsesWith(builder.assembly(instruction.getType(), text, constraints, {instruction.getOperand(0)},
                                                  lifter::Builder::Effects::none));
  instruction.eraseFromParent();
}

}  // namespace

void keep_sign_modifiers() {
  const auto is_arithmetic = [](const llvm::User* user) {
    return llvm::isa<llvm::BinaryOperator, llvm::IntrinsicInst>(user);
  };
  for (llvm::Instruction& instruction : erasable_instructions()) {
    if (instruction.getOpcode() != llvm::Instruction::FNeg || !instruction.getType()->isFloatTy() ||
        !llvm::all_of(instruction.users(), is_arithmetic)) {
      continue;
    }
    replace_with_ptx(instruction, "neg.f32 $0, $1;", "=f,f");
  }
}

void fold_votes() {
  for (llvm::Instruction& instruction : erasable_instructions()) {
    auto* vote = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (vote == nullptr || vote->getIntrinsicID() != llvm::Intrinsic::nvvm_vote_any_sync ||
        !lifter::ir::known(vote->getArgOperand(1))) {
      continue;
    }
    vote->replaceAllUsesWith(vote->getArgOperand(1));
    vote->eraseFromParent();
  }
}

void trust_conversions() {
  for (llvm::Instruction& instruction : erasable_instructions()) {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call == nullptr || !call->getType()->isIntegerTy(32) || call->arg_size() != 1 ||
        !call->getArgOperand(0)->getType()->isFloatTy()) {
      continue;
    }
    const llvm::Intrinsic::ID id = call->getIntrinsicID();
    if (id == llvm::Intrinsic::fptosi_sat) replace_with_ptx(instruction, "cvt.rzi.s32.f32 $0, $1;", "=r,f");
    if (id == llvm::Intrinsic::fptoui_sat) replace_with_ptx(instruction, "cvt.rzi.u32.f32 $0, $1;", "=r,f");
  }
}

}  // namespace gcnkit::cuda
