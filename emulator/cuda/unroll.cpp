// Unrolls short loops. Several turns then share one poll and one range check, and their loads are in flight together.
// For that the turns must form one block, with no test between them of whether the loop has ended:
//
// - A *counted* loop knows its turns when it starts. Those that fill no whole round are left to a second loop.
// - A *divergent* loop ends when its last lane has. If a turn without lanes does nothing, a round may run on past that.
//
// Any other loop keeps its tests, and is unrolled only if it computes reals, since it might be waiting for another
// wave.
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

#include "emulator/cuda/empty_mask.hpp"
#include "emulator/cuda/passes.hpp"
#include "emulator/lifter/passes/passes.hpp"

namespace gcnkit::cuda {
namespace {

using namespace lifter;

bool affects_other_waves(const Placeholder& call) {
  const Site& site = call.site;
  return site.watches || site.access.writes() || site.primitive == Primitive::barrier ||
         site.primitive == Primitive::gws;
}

/// Moves what only the next turn needs to before the test, so that the latch has nothing but the poll.
void clear_latch(llvm::BasicBlock& latch) {
  llvm::BasicBlock* test = latch.getSinglePredecessor();
  for (llvm::Instruction& each : llvm::make_early_inc_range(latch)) {
    const auto is_before = [&](llvm::Value* operand) {
      return !llvm::isa<llvm::Instruction>(operand) || llvm::cast<llvm::Instruction>(operand)->getParent() != &latch;
    };
    if (test != nullptr && llvm::isSafeToSpeculativelyExecute(&each) &&
        llvm::all_of(each.operand_values(), is_before)) {
      each.moveBefore(test->getTerminator()->getIterator());
    }
  }
}

class Unroller {
 public:
  explicit Unroller(const Primitives& primitives) : primitives_(primitives) {}

  /// The deepest loops run most often, so they get the budget first.
  void run() {
    auto innermost = llvm::filter_to_vector(loops_.getLoopsInPreorder(), std::mem_fn(&llvm::Loop::isInnermost));
    llvm::stable_sort(innermost, [](llvm::Loop* a, llvm::Loop* b) { return a->getLoopDepth() > b->getLoopDepth(); });
    for (llvm::Loop* loop : innermost) unroll(*loop);
  }

 private:
  std::vector<Placeholder> polls_in(const llvm::Loop& loop) const {
    std::vector<Placeholder> polls = Placeholder::all(loop, primitives_);
    std::erase_if(polls, [](const Placeholder& call) { return call.site.primitive != Primitive::poll; });
    return polls;
  }

  bool is_counted(const llvm::Loop& loop) {
    using namespace llvm::PatternMatch;
    llvm::BasicBlock* exiting = loop.getExitingBlock();
    if (exiting == nullptr || exiting != loop.getLoopLatch()->getSinglePredecessor()) return false;
    // LLVM's analysis does not look through a negation.
    auto* test = llvm::dyn_cast<llvm::BranchInst>(exiting->getTerminator());
    for (ir::Value inner = nullptr; test != nullptr && match(test->getCondition(), m_Not(m_Value(inner)));) {
      test->setCondition(inner);
      test->swapSuccessors();
    }
    return test != nullptr && !llvm::isa<llvm::SCEVCouldNotCompute>(evolution_.getBackedgeTakenCount(&loop));
  }

  /// Whether the loop ends when a mask that it carries is empty, and a further turn would then change nothing that is
  /// read after it. That turn ends with the mask empty too, so the same holds of any number.
  bool may_run_on(const llvm::Loop& loop) const {
    using namespace llvm::PatternMatch;
    llvm::BasicBlock* body = loop.getHeader();
    llvm::BasicBlock* latch = loop.getLoopLatch();
    const auto vote = VoteBranch::ending(*body, primitives_);
    if (!vote || loop.getNumBlocks() != 2 || vote->if_any != latch || latch->size() != 2) return false;
    const auto carrier_of = [&](ir::Value value) {
      const auto phi = llvm::find_if(
          body->phis(), [&](llvm::PHINode& each) { return each.getIncomingValueForBlock(latch) == value; });
      return phi != body->phis().end() ? &*phi : nullptr;
    };
    llvm::PHINode* lanes = carrier_of(vote->mask);
    if (lanes == nullptr) return false;
    EmptyMask without_lanes(lanes, primitives_);
    const auto stays = [&](llvm::PHINode& read_after) {
      ir::Value value = read_after.getIncomingValueForBlock(body);
      // It may be one half of a value that the loop carries whole.
      for (ir::Value whole = nullptr;
           carrier_of(value) == nullptr &&
           match(value, m_CombineOr(m_Trunc(m_Value(whole)), m_LShr(m_Value(whole), m_SpecificInt(32))));) {
        value = whole;
      }
      llvm::PHINode* before = carrier_of(value);
      return loop.isLoopInvariant(value) || (before != nullptr && without_lanes.are_equal(value, before));
    };
    return without_lanes.is_empty(vote->mask) && without_lanes.is_harmless(*body) &&
           llvm::all_of(vote->if_none->phis(), stays);
  }

