// Arithmetic that x86 has good instructions for, and that LLVM 22 would do without them.
#include <cmath>

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Transforms/Utils/Local.h>

#include "emulator/cpu/passes.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

/// Whether a vector of 64-bit values is one of dwords that has been widened, or a scalar that fits in a dword.
bool is_widened(llvm::Value* factor) {
  if (llvm::Value* scalar = llvm::getSplatValue(factor)) {
    return llvm::computeKnownBits(scalar, Builder::current().function.getDataLayout()).countMaxActiveBits() <= 32;
  }
  auto* widened = llvm::dyn_cast<llvm::ZExtInst>(factor);
  return widened != nullptr && widened->getSrcTy()->isIntOrIntVectorTy(32);
}

/// The even or the odd lanes of such a factor, in the low halves of qwords.
U64 alternate_lanes(llvm::Value* factor, unsigned first) {
  Builder& builder = Builder::current();
  llvm::Value* scalar = llvm::getSplatValue(factor);
  llvm::Value* dwords =
      scalar != nullptr ? ir::spread(low(U64(scalar)).value) : llvm::cast<llvm::User>(factor)->getOperand(0);
  auto* type = llvm::FixedVectorType::get(builder.getInt64Ty(), wave_size / 2);
  llvm::Value* qwords = builder.CreateBitCast(dwords, type);
  return U64(first == 0 || scalar != nullptr ? builder.CreateAnd(qwords, UINT32_MAX) : builder.CreateLShr(qwords, 32));
}

/// The instructions that take a product's low dword, or a part of its high one, with the first bit that each takes. It
/// is empty if anything else uses the product.
llvm::SmallVector<std::pair<llvm::Instruction*, uint64_t>> dwords_taken(llvm::Instruction& product) {
  using namespace llvm::PatternMatch;
  llvm::SmallVector<std::pair<llvm::Instruction*, uint64_t>> taken;
  const auto take = [&](llvm::User* user, uint64_t first) {
    taken.emplace_back(llvm::cast<llvm::Instruction>(user), first);
    return llvm::isa<llvm::TruncInst>(user) && user->getType()->isIntOrIntVectorTy(32);
  };
  for (llvm::User* user : product.users()) {
    uint64_t first = 0;
    const bool is_high = match(user, m_LShr(m_Specific(&product), m_ConstantInt(first))) && first >= 32;
    if (!(is_high ? llvm::all_of(user->users(), [&](llvm::User* each) { return take(each, first); }) : take(user, 0))) {
      return {};
    }
  }
  return taken;
}

}  // namespace

llvm::Value* avx512_real_part(RealPart part, llvm::Value* real, llvm::Value* exponent) {
  namespace id = llvm::Intrinsic;
  constexpr uint32_t zeros_infinities_and_nans = 0x9f, from_half_to_one = 2, current_rounding = 4;
  Builder& builder = Builder::current();
  const bool is_wide = real->getType()->getScalarType()->isDoubleTy();
  const unsigned count = is_wide ? 8 : 16;
  if (part == RealPart::scaled) exponent = builder.CreateSIToFP(exponent, real->getType());
  ir::Values results;
  for (unsigned first = 0; first < wave_size; first += count) {
    const auto piece_of = [&](llvm::Value* lanes) { return builder.slice(lanes, first, count); };
    llvm::Value* piece = piece_of(real);
    llvm::Value* all = builder.getIntN(count, (1U << count) - 1);
    const auto call = [&](id::ID narrow, id::ID wide, ir::Values operands, llvm::Value* elsewhere, llvm::Value* mask) {
      operands.insert(operands.end(), {elsewhere, mask, U32(current_rounding).value});
      return builder.CreateIntrinsic(is_wide ? wide : narrow, operands);
    };
    if (part == RealPart::scaled) {
      results.push_back(call(id::x86_avx512_mask_scalef_ps_512, id::x86_avx512_mask_scalef_pd_512,
                             {piece, piece_of(exponent)}, piece, all));
      continue;
    }
    llvm::Value* is_special =
        builder.CreateIntrinsic(is_wide ? id::x86_avx512_fpclass_pd_512 : id::x86_avx512_fpclass_ps_512,
                                {piece, U32(zeros_infinities_and_nans).value});
    llvm::Value* ordinary = builder.CreateBitCast(builder.CreateNot(is_special), all->getType());
    if (part == RealPart::fraction) {
      results.push_back(call(id::x86_avx512_mask_getmant_ps_512, id::x86_avx512_mask_getmant_pd_512,
                             {piece, U32(from_half_to_one).value}, piece, ordinary));
    } else {
      results.push_back(call(id::x86_avx512_mask_getexp_ps_512, id::x86_avx512_mask_getexp_pd_512, {piece},
                             llvm::ConstantFP::get(piece->getType(), -1), ordinary));
    }
  }
  llvm::Value* whole = llvm::concatenateVectors(builder, results);
  if (part != RealPart::exponent) return whole;
  return (I32(builder.CreateFPToSI(whole, builder.type(ir::Type::i32, true))) + 1).value;
}

