// LLVM flushes all of a function's fp32 and fp16 denormals or none, but in PTX each instruction says for itself. That
// is what a kernel needs which flushes fp32, and also has halves or matrix products, whose denormals stay.
//
// The rows flush every operand and result with llvm.canonicalize. Where arithmetic has that on all sides, this pass
// puts one instruction that flushes in their place. The flushes that are left are dropped, if their value comes from
// such an instruction, or else spelt out.
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>

#include "emulator/cuda/passes.hpp"
#include "emulator/lifter/rows/real.hpp"

namespace gcnkit::cuda {
namespace {

using namespace lifter;

llvm::Intrinsic::ID intrinsic_of(const llvm::Value& value) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&value);
  return call != nullptr ? call->getIntrinsicID() : llvm::Intrinsic::not_intrinsic;
}

/// A difference is the sum with a negation.
llvm::Intrinsic::ID flushing_form_of(const llvm::Instruction& instruction) {
  namespace id = llvm::Intrinsic;
  if (!instruction.getType()->isFloatTy()) return id::not_intrinsic;
  switch (instruction.getOpcode()) {
    case llvm::Instruction::FAdd:
    case llvm::Instruction::FSub: return id::nvvm_add_rn_ftz_f;
    case llvm::Instruction::FMul: return id::nvvm_mul_rn_ftz_f;
    default: break;
  }
  if (intrinsic_of(instruction) == id::fma) return id::nvvm_fma_rn_ftz_f;
  return id::not_intrinsic;
}

bool cannot_be_denormal(llvm::Value* value, unsigned depth = 4) {
  namespace id = llvm::Intrinsic;
  if (const auto* constant = llvm::dyn_cast<llvm::ConstantFP>(value)) return !constant->getValueAPF().isDenormal();
  const id::ID called = intrinsic_of(*value);
  if (llvm::isa<llvm::SIToFPInst, llvm::UIToFPInst>(value) ||
      llvm::is_contained(
          std::array<id::ID, 4>{id::canonicalize, id::nvvm_add_rn_ftz_f, id::nvvm_mul_rn_ftz_f, id::nvvm_fma_rn_ftz_f},
          called)) {
    return true;
  }
  const bool copies = llvm::isa<llvm::SelectInst, llvm::UnaryOperator>(value) ||
                      llvm::is_contained({id::fabs, id::minimumnum, id::maximumnum}, called);
  return copies && depth != 0 && llvm::all_of(llvm::cast<llvm::User>(value)->operands(), [&](llvm::Value* operand) {
           return !operand->getType()->isFloatTy() || cannot_be_denormal(operand, depth - 1);
         });
}

/// The operand as an instruction that flushes may take it.
llvm::Value* unflushed(llvm::Value* operand) {
  using namespace llvm::PatternMatch;
  Builder& builder = Builder::current();
  llvm::Value* inner = nullptr;
  if (match(operand, m_FNeg(m_Value(inner)))) return builder.CreateFNeg(unflushed(inner));
  return ir::is_flush(operand) ? llvm::cast<llvm::User>(operand)->getOperand(0) : operand;
}

llvm::Value* flushed_by_sum(llvm::Value* value) {
  return Builder::current().CreateIntrinsic(llvm::Intrinsic::nvvm_add_rn_ftz_f, {value, F32(-0.0F).value});
}

/// LLVM drops the flushes before a comparison, which it takes to flush by itself. Against a normal number, a denormal
/// and a zero compare alike.
void flush_operands(llvm::FCmpInst& comparison) {
  const auto is_normal = [](llvm::Value* operand) {
    const auto* constant = llvm::dyn_cast<llvm::ConstantFP>(operand);
    return constant != nullptr && !constant->isZero() && !constant->getValueAPF().isDenormal();
  };
  if (!comparison.getOperand(0)->getType()->isFloatTy() || llvm::any_of(comparison.operand_values(), is_normal)) return;
  Builder::current().SetInsertPoint(&comparison);
  for (llvm::Use& operand : comparison.operands()) {
    if (!cannot_be_denormal(operand)) operand = flushed_by_sum(operand);
  }
}

/// Adding -0 takes one instruction, but makes a signalling NaN quiet. A row can tell only by testing the bits.
llvm::Value* spelt_out(llvm::Instruction& flush) {
  const auto tests_bits = [](llvm::User* user) {
    return llvm::isa<llvm::BitCastInst>(user) && llvm::any_of(user->users(), [](llvm::User* next) {
             return llvm::isa<llvm::BinaryOperator, llvm::ICmpInst>(next);
           });
  };
  const F32 value(flush.getOperand(0));
  if (llvm::any_of(flush.users(), tests_bits)) return flush_denormal(value).value;
  return flushed_by_sum(value.value);
}

}  // namespace

void flush_constants() {
  for (llvm::Instruction& flush : llvm::instructions(Builder::current().function)) {
    if (!ir::is_flush(&flush)) continue;
    const auto* constant = llvm::dyn_cast<llvm::ConstantFP>(ir::unspread(flush.getOperand(0)));
    if (constant == nullptr || !constant->getValueAPF().isDenormal()) continue;
    flush.replaceAllUsesWith(llvm::ConstantFP::getZero(flush.getType(), constant->isNegative()));
  }
}

void flush_in_instructions() {
  Builder& builder = Builder::current();
  std::vector<llvm::Instruction*> flushes;
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(builder.function))) {
    if (ir::is_flush(&instruction)) flushes.push_back(&instruction);
    if (auto* comparison = llvm::dyn_cast<llvm::FCmpInst>(&instruction)) flush_operands(*comparison);
    const llvm::Intrinsic::ID form = flushing_form_of(instruction);
    if (form == llvm::Intrinsic::not_intrinsic || !llvm::all_of(instruction.users(), ir::is_flush)) continue;
    ir::Values operands(instruction.value_op_begin(), instruction.value_op_end());
    if (llvm::isa<llvm::CallInst>(instruction)) operands.pop_back();
    if (!llvm::all_of(operands, [](llvm::Value* operand) { return cannot_be_denormal(operand); })) continue;
    builder.SetInsertPoint(&instruction);
    llvm::transform(operands, operands.begin(), unflushed);
    if (instruction.getOpcode() == llvm::Instruction::FSub) operands[1] = builder.CreateFNeg(operands[1]);
    instruction.replaceAllUsesWith(builder.CreateIntrinsic(form, operands));
    instruction.eraseFromParent();
  }
  for (llvm::Instruction* flush : flushes) {
    llvm::Value* value = flush->getOperand(0);
    builder.SetInsertPoint(flush);
    if (!flush->use_empty()) flush->replaceAllUsesWith(cannot_be_denormal(value) ? value : spelt_out(*flush));
    flush->eraseFromParent();
  }
}

}  // namespace gcnkit::cuda