  /// A round may cost so much, and its loads may fill so many registers. A divergent loop wastes half of its last
  /// round.
  unsigned turns_in_round(const llvm::Loop& loop, unsigned cost, bool counted) const {
    unsigned dwords = 0;
    for (const Placeholder& call : Placeholder::all(loop, primitives_)) {
      if (call.site.primitive == Primitive::access) dwords += call.site.access.dwords();
    }
    constexpr unsigned most_dwords = 16;
    const unsigned most_cost = counted ? 200 : 128;
    unsigned turns = counted ? 8 : 4;
    while (turns > 1 && (turns * cost > std::min(most_cost, budget_) || turns * dwords > most_dwords)) turns /= 2;
    return turns;
  }

  void unroll(llvm::Loop& loop) {
    const auto polls = polls_in(loop);
    if (!loop.isLoopSimplifyForm() || polls.size() != 1 || polls[0].call->getParent() != loop.getLoopLatch() ||
        llvm::any_of(Placeholder::all(loop, primitives_), affects_other_waves)) {
      return;
    }
    const unsigned cost = cost_of(loop, primitives_);
    if (turns_in_round(loop, cost, true) == 1) return;
    clear_latch(*loop.getLoopLatch());
    const bool counted = loop.getLoopLatch()->size() == 2 && is_counted(loop);
    // The masks of several turns would not fit in a thread's seven predicates.
    const auto is_mask = [](llvm::PHINode& phi) { return ir::is_vector(&phi) && phi.getType()->isIntOrIntVectorTy(1); };
    if (!counted && llvm::count_if(loop.getHeader()->phis(), is_mask) > 1) return;
    const bool runs_on = !counted && may_run_on(loop);
    const unsigned turns = turns_in_round(loop, cost, counted);
    if (turns == 1 || !(counted || runs_on || computes_reals(loop))) return;
    budget_ -= turns * cost;
    if (counted) return unroll_counted(loop, *polls[0].call, turns);
    if (unroll_by(loop, turns) != llvm::LoopUnrollResult::PartiallyUnrolled) return;
    keep_last_poll(loop);
    for (llvm::BasicBlock* block : loop.blocks()) {
      const auto vote = VoteBranch::ending(*block, primitives_);
      if (runs_on && vote && vote->if_any != loop.getLoopLatch()) vote->assume_any();
    }
  }

  /// LLVM wants the test in the latch. Such a loop is never idle, so its poll may come before the test.
  void unroll_counted(llvm::Loop& loop, llvm::Instruction& poll, unsigned turns) {
    llvm::BasicBlock* latch = loop.getLoopLatch();
    llvm::BasicBlock* exiting = loop.getExitingBlock();
    evolution_.forgetLoop(&loop);
    poll.moveBefore(exiting->getTerminator()->getIterator());
    exiting->getTerminator()->replaceSuccessorWith(latch, loop.getHeader());
    loop.getHeader()->replacePhiUsesWith(latch, exiting);
    loops_.removeBlock(latch);
    dominators_.eraseNode(latch);
    latch->eraseFromParent();
    llvm::Loop* remainder = nullptr;
    if (unroll_by(loop, turns, &remainder) == llvm::LoopUnrollResult::PartiallyUnrolled) keep_last_poll(loop);
    if (remainder == nullptr) return;
    for (const Placeholder& needless : polls_in(*remainder)) needless.call->eraseFromParent();
  }

  llvm::LoopUnrollResult unroll_by(llvm::Loop& loop, unsigned turns, llvm::Loop** remainder = nullptr) {
    const llvm::UnrollLoopOptions options{
        .Count = turns, .Runtime = remainder != nullptr, .AllowExpensiveTripCount = true};
    return llvm::UnrollLoop(&loop, options, &loops_, &evolution_, &dominators_, &assumptions_, &costs_, nullptr, true,
                            remainder);
  }

  void keep_last_poll(const llvm::Loop& loop) const {
    bool is_kept = false;
    const std::vector<Placeholder> polls = polls_in(loop);
    for (const Placeholder& poll : llvm::reverse(polls)) {
      if (poll.call->getParent() != loop.getLoopLatch() || std::exchange(is_kept, true)) poll.call->eraseFromParent();
    }
  }

  const Primitives& primitives_;
  llvm::Function& function_ = Builder::current().function;
  llvm::DominatorTree dominators_{function_};
  llvm::LoopInfo loops_{dominators_};
  llvm::AssumptionCache assumptions_{function_};
  const llvm::TargetLibraryInfoImpl no_library_{function_.getParent()->getTargetTriple()};
  llvm::TargetLibraryInfo library_{no_library_};
  llvm::ScalarEvolution evolution_{function_, library_, assumptions_, dominators_, loops_};
  const llvm::TargetTransformInfo costs_{function_.getDataLayout()};
  unsigned budget_ = 1000;  ///< of cost that the kernel may still grow by
};

}  // namespace

void unroll_short_loops(const Primitives& primitives) { Unroller(primitives).run(); }

}  // namespace gcnkit::cuda
