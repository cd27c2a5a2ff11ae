// The passes of `cpu`, which follow the lifter's. Each works on the current Builder's function, and codegen.cpp lists
// them in order.
#pragma once

#include "emulator/lifter/translation.hpp"

namespace gcnkit::cpu {

/// What the host does quickly.
struct VectorFeatures {
  bool masks_bytes;  ///< A store can have a mask bit for each byte.
  bool gathers;      ///< There are gathers.
  bool exact_reals;  ///< as in Primitives::expect_exact_reals()
};

/// A kernel branches past the step of a counter when no lane takes it. This does the step before that branch, under its
/// mask, so that the passes that follow see an induction variable.
void hoist_skipped_steps(const lifter::Primitives& primitives);

/// Does with scalars the arithmetic and the loads that are the same in every lane, and the steps of induction
/// variables.
void scalarise_uniform_values(const lifter::Primitives& primitives);

/// Replaces each Primitive::matrix with calls of functions that it adds to the module.
void lower_matrices(const lifter::Primitives& primitives, const llvm::TargetMachine& machine,
                    const lifter::Shape& shape);

/// Replaces the primitives with vector code and calls into the worker. A handler, which serves many instructions, gives
/// the way to find their `pc`, and leaves its accesses to the worker.
void lower_primitives(const lifter::Primitives& primitives, const lifter::Source& source, lifter::FloatMode mode,
                      VectorFeatures vectors, lifter::I32 (*pc)() = nullptr);

/// The code of a Primitive::real_part.
llvm::Value* avx512_real_part(lifter::RealPart part, llvm::Value* real, llvm::Value* exponent);

/// Does in dwords the constant shifts of 64-bit values that come as halves and go on as halves.
void split_shifts();
/// Multiplies dwords to 64 bits as x86 does it, the even lanes and then the odd ones.
void split_products();
/// Takes the halves of 64-bit values with shuffles.
void split_qwords();

/// Cuts long blocks into pieces, over which LLVM's back end takes a time in proportion to their number.
void cut_long_blocks();

/// x86 has vector conversions to integers, but LLVM does the saturating ones a lane at a time.
void expand_conversions();

/// Gives each part of a likely conjunction, such as a range check, a branch of its own. LLVM would mostly set a byte
/// for each, and combine those.
void split_checks();

/// Without AVX-512 there is no register for a lane mask, and LLVM would pass one from block to block as 64 scalars.
/// This passes it as a vector of bytes.
void widen_masks();

/// Hides from LLVM 22's x86 back end the patterns that it gets wrong. No pass may run after this.
void work_around_x86_faults();

}  // namespace gcnkit::cpu
