#include "emulator/lifter/builder.hpp"

#include <array>
#include <utility>

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InlineAsm.h>

namespace gcnkit::lifter {
namespace {

thread_local Builder* current_builder = nullptr;

}  // namespace

Builder::Builder(llvm::Function& function, unsigned lanes)
    : IRBuilder(function.getContext()),
      function(function),
      lanes(lanes),
      outer_(std::exchange(current_builder, this)) {}

Builder::~Builder() { current_builder = outer_; }

Builder& Builder::current() { return *current_builder; }

llvm::Type* Builder::type(ir::Type type, bool per_lane) {
  const std::array<llvm::Type*, 8> types{getInt1Ty(),  getInt8Ty(), getInt16Ty(), getInt32Ty(),
                                         getInt64Ty(), getHalfTy(), getFloatTy(), getDoubleTy()};
  llvm::Type* element = types[static_cast<size_t>(type)];
  return per_lane ? llvm::FixedVectorType::get(element, lanes) : element;
}

llvm::Value* Builder::load_constant(llvm::Type* type, llvm::Value* address) {
  llvm::LoadInst* load = CreateLoad(type, address);
  load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(getContext(), {}));
  return load;
}

// LLVM's fence takes only reals, so integers pass through it as whole floats.
llvm::Value* Builder::opaque(llvm::Value* value) {
  llvm::Type* type = value->getType();
  if (type->isFPOrFPVectorTy()) return CreateArithmeticFence(value, type);
  const unsigned count = llvm::cast<llvm::FixedVectorType>(type)->getNumElements();
  const unsigned width = type->getScalarSizeInBits();
  if (count * width % 32 != 0) {
    llvm::Value* padded = CreateShuffleVector(value, llvm::createSequentialMask(0, count, -count % (32 / width)));
    return slice(opaque(padded), 0, count);
  }
  llvm::Type* reals = width == 64 ? llvm::FixedVectorType::get(getDoubleTy(), count)
                                  : llvm::FixedVectorType::get(getFloatTy(), count * width / 32);
  return CreateBitCast(opaque(CreateBitCast(value, reals)), type);
}

llvm::Value* Builder::slice(llvm::Value* vector, unsigned first, unsigned count) {
  return CreateShuffleVector(vector, llvm::createSequentialMask(first, count, 0));
}

llvm::CallInst* Builder::assembly(llvm::Type* result, const std::string& text, const std::string& constraints,
                                  const ir::Values& operands, Effects effects) {
  auto* type = llvm::FunctionType::get(result, types_of(operands), false);
  return CreateCall(llvm::InlineAsm::get(type, text, constraints, effects == Effects::some), operands);
}

llvm::SmallVector<llvm::Type*> types_of(const ir::Values& values) {
  return llvm::map_to_vector(values, std::mem_fn(&llvm::Value::getType));
}

void make_pure(llvm::Function& declaration) {
  declaration.setDoesNotThrow();
  declaration.setDoesNotAccessMemory();
  declaration.setWillReturn();
  declaration.setSpeculatable();
}

void insert_before(llvm::Instruction* instruction, const std::function<void()>& emit) {
  Builder& builder = Builder::current();
  llvm::BasicBlock* head = instruction->getParent();
  llvm::BasicBlock* tail = head->splitBasicBlock(instruction);
  head->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(head);
  emit();
  builder.CreateBr(tail);
}

}  // namespace gcnkit::lifter
