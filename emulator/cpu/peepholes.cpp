#include "emulator/cpu/peepholes.hpp"

#include <cmath>

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "emulator/lifter/builder.hpp"

namespace gcnkit::cpu {

void expand_conversions() {
  lifter::Builder& builder = lifter::Builder::current();
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(builder.function))) {
    auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call == nullptr || !call->getType()->isVectorTy()) continue;
    const bool is_signed = call->getIntrinsicID() == llvm::Intrinsic::fptosi_sat;
    if (!is_signed && call->getIntrinsicID() != llvm::Intrinsic::fptoui_sat) continue;
    builder.SetInsertPoint(call);
    llvm::Type* type = call->getType();
    const unsigned width = type->getScalarSizeInBits();
    llvm::Value* real = call->getArgOperand(0);
    const double end = std::ldexp(1, static_cast<int>(is_signed ? width - 1 : width));
    llvm::Value* lowest = llvm::ConstantFP::get(real->getType(), is_signed ? -end : 0);
    llvm::Value* raised = builder.CreateSelect(builder.CreateFCmpOGT(real, lowest), real, lowest);
    llvm::Value* result =
        builder.CreateSelect(builder.CreateFCmpOGE(real, llvm::ConstantFP::get(real->getType(), end)),
                             llvm::ConstantInt::get(type, is_signed ? llvm::APInt::getSignedMaxValue(width)
                                                                    : llvm::APInt::getMaxValue(width)),
                             is_signed ? builder.CreateFPToSI(raised, type) : builder.CreateFPToUI(raised, type));
    if (is_signed) {
      result = builder.CreateSelect(builder.CreateFCmpORD(real, real), result, llvm::Constant::getNullValue(type));
    }
    call->replaceAllUsesWith(result);
    call->eraseFromParent();
  }
}

}  // namespace gcnkit::cpu
