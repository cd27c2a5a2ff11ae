#pragma once

#include <string>

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>

#include "emulator/lifter/ir.hpp"

namespace gcnkit::lifter {

/// Where this thread's ir:: calls put their instructions, for as long as it lives. With it implicit, a row can mix
/// values and literals freely.
class Builder : public llvm::IRBuilder<> {
 public:
  Builder(llvm::Function& function, unsigned lanes);
  ~Builder();

  static Builder& current();

  llvm::Type* type(ir::Type type, bool per_lane = false);
  /// Loads what stays the same throughout a launch. LLVM may merge such loads, or repeat one and not spill it.
  llvm::Value* load_constant(llvm::Type* type, llvm::Value* address);
  /// The same real or vector, at no cost, but LLVM cannot see how it was made or use only a part of it.
  llvm::Value* opaque(llvm::Value* value);
  /// `count` elements of a vector, from `first` on.
  llvm::Value* slice(llvm::Value* vector, unsigned first, unsigned count);

  enum class Effects : uint8_t { none, some };
  /// The text and the constraints are in LLVM's syntax for inline assembly.
  llvm::CallInst* assembly(llvm::Type* result, const std::string& text, const std::string& constraints,
                           const ir::Values& operands, Effects effects);

  llvm::BasicBlock* new_block() { return llvm::BasicBlock::Create(getContext(), "", &function); }

  llvm::Function& function;
  const unsigned lanes;  ///< that one thread runs

 private:
  Builder* outer_;
};

llvm::SmallVector<llvm::Type*> types_of(const ir::Values& values);

/// Lets LLVM merge, move and drop its calls.
void make_pure(llvm::Function& declaration);

/// Runs `emit` with the builder just before an instruction, where it may add blocks.
void insert_before(llvm::Instruction* instruction, const std::function<void()>& emit);

}  // namespace gcnkit::lifter
