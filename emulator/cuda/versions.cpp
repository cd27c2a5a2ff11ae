// Gives some code a second form, for a wave of whose masks more is known. A vote chooses the form, so there is nothing
// to prove.
//
// - A kernel guards its edges with masks, and nearly all of its waves lie inside. A thread has seven predicates, of
//   which each mask takes two, and each guard keeps its loads from their neighbours. So a loop gets a form in which the
//   masks that it does not change are full. Its branches know that at once. The rest is told only after the lifter's
//   pass `masks`, which needs them to see that a register set before the loop is read only where it was written.
// - A wave pays for a path if one of its 64 lanes takes it, and a warp of CUDA's own code if one of 32 does. So a long
//   `if` gets a form for each half of the wave, from which LLVM drops the other half's arithmetic.
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

#include "emulator/cuda/empty_mask.hpp"
#include "emulator/cuda/passes.hpp"
#include "emulator/cuda/warp.hpp"

namespace gcnkit::cuda {
namespace {

using namespace lifter;

using Blocks = llvm::SmallVector<llvm::BasicBlock*>;

/// Copies blocks that are entered at the first, and whose values only phis read outside them. `copies` starts with what
/// the copy takes in place of other values. Returns its first block.
llvm::BasicBlock* copy_of(const Blocks& blocks, llvm::ValueToValueMapTy& copies) {
  Blocks made;
  for (llvm::BasicBlock* block : blocks) {
    copies[block] = made.emplace_back(llvm::CloneBasicBlock(block, copies, "", block->getParent()));
  }
  llvm::remapInstructionsInBlocks(made, copies);
  for (const auto [block, copy] : llvm::zip(blocks, made)) {
    for (llvm::BasicBlock* next : llvm::successors(block)) {
      if (copies.count(next) != 0) continue;
      for (llvm::PHINode& phi : next->phis()) {
        ir::Value value = phi.getIncomingValueForBlock(block), own = copies.lookup(value);
        const auto* source = llvm::dyn_cast<llvm::Instruction>(value);
        phi.addIncoming(source != nullptr && copies.count(source->getParent()) != 0 ? own : value, copy);
      }
    }
  }
  return made[0];
}

/// Such code is long, or gains nothing from its masks.
bool meets_others(const Placeholder& call) {
  return call.site.watches ||
         llvm::is_contained({Primitive::barrier, Primitive::gws, Primitive::matrix}, call.site.primitive);
}

class LoopVersioner {
 public:
  explicit LoopVersioner(Primitives& primitives) : primitives_(primitives) {}

  bool run() {
    for (llvm::Loop* loop : loops_) visit(*loop);
    return budget_ != whole_budget;
  }

 private:
  using Masks = llvm::SmallSetVector<ir::Value, 8>;

  static constexpr unsigned whole_budget = 500;  ///< of cost that the kernel may grow by

  /// A loop that takes its second form is done with. Otherwise those inside it may. One mask costs next to nothing.
  void visit(llvm::Loop& loop) {
    const unsigned cost = cost_of(loop, primitives_);
    const Masks masks = cost <= budget_ && loop.isLoopSimplifyForm() ? guards_of(loop) : Masks();
    if (masks.size() > 1) {
      budget_ -= cost;
      return version(loop, masks);
    }
    for (llvm::Loop* inner : loop) visit(*inner);
  }

  /// The invariant masks that global accesses and votes lie within.
  Masks guards_of(llvm::Loop& loop) const {
    const std::vector<Placeholder> calls = Placeholder::all(loop, primitives_);
    if (llvm::any_of(calls, meets_others)) return {};
    Masks masks;
    for (const Placeholder& call : calls) {
      if (call.site.primitive == Primitive::any) add_invariants(loop, call.operand(0), masks);
      if (call.site.accesses(Space::global)) add_invariants(loop, call.active(), masks);
    }
    return masks;
  }

  static void add_invariants(llvm::Loop& loop, ir::Value mask, Masks& masks, unsigned depth = 6) {
    using namespace llvm::PatternMatch;
    if (!ir::is_vector(mask) || llvm::isa<llvm::Constant>(mask) || depth == 0) return;
    ir::Value a = nullptr, b = nullptr;
    if (bool has_moved = false; loop.makeLoopInvariant(mask, has_moved)) {
      masks.insert(mask);
    } else if (match(mask, m_And(m_Value(a), m_Value(b)))) {
      for (ir::Value part : {a, b}) add_invariants(loop, part, masks, depth - 1);
    }
  }

  void version(llvm::Loop& loop, const Masks& masks) {
    llvm::BasicBlock* test = loop.getLoopPreheader();
    Blocks blocks{llvm::SplitBlock(test, test->getTerminator(), static_cast<llvm::DominatorTree*>(nullptr), &loops_)};
    llvm::append_range(blocks, loop.blocks());
    test->getTerminator()->eraseFromParent();
    builder_.SetInsertPoint(test);
    Bit in_all = true;
    for (ir::Value mask : masks) in_all = in_all & Bit(mask);
    llvm::ValueToValueMapTy copies;
    builder_.CreateCondBr(primitives_.any(~in_all).value, blocks[0], copy_of(blocks, copies));
    for (llvm::BasicBlock* block : blocks) {
      const auto skip = VoteBranch::ending(*llvm::cast<llvm::BasicBlock>(copies[block]), primitives_);
      if (skip && masks.contains(skip->mask)) skip->assume_any();
    }
  }

