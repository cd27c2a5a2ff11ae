// The passes of `cuda`, which follow the lifter's. Each works on the current Builder's function, and codegen.cpp lists
// them in order.
#pragma once

#include "emulator/lifter/translation.hpp"

namespace gcnkit::cuda {

/// Removes the branches past short code that does nothing without lanes.
void remove_short_skips(const lifter::Primitives& primitives);

/// Unrolls short loops, and keeps one poll in each. The function must be in loop-closed SSA form.
void unroll_short_loops(const lifter::Primitives& primitives);

/// Replaces each Primitive::matrix, with the tensor cores' instructions if the GPU and the product allow.
void lower_matrices(lifter::Translation& translation, const lifter::Source& source, int compute_capability);

/// Makes neighbours of the global accesses that can share a range check.
void batch_accesses(const lifter::Source& source, const lifter::Primitives& primitives);

/// Replaces the primitives with warp operations, PTX, and calls into the device library.
void lower_primitives(lifter::Translation& translation, const lifter::Source& source);

/// Takes the place of the lifter's pass `flushes` where FloatMode::by_instruction holds.
void flush_in_instructions();

/// Where denormals are flushed, LLVM negates with an XOR, which ptxas cannot fold into the arithmetic that follows.
void keep_sign_modifiers();

/// LLVM finds that some conditions never hold, but does not know what that means for a vote on them.
void fold_votes();

/// PTX takes a float to 32 bits as GCN does, with saturation and NaN as 0. LLVM would add tests for both.
void trust_conversions();

/// Hides from NVIDIA's assembler, which the driver also runs, the patterns that it gets wrong in CUDA 13. No pass may
/// run after this.
void work_around_ptxas_faults();

}  // namespace gcnkit::cuda
