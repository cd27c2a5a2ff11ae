// Guards against the faults of ptxas, NVIDIA's assembler.
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "emulator/cuda/parameters.hpp"
#include "emulator/cuda/passes.hpp"
#include "emulator/lifter/builder.hpp"

namespace gcnkit::cuda {
namespace {

namespace pm = llvm::PatternMatch;

/// LLVM takes the high half of a dword with an unpacking mov, and ptxas reads the low half instead if it has put a
/// later 16-bit result in the same register. With the dword hidden from LLVM, the mov stays a shift.
void guard_truncation(llvm::Instruction& truncation) {
  lifter::Builder& builder = lifter::Builder::current();
  builder.SetInsertPoint(&truncation);
  llvm::Type* dword = builder.getInt32Ty();
  auto* copy = llvm::InlineAsm::get(llvm::FunctionType::get(dword, {dword}, false), "mov.b32 $0, $1;", "=r,r", false);
  truncation.setOperand(0, builder.CreateCall(copy, builder.CreateTrunc(truncation.getOperand(0), dword)));
}

/// Whether the value has been through a minimum, or a comparison and a select, with a constant of 1 or more.
bool is_capped(llvm::Value* value, unsigned depth = 5) {
  namespace id = llvm::Intrinsic;
  if (const auto* constant = llvm::dyn_cast<llvm::ConstantFP>(value)) {
    return constant->getValueAPF().convertToDouble() >= 1;
  }
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(value);
  const bool chooses = call != nullptr ? llvm::is_contained({id::minimumnum, id::maximumnum, id::arithmetic_fence},
                                                            call->getIntrinsicID())
                                       : llvm::isa<llvm::SelectInst, llvm::FCmpInst, llvm::BitCastInst>(value);
  return chooses && depth != 0 && llvm::any_of(llvm::cast<llvm::User>(value)->operands(), [&](llvm::Value* operand) {
           return is_capped(operand, depth - 1);
         });
}

/// A zero whose value ptxas cannot know: the lowest bit of an aligned address.
llvm::Value* unknown_zero(const llvm::ConstantFP& zero) {
  lifter::Builder& builder = lifter::Builder::current();
  llvm::Type* bits = builder.getIntNTy(zero.getType()->getScalarSizeInBits());
  llvm::Value* parameter =
      builder.CreateConstGEP1_64(builder.getInt8Ty(), builder.function.getArg(0), offsetof(Parameters, workspace));
  llvm::Value* lowest = builder.CreateAnd(builder.CreateLoad(bits, parameter), 1);
  return builder.CreateBitCast(builder.CreateOr(lowest, zero.getValueAPF().bitcastToAPInt()), zero.getType());
}

/// ptxas makes a saturation of bounds at 0 and 1 in either order. That takes NaN to +0, which is right only if the
/// lower bound comes first and is +0.
void guard_lower_bound(llvm::Instruction& bound) {
  const auto* zero = llvm::dyn_cast<llvm::ConstantFP>(bound.getOperand(1));
  const bool is_maximum = pm::match(&bound, pm::m_Intrinsic<llvm::Intrinsic::maximumnum>());
  if (zero == nullptr || !zero->isZero() || !(is_capped(bound.getOperand(0)) || (is_maximum && zero->isNegative()))) {
    return;
  }
  lifter::Builder::current().SetInsertPoint(&bound);
  bound.setOperand(1, unknown_zero(*zero));
}

}  // namespace

void work_around_ptxas_faults() {
  for (llvm::Instruction& each : llvm::instructions(lifter::Builder::current().function)) {
    if (llvm::isa<llvm::TruncInst>(each) && (each.getType()->isIntegerTy(16) || each.getType()->isIntegerTy(8)) &&
        each.getOperand(0)->getType()->getScalarSizeInBits() >= 32) {
      guard_truncation(each);
    } else if (llvm::isa<llvm::FCmpInst>(each) || pm::match(&each, pm::m_Intrinsic<llvm::Intrinsic::maximumnum>())) {
      guard_lower_bound(each);
    }
  }
}

}  // namespace gcnkit::cuda
