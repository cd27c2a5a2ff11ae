#include "emulator/cuda/empty_mask.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/PatternMatch.h>

namespace gcnkit::cuda {

using namespace lifter;

std::optional<VoteBranch> VoteBranch::ending(llvm::BasicBlock& block, const Primitives& primitives) {
  using namespace llvm::PatternMatch;
  auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
  if (branch == nullptr || !branch->isConditional()) return {};
  ir::Value condition = branch->getCondition();
  const bool is_negated = match(branch->getCondition(), m_Not(m_Value(condition)));
  const auto vote = Placeholder::match(is_negated ? condition : branch->getCondition(), primitives, Primitive::any);
  if (!vote) return {};
  return VoteBranch{branch, vote->call, vote->operand(0), branch->getSuccessor(is_negated ? 1 : 0),
                    branch->getSuccessor(is_negated ? 0 : 1)};
}

void VoteBranch::assume_any() const {
  branch->setCondition(llvm::ConstantInt::getBool(branch->getContext(), branch->getSuccessor(0) == if_any));
}

EmptyMask::EmptyMask(ir::Value mask, const Primitives& primitives) : primitives_(primitives), empty_(formula(mask)) {}

Bdd EmptyMask::formula(ir::Value mask, unsigned depth) {
  if (const auto bit = ir::known(mask)) return *bit != 0 ? BddTable::always : BddTable::never;
  if (const auto known = formulas_.find(mask); known != formulas_.end()) return known->second;
  const auto* logic = llvm::dyn_cast<llvm::Instruction>(mask);
  const auto operand = [&](unsigned index) { return formula(logic->getOperand(index), depth - 1); };
  const auto derive = [&] {
    if (logic == nullptr || depth == 0) return bdds_.new_variable();
    if (const auto result = bdds_.of_logic(logic->getOpcode(), operand)) return *result;
    // A mask that only loses lanes round a loop stays within its start.
    for (unsigned back = 0; llvm::isa<llvm::PHINode>(logic) && logic->getNumOperands() == 2 && back < 2; ++back) {
      if (!ir::is_subset(logic->getOperand(back), mask)) continue;
      const Bdd start = operand(1 - back);
      return bdds_.ite(bdds_.new_variable(), start, BddTable::never);
    }
    return bdds_.new_variable();
  };
  const Bdd result = derive();
  return formulas_[mask] = result;
}

void EmptyMask::substitute(ir::Value phi, ir::Value operand) {
  const Bdd result = formula(operand);
  formulas_[phi] = result;
}

bool EmptyMask::is_impossible(Bdd formula) { return bdds_.implies(formula, empty_); }

bool EmptyMask::is_empty(ir::Value mask) { return is_impossible(formula(mask)); }

ir::Value EmptyMask::unwritten(ir::Value value) {
  using namespace llvm::PatternMatch;
  auto* select = llvm::dyn_cast<llvm::SelectInst>(value);
  for (; select != nullptr && is_empty(select->getCondition()); select = llvm::dyn_cast<llvm::SelectInst>(value)) {
    value = select->getFalseValue();
  }
  const auto halves = ir::halves_of(value);
  ir::Value whole = nullptr;
  const bool is_rejoined = halves && match(unwritten((*halves)[0]), m_Trunc(m_Value(whole))) &&
                           whole->getType() == value->getType() &&
                           match(unwritten((*halves)[1]), m_Trunc(m_LShr(m_Specific(whole), m_SpecificInt(32))));
  return is_rejoined ? unwritten(whole) : value;
}

bool EmptyMask::are_equal(ir::Value a, ir::Value b) {
  if (!a->getType()->isIntOrIntVectorTy(1)) return unwritten(a) == unwritten(b);
  return is_impossible(bdds_.ite(formula(a), bdds_.negate(formula(b)), formula(b)));
}

bool EmptyMask::is_harmless(llvm::BasicBlock& block, llvm::ArrayRef<llvm::Instruction*> excused) {
  return llvm::all_of(block, [&](llvm::Instruction& instruction) {
    if (llvm::is_contained(excused, &instruction)) return true;
    const auto call = Placeholder::match(&instruction, primitives_);
    if (!call) {
      return llvm::isa<llvm::PHINode, llvm::BranchInst>(instruction) ||
             llvm::isSafeToSpeculativelyExecute(&instruction);
    }
    const Primitive primitive = call->site.primitive;
    return primitive == Primitive::access ? is_empty(call->access().active.value) : is_pure(primitive);
  });
}

unsigned cost_of(const llvm::BasicBlock& block, const Primitives& primitives) {
  constexpr unsigned cost_of_meaning = 4;
  unsigned cost = 0;
  for (llvm::Instruction& each : const_cast<llvm::BasicBlock&>(block)) {
    const bool moves_a_half = ir::halves_of(&each) || (each.isShift() && ir::known(each.getOperand(1)) == 32);
    if (moves_a_half || ir::is_flush(&each) ||
        llvm::isa<llvm::BitCastInst, llvm::ZExtInst, llvm::SExtInst, llvm::TruncInst, llvm::InsertElementInst,
                  llvm::ShuffleVectorInst, llvm::ExtractValueInst, llvm::SelectInst, llvm::PHINode>(each)) {
      continue;
    }
    const auto call = Placeholder::match(&each, primitives);
    cost += call && call->site.primitive == Primitive::meaning ? cost_of_meaning : 1;
  }
  return cost;
}

unsigned cost_of(const llvm::Loop& loop, const Primitives& primitives) {
  unsigned cost = 0;
  for (const llvm::BasicBlock* block : loop.blocks()) cost += cost_of(*block, primitives);
  return cost;
}

}  // namespace gcnkit::cuda
