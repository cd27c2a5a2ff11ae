// A kernel branches past the code of an `if` when no lane takes it. On a warp that test is a vote, and the branch keeps
// the code apart from its neighbours, so short code is quicker if it always runs. That is right if the code does
// nothing without lanes: it has no effect, and leaves each register as the branch would have.
//
// A scalar load runs whatever EXEC is, and might fault, so the vote becomes its predicate.
//
// One difference is let pass. In a loop, the skipped code may advance a scalar, such as the count of turns. If the loop
// ends whenever no lane takes the `if`, and only the next turn reads that scalar, then its value does not matter.
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

#include "emulator/cuda/empty_mask.hpp"
#include "emulator/cuda/passes.hpp"

namespace gcnkit::cuda {
namespace {

using namespace lifter;

/// Global loads gain most, since they can then be issued together. Other accesses are often the work of a few waves.
bool pays_to_run_always(llvm::BasicBlock& block, const Primitives& primitives) {
  constexpr unsigned most_cost = 20;
  return cost_of(block, primitives) <= most_cost && llvm::all_of(block, [&](llvm::Instruction& instruction) {
           const auto call = Placeholder::match(&instruction, primitives);
           return !call || is_pure(call->site.primitive) ||
                  (call->site.access.space == Space::global && !call->site.access.writes());
         });
}

llvm::SmallVector<llvm::Instruction*> plain_scalar_loads(llvm::BasicBlock& block, const Primitives& primitives) {
  return llvm::filter_to_vector(llvm::make_pointer_range(block), [&](llvm::Instruction* each) {
    const auto call = Placeholder::match(each, primitives, Primitive::access);
    if (!call) return false;
    const AccessKind kind = call->site.access;
    return kind.scalar && !kind.writes() && !kind.coherent && !call->site.watches;
  });
}

/// Whether only phis read the value, or its halves, and only on the edge from that block.
bool is_read_only_from(const llvm::BasicBlock& block, const llvm::Value& value) {
  return llvm::all_of(value.uses(), [&](const llvm::Use& use) {
    const auto* phi = llvm::dyn_cast<llvm::PHINode>(use.getUser());
    if (phi != nullptr) return phi->getIncomingBlock(use) == &block;
    return llvm::isa<llvm::TruncInst, llvm::LShrOperator>(use.getUser()) && is_read_only_from(block, *use.getUser());
  });
}

bool is_needless(const VoteBranch& skip, const Primitives& primitives) {
  llvm::BasicBlock* head = skip.branch->getParent();
  llvm::BasicBlock* body = skip.if_any;
  llvm::BasicBlock* join = skip.if_none;
  if (body->getSinglePredecessor() != head || body->getSingleSuccessor() != join ||
      !pays_to_run_always(*body, primitives)) {
    return false;
  }
  EmptyMask without_lanes(skip.mask, primitives);
  if (!without_lanes.is_harmless(*body, plain_scalar_loads(*body, primitives))) return false;
  std::vector<llvm::PHINode*> differing;
  for (llvm::PHINode& phi : join->phis()) {
    if (!without_lanes.are_equal(phi.getIncomingValueForBlock(body), phi.getIncomingValueForBlock(head))) {
      differing.push_back(&phi);
    }
  }
  if (differing.empty()) return true;

  const auto next = VoteBranch::ending(*join, primitives);
  if (!next || !join->hasNPredecessors(2) || next->if_any->getSinglePredecessor() != join) return false;
  for (llvm::PHINode& phi : join->phis()) {
    if (phi.getType()->isIntOrIntVectorTy(1)) without_lanes.substitute(&phi, phi.getIncomingValueForBlock(body));
  }
  return without_lanes.is_empty(next->mask) &&
         llvm::all_of(differing, [&](llvm::PHINode* phi) { return is_read_only_from(*next->if_any, *phi); });
}

}  // namespace

bool remove_short_skips(const Primitives& primitives) {
  bool changed = false;
  // Inner branches come first, so that an outer one finds its code in one block.
  const auto order = llvm::to_vector_of<llvm::WeakVH>(llvm::post_order(&Builder::current().function));
  for (llvm::Value* each : order) {
    auto* block = llvm::cast_or_null<llvm::BasicBlock>(each);
    const auto skip = block != nullptr ? VoteBranch::ending(*block, primitives) : std::nullopt;
    if (!skip || !is_needless(*skip, primitives)) continue;
    for (llvm::Instruction* load : plain_scalar_loads(*skip->if_any, primitives)) {
      Builder::current().SetInsertPoint(load);
      llvm::Use& active = Placeholder::match(load, primitives)->active();
      active = (Bit(active.get()) & Bit(skip->vote)).value;
    }
    skip->assume_any();
    llvm::ConstantFoldTerminator(block);
    llvm::MergeBlockIntoPredecessor(skip->if_any);
    llvm::MergeBlockIntoPredecessor(skip->if_none);
    changed = true;
  }
  return changed;
}

}  // namespace gcnkit::cuda
