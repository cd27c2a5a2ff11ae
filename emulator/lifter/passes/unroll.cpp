// In a short loop, counting turns for the poll is a good part of the work. Unrolled, one count serves several turns.
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

#include "emulator/lifter/passes/passes.hpp"

namespace gcnkit::lifter {
namespace {

std::vector<Placeholder> polls_in(const llvm::Loop& loop, const Primitives& primitives) {
  std::vector<Placeholder> polls = Placeholder::all(loop, primitives);
  std::erase_if(polls, [](const Placeholder& call) { return call.site.primitive != Primitive::poll; });
  return polls;
}

bool affects_other_waves(const Placeholder& call) {
  const Site& site = call.site;
  return site.watches || site.access.writes() || site.primitive == Primitive::barrier ||
         site.primitive == Primitive::gws;
}

/// Only a loop that does arithmetic on reals qualifies, since that is unlikely to be waiting for another wave.
bool is_worth_unrolling(const llvm::Loop& loop, const Primitives& primitives) {
  constexpr unsigned most_instructions = 200;
  unsigned instructions = 0;
  for (llvm::BasicBlock* block : loop.blocks()) {
    instructions += llvm::count_if(*block, [](llvm::Instruction& each) {
      return !llvm::isa<llvm::BitCastInst, llvm::InsertElementInst, llvm::ShuffleVectorInst>(each) &&
             !ir::is_flush(&each);
    });
  }
  if (llvm::any_of(Placeholder::all(loop, primitives), affects_other_waves)) return false;
  const auto polls = polls_in(loop, primitives);
  return computes_reals(loop) && instructions <= most_instructions && polls.size() == 1 &&
         polls[0].call->getParent() == loop.getLoopLatch();
}

}  // namespace

void unroll_short_loops(unsigned times, const Primitives& primitives) {
  llvm::Function& function = Builder::current().function;
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  llvm::AssumptionCache assumptions(function);
  const llvm::TargetLibraryInfoImpl no_library(function.getParent()->getTargetTriple());
  llvm::TargetLibraryInfo library(no_library);
  llvm::ScalarEvolution evolution(function, library, assumptions, dominators, loops);
  const llvm::TargetTransformInfo costs(function.getDataLayout());
  for (llvm::Loop* loop : loops.getLoopsInPreorder()) {
    if (!loop->isInnermost() || !is_worth_unrolling(*loop, primitives)) continue;
    const auto result =
        llvm::UnrollLoop(loop, {.Count = times}, &loops, &evolution, &dominators, &assumptions, &costs, nullptr, true);
    if (result != llvm::LoopUnrollResult::PartiallyUnrolled) continue;
    for (const Placeholder& poll : polls_in(*loop, primitives)) {
      if (poll.call->getParent() != loop->getLoopLatch()) poll.call->eraseFromParent();
    }
  }
}

}  // namespace gcnkit::lifter
