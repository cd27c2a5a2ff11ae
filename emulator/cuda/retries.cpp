// A card cannot send most atomics over PCIe, so compilers write even an atomic minimum as a loop:
//
//     old = load(p); do { guess = old; old = compare_swap(p, min(guess, x), guess); } while (old != guess);
//
// Whatever the first guess is, a lane leaves once it has applied the function to memory, with the value that it found
// there. One atomic does the same. So this pass puts that atomic before the loop, and makes its result the first guess,
// and the compare-and-swap one that always succeeds. LLVM then finds that the loop has one turn.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "emulator/cuda/empty_mask.hpp"
#include "emulator/cuda/passes.hpp"

namespace gcnkit::cuda {
namespace {

using namespace lifter;

/// All of these commute.
std::optional<Operation> atomic_for(const llvm::Instruction& function) {
  if (const auto* extremum = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&function)) {
    const bool is_least = llvm::ICmpInst::isLT(extremum->getPredicate());
    if (extremum->isSigned()) return is_least ? Operation::smin : Operation::smax;
    return is_least ? Operation::umin : Operation::umax;
  }
  switch (function.getOpcode()) {
    case llvm::Instruction::Add: return Operation::add;
    case llvm::Instruction::And: return Operation::bit_and;
    case llvm::Instruction::Or: return Operation::bit_or;
    case llvm::Instruction::Xor: return Operation::bit_xor;
    default: return {};
  }
}

/// The value itself, in the lanes of the mask.
ir::Value written_under(ir::Value mask, ir::Value value) {
  auto* select = llvm::dyn_cast<llvm::SelectInst>(value);
  return select != nullptr && select->getCondition() == mask ? select->getTrueValue() : value;
}

struct RetryLoop {
  llvm::BasicBlock* before;
  Placeholder swap;
  llvm::PHINode* lanes;
  llvm::PHINode* guess;
  Operation operation;
  ir::Value operand;
  bool is_read;                   ///< Something after the loop reads a value that it made.
  llvm::PHINode* done = nullptr;  ///< the lanes that have left, if the loop gathers them
};

/// Whether just the lanes whose guess was wrong take another turn, and the loop ends when there are none.
bool retries_failures(RetryLoop& found, const llvm::Loop& loop, const Primitives& primitives) {
  using namespace llvm::PatternMatch;
  llvm::BasicBlock* latch = loop.getLoopLatch();
  const auto vote = VoteBranch::ending(*loop.getHeader(), primitives);
  const auto test = llvm::find_if(found.swap.call->users(), [&](llvm::User* user) {
    return match(user, m_c_SpecificICmp(llvm::CmpInst::ICMP_EQ, m_Specific(found.swap.call), m_Specific(found.guess)));
  });
  if (!vote || vote->if_any != latch || test == found.swap.call->user_end()) return false;
  const auto succeeded = m_CombineOr(m_Specific(*test), m_c_And(m_Specific(found.lanes), m_Specific(*test)));
  ir::Value leaving = nullptr, earlier = nullptr;
  if (!match(vote->mask, m_c_And(m_Specific(found.lanes), m_Not(m_Value(leaving))))) return false;
  if (match(leaving, m_c_Or(m_c_And(m_Specific(found.lanes), m_Specific(*test)), m_Value(earlier)))) {
    found.done = llvm::dyn_cast<llvm::PHINode>(earlier);
  }
  const bool gathers = found.done != nullptr && found.done->getParent() == loop.getHeader() &&
                       found.done->hasOneUse() && found.done->getIncomingValueForBlock(latch) == leaving &&
                       ir::known(found.done->getIncomingValueForBlock(found.before)) == 0;
  return (gathers || match(leaving, succeeded)) && found.lanes->getIncomingValueForBlock(latch) == vote->mask &&
         written_under(found.lanes, found.guess->getIncomingValueForBlock(latch)) == found.swap.call;
}

bool leaves(llvm::Instruction& value, const llvm::Loop& loop) {
  return llvm::any_of(value.users(),
                      [&](llvm::User* user) { return !loop.contains(llvm::cast<llvm::Instruction>(user)); });
}

/// Whether a lane cannot tell how many turns it took. The loop may only write registers under its mask, and carry them
/// on for the lanes that have left.
bool forgets_turns(const RetryLoop& found, const llvm::Loop& loop) {
  const auto is_write = [&](const llvm::Value* value) {
    const auto* select = llvm::dyn_cast<llvm::SelectInst>(value);
    return select != nullptr && select->getCondition() == found.lanes;
  };
  const auto keeps_other_lanes = [&](const llvm::Use& use) {
    return is_write(use.getUser()) && use.getOperandNo() == 2;
  };
  return llvm::all_of(*loop.getHeader(), [&](llvm::Instruction& each) {
    const bool is_carried =
        llvm::isa<llvm::PHINode>(each) && !llvm::is_contained({found.lanes, found.guess, found.done}, &each);
    return (!is_carried || llvm::all_of(each.uses(), keeps_other_lanes)) && (is_write(&each) || !leaves(each, loop));
  });
}

std::optional<RetryLoop> as_retry_loop(llvm::Loop& loop, const Primitives& primitives) {
  llvm::BasicBlock* body = loop.getHeader();
  const llvm::BasicBlock* latch = loop.getLoopLatch();
  if (loop.getNumBlocks() != 2 || latch == nullptr || latch->size() != 2 || !loop.getLoopPreheader()) return {};
  // Besides the compare-and-swap there are only the vote and the poll.
  const std::vector<Placeholder> calls = Placeholder::all(loop, primitives);
  const auto is_needed = [](const Placeholder& call) { return call.site.primitive != Primitive::window; };
  const auto swap = llvm::find_if(calls, is_needed);
  if (llvm::count_if(calls, is_needed) != 3 || swap->site.primitive != Primitive::access) return {};
  const Access access = swap->access();
  if (access.kind.operation != Operation::compare_swap || access.kind.bytes != 4 || access.kind.scalar) return {};

  auto* lanes = llvm::dyn_cast<llvm::PHINode>(access.active.value);
  auto* guess = llvm::dyn_cast<llvm::PHINode>(access.data[1]);
  auto* function = llvm::dyn_cast<llvm::Instruction>(access.data[0]);
  const auto operation = function != nullptr ? atomic_for(*function) : std::nullopt;
  if (!operation || lanes == nullptr || guess == nullptr || lanes->getParent() != body || guess->getParent() != body ||
      (function->getOperand(0) != guess && function->getOperand(1) != guess)) {
    return {};
  }
  ir::Value operand = function->getOperand(function->getOperand(0) == guess ? 1 : 0);
  const bool is_read = llvm::any_of(*body, [&](llvm::Instruction& each) { return leaves(each, loop); });
  RetryLoop found{loop.getLoopPreheader(), *swap, lanes, guess, *operation, operand, is_read};
  bool has_moved = false;
  const auto is_fixed = [&](ir::Value value) { return loop.makeLoopInvariant(value, has_moved); };
  const std::array fixed{operand, access.base.value, access.displacement.value, access.offset, access.limit.value};
  return retries_failures(found, loop, primitives) && forgets_turns(found, loop) && !access.kind.bounded &&
                 llvm::all_of(fixed, is_fixed)
             ? std::optional(found)
             : std::nullopt;
}

/// The atomic checks the same address, so the load of the first guess can go if nothing else reads it.
void drop_first_guess(ir::Value value, const Access& atomic, const Primitives& primitives) {
  const auto load = Placeholder::match(value, primitives, Primitive::access);
  if (!load || load->site.access.writes() || !value->use_empty()) return;
  const auto place = [](const Access& each) {
    return std::tuple(each.kind.space, each.kind.bytes, each.active.value, each.base.value, each.displacement.value,
                      written_under(each.active.value, each.offset));
  };
  if (place(load->access()) == place(atomic)) load->call->eraseFromParent();
}

void replace(const RetryLoop& loop, bool returns, Primitives& primitives) {
  Builder::current().SetInsertPoint(loop.before->getTerminator());
  primitives.set_instruction(loop.swap.site.pc, returns);
  Access atomic = loop.swap.access();
  atomic.kind.operation = loop.operation;
  atomic.kind.coherent = returns;
  atomic.active = Bit(loop.lanes->getIncomingValueForBlock(loop.before));
  atomic.offset = written_under(atomic.active.value, atomic.offset);
  atomic.data = {loop.operand};
  const ir::Values found = primitives.access(atomic);

  ir::Value first = loop.guess->getIncomingValueForBlock(loop.before);
  ir::Value loaded = written_under(atomic.active.value, first);
  ir::Value others = loaded != first                       ? llvm::cast<llvm::SelectInst>(first)->getFalseValue()
                     : ir::known(atomic.active.value) == 1 ? U32(0).value
                                                           : first;
  loop.guess->setIncomingValueForBlock(
      loop.before, ir::spread(ir::select(atomic.active.value, returns ? found[0] : U32(0).value, others)));
  loop.swap.replace_with({loop.guess});
  if (loaded != first && first->use_empty()) llvm::cast<llvm::Instruction>(first)->eraseFromParent();
  drop_first_guess(loaded, atomic, primitives);
}

}  // namespace

bool replace_retry_loops(Primitives& primitives) {
  llvm::Function& function = Builder::current().function;
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo loops(dominators);
  std::vector<RetryLoop> found;
  for (llvm::Loop* loop : loops.getLoopsInPreorder()) {
    if (const auto retry = as_retry_loop(*loop, primitives)) found.push_back(*retry);
  }
  // The fences rely on an atomic that returns to be complete, which matters only if some wave can learn of it.
  const auto can_learn = [&](const Placeholder& call) {
    const auto is_unread = [&](const RetryLoop& loop) { return loop.swap.call == call.call && !loop.is_read; };
    return (call.site.watches || call.site.primitive == Primitive::gws) && llvm::none_of(found, is_unread);
  };
  const bool returns = llvm::any_of(Placeholder::all(function, primitives), can_learn);
  for (const RetryLoop& loop : found) replace(loop, returns || loop.is_read, primitives);
  return !found.empty();
}

}  // namespace gcnkit::cuda
