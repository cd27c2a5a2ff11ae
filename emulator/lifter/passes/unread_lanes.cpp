// An instruction leaves the lanes outside EXEC as they were, which costs `select(exec, new, old)` and keeps the old
// value alive. Mostly those lanes are never read, and the select can be replaced with `new`.
//
// To prove that, this follows the select's uses. Arithmetic keeps lanes apart, so a wrong lane of its operand spoils
// only that lane of its result, and the search goes on through it. The search stops at a use that ignores every lane
// outside the mask: an access, a select or an AND whose own mask lies within it. Any other use, such as a move between
// lanes, may read them, and the select stays.
//
// A mask that is made in a loop is another one in the next turn. So round the loop, the search goes on with a mask that
// the loop carries and that starts the next turn within this one, as EXEC does when lanes only leave.
//
// A register mostly has readers of both kinds, since whatever is next written to it keeps its other lanes too. So next
// each use that is only read within the mask *bypasses* the select, and the phis that the select reaches it through.
// What then remains of those only feeds itself, and is dead.
//
// A counter that is read after its loop must keep the lanes that have left. But if every lane that stays takes the
// step, those have the value of a copy that is stepped without a select. The loop's own uses get that copy.
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "emulator/lifter/passes/passes.hpp"

namespace gcnkit::lifter {
namespace {

class LaneTracer {
 public:
  LaneTracer(const Primitives& primitives, const IsSubset& is_subset)
      : primitives_(primitives), is_subset_(is_subset) {}

  /// Whether nothing depends on the value's lanes outside the mask.
  bool is_read_only_in(ir::Value mask, ir::Value value) {
    llvm::SmallSetVector<Spoilt, 16> reached;
    reached.insert({mask, value});
    for (size_t i = 0; i < reached.size(); ++i) {
      const Spoilt spoilt = reached[i];
      const auto known = verdicts_.find(spoilt);
      if (known != verdicts_.end() && known->second) continue;
      const auto stays_inside = [&](llvm::Use& use) {
        if (ignores_other_lanes(use, spoilt.first)) return true;
        ir::Value next = mask_after(use, spoilt.first);
        reached.insert({next, use.getUser()});
        return next != nullptr;
      };
      if (known != verdicts_.end() || ++effort_ > most_effort || !llvm::all_of(spoilt.second->uses(), stays_inside)) {
        return verdicts_[spoilt] = verdicts_[{mask, value}] = false;
      }
    }
    for (const Spoilt& each : reached) verdicts_[each] = true;
    return true;
  }

  /// Whether nothing depends on the lanes outside the mask by way of this use, which is no phi's.
  bool is_read_only_in(ir::Value mask, llvm::Use& use) {
    auto* user = llvm::cast<llvm::Instruction>(use.getUser());
    return ignores_other_lanes(use, mask) || (keeps_lanes_apart(user) && is_read_only_in(mask, user));
  }

  /// Whether the mask is made before the phi, and so is the same on all its edges.
  bool is_fixed_at(ir::Value mask, const llvm::PHINode& phi) const {
    const auto* made = llvm::dyn_cast<llvm::Instruction>(mask);
    return made == nullptr || dominators_.properlyDominates(made->getParent(), phi.getParent());
  }

 private:
  /// A mask, and a value that may be wrong outside it.
  using Spoilt = std::pair<ir::Value, ir::Value>;

  static constexpr size_t most_effort = 1'000'000;

  bool ignores_other_lanes(llvm::Use& use, ir::Value mask) const {
    auto* user = llvm::cast<llvm::Instruction>(use.getUser());
    const auto only_in = [&](ir::Value lanes) { return lanes != use.get() && is_subset_(lanes, mask); };
    if (llvm::isa<llvm::SelectInst>(user)) return use.getOperandNo() == 1 && only_in(user->getOperand(0));
    if (user->getOpcode() == llvm::Instruction::And && user->getType()->isIntOrIntVectorTy(1)) {
      return only_in(user->getOperand(1 - use.getOperandNo()));
    }
    const auto call = Placeholder::match(user, primitives_, Primitive::access);
    return call && only_in(call->access().active.value);
  }

