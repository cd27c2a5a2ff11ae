#pragma once

#include <optional>
#include <string>
#include <vector>

#include <llvm/IR/Instructions.h>

#include "emulator/lifter/primitive.hpp"
#include "emulator/lifter/program.hpp"

namespace llvm {
class Loop;
}

namespace gcnkit::lifter {

/// A primitive, as a pass finds it in the IR: a call whose first operand is the number of its Site.
struct Placeholder {
  /// The start of the name of each function that a placeholder calls.
  static constexpr llvm::StringLiteral prefix = "gcn.";

  static std::optional<Placeholder> match(llvm::Value* value, const Primitives& primitives);
  /// The same, if it is that primitive.
  static std::optional<Placeholder> match(llvm::Value* value, const Primitives& primitives, Primitive primitive);
  /// All the placeholders, in the order of the blocks.
  static std::vector<Placeholder> all(llvm::Function& function, const Primitives& primitives);
  static std::vector<Placeholder> all(const llvm::Loop& loop, const Primitives& primitives);

  ir::Value operand(unsigned index) const { return call->getArgOperand(index + 1); }
  /// The operands of a Primitive::access.
  Access access() const;
  /// The operand that is Access::active.
  llvm::Use& active() const { return call->getArgOperandUse(5); }
  /// Erases the call.
  void replace_with(const ir::Values& results) const;

  llvm::CallInst* call;
  Site site;
};

/// The function's IR, with a comment after each placeholder that says what it is: "; release at wave.s:12".
std::string annotated_text(const llvm::Function& function, const Primitives& primitives, const Program& program);

}  // namespace gcnkit::lifter
