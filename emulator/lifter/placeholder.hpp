#pragma once

#include <optional>
#include <vector>

#include <llvm/IR/Instructions.h>

#include "emulator/lifter/primitive.hpp"

namespace llvm {
class Loop;
}

namespace gcnkit::lifter {

/// A primitive, as a pass finds it in the IR.
struct Placeholder {
  /// Of the names of the functions that they call.
  static constexpr llvm::StringLiteral prefix = "gcn.";

  static std::optional<Placeholder> match(llvm::Value* value, const Primitives& primitives);
  /// In the order of the function's blocks.
  static std::vector<Placeholder> all(llvm::Function& function, const Primitives& primitives);
  static std::vector<Placeholder> all(const llvm::Loop& loop, const Primitives& primitives);

  ir::Value operand(unsigned index) const { return call->getArgOperand(index + 1); }
  /// Of Primitive::access.
  Access access() const;
  /// Erases the call.
  void replace_with(const ir::Values& results) const;

  llvm::CallInst* call;
  Site site;
};

}  // namespace gcnkit::lifter
