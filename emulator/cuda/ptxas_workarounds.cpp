// Guards against the faults of ptxas, NVIDIA's assembler.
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
  llvm::Value* dword = builder.CreateTrunc(truncation.getOperand(0), builder.getInt32Ty());
  truncation.setOperand(
      0, builder.assembly(dword->getType(), "mov.b32 $0, $1;", "=r,r", {dword}, lifter::Builder::Effects::none));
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
llvm::Value* unknown_zero(unsigned width) {
  lifter::Builder& builder = lifter::Builder::current();
  llvm::Value* parameter =
      builder.CreateConstGEP1_64(builder.getInt8Ty(), builder.function.getArg(0), offsetof(Parameters, workspace));
  return builder.CreateAnd(builder.CreateLoad(builder.getIntNTy(width), parameter), 1);
}

/// The operand is a floating-point zero of either sign.
void hide_zero(llvm::Instruction& user, unsigned operand) {
  lifter::Builder& builder = lifter::Builder::current();
  builder.SetInsertPoint(&user);
  const auto* zero = llvm::cast<llvm::ConstantFP>(user.getOperand(operand));
  const llvm::APInt bits = zero->getValueAPF().bitcastToAPInt();
  user.setOperand(operand,
                  builder.CreateBitCast(builder.CreateOr(unknown_zero(bits.getBitWidth()), bits), zero->getType()));
}

/// ptxas makes a saturation of bounds at 0 and 1 in either order. That takes NaN to +0, which is right only if the
/// lower bound comes first and is +0.
void guard_lower_bound(llvm::Instruction& bound) {
  const auto* zero = llvm::dyn_cast<llvm::ConstantFP>(bound.getOperand(1));
  const bool is_maximum = pm::match(&bound, pm::m_Intrinsic<llvm::Intrinsic::maximumnum>());
  if (zero != nullptr && zero->isZero() && (is_capped(bound.getOperand(0)) || (is_maximum && zero->isNegative()))) {
    hide_zero(bound, 1);
  }
}

/// ptxas merges two integer minima or maxima into one instruction of three sources, and drops the negation of a source.
/// It does keep a subtraction.
void guard_negated_sources(llvm::MinMaxIntrinsic& extremum) {
  lifter::Builder& builder = lifter::Builder::current();
  builder.SetInsertPoint(&extremum);
  for (llvm::Use& source : extremum.args()) {
    llvm::Value* negated = nullptr;
    if (!source->getType()->isIntegerTy() || !pm::match(source.get(), pm::m_Neg(pm::m_Value(negated)))) continue;
    source = builder.CreateSub(unknown_zero(source->getType()->getIntegerBitWidth()), negated);
  }
}

/// ptxas pairs 16-bit minima and maxima into one instruction, and applies the bound at 0 of one to both.
void guard_short_bound(llvm::MinMaxIntrinsic& extremum) {
  if (!extremum.getType()->isIntegerTy(16) || !pm::match(extremum.getRHS(), pm::m_Zero())) return;
  lifter::Builder::current().SetInsertPoint(&extremum);
  extremum.setArgOperand(1, unknown_zero(16));
}

/// ptxas makes a choice between -0 and 1 or -1 from the condition as a number, whose zero is +0.
void guard_negative_zero(llvm::SelectInst& choice) {
  for (const unsigned arm : {1, 2}) {
    const auto* other = llvm::dyn_cast<llvm::ConstantFP>(choice.getOperand(3 - arm));
    if (other == nullptr || !pm::match(choice.getOperand(arm), pm::m_NegZeroFP())) continue;
    if (other->isExactlyValue(1) || other->isExactlyValue(-1)) hide_zero(choice, arm);
  }
}

/// LLVM gives a phi the register of a value that flows into it, and ptxas may move a select on that value past the
/// loop which changes it. Only predicates suffer, and not once the phi has a register of its own.
void guard_predicate(llvm::PHINode& phi) {
  lifter::Builder& builder = lifter::Builder::current();
  for (llvm::BasicBlock* from : phi.blocks()) {
    llvm::Value* value = phi.getIncomingValueForBlock(from);
    if (llvm::isa<llvm::Constant>(value) || llvm::all_equal(value->users())) continue;
    builder.SetInsertPoint(from->getTerminator());
    phi.setIncomingValueForBlock(
        from, builder.assembly(phi.getType(), "mov.pred $0, $1;", "=b,b", {value}, lifter::Builder::Effects::none));
  }
}

/// ptxas takes quadratic time in the length of a block, and an exit that is never taken ends one.
void shorten(llvm::BasicBlock& block) {
  constexpr unsigned longest = 2000;
  lifter::Builder& builder = lifter::Builder::current();
  unsigned length = 0;
  for (llvm::Instruction& each : llvm::make_range(block.getFirstInsertionPt(), block.end())) {
    if (++length % longest != 0) continue;
    builder.SetInsertPoint(&each);
    builder.assembly(builder.getVoidTy(), "{ .reg .pred never; setp.ne.u32 never, $0, 0; @never exit; }", "r",
                     {unknown_zero(32)}, lifter::Builder::Effects::some);
  }
}

}  // namespace

void work_around_ptxas_faults() {
  llvm::for_each(lifter::Builder::current().function, shorten);
  for (llvm::Instruction& each : llvm::instructions(lifter::Builder::current().function)) {
    if (llvm::isa<llvm::TruncInst>(each) && (each.getType()->isIntegerTy(16) || each.getType()->isIntegerTy(8)) &&
        each.getOperand(0)->getType()->getScalarSizeInBits() >= 32) {
      guard_truncation(each);
    } else if (llvm::isa<llvm::FCmpInst>(each) || pm::match(&each, pm::m_Intrinsic<llvm::Intrinsic::maximumnum>())) {
      guard_lower_bound(each);
    } else if (auto* extremum = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&each)) {
      guard_negated_sources(*extremum);
      guard_short_bound(*extremum);
    } else if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(&each)) {
      guard_negative_zero(*choice);
    } else if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&each); phi != nullptr && phi->getType()->isIntegerTy(1)) {
      guard_predicate(*phi);
    }
  }
}

}  // namespace gcnkit::cuda
