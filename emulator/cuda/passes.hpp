// The passes of `cuda`, which follow the lifter's. Each works on the current Builder's function, and codegen.cpp lists
// them in order.
#pragma once

#include "emulator/lifter/translation.hpp"

namespace gcnkit::cuda {

/// Replaces a loop that retries a compare-and-swap with the atomic that it stands for. Returns whether there was one.
bool replace_retry_loops(lifter::Primitives& primitives);

/// Gives loops a second form, for a wave in which the masks that they test are full. Returns whether there was one. The
/// function must be in loop-closed SSA form.
bool version_loops(lifter::Primitives& primitives);

/// Replaces a mask with a constant wherever a vote has found it full.
void fill_masks(const lifter::Primitives& primitives);

/// Gives each long `if` two more forms, for a wave in which only one half has lanes that take it.
void version_arms(lifter::Primitives& primitives);

/// Removes the branches past short code that does nothing without lanes. Returns whether there were any.
bool remove_short_skips(const lifter::Primitives& primitives);

/// Unrolls short loops, and keeps one poll in each. The function must be in loop-closed SSA form.
void unroll_short_loops(const lifter::Primitives& primitives);

/// Replaces each Primitive::matrix, with the tensor cores' instructions if the GPU and the product allow.
void lower_matrices(lifter::Translation& translation, const lifter::Source& source, int compute_capability);

/// Makes neighbours of the global accesses that can share a range check.
void batch_accesses(const lifter::Source& source, const lifter::Primitives& primitives);

/// Spells out each Primitive::meaning, and those of a compiler's idiom together.
void lower_meanings(lifter::Translation& translation, const lifter::Source& source);

/// Replaces the primitives with warp operations, PTX, and calls into the device library.
void lower_primitives(lifter::Translation& translation, const lifter::Source& source);

/// Where FloatMode::by_instruction holds, LLVM would drop the flush of a denormal constant and then fold a comparison.
void flush_constants();

/// Takes the place of the lifter's pass `flushes` where FloatMode::by_instruction holds.
void flush_in_instructions();

/// Where denormals are flushed, LLVM negates with an XOR, which ptxas cannot fold into the arithmetic that follows.
void keep_sign_modifiers();

/// LLVM finds that some conditions never hold, but does not know what that means for a vote on them.
void fold_votes();

/// PTX takes a float to 32 bits as GCN does, with saturation and NaN as 0. LLVM would add tests for both.
void trust_conversions();

/// Hides from NVIDIA's assembler, which the driver also runs, the patterns that it gets wrong in CUDA 13. No pass that
/// simplifies may run after this.
void work_around_ptxas_faults();

/// ptxas takes the negation of -32768 in 16 bits to be positive. LLVM's back end makes such negations of other
/// arithmetic, so they are rewritten in the text.
std::string without_short_negations(llvm::StringRef ptx);

/// Makes functions of the long blocks of arithmetic that nearly never run.
void outline_rare_blocks(lifter::Translation& translation);

/// Cuts a very long kernel into functions, which ptxas compiles apart.
void split_into_segments();

}  // namespace gcnkit::cuda