void expand_conversions() {
  Builder& builder = Builder::current();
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

// The compiler of a 64-bit hash keeps its values as halves, and joins them only to shift.
void split_shifts() {
  Builder& builder = Builder::current();
  llvm::SmallVector<llvm::WeakTrackingVH> replaced;
  for (llvm::Instruction& shift : llvm::instructions(builder.function)) {
    if (!shift.isLogicalShift() || shift.getType() != builder.type(ir::Type::i64, true)) continue;
    const uint64_t count = ir::known(shift.getOperand(1)).value_or(0);
    const auto halves = ir::halves_of(shift.getOperand(0));
    if (count % 32 == 0 || !halves) continue;
    const auto taken = dwords_taken(shift);
    builder.SetInsertPoint(&shift);
    // The result is two neighbours among these dwords, shifted to the right.
    const std::array<U32, 6> dwords{0, 0, U32((*halves)[0]), U32((*halves)[1]), 0, 0};
    for (const auto& [user, first] : taken) {
      const uint64_t start = (shift.getOpcode() == llvm::Instruction::Shl ? 64 - count : 64 + count) + first / 32 * 32;
      const U32 dword = dwords[start / 32] >> start % 32 | dwords[start / 32 + 1] << (32 - start % 32);
      user->replaceAllUsesWith(ir::spread((dword >> first % 32).value));
      replaced.push_back(user);
    }
  }
  llvm::RecursivelyDeleteTriviallyDeadInstructions(replaced);
}

// LLVM does this only if it sees both factors being widened in the product's own block. Otherwise it widens each lane
// and narrows it again, in twice the instructions.
void split_products() {
  Builder& builder = Builder::current();
  llvm::SmallVector<llvm::WeakTrackingVH> replaced;
  for (llvm::Instruction& product : llvm::instructions(builder.function)) {
    if (product.getOpcode() != llvm::Instruction::Mul || product.getType() != builder.type(ir::Type::i64, true) ||
        !llvm::all_of(product.operand_values(), is_widened)) {
      continue;
    }
    const auto taken = dwords_taken(product);
    if (taken.empty()) continue;
    builder.SetInsertPoint(&product);
    const auto multiply = [&](unsigned first) {
      const U64 a = alternate_lanes(product.getOperand(0), first), b = alternate_lanes(product.getOperand(1), first);
      return builder.CreateBitCast((a * b).value, builder.type(ir::Type::i32, true));
    };
    llvm::Value* even = multiply(0);
    llvm::Value* odd = multiply(1);
    for (const auto& [user, first] : taken) {
      std::vector<int> places;
      for (unsigned lane = 0; lane < wave_size; ++lane) {
        places.push_back(lane % 2 * wave_size + lane / 2 * 2 + first / 32);
      }
      user->replaceAllUsesWith((U32(builder.CreateShuffleVector(even, odd, places)) >> first % 32).value);
      replaced.push_back(user);
    }
  }
  llvm::RecursivelyDeleteTriviallyDeadInstructions(replaced);
}

// LLVM narrows each register apart and joins them, in three to five instructions where one would do.
void split_qwords() {
  using namespace llvm::PatternMatch;
  Builder& builder = Builder::current();
  llvm::SmallVector<llvm::WeakTrackingVH> replaced;
  for (llvm::Instruction& half : llvm::instructions(builder.function)) {
    llvm::Value* whole = nullptr;
    const bool is_high = match(&half, m_Trunc(m_LShr(m_Value(whole), m_SpecificInt(32))));
    if (!is_high && !match(&half, m_Trunc(m_Value(whole)))) continue;
    const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(whole->getType());
    // The halves of a product have instructions of their own.
    if (type == nullptr || type->getScalarSizeInBits() != 64 || !half.getType()->isIntOrIntVectorTy(32) ||
        match(whole, m_Mul(m_Value(), m_Value())) || match(whole, m_Shr(m_Mul(m_Value(), m_Value()), m_Value()))) {
      continue;
    }
    builder.SetInsertPoint(&half);
    const unsigned count = type->getNumElements();
    llvm::Value* dwords = builder.CreateBitCast(whole, llvm::FixedVectorType::get(builder.getInt32Ty(), 2 * count));
    half.replaceAllUsesWith(builder.CreateShuffleVector(dwords, llvm::createStrideMask(is_high ? 1 : 0, 2, count)));
    replaced.push_back(&half);
  }
  llvm::RecursivelyDeleteTriviallyDeadInstructions(replaced);
}

}  // namespace gcnkit::cpu
