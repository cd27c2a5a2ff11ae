// The poll pass, which makes every loop interruptible, and lets a device tell a spin from work.
//
// Nothing can pre-empt compiled code: on `cpu` a wave is a fiber, and on `cuda` only a trap, which kills the context,
// would stop a warp from outside. So a wave must call its device now and then. That call, a *poll*, is where it is
// stopped by a timeout or by another wave's fault, and where on `cpu` it makes way for the wave that it waits for.
//
// Lifting puts a poll on each backward edge. Every cycle has one, so no wave can run for ever without reaching a poll.
// A call in each turn would be slow, and this pass therefore guards them all with one counter: a turn subtracts from
// it, the poll happens when it reaches 0, and the device's answer is the next count. A loop that seems to wait, because
// it sleeps or because it may idle on a watching read, subtracts PollPolicy::wait_turn, and so polls sooner.
//
// A poll also says whether the last turn was *idle*: it left every register as it found it, and changed no memory. A
// turn is a function of the registers and of the memory that it reads, so an idle turn repeats until another wave
// writes something. If every wave is idle or blocked, none ever will, and the launch is deadlocked.
//
// - In SSA form, the registers that a turn can change are the phis of the loop's header. The test compares each with
//   its next value, bit for bit, and runs only when the poll does.
// - A loop with a store, an atomic that returns nothing, a barrier, a GWS operation or a read of the clock is never
//   idle. An atomic that returns is judged by its result, so a failed compare-and-swap or adding 0 is no change.
//
// Calling a turn idle wrongly would report a deadlock that is none, whereas the opposite error only leaves one to the
// timeout. So wherever the test would cost much or say little, the answer is "not idle": in a counted loop, in one that
// only does arithmetic, on reals or on many registers, and on a backward edge that closes no natural loop.
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/PatternMatch.h>

#include "emulator/lifter/passes/passes.hpp"

