// The code of a matrix product on the host. It has two steps, so that a factor which several products share is decoded
// once. *Staging* turns a factor's dwords into a table of numbers in the type of the sums, with a row for each k and a
// column for each line. The product then reads two such tables.
#pragma once

#include <cstddef>

#include "emulator/lifter/matrix.hpp"

namespace gcnkit::cpu {

size_t staged_bytes(const lifter::MatrixProduct& product, lifter::Side side);

/// Emits the staging of a factor, whose dwords are followed by its annex.
void emit_staging(const lifter::MatrixProduct& product, lifter::Side side, const lifter::ir::Values& factor,
                  llvm::Value* table);

/// Emits the loops that add products to the items at `sums`. `tables` has A and B of each in turn; a scaled product
/// comes alone. The current Builder's lanes are those of one of the host's vectors. Each table is followed by those of
/// the later turns, of which there are none if the product is scaled or sparse.
void emit_product(const lifter::MatrixProduct& product, const lifter::ir::Values& tables, llvm::Value* sums,
                  lifter::U32 turns);

/// Emits one product with an MI300X's rounding. The Builder's lanes must be no more than the columns of a block.
void emit_mi300x_product(const lifter::MatrixProduct& product, llvm::Value* a, llvm::Value* b, llvm::Value* sums);

}  // namespace gcnkit::cpu
