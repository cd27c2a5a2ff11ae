#include "emulator/cpu/deferred_products.hpp"

#include <algorithm>

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "emulator/cpu/emitter.hpp"
#include "emulator/cpu/matrix_routines.hpp"
#include "emulator/lifter/builder.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

/// The products of one block in a loop.
class Deferral {
 public:
  void add(const ProductCall& call) {
    int64_t offset = 0;
    sums_ =
        llvm::GetPointerBaseWithConstantOffset(call.call->args().end()[-1], offset, builder_.function.getDataLayout());
    members_.push_back({call, offset});
  }

  /// Returns whether the products can wait, and gain by it.
  bool plan(const llvm::Loop& loop) {
    std::ranges::sort(members_, {}, &Member::offset);
    int64_t end = 0;
    unsigned most_terms = 0;
    for (const Member& member : members_) {
      if (!member.may_wait || member.offset < end) return false;
      end = member.offset + 4 * wave_size * member.product.sum_dwords();
      most_terms = std::max(most_terms, member.call->arg_size() / 2 * member.product.terms());
    }
    turns_ = terms_at_once / most_terms;
    if (turns_ < 2) return false;
    for (llvm::BasicBlock* block : loop.blocks()) {
      if (llvm::any_of(*block, [&](llvm::Instruction& each) { return needs_sums(each); })) return false;
      for (unsigned i = 0; i < llvm::succ_size(block); ++i) {
        if (!loop.contains(block->getTerminator()->getSuccessor(i))) exits_.emplace_back(block->getTerminator(), i);
      }
    }
    return true;
  }

  void apply(llvm::BasicBlock& block, const MultiplyTurns& multiply) {
    const ir::Value queued = ir::variable(ir::Type::i32, false);
    builder_.SetInsertPoint(block.getFirstInsertionPt());
    const U32 turn(ir::load(queued));
    for (Member& member : members_) {
      llvm::append_range(member.queues, llvm::drop_end(member.call->args()));
      member.call->eraseFromParent();
    }
    llvm::DenseMap<ir::Value, ir::Value> queues;
    for (Member& member : members_) {
      for (auto [index, table] : llvm::enumerate(member.queues)) {
        ir::Value& queue = queues[table];
        if (queue == nullptr) {
          const size_t bytes = staged_bytes(member.product, both_sides[index % 2]);
          queue = reserve_aligned(turns_ * bytes);
          builder_.SetInsertPoint(llvm::cast<llvm::Instruction>(turn.value)->getNextNode());
          table->replaceUsesWithIf(
              builder_.CreateInBoundsPtrAdd(queue, (to<U64>(turn) * bytes).value),
              [&](llvm::Use& use) { return llvm::cast<llvm::Instruction>(use.getUser())->getParent() == &block; });
        }
        table = queue;
      }
    }
    const auto catch_up = [&] {
      const U32 turns(ir::load(queued));
      for (const Member& member : members_) {
        multiply(member.product, member.queues, builder_.CreateInBoundsPtrAdd(sums_, I64(member.offset).value), turns);
      }
      ir::store(queued, U32(0).value);
    };
    insert_before(block.getTerminator(), [&] {
      ir::store(queued, (turn + 1).value);
      ir::when((turn == turns_ - 1).value, catch_up);
    });
    for (const auto& [branch, index] : exits_) {
      llvm::BasicBlock* edge = llvm::SplitBlockPredecessors(branch->getSuccessor(index), {branch->getParent()}, "");
      insert_before(edge->getTerminator(), [&] { ir::when((U32(ir::load(queued)) != 0).value, catch_up); });
    }
  }

 private:
  struct Member : ProductCall {
    int64_t offset;  ///< of its sums
    ir::Values queues{};
  };

  /// More would push the sums out of the L1 cache.
  static constexpr unsigned terms_at_once = 32;

  bool needs_sums(llvm::Instruction& instruction) const {
    const auto points_there = [&](llvm::Value* operand) {
      return operand->getType()->isPointerTy() && llvm::getUnderlyingObject(operand) == sums_;
    };
    return instruction.mayReadOrWriteMemory() && llvm::any_of(instruction.operand_values(), points_there) &&
           std::ranges::count(members_, &instruction, &Member::call) == 0;
  }

  Builder& builder_ = Builder::current();
  llvm::Value* sums_ = nullptr;  ///< of the whole function
  std::vector<Member> members_;
  unsigned turns_ = 0;
  std::vector<std::pair<llvm::Instruction*, unsigned>> exits_;  ///< a branch, and one of its successors
};

}  // namespace

void defer_products(std::span<const ProductCall> calls, const MultiplyTurns& multiply) {
  if (calls.empty()) return;
  llvm::MapVector<llvm::BasicBlock*, Deferral> blocks;
  for (const ProductCall& call : calls) blocks[call.call->getParent()].add(call);
  const llvm::DominatorTree dominators(Builder::current().function);
  const llvm::LoopInfo loops(dominators);
  std::vector<std::pair<llvm::BasicBlock*, Deferral*>> planned;  // All are found before the blocks change.
  for (auto& [block, deferral] : blocks) {
    const llvm::Loop* loop = loops.getLoopFor(block);
    if (loop != nullptr && deferral.plan(*loop)) planned.emplace_back(block, &deferral);
  }
  for (const auto& [block, deferral] : planned) deferral->apply(*block, multiply);
}

}  // namespace gcnkit::cpu
