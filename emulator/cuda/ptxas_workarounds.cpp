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

/// A zero whose value ptxas cannot know: the lowest bit of an aligned address.
llvm::Value* unknown_zero(unsigned width) {
  lifter::Builder& builder = lifter::Builder::current();
  llvm::Value* parameter =
      builder.CreateConstGEP1_64(builder.getInt8Ty(), builder.function.getArg(0), offsetof(Parameters, workspace));
  return builder.CreateAnd(builder.CreateLoad(builder.getIntNTy(width), parameter), 1);
}

/// Keeps ptxas from knowing anything of an operand, or from giving it the register of its source.
void hide(llvm::Instruction& user, unsigned operand) {
  lifter::Builder& builder = lifter::Builder::current();
  builder.SetInsertPoint(&user);
  llvm::Value* value = user.getOperand(operand);
  llvm::Value* zero = unknown_zero(value->getType()->getScalarSizeInBits());
  user.setOperand(operand, builder.CreateBitCast(builder.CreateXor(zero, builder.CreateBitCast(value, zero->getType())),
                                                 value->getType()));
}

/// ptxas takes a dword's low half to be the whole register, and may put another 16-bit value in the high half. So a
/// dword that is still needed is copied. With the dword hidden from LLVM, the high half is taken by a shift, and not by
/// a mov that unpacks.
void guard_truncation(llvm::Instruction& truncation) {
  lifter::Builder& builder = lifter::Builder::current();
  builder.SetInsertPoint(&truncation);
  const bool is_shared = !truncation.getOperand(0)->hasOneUse();
  llvm::Value* dword = builder.CreateTrunc(truncation.getOperand(0), builder.getInt32Ty());
  truncation.setOperand(
      0, builder.assembly(dword->getType(), "mov.b32 $0, $1;", "=r,r", {dword}, lifter::Builder::Effects::none));
  if (is_shared) hide(truncation, 0);
}

/// Where the bits of a half, or the low dword of a double, are read as a float, ptxas may take that for a conversion.
void guard_reinterpretation(llvm::Instruction& real) {
  const auto* resized = llvm::dyn_cast<llvm::CastInst>(real.getOperand(0));
  if (resized == nullptr) return;
  llvm::Value* source = resized->getOperand(0);
  while (llvm::isa<llvm::MinMaxIntrinsic>(source)) source = llvm::cast<llvm::User>(source)->getOperand(0);
  const auto* bits = llvm::dyn_cast<llvm::BitCastInst>(source);
  if (source->getType()->isIntegerTy(16) || (bits != nullptr && bits->getSrcTy()->isDoubleTy())) hide(real, 0);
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

/// ptxas makes a saturation of bounds at 0 and 1 in either order. That takes NaN to +0, which is right only if the
/// lower bound comes first and is +0.
void guard_lower_bound(llvm::Instruction& bound) {
  const auto* zero = llvm::dyn_cast<llvm::ConstantFP>(bound.getOperand(1));
  const bool is_maximum = pm::match(&bound, pm::m_Intrinsic<llvm::Intrinsic::maximumnum>());
  if (zero != nullptr && zero->isZero() && (is_capped(bound.getOperand(0)) || (is_maximum && zero->isNegative()))) {
    hide(bound, 1);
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

/// ptxas pairs 16-bit minima and maxima into one instruction, and then mixes up their registers and their bounds.
void widen(llvm::MinMaxIntrinsic& extremum) {
  lifter::Builder& builder = lifter::Builder::current();
  builder.SetInsertPoint(&extremum);
  const auto wide = [&](llvm::Value* half) {
    return builder.CreateIntCast(half, builder.getInt32Ty(), extremum.isSigned());
  };
  llvm::Value* result =
      builder.CreateBinaryIntrinsic(extremum.getIntrinsicID(), wide(extremum.getLHS()), wide(extremum.getRHS()));
  extremum.replaceAllUsesWith(builder.CreateTrunc(result, extremum.getType()));
  extremum.eraseFromParent();
}

/// ptxas negates 16 bits as 32, and so takes the negation of -32768 to be positive.
bool is_short_negation(const llvm::Instruction& instruction) {
  return instruction.getType()->isIntegerTy(16) &&
         (pm::match(&instruction, pm::m_Neg(pm::m_Value())) ||
          pm::match(&instruction, pm::m_Intrinsic<llvm::Intrinsic::ssub_sat>(pm::m_Zero(), pm::m_Value())));
}

/// ptxas makes a choice between 0 and 1, or 0 and -1, from the condition as a number. It also does so if the zero is
/// -0, or if the choice is of a half and the 1 is its bits.
void guard_constant_choice(llvm::SelectInst& choice) {
  for (const unsigned arm : {1, 2}) {
    const auto* zero = llvm::dyn_cast<llvm::ConstantFP>(choice.getOperand(arm));
    const auto* other = llvm::dyn_cast<llvm::ConstantFP>(choice.getOperand(3 - arm));
    if (zero == nullptr || !zero->isZero() || other == nullptr) continue;
    const bool is_unit = other->isExactlyValue(1) || other->isExactlyValue(-1);
    if (choice.getType()->isHalfTy() || (is_unit && zero->isNegative())) hide(choice, arm);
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

void guard(llvm::Instruction& each) {
  const bool is_short = each.getType()->isIntegerTy(16) || each.getType()->isIntegerTy(8);
  if (llvm::isa<llvm::TruncInst>(each) && is_short && each.getOperand(0)->getType()->getScalarSizeInBits() >= 32) {
    guard_truncation(each);
  } else if (llvm::isa<llvm::BitCastInst>(each) && each.getType()->isFloatTy()) {
    guard_reinterpretation(each);
  } else if (llvm::isa<llvm::FCmpInst>(each) || pm::match(&each, pm::m_Intrinsic<llvm::Intrinsic::maximumnum>())) {
    guard_lower_bound(each);
  } else if (is_short_negation(each)) {
    hide(each, 0);
  } else if (auto* extremum = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&each)) {
    guard_negated_sources(*extremum);
    if (is_short) widen(*extremum);
  } else if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(&each)) {
    guard_constant_choice(*choice);
  } else if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&each); phi != nullptr && phi->getType()->isIntegerTy(1)) {
    guard_predicate(*phi);
  }
}

}  // namespace

void work_around_ptxas_faults() {
  llvm::Function& function = lifter::Builder::current().function;
  llvm::for_each(function, shorten);
  llvm::for_each(llvm::make_early_inc_range(llvm::instructions(function)), guard);
}

}  // namespace gcnkit::cuda
