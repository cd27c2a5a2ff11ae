// Changes to lowered IR that LLVM does not make by itself.
#pragma once

#include <llvm/IR/Function.h>

namespace gcnkit::cuda {

/// Where denormals are flushed, LLVM negates with an XOR, which ptxas cannot fold into the arithmetic that follows.
void keep_sign_modifiers(llvm::Function& function);

/// LLVM finds that some conditions never hold, but does not know what that means for a vote on them.
void fold_votes(llvm::Function& function);

/// PTX takes a float to 32 bits as GCN does, with saturation and NaN as 0. LLVM would add tests for both.
void trust_conversions(llvm::Function& function);

}  // namespace gcnkit::cuda