  /// The lanes in which the user is still right, or null if it may be wrong in any.
  ir::Value mask_after(llvm::Use& use, ir::Value mask) const {
    auto* phi = llvm::dyn_cast<llvm::PHINode>(use.getUser());
    if (phi == nullptr) return keeps_lanes_apart(llvm::cast<llvm::Instruction>(use.getUser())) ? mask : nullptr;
    llvm::BasicBlock* from = phi->getIncomingBlock(use);
    if (!dominators_.dominates(phi->getParent(), from) || is_fixed_at(mask, *phi)) return mask;
    for (llvm::PHINode& carried : phi->getParent()->phis()) {
      if (carried.getType() != mask->getType()) continue;
      ir::Value next = carried.getIncomingValueForBlock(from);
      if (!llvm::isa<llvm::Constant>(next) && is_subset_(next, mask)) return &carried;
    }
    return nullptr;
  }

  bool keeps_lanes_apart(llvm::Instruction* user) const {
    const auto call = Placeholder::match(user, primitives_);
    return call ? llvm::is_contained({Primitive::estimate, Primitive::real_part, Primitive::meaning},
                                     call->site.primitive)
                : is_lanewise(*user);
  }

  const Primitives& primitives_;
  const IsSubset& is_subset_;
  llvm::DominatorTree dominators_{Builder::current().function};
  llvm::DenseMap<Spoilt, bool> verdicts_;
  size_t effort_ = 0;
};

/// The mask of a write under EXEC, or null for any other value.
ir::Value mask_of_write(ir::Value value) {
  auto* select = llvm::dyn_cast<llvm::SelectInst>(value);
  const bool merges =
      select != nullptr && ir::is_vector(select->getCondition()) && !select->getType()->isIntOrIntVectorTy(1);
  return merges ? select->getCondition() : nullptr;
}

/// Whether the use only hands the value on, to a phi or to the lanes that a write leaves alone.
bool passes_on(const llvm::Use& use) {
  return llvm::isa<llvm::PHINode>(use.getUser()) ||
         (mask_of_write(use.getUser()) != nullptr && use.getOperandNo() == 2);
}

bool copy_counter(llvm::PHINode& counter, llvm::BasicBlock* latch, LaneTracer& tracer, const IsSubset& is_subset) {
  using namespace llvm::PatternMatch;
  ir::Value next = counter.getIncomingValueForBlock(latch), mask = mask_of_write(next), step = nullptr;
  if (mask == nullptr ||
      !match(next, m_Select(m_Value(), m_c_Add(m_Specific(&counter), m_Value(step)), m_Specific(&counter))) ||
      llvm::getSplatValue(step) == nullptr) {
    return false;
  }
  const auto phis = counter.getParent()->phis();
  const auto exec = llvm::find_if(phis, [&](llvm::PHINode& phi) {
    ir::Value staying = phi.getIncomingValueForBlock(latch);
    return phi.getType() == mask->getType() && !llvm::isa<llvm::Constant>(staying) && is_subset(staying, mask) &&
           is_subset(staying, &phi);
  });
  if (exec == phis.end()) return false;
  const auto inner_uses = llvm::filter_to_vector(llvm::make_pointer_range(counter.uses()), [&](llvm::Use* use) {
    return !passes_on(*use) && tracer.is_read_only_in(&*exec, *use);
  });
  if (inner_uses.empty()) return false;
  auto* copy = llvm::cast<llvm::PHINode>(counter.clone());
  copy->insertBefore(counter.getIterator());
  copy->setIncomingValueForBlock(latch, llvm::IRBuilder<>(latch->getTerminator()).CreateAdd(copy, step));
  for (llvm::Use* use : inner_uses) use->set(copy);
  return true;
}

bool copy_counters(const Primitives& primitives, const IsSubset& is_subset) {
  LaneTracer tracer(primitives, is_subset);
  bool changed = false;
  for (llvm::BasicBlock& block : Builder::current().function) {
    if (!block.hasNPredecessors(2)) continue;
    for (llvm::PHINode& phi : block.phis()) {
      for (llvm::BasicBlock* from : phi.blocks()) {
        changed |= !phi.use_empty() && copy_counter(phi, from, tracer, is_subset);
      }
    }
  }
  return changed;
}

class Bypasser {
 public:
  Bypasser(const Primitives& primitives, const IsSubset& is_subset)
      : tracer_(primitives, is_subset), is_subset_(is_subset) {
    for (const Placeholder& call : Placeholder::all(Builder::current().function, primitives)) {
      if (call.site.primitive == Primitive::access) execs_.insert(call.access().active.value);
    }
  }

