#pragma once

#include <functional>

#include "emulator/lifter/matrix.hpp"

namespace gcnkit::cpu {

/// Emits the code that adds a call's A B to the dwords at `sums`, which lie one after the other and hold its C.
using AddProduct = std::function<void(const lifter::MatrixCall& call, llvm::Value* sums)>;

/// Replaces each Primitive::matrix of the current Builder's function with a product that works in place, and leaves its
/// sums in memory from one to the next. `add` sees the calls of a block in their order.
void accumulate_in_memory(const lifter::Primitives& primitives, const AddProduct& add);

}  // namespace gcnkit::cpu
