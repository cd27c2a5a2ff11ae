// Takes out of the vectors what is the same in all their lanes.
//
// A kernel does much of that in VGPRs, since the scalar unit has no reals. The reciprocal by which a compiler divides
// is an example. So whatever is made lane by lane from broadcast scalars is done once, and its result is broadcast.
// What all lanes load from one address is such a scalar too.
//
// A loop that advances a vector of addresses adds the same to each lane. Carried as a vector, that costs up to eight
// registers and as many additions a turn, only for the sake of an access that may fail its check. So such an induction
// variable becomes its first value plus a scalar that counts from 0. The sum is dead code where the addresses are
// affine, and where they are not, it shows that each lane walks through memory.
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "emulator/cpu/linear_form.hpp"
#include "emulator/cpu/passes.hpp"
#include "emulator/lifter/passes/passes.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

bool holds_integers(llvm::Value* value) {
  return ir::is_vector(value) && value->getType()->isIntOrIntVectorTy() && !value->getType()->isIntOrIntVectorTy(1);
}

/// Whether each lane of its result comes from the same lane of operands that have one element a lane.
bool works_on_lanes(const llvm::Instruction& instruction) {
  const auto has_lanes = [](const llvm::Value* value) {
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
    return vector != nullptr && vector->getNumElements() == wave_size;
  };
  return is_lanewise(instruction) && has_lanes(&instruction) &&
         (!instruction.isCast() || has_lanes(instruction.getOperand(0)));
}

/// The same on scalars, where the builder is.
llvm::Value* scalar_copy(llvm::Instruction& instruction) {
  Builder& builder = Builder::current();
  llvm::Type* type = instruction.getType()->getScalarType();
  if (auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) {
    return builder.CreateIntrinsic(type, call->getIntrinsicID(), llvm::map_to_vector(call->args(), ir::unspread));
  }
  llvm::Instruction* scalar = instruction.clone();
  scalar->mutateType(type);
  for (llvm::Use& operand : scalar->operands()) operand = ir::unspread(operand);
  return builder.Insert(scalar);
}

/// Where all lanes load from one address, each takes what the first that is on has loaded.
void broadcast_load(const Placeholder& load) {
  Builder& builder = Builder::current();
  const Access access = load.access();
  if (access.kind.scalar || access.kind.writes() || llvm::getSplatValue(access.offset) == nullptr) return;
  builder.SetInsertPoint(load.call);
  const U64 lanes(builder.CreateBitCast(access.active.value, builder.getInt64Ty()));
  const U64 first = intrinsic<ir::Function::trailing_zeros>(lanes) % wave_size;
  const ir::Values dwords =
      ir::is_vector(load.call) ? ir::Values{load.call} : ir::Values(load.call->user_begin(), load.call->user_end());
  for (ir::Value dword : dwords) {
    const auto uses = llvm::to_vector(llvm::make_pointer_range(dword->uses()));
    builder.SetInsertPoint(llvm::cast<llvm::Instruction>(dword)->getNextNode());
    ir::Value same = ir::spread(builder.CreateExtractElement(dword, first.value));
    for (llvm::Use* use : uses) use->set(same);
  }
}

/// With `primitives`, loads are taken too.
void scalarise_arithmetic(const Primitives* primitives) {
  Builder& builder = Builder::current();
  for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&builder.function)) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(*block)) {
      const auto call = primitives != nullptr ? Placeholder::match(&instruction, *primitives) : std::nullopt;
      if (call && call->site.primitive == Primitive::access) broadcast_load(*call);
      if (!works_on_lanes(instruction) || !llvm::all_of(instruction.operands(), ir::is_uniform)) continue;
      builder.SetInsertPoint(&instruction);
      instruction.replaceAllUsesWith(ir::spread(scalar_copy(instruction)));
      instruction.eraseFromParent();
    }
  }
}

