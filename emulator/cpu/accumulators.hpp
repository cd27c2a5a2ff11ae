#pragma once

#include <functional>

#include <llvm/IR/Instructions.h>

#include "emulator/lifter/matrix.hpp"

namespace gcnkit::cpu {

/// Emits the code that adds a call's A B to `sums`, which holds the items of its C one after the other.
/// With `may_wait`, nothing touches those sums until a later call of the same product in the block adds to them.
using AddProduct = std::function<void(const lifter::MatrixCall& call, llvm::Value* sums, bool may_wait)>;

/// Replaces each Primitive::matrix of the current Builder's function with a product that works in place, and leaves its
/// sums in memory from one to the next. `add` sees the calls of a block in their order.
void accumulate_in_memory(const lifter::Primitives& primitives, const AddProduct& add);

}  // namespace gcnkit::cpu
