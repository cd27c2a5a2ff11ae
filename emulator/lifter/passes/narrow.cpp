// On gfx9, compilers write a 32-bit a * b + c as v_mad_u64_u32, with whatever lies beside c as its upper half. That
// half would hide the pattern of an address from the devices, which look before LLVM has removed it.
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include "emulator/lifter/passes/passes.hpp"

namespace gcnkit::lifter {
namespace {

U32 low_half(ir::Value whole, unsigned depth) {
  using namespace llvm::PatternMatch;
  whole = ir::unspread(whole);
  ir::Value a = nullptr;
  ir::Value b = nullptr;
  if (match(whole, m_ZExtOrSExt(m_Value(a))) && a->getType()->isIntOrIntVectorTy(32)) return U32(a);
  if (match(whole, m_c_Or(m_Shl(m_Value(), m_SpecificInt(32)), m_Value(a)))) return low_half(a, depth);
  if (depth == 0 || !(match(whole, m_Add(m_Value(a), m_Value(b))) || match(whole, m_Mul(m_Value(a), m_Value(b))))) {
    return low(U64(whole));
  }
  const U32 first = low_half(a, depth - 1);
  const U32 second = low_half(b, depth - 1);
  return llvm::isa<llvm::MulOperator>(whole) ? first * second : first + second;
}

}  // namespace

void narrow_sums() {
  constexpr unsigned most_depth = 4;
  Builder& builder = Builder::current();
  for (llvm::Instruction& instruction : llvm::instructions(builder.function)) {
    if (!llvm::isa<llvm::TruncInst>(instruction) || !ir::is_vector(&instruction) ||
        !instruction.getType()->isIntOrIntVectorTy(32)) {
      continue;
    }
    ir::Value whole = instruction.getOperand(0);
    if (!llvm::isa<llvm::AddOperator>(whole) || !whole->hasOneUse()) continue;
    builder.SetInsertPoint(&instruction);
    instruction.replaceAllUsesWith(ir::spread(low_half(whole, most_depth).value));
  }
}

}  // namespace gcnkit::lifter