  Primitives& primitives_;
  Builder& builder_ = Builder::current();
  llvm::LoopInfo loops_{llvm::DominatorTree(builder_.function)};
  unsigned budget_ = whole_budget;
};

/// A mask that is made of the work-items' numbers alone mostly guards an edge, and is full.
bool depends_on_data(ir::Value mask, const Primitives& primitives) {
  constexpr size_t most_visited = 64;
  llvm::SmallSetVector<ir::Value, 16> sources;
  sources.insert(mask);
  for (size_t i = 0; i < std::min(sources.size(), most_visited); ++i) {
    auto* source = llvm::dyn_cast<llvm::Instruction>(sources[i]);
    if (source == nullptr || !(ir::is_vector(source) || source->getType()->isArrayTy())) continue;
    const auto call = Placeholder::match(source, primitives);
    if (llvm::isa<llvm::PHINode>(source) || (call && call->site.primitive == Primitive::access)) return true;
    sources.insert_range(source->operand_values());
  }
  return sources.size() > most_visited;
}

/// The code that a branch skips when its mask is empty.
struct Arm {
  VoteBranch skip;
  Blocks blocks;
};

/// Those that are long even without the others inside them. Inner ones come first.
std::vector<Arm> long_arms(const Primitives& primitives) {
  constexpr unsigned least_cost = 40;
  unsigned budget = 800;  // of cost that the kernel may still grow by
  llvm::Function& function = Builder::current().function;
  const llvm::DominatorTree dominators(function);
  llvm::SmallPtrSet<llvm::BasicBlock*, 32> taken;
  std::vector<Arm> arms;
  for (const llvm::DomTreeNode* node : llvm::post_order(dominators.getRootNode())) {
    const auto skip = VoteBranch::ending(*node->getBlock(), primitives);
    if (!skip || skip->if_any->getSinglePredecessor() == nullptr || llvm::isa<llvm::PHINode>(skip->if_any->front()) ||
        !depends_on_data(skip->mask, primitives)) {
      continue;
    }
    Arm arm{*skip, {}};
    dominators.getDescendants(skip->if_any, arm.blocks);
    unsigned cost_in_all = 0, own_cost = 0;
    const auto suits = [&](llvm::BasicBlock* block) {
      const unsigned cost = cost_of(*block, primitives);
      cost_in_all += cost;
      if (!taken.contains(block)) own_cost += cost;
      const auto stays_inside = [&](llvm::BasicBlock* next) {
        return next == skip->if_none || dominators.dominates(skip->if_any, next);
      };
      return cost_in_all <= budget && llvm::all_of(llvm::successors(block), stays_inside) &&
             llvm::none_of(*block, [&](llvm::Instruction& each) {
               const auto call = Placeholder::match(&each, primitives);
               return call && meets_others(*call);
             });
    };
    if (!llvm::all_of(arm.blocks, suits) || own_cost < least_cost) continue;
    budget -= cost_in_all;
    taken.insert_range(arm.blocks);
    arms.push_back(std::move(arm));
  }
  return arms;
}

void add_forms_for_halves(const Arm& arm, Primitives& primitives) {
  Builder& builder = Builder::current();
  llvm::BasicBlock* test = builder.new_block();
  arm.skip.branch->replaceSuccessorWith(arm.skip.if_any, test);
  builder.SetInsertPoint(test);
  Warp warp(LaneLayout::halves);
  const Bit mask(arm.skip.mask);
  const Warp::Pair<Bit> halves{mask & warp.merge<Bit>({true, false}), mask & warp.merge<Bit>({false, true})};
  for (unsigned half = 0; half < lanes_per_thread; ++half) {
    llvm::ValueToValueMapTy copies;
    copies[mask.value] = halves[half].value;
    llvm::BasicBlock* otherwise = half == 0 ? builder.new_block() : arm.skip.if_any;
    builder.CreateCondBr(primitives.any(halves[1 - half]).value, otherwise, copy_of(arm.blocks, copies));
    builder.SetInsertPoint(otherwise);
  }
}

}  // namespace

bool version_loops(Primitives& primitives) { return LoopVersioner(primitives).run(); }

void fill_masks(const Primitives& primitives) {
  using namespace llvm::PatternMatch;
  llvm::Function& function = Builder::current().function;
  llvm::DominatorTree dominators(function);
  for (llvm::BasicBlock& block : function) {
    const auto test = VoteBranch::ending(block, primitives);
    ir::Value a = nullptr, b = nullptr;
    if (!test || !match(test->mask, m_Not(m_Value(a)))) continue;
    llvm::SmallSetVector<ir::Value, 16> full;
    full.insert(a);
    for (size_t i = 0; i < full.size(); ++i) {
      if (match(full[i], m_And(m_Value(a), m_Value(b)))) full.insert_range(std::array{a, b});
    }
    for (ir::Value mask : llvm::make_filter_range(full, llvm::IsaPred<llvm::Instruction>)) {
      llvm::replaceDominatedUsesWith(mask, llvm::Constant::getAllOnesValue(mask->getType()), dominators,
                                     llvm::BasicBlockEdge(&block, test->if_none));
    }
  }
}

// An outer arm is copied first, and those inside it then change only in the form for both halves.
void version_arms(Primitives& primitives) {
  const std::vector<Arm> arms = long_arms(primitives);
  for (const Arm& arm : llvm::reverse(arms)) add_forms_for_halves(arm, primitives);
}

}  // namespace gcnkit::cuda