namespace gcnkit::lifter {
namespace {

struct LoopFacts {
  bool can_idle = false;  ///< A turn may change nothing, so a poll has to find out.
  bool waits = false;     ///< It seems to wait for another wave.
  llvm::BasicBlock* header = nullptr;
  std::vector<std::pair<ir::Value, ir::Value>> carried;  ///< each value before and after a turn
  std::vector<Placeholder> atomics;
};

/// Comparing the registers of a counted loop would only keep them alive for longer.
bool is_induction_variable(const llvm::Loop& loop, ir::Value before, ir::Value after) {
  namespace pm = llvm::PatternMatch;
  bool steps = false;
  // An unrolled loop takes several steps, and under EXEC each lies in a select.
  for (ir::Value at = after, inner = nullptr, step = nullptr; at != before; at = inner) {
    if (pm::match(at, pm::m_Select(pm::m_Value(), pm::m_Value(inner), pm::m_Value()))) continue;
    const bool adds = pm::match(at, pm::m_Add(pm::m_Value(inner), pm::m_Value(step)));
    if (!adds && !pm::match(at, pm::m_Sub(pm::m_Value(inner), pm::m_Value(step)))) return false;
    if (adds && loop.isLoopInvariant(inner)) std::swap(inner, step);
    if (!loop.isLoopInvariant(step)) return false;
    steps = true;
  }
  return steps;
}

LoopFacts analyse_loop(const Placeholder& poll, const llvm::LoopInfo& loops, const Primitives& primitives) {
  llvm::BasicBlock* latch = poll.call->getParent();
  const llvm::Loop* loop = loops.getLoopFor(latch);
  if (loop == nullptr || latch->getSingleSuccessor() != loop->getHeader()) return {};
  LoopFacts facts{.can_idle = true, .header = loop->getHeader()};
  for (llvm::PHINode& phi : facts.header->phis()) {
    ir::Value after = phi.getIncomingValueForBlock(latch);
    facts.carried.emplace_back(&phi, after);
    if (is_induction_variable(*loop, &phi, after)) facts.can_idle = false;
  }
  bool watches = false;
  bool touches_memory = false;
  for (const Placeholder& call : Placeholder::all(*loop, primitives)) {
    if (has_lasting_effect(call.site)) facts.can_idle = false;
    if (call.site.primitive == Primitive::access && call.site.access.atomic()) facts.atomics.push_back(call);
    watches |= call.site.watches;
    touches_memory |= call.site.primitive == Primitive::access;
    facts.waits |= call.site.primitive == Primitive::sleep;
  }
  if (computes_reals(*loop) && !touches_memory) facts.can_idle = false;  // it waits for nobody
  // The test keeps each value alive twice.
  constexpr int most_compared = 12;
  const auto vectors = llvm::count_if(facts.carried, [](const auto& each) { return ir::is_vector(each.first); });
  if (vectors > most_compared && !touches_memory) facts.can_idle = false;
  facts.waits |= facts.can_idle && watches;
  return facts;
}

/// A variable that says whether an atomic has changed memory in this turn of the loop.
ir::Value track_atomics(const LoopFacts& facts) {
  Builder& builder = Builder::current();
  ir::Value changed = ir::variable(ir::Type::i1, true);
  builder.SetInsertPoint(facts.header->getFirstInsertionPt());
  ir::store(changed, Bit(false).value);
  for (const Placeholder& atomic : facts.atomics) {
    builder.SetInsertPoint(atomic.call->getNextNode());
    ir::store(changed, (Bit(ir::load(changed)) | changed_memory(atomic)).value);
  }
  return changed;
}

Bit is_idle(const LoopFacts& facts, ir::Value memory_changed, Primitives& primitives) {
  Builder& builder = Builder::current();
  Bit changed(ir::load(memory_changed));
  for (const auto& [before, after] : facts.carried) {
    llvm::Type* bits = before->getType()->getWithNewType(builder.getIntNTy(before->getType()->getScalarSizeInBits()));
    changed =
        changed | Bit(builder.CreateICmpNE(builder.CreateBitCast(before, bits), builder.CreateBitCast(after, bits)));
  }
  return ~primitives.any(changed);
}

}  // namespace

bool has_lasting_effect(const Site& site) {
  if (site.primitive == Primitive::access) return site.access.writes() && site.access.dwords_returned() == 0;
  return site.primitive == Primitive::barrier || site.primitive == Primitive::gws || site.primitive == Primitive::clock;
}

Bit changed_memory(const Placeholder& atomic) {
  const Access access = atomic.access();
  const unsigned dwords = access.kind.dwords();
  Bit adds = false;
  Bit differs = false;
  Bit matches = true;
  for (unsigned i = 0; i < dwords; ++i) {
    const U32 old(dwords == 1 ? atomic.call : Builder::current().CreateExtractValue(atomic.call, i));
    adds = adds | (U32(access.data[i]) != 0);
    differs = differs | (U32(access.data[i]) != old);
    if (access.kind.operation == Operation::compare_swap) matches = matches & (U32(access.data[dwords + i]) == old);
  }
  switch (access.kind.operation) {
    case Operation::add:
    case Operation::sub:
    case Operation::bit_or:
    case Operation::bit_xor:
    case Operation::umax: return access.active & adds;
    case Operation::swap:
    case Operation::compare_swap: return access.active & matches & differs;
    default: return access.active;
  }
}

bool computes_reals(const llvm::Loop& loop) {
  return llvm::any_of(loop.blocks(), [](const llvm::BasicBlock* block) {
    return llvm::any_of(*block, [](const llvm::Instruction& each) { return each.getType()->isFPOrFPVectorTy(); });
  });
}

bool place_polls(PollPolicy policy, Primitives& primitives) {
  Builder& builder = Builder::current();
  const llvm::DominatorTree dominators(builder.function);
  const llvm::LoopInfo loops(dominators);
  std::vector<std::pair<Placeholder, LoopFacts>> polls;
  for (const Placeholder& call : Placeholder::all(builder.function, primitives)) {
    if (call.site.primitive != Primitive::poll) continue;
    // Its edge may have been merged with the code that follows, which is part of the turn that the poll judges.
    call.call->moveBefore(call.call->getParent()->getTerminator()->getIterator());
    polls.emplace_back(call, analyse_loop(call, loops, primitives));
  }

  ir::Value turns = ir::variable(ir::Type::i32, false);
  builder.SetInsertPoint(llvm::cast<llvm::Instruction>(turns)->getNextNode()->getNextNode());
  ir::store(turns, I32(policy.first_poll).value);
  for (const auto& entry : polls) {
    const Placeholder& poll = entry.first;
    const LoopFacts& facts = entry.second;
    ir::Value memory_changed = facts.can_idle ? track_atomics(facts) : nullptr;
    primitives.set_instruction(poll.site.pc);
    insert_before(poll.call, [&] {
      const I32 left = I32(ir::load(turns)) - (facts.waits ? policy.wait_turn : 1);
      ir::store(turns, left.value);
      const auto ask = [&] {
        ir::store(turns, primitives.poll(facts.can_idle ? is_idle(facts, memory_changed, primitives) : false).value);
      };
      ir::when((left <= 0).value, ask, ir::Odds::nearly_never);
    });
    poll.call->eraseFromParent();
  }
  return llvm::any_of(polls, [](const auto& entry) { return entry.second.can_idle; });
}

}  // namespace gcnkit::lifter
