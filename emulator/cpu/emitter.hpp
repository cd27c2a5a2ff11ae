#pragma once

#include <cstddef>

#include "emulator/cpu/context.hpp"
#include "emulator/lifter/builder.hpp"
#include "emulator/lifter/value.hpp"

namespace gcnkit::cpu {

/// The alignment of the vectors in the WorkerContext, and of those that a function keeps in its frame.
inline constexpr llvm::Align cache_line = llvm::Align::Constant<line_bytes>();

/// Such memory, in the frame of the current Builder's function.
llvm::AllocaInst* reserve_aligned(size_t bytes);

/// How compiled code reaches its WorkerContext.
class Emitter {
 public:
  llvm::Value* field(size_t offset) { return builder.CreateConstGEP1_64(builder.getInt8Ty(), context_, offset); }

  template <class V>
  V load(size_t offset) {
    return V(builder.CreateLoad(builder.type(lifter::type_of<typename V::Scalar>()), field(offset)));
  }

  /// Loads a field that describes the wave. It is read first, before another wave can overwrite it.
  template <class V>
  V load_at_start(size_t offset) {
    const llvm::IRBuilderBase::InsertPointGuard guard(builder);
    llvm::BasicBlock& entry = builder.function.getEntryBlock();
    builder.SetInsertPoint(&entry, entry.begin());  // which may be empty
    return load<V>(offset);
  }

  lifter::U64 ballot(lifter::Bit lanes) {
    return lifter::U64(builder.CreateBitCast(lanes.value, builder.getInt64Ty()));
  }

  /// `member` is an offset into Callbacks. The context is passed first.
  llvm::Value* call(size_t member, llvm::Type* result, lifter::ir::Values arguments) {
    arguments.insert(arguments.begin(), context_);
    return call_without_context(member, result, arguments);
  }

  /// As call(), but through a function that saves every register, which is slow. The code around it then need not spill
  /// any, and LLVM's register allocator takes no time over it.
  llvm::Value* call_seldom(size_t member, llvm::Type* result, lifter::ir::Values arguments);

  llvm::Value* call_without_context(size_t member, llvm::Type* result, const lifter::ir::Values& arguments) {
    llvm::Value* callee = builder.CreateLoad(builder.getPtrTy(), field(offsetof(WorkerContext, callbacks) + member));
    return builder.CreateCall(llvm::FunctionType::get(result, lifter::types_of(arguments), false), callee, arguments);
  }

  lifter::Builder& builder = lifter::Builder::current();

 private:
  llvm::Value* context_ = builder.function.getArg(0);
};

}  // namespace gcnkit::cpu