  bool run() {
    std::vector<std::pair<llvm::Use*, ir::Value>> bypasses;  // All are found before the uses change.
    for (llvm::Instruction& source : llvm::instructions(Builder::current().function)) {
      const ir::Value mask = likely_mask(&source);
      if (mask == nullptr) continue;
      for (llvm::Use& use : source.uses()) {
        if (!passes_on(use) && tracer_.is_read_only_in(mask, use)) bypasses.emplace_back(&use, mask);
      }
    }
    for (const auto& [use, mask] : bypasses) use->set(within(mask, use->get()));
    return !bypasses.empty();
  }

 private:
  /// That of a write which the value comes from, if there is one nearby.
  ir::Value likely_mask(ir::Value value, unsigned depth = 2) const {
    auto* phi = llvm::dyn_cast<llvm::PHINode>(value);
    if (phi == nullptr || depth == 0) return execs_.contains(mask_of_write(value)) ? mask_of_write(value) : nullptr;
    for (ir::Value incoming : phi->incoming_values()) {
      const ir::Value mask = likely_mask(incoming, depth - 1);
      if (mask != nullptr && tracer_.is_fixed_at(mask, *phi)) return mask;
    }
    return nullptr;
  }

  /// A value that is the same within the mask.
  ir::Value within(ir::Value mask, ir::Value value) {
    while (mask_of_write(value) != nullptr && is_subset_(mask, mask_of_write(value))) {
      value = llvm::cast<llvm::SelectInst>(value)->getTrueValue();
    }
    auto* phi = llvm::dyn_cast<llvm::PHINode>(value);
    if (phi == nullptr || !tracer_.is_fixed_at(mask, *phi)) return value;
    if (const ir::Value known = phis_.lookup({mask, phi})) return known;
    if (phis_.size() > most_phis) return value;
    auto* copy = llvm::cast<llvm::PHINode>(phi->clone());
    copy->insertBefore(phi->getIterator());
    phis_[{mask, phi}] = phis_[{mask, copy}] = copy;
    for (llvm::Use& incoming : copy->incoming_values()) incoming = within(mask, incoming);
    return copy;
  }

  static constexpr size_t most_phis = 10'000;

  LaneTracer tracer_;
  const IsSubset& is_subset_;
  /// The masks that accesses run under. To bypass any other select, such as v_cndmask's, would keep two values alive.
  llvm::DenseSet<ir::Value> execs_;
  llvm::DenseMap<std::pair<ir::Value, ir::Value>, ir::Value> phis_;
};

}  // namespace

bool is_lanewise(const llvm::Instruction& instruction) {
  if (const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) {
    return llvm::isTriviallyVectorizable(intrinsic->getIntrinsicID());
  }
  return llvm::isa<llvm::BinaryOperator, llvm::UnaryOperator, llvm::CmpInst, llvm::CastInst, llvm::SelectInst>(
             instruction) &&
         !instruction.isIntDivRem() && instruction.getType()->isVectorTy();
}

bool forget_unread_lanes(const Primitives& primitives, const IsSubset& is_subset) {
  LaneTracer tracer(primitives, is_subset);
  std::vector<llvm::Instruction*> needless;
  for (llvm::Instruction& write : llvm::instructions(Builder::current().function)) {
    const ir::Value mask = mask_of_write(&write);
    if (mask != nullptr && tracer.is_read_only_in(mask, &write)) needless.push_back(&write);
  }
  for (llvm::Instruction* select : needless) select->replaceAllUsesWith(select->getOperand(1));
  const bool bypassed = Bypasser(primitives, is_subset).run();
  return copy_counters(primitives, is_subset) || bypassed || !needless.empty();
}

}  // namespace gcnkit::lifter
