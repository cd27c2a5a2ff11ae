// Each fault is in X86ISelLowering.cpp, which sees its pattern only after the back end has split vectors and folded
// constants. The IR need not show the pattern, so each guard covers every instruction that could be its root.
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "emulator/cpu/passes.hpp"
#include "emulator/lifter/builder.hpp"

namespace gcnkit::cpu {
namespace {

using lifter::Builder;
namespace pm = llvm::PatternMatch;

void hide_from_users(llvm::Instruction& instruction) {
  const auto uses = llvm::to_vector(llvm::make_pointer_range(instruction.uses()));
  Builder::current().SetInsertPoint(instruction.getNextNode());
  llvm::Value* hidden = Builder::current().opaque(&instruction);
  for (llvm::Use* use : uses) use->set(hidden);
}

/// combinePMULH and combineShiftToPMULH take a shifted 64-bit product of 16-bit factors for a 32-bit one, and lose its
/// sign. The two halves of a product of dwords are worth their own instructions, so those are hidden only once made.
void guard_product(llvm::Instruction& product) {
  const auto is_dwords = [](llvm::User* user) {
    return llvm::isa<llvm::TruncInst>(user) && user->getType()->isIntOrIntVectorTy(32);
  };
  const auto is_high_half = [&](llvm::User* user) {
    return pm::match(user, pm::m_Shr(pm::m_Value(), pm::m_SpecificInt(32))) && llvm::all_of(user->users(), is_dwords);
  };
  if (!llvm::all_of(product.users(), [&](llvm::User* user) { return is_dwords(user) || is_high_half(user); })) {
    return hide_from_users(product);
  }
  for (llvm::User* shift : product.users()) {
    if (!is_high_half(shift)) continue;
    for (llvm::User* half : shift->users()) hide_from_users(*llvm::cast<llvm::Instruction>(half));
  }
}

/// combineMaskedStore folds a truncation into the store. If one lane then turns out to be the only active one,
/// reduceMaskedStoreToScalarStore writes it at its full width, over its neighbours.
void guard_masked_store(llvm::Instruction& store) {
  Builder::current().SetInsertPoint(&store);
  store.setOperand(0, Builder::current().opaque(store.getOperand(0)));
}

/// LowerFMINIMUM_FMAXIMUM has a short cut for a scalar of which one operand is never NaN, and it gives the other's NaN.
/// A vector may become such a scalar. A constant operand takes another way.
void guard_extreme(llvm::CallInst& extreme) {
  if (llvm::any_of(extreme.args(), llvm::IsaPred<llvm::Constant>)) return;
  Builder::current().SetInsertPoint(&extreme);
  for (llvm::Use& operand : extreme.args()) operand = Builder::current().opaque(operand);
}

bool is_mask_cast(llvm::Instruction& instruction) {
  return llvm::isa<llvm::BitCastInst>(instruction) &&
         instruction.getType()->isIntOrIntVectorTy(1) != instruction.getOperand(0)->getType()->isIntOrIntVectorTy(1) &&
         !llvm::all_of(instruction.users(), llvm::IsaPred<llvm::ICmpInst>);
}

/// Casts merge, and there is no instruction for one between a mask register and an fp16. This sends the bits through
/// a general register.
void guard_mask_cast(llvm::Instruction& cast) {
  Builder& builder = Builder::current();
  builder.SetInsertPoint(&cast);
  llvm::Type* integer = builder.getIntNTy(cast.getType()->getPrimitiveSizeInBits());
  llvm::Type* word = builder.getInt64Ty();
  llvm::Value* bits = builder.CreateZExt(builder.CreateBitCast(cast.getOperand(0), integer), word);
  cast.setOperand(0, builder.CreateTrunc(builder.assembly(word, "", "=r,0", {bits}, Builder::Effects::none), integer));
}

}  // namespace

void work_around_x86_faults() {
  const auto all = llvm::to_vector(llvm::make_pointer_range(llvm::instructions(Builder::current().function)));
  const bool has_halves =
      llvm::any_of(all, [](llvm::Instruction* each) { return each->getType()->getScalarType()->isHalfTy(); });
  for (llvm::Instruction* each : all) {
    if (each->getOpcode() == llvm::Instruction::Mul && lifter::ir::is_vector(each) &&
        each->getType()->isIntOrIntVectorTy(64)) {
      guard_product(*each);
    } else if (pm::match(each, pm::m_Intrinsic<llvm::Intrinsic::masked_store>())) {
      guard_masked_store(*each);
    } else if (pm::match(each, pm::m_CombineOr(pm::m_Intrinsic<llvm::Intrinsic::minimumnum>(),
                                               pm::m_Intrinsic<llvm::Intrinsic::maximumnum>()))) {
      guard_extreme(*llvm::cast<llvm::CallInst>(each));
    } else if (has_halves && is_mask_cast(*each)) {
      guard_mask_cast(*each);
    }
  }
}

}  // namespace gcnkit::cpu
