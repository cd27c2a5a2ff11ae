// A product of few terms spends longer loading and storing its sums than multiplying. So where nothing else in a loop
// touches the sums, the loop only queues its tables of factors. Every few turns, and on each way out, each product then
// adds all that is queued. The terms come in the same order, so the sums are the same.
#pragma once

#include <functional>
#include <span>

#include <llvm/IR/Instructions.h>

#include "emulator/lifter/matrix.hpp"

namespace gcnkit::cpu {

/// A call whose arguments are the tables of A and B, once or more, and then the sums.
struct ProductCall {
  llvm::CallInst* call;
  lifter::MatrixProduct product;
  /// Its sums may stay in registers from one product to the next, and its block fills each table once.
  bool may_wait;
};

/// Emits a call of what emit_product() makes.
using MultiplyTurns = std::function<void(const lifter::MatrixProduct& product, const lifter::ir::Values& tables,
                                         llvm::Value* sums, lifter::U32 turns)>;

/// `calls` are all those of the current Builder's function.
void defer_products(std::span<const ProductCall> calls, const MultiplyTurns& multiply);

}  // namespace gcnkit::cpu
