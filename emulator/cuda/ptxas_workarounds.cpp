// Guards against the faults of ptxas, NVIDIA's assembler.
#include <fmt/format.h>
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

/// If only the low dword of a minimum or maximum of doubles is read, ptxas drops the high dwords of its operands.
void guard_high_dword(llvm::Instruction& bits) {
  namespace id = llvm::Intrinsic;
  llvm::Value* real = bits.getOperand(0);
  const bool chooses = llvm::isa<llvm::SelectInst>(real) || pm::match(real, pm::m_Intrinsic<id::minimumnum>()) ||
                       pm::match(real, pm::m_Intrinsic<id::maximumnum>());
  if (!chooses || !bits.getType()->isIntegerTy() || !llvm::all_of(bits.users(), llvm::IsaPred<llvm::TruncInst>)) return;
  lifter::Builder& builder = lifter::Builder::current();
  builder.SetInsertPoint(&bits);
  llvm::Value* whole = builder.Insert(bits.clone());
  llvm::Value* sum = builder.CreateAdd(whole, builder.CreateMul(builder.CreateLShr(whole, 32), unknown_zero(64)));
  bits.setOperand(0, builder.CreateBitCast(sum, builder.getDoubleTy()));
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

/// ptxas may leave the high half of an extended 16-bit value unset on its way through a select.
void guard_extended_arms(llvm::SelectInst& choice) {
  for (const unsigned arm : {1, 2}) {
    const auto* extension = llvm::dyn_cast<llvm::ZExtInst>(choice.getOperand(arm));
    if (extension != nullptr && extension->getSrcTy()->isIntegerTy(16)) hide(choice, arm);
  }
}

/// LLVM gives a phi the register of a value that flows into it, and ptxas may then move a select of that value past
/// the loop which changes it. It does not once the phi has a register of its own.
void guard_incoming_values(llvm::PHINode& phi) {
  const unsigned width = phi.getDataLayout().getTypeSizeInBits(phi.getType());
  const char* constraint = width == 1 ? "=b,b" : width == 16 ? "=h,h" : width == 32 ? "=r,r" : "=l,l";
  if (phi.getType()->isAggregateType() || phi.getType()->isVectorTy() ||
      !llvm::is_contained({1U, 16U, 32U, 64U}, width)) {
    return;
  }
  const std::string move = width == 1 ? "mov.pred $0, $1;" : fmt::format("mov.b{} $0, $1;", width);
  lifter::Builder& builder = lifter::Builder::current();
  for (llvm::BasicBlock* from : phi.blocks()) {
    llvm::Value* value = phi.getIncomingValueForBlock(from);
    if (llvm::isa<llvm::Constant>(value)) continue;
    // The back end makes selects of many uses of a predicate.
    if (width == 1 ? llvm::all_equal(value->users()) : llvm::none_of(value->users(), llvm::IsaPred<llvm::SelectInst>)) {
      continue;
    }
    builder.SetInsertPoint(from->getTerminator());
    phi.setIncomingValueForBlock(
        from, builder.assembly(phi.getType(), move, constraint, {value}, lifter::Builder::Effects::none));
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
  } else if (llvm::isa<llvm::BitCastInst>(each) && each.getOperand(0)->getType()->isDoubleTy()) {
    guard_high_dword(each);
  } else if (llvm::isa<llvm::FCmpInst>(each) || pm::match(&each, pm::m_Intrinsic<llvm::Intrinsic::maximumnum>())) {
    guard_lower_bound(each);
  } else if (auto* extremum = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&each)) {
    guard_negated_sources(*extremum);
    if (is_short) widen(*extremum);
  } else if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(&each)) {
    guard_constant_choice(*choice);
    guard_extended_arms(*choice);
  } else if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&each)) {
    guard_incoming_values(*phi);
  }
}

}  // namespace

void work_around_ptxas_faults() {
  llvm::Function& function = lifter::Builder::current().function;
  llvm::for_each(function, shorten);
  llvm::for_each(llvm::make_early_inc_range(llvm::instructions(function)), guard);
}

std::string without_short_negations(llvm::StringRef ptx) {
  std::string result;
  for (llvm::StringRef line : llvm::split(ptx, '\n')) {
    const auto [name, operands] = line.ltrim().split(' ');
    if (name == "neg.s16" || name == "abs.s16") {
      const auto [to, from] = operands.trim(" \t;").split(", ");
      result += fmt::format("\t{{ .reg .b32 wide; cvt.s32.s16 wide, {}; {}.s32 wide, wide; cvt.u16.u32 {}, wide; }}",
                            from.str(), name.take_front(3).str(), to.str());
    } else {
      result += line;
    }
    result += '\n';
  }
  return result;
}

}  // namespace gcnkit::cuda
