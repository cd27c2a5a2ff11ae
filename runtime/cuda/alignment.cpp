#include "runtime/cuda/alignment.hpp"

#include <algorithm>
#include <bit>

#include <llvm/ADT/DenseMap.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>

namespace gcnkit::cuda {
namespace {

using llvm::Instruction;

/// Assumes the claim for a value that it is already proving: if every way into a loop holds, so does the loop.
class Prover {
 public:
  bool proves(llvm::Value* value, int zeros) {
    if (zeros <= 0) return true;
    if (llvm::Value* uniform = value->getType()->isVectorTy() ? llvm::getSplatValue(value) : nullptr) value = uniform;
    if (const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(value))
      return static_cast<int>(constant->getValue().countr_zero()) >= zeros;
    auto* instruction = llvm::dyn_cast<Instruction>(value);
    if (instruction == nullptr || ++effort_ > most_effort) return false;
    if (assumed_.lookup(value) >= zeros) return true;
    const int before = std::exchange(assumed_[value], zeros);
    const bool holds = follows(*instruction, zeros);
    assumed_[value] = before;
    return holds;
  }

 private:
  static constexpr unsigned most_effort = 400;

  bool follows(Instruction& instruction, int zeros) {
    const auto operand = [&](unsigned index, int less = 0) {
      return proves(instruction.getOperand(index), zeros - less);
    };
    const auto constant = [&](unsigned index) { return lifter::ir::known(instruction.getOperand(index)); };
    const auto factor_zeros = [&](unsigned index) { return std::countr_zero(constant(index).value_or(1)); };
    switch (instruction.getOpcode()) {
      case Instruction::Trunc:
      case Instruction::ZExt:
      case Instruction::SExt: return operand(0);
      case Instruction::Add:
      case Instruction::Sub:
      case Instruction::Or:
      case Instruction::Xor: return operand(0) && operand(1);
      case Instruction::And: return operand(1) || operand(0);
      case Instruction::Mul: return operand(0, factor_zeros(1)) || operand(1, factor_zeros(0));
      case Instruction::Shl: return operand(0, static_cast<int>(constant(1).value_or(0)));
      case Instruction::LShr:
      case Instruction::AShr: return constant(1) && operand(0, -static_cast<int>(*constant(1)));
      case Instruction::Select: return operand(1) && operand(2);
      case Instruction::PHI: return llvm::all_of(llvm::seq(instruction.getNumOperands()), operand);
      default: return false;
    }
  }

  llvm::DenseMap<llvm::Value*, int> assumed_;
  unsigned effort_ = 0;
};

}  // namespace

bool is_multiple_of(lifter::ir::Value value, unsigned unit) { return Prover().proves(value, std::countr_zero(unit)); }

}  // namespace gcnkit::cuda
