// A device that is set to flush fp32 denormals does so only in the arithmetic that it executes. It does not in a
// minimum or a move, and LLVM folds constants and x * 1 as if nothing were flushed. So the rows flush every operand
// and result with llvm.canonicalize, which keeps the IR right whatever the optimiser does. Once that has finished, this
// pass
//
// - drops the flush of a value that arithmetic made, and lets arithmetic read its operands unflushed;
// - spells out the flushes that are left, in integers;
// - hides each operand of arithmetic that the back end might still fold, so that the device does execute it.
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "emulator/lifter/builder.hpp"
#include "emulator/lifter/passes/passes.hpp"
#include "emulator/lifter/rows/real.hpp"

namespace gcnkit::lifter {
namespace {

template <llvm::Intrinsic::ID... Ids>
bool calls(const llvm::Value* value) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(value);
  return call != nullptr && ((call->getIntrinsicID() == Ids) || ...);
}

bool is_single(const llvm::Value* value) { return value->getType()->getScalarType()->isFloatTy(); }

/// Whether x86 and PTX both flush its operands and its result.
bool is_arithmetic(const llvm::Value* value) {
  return is_single(value) &&
         (llvm::isa<llvm::BinaryOperator>(value) || calls<llvm::Intrinsic::fma, llvm::Intrinsic::sqrt>(value));
}

bool compares_singles(const llvm::User* user) {
  return llvm::isa<llvm::FCmpInst>(user) && is_single(user->getOperand(0));
}

/// The operands of which a value is only a copy, apart from its signs and the order of its lanes.
ir::Values copied_operands(llvm::Value* value) {
  auto* copy = llvm::dyn_cast<llvm::Instruction>(value);
  if (copy == nullptr) return {};
  if (llvm::isa<llvm::SelectInst>(copy)) return {copy->getOperand(1), copy->getOperand(2)};
  if (llvm::isa<llvm::ShuffleVectorInst, llvm::InsertElementInst>(copy) ||
      calls<llvm::Intrinsic::minimumnum, llvm::Intrinsic::maximumnum>(copy)) {
    return {copy->getOperand(0), copy->getOperand(1)};
  }
  const bool keeps_dwords =
      llvm::isa<llvm::BitCastInst>(copy) && copy->getOperand(0)->getType()->getScalarSizeInBits() == 32;
  if (keeps_dwords || llvm::isa<llvm::UnaryOperator, llvm::ExtractElementInst>(copy) ||
      calls<llvm::Intrinsic::fabs>(copy)) {
    return {copy->getOperand(0)};
  }
  return {};
}

/// Whether `holds` is true of everything that the value may be a copy of.
bool all_sources(llvm::Value* value, bool (*holds)(llvm::Value*)) {
  constexpr size_t most_sources = 32;
  llvm::SmallSetVector<llvm::Value*, most_sources> sources;
  sources.insert(value);
  for (size_t i = 0; i < sources.size(); ++i) {
    if (llvm::isa<llvm::PoisonValue>(sources[i]) || holds(sources[i])) continue;
    const ir::Values copied = copied_operands(sources[i]);
    if (copied.empty() || sources.size() > most_sources) return false;
    sources.insert_range(copied);
  }
  return true;
}

const llvm::ConstantFP* uniform_real(llvm::Value* value) {
  return llvm::isa<llvm::Constant>(value) ? llvm::dyn_cast<llvm::ConstantFP>(ir::unspread(value)) : nullptr;
}

bool is_never_denormal(llvm::Value* value) {
  namespace id = llvm::Intrinsic;
  if (const llvm::ConstantFP* constant = uniform_real(value)) return !constant->getValueAPF().isDenormal();
  return is_arithmetic(value) || ir::is_flush(value) || llvm::isa<llvm::SIToFPInst, llvm::UIToFPInst>(value) ||
         calls<id::floor, id::ceil, id::trunc, id::roundeven>(value);
}

bool reads_denormals_as_zeros(llvm::User* user, unsigned depth = 3) {
  if (is_arithmetic(user) || compares_singles(user)) return true;
  return depth != 0 && is_single(user) && !copied_operands(user).empty() &&
         llvm::all_of(user->users(), [&](llvm::User* next) { return reads_denormals_as_zeros(next, depth - 1); });
}

/// The back end works on one block at a time, so it knows nothing of a phi.
bool is_unknown_to_back_end(llvm::Value* value) {
  if (const auto* call = llvm::dyn_cast<llvm::CallInst>(value)) {
    return is_arithmetic(call) || !llvm::isTriviallyVectorizable(call->getIntrinsicID());
  }
  return is_arithmetic(value) || llvm::isa<llvm::LoadInst, llvm::PHINode, llvm::ExtractValueInst>(value);
}

void keep_from_folding(llvm::Instruction& instruction) {
  Builder& builder = Builder::current();
  builder.SetInsertPoint(&instruction);
  // A fold could at most give a copy of an operand that arithmetic made, and such a value is flushed already.
  const auto singles = llvm::make_filter_range(instruction.operand_values(), is_single);
  const auto is_computed = [](llvm::Value* operand) { return is_arithmetic(operand); };
  const auto is_flushed = [](llvm::Value* operand) { return all_sources(operand, is_never_denormal); };
  if (llvm::any_of(singles, is_computed) && llvm::all_of(singles, is_flushed)) return;
  const bool compares = compares_singles(&instruction);
  bool has_variable = false;
  for (llvm::Use& operand : instruction.operands()) {
    has_variable |= is_single(operand) && !llvm::isa<llvm::Constant>(operand);
  }
  for (llvm::Use& operand : instruction.operands()) {
    if (!is_single(operand)) continue;
    bool is_safe = false;
    if (const llvm::ConstantFP* constant = uniform_real(operand)) {
      const bool may_be_identity = constant->isZero() || constant->isExactlyValue(1) || constant->isExactlyValue(-1);
      is_safe = has_variable && is_never_denormal(operand) && (compares || !may_be_identity);
    } else {
      // x86 makes a minimum of a comparison and a select of the same values, and that would flush what is selected.
      is_safe = all_sources(operand, is_unknown_to_back_end) && (!compares || all_sources(operand, is_never_denormal));
    }
    if (!is_safe) operand = builder.opaque(operand);
  }
}

}  // namespace

void leave_flushes_to_device() {
  Builder& builder = Builder::current();
  const auto flushes = [&] {
    return llvm::filter_to_vector(llvm::make_pointer_range(llvm::instructions(builder.function)), ir::is_flush);
  };
  for (llvm::Instruction* flush : flushes()) {
    if (!all_sources(flush->getOperand(0), is_never_denormal)) continue;
    flush->replaceAllUsesWith(flush->getOperand(0));
    flush->eraseFromParent();
  }
  for (llvm::Instruction* flush : flushes()) {
    llvm::Value* value = flush->getOperand(0);
    flush->replaceUsesWithIf(value, [](llvm::Use& use) { return reads_denormals_as_zeros(use.getUser()); });
    // LLVM may have narrowed a flush of lanes that repeat.
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
    Builder own(builder.function, vector != nullptr ? vector->getNumElements() : builder.lanes);
    own.SetInsertPoint(flush);
    if (!flush->use_empty()) flush->replaceAllUsesWith(flush_denormal(F32(value)).value);
    flush->eraseFromParent();
  }
  for (llvm::Instruction& instruction : llvm::instructions(builder.function)) {
    if (is_arithmetic(&instruction) || compares_singles(&instruction)) keep_from_folding(instruction);
  }
}

}  // namespace gcnkit::lifter