void scalarise_induction(llvm::PHINode& phi, llvm::BasicBlock* before, llvm::BasicBlock* latch) {
  const LinearForm next = LinearForm::of(phi.getIncomingValueForBlock(latch));
  const auto is_step = [&](const auto& term) { return term.first == &phi || !ir::is_vector(term.first); };
  if (next.terms.lookup(&phi) != 1 || !llvm::all_of(next.terms, is_step)) return;

  Builder& builder = Builder::current();
  llvm::Type* type = phi.getType()->getScalarType();
  const auto number = [&](uint64_t bits) { return builder.CreateTrunc(U64(bits).value, type); };
  builder.SetInsertPoint(&phi);
  llvm::PHINode* moved = builder.CreatePHI(type, 2);
  builder.SetInsertPoint(latch->getTerminator());
  llvm::Value* step = number(next.constant);
  for (const auto& [term, factor] : next.terms) {
    if (term != &phi) step = builder.CreateAdd(step, builder.CreateMul(term, number(factor)));
  }
  moved->addIncoming(number(0), before);
  moved->addIncoming(builder.CreateAdd(moved, step), latch);
  builder.SetInsertPoint(phi.getParent()->getFirstInsertionPt());
  phi.replaceAllUsesWith(builder.CreateAdd(phi.getIncomingValueForBlock(before), ir::spread(moved)));
  phi.eraseFromParent();
}

/// The mask whose lack of lanes sends a block's branch to `target`, or null.
ir::Value mask_skipped_to(llvm::BasicBlock& block, llvm::BasicBlock* target, const Primitives& primitives) {
  using namespace llvm::PatternMatch;
  ir::Value condition = nullptr;
  if (!match(block.getTerminator(), m_Br(m_Not(m_Value(condition)), m_SpecificBB(target), m_BasicBlock())) &&
      !match(block.getTerminator(), m_Br(m_Value(condition), m_BasicBlock(), m_SpecificBB(target)))) {
    return nullptr;
  }
  const auto vote = Placeholder::match(condition, primitives, Primitive::any);
  return vote ? vote->operand(0) : nullptr;
}

}  // namespace

// Waiting loops are left alone, since one that seems to count is never found idle.
void hoist_skipped_steps(const Primitives& primitives) {
  using namespace llvm::PatternMatch;
  Builder& builder = Builder::current();
  const auto watches = [](const Placeholder& call) { return call.site.watches; };
  if (llvm::any_of(Placeholder::all(builder.function, primitives), watches)) return;
  const llvm::DominatorTree dominators(builder.function);
  for (llvm::BasicBlock* join : llvm::ReversePostOrderTraversal(&builder.function)) {
    if (!join->hasNPredecessors(2)) continue;
    llvm::BasicBlock* head = dominators.getNode(join)->getIDom()->getBlock();
    ir::Value mask = mask_skipped_to(*head, join, primitives);
    if (mask == nullptr) continue;
    builder.SetInsertPoint(head->getTerminator());
    for (llvm::PHINode& phi : llvm::make_early_inc_range(join->phis())) {
      ir::Value old = phi.getIncomingValueForBlock(head), step = nullptr;
      if (!match(phi.getIncomingValue(phi.getIncomingBlock(0) == head ? 1 : 0),
                 m_Select(m_Specific(mask), m_c_Add(m_Specific(old), m_Value(step)), m_Specific(old)))) {
        continue;
      }
      step = llvm::getSplatValue(step);
      if (step == nullptr || !dominators.dominates(step, head->getTerminator())) continue;
      phi.replaceAllUsesWith(ir::select(mask, ir::binary(ir::Binary::add, old, step), old));
      phi.eraseFromParent();
    }
  }
}

void scalarise_uniform_values(const Primitives& primitives) {
  scalarise_arithmetic(nullptr);
  const llvm::DominatorTree dominators(Builder::current().function);
  const llvm::LoopInfo loops(dominators);
  // Once an inner loop's variable is a sum, the outer loop's that it continues may be an induction variable too.
  const auto outer_first = loops.getLoopsInPreorder();
  for (const llvm::Loop* loop : llvm::reverse(outer_first)) {
    llvm::BasicBlock* before = nullptr;
    llvm::BasicBlock* latch = nullptr;
    if (!loop->getIncomingAndBackEdge(before, latch)) continue;
    for (llvm::PHINode& phi : llvm::make_early_inc_range(loop->getHeader()->phis())) {
      if (holds_integers(&phi)) scalarise_induction(phi, before, latch);
    }
  }
  scalarise_arithmetic(&primitives);
}

}  // namespace gcnkit::cpu
