#include "runtime/cpu/prefetch.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include "runtime/lifter/builder.hpp"
#include "runtime/lifter/placeholder.hpp"

namespace gcnkit::cpu {

using namespace lifter;

std::unordered_set<int32_t> accesses_to_prefetch(const Primitives& primitives) {
  constexpr size_t operations_an_access = 12;
  const llvm::DominatorTree dominators(Builder::current().function);
  const llvm::LoopInfo loops(dominators);
  std::unordered_set<int32_t> chosen;
  for (const llvm::Loop* loop : loops.getLoopsInPreorder()) {
    size_t operations = 0;
    std::vector<int32_t> accesses;
    for (llvm::BasicBlock* block : loop->blocks()) {
      for (llvm::Instruction& instruction : *block) {
        operations += instruction.getType()->isVectorTy() && !llvm::isa<llvm::PHINode, llvm::BitCastInst>(instruction) ? 1 : 0;
        const auto call = Placeholder::match(&instruction, primitives);
        const bool global = call && call->site.primitive == Primitive::access && call->site.access.space == Space::global;
        if (global && !call->site.access.scalar && loops.getLoopFor(block) == loop) accesses.push_back(call->site.pc);
      }
    }
    if (operations >= operations_an_access * accesses.size()) chosen.insert(accesses.begin(), accesses.end());
  }
  return chosen;
}

void prefetch_next_turn(U64 host_address, uint64_t bytes) {
  constexpr uint64_t line = 64;
  constexpr uint64_t most_bytes = 1024;
  constexpr uint32_t into_l2 = 2;
  if (bytes > most_bytes) return;
  Builder& builder = Builder::current();
  ir::Value last = ir::variable(ir::Type::i64, false);
  const U64 next = host_address * 2 - U64(ir::load(last));
  ir::store(last, host_address.value);
  for (uint64_t offset = 0; offset < bytes + line - 1; offset += line) {
    builder.CreateIntrinsic(llvm::Intrinsic::prefetch, {builder.getPtrTy()},
                            {builder.CreateIntToPtr((next + offset).value, builder.getPtrTy()), U32(0).value, U32(into_l2).value, U32(1).value});
  }
}

}  // namespace gcnkit::cpu
