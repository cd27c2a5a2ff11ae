// An instruction leaves the lanes outside EXEC as they were, which costs `select(exec, new, old)` and keeps the old
// value alive. Mostly those lanes are never read, and the select can be replaced with `new`.
//
// To prove that, this follows the select's uses. Arithmetic keeps lanes apart, so a wrong lane of its operand spoils
// only that lane of its result, and the search goes on through it. The search stops at a use that ignores every lane
// outside the mask: an access, a select or an AND whose own mask lies within it. Any other use, such as a move between
// lanes, may read them, and the select stays.
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "emulator/lifter/passes/passes.hpp"

namespace gcnkit::lifter {
namespace {

class LaneTracer {
 public:
  LaneTracer(const Primitives& primitives, const IsSubset& is_subset)
      : primitives_(primitives), is_subset_(is_subset) {}

  /// Whether nothing depends on the value's lanes outside the mask.
  bool is_read_only_in(ir::Value mask, ir::Value value) {
    llvm::SmallSetVector<ir::Value, 16> reached;
    reached.insert(value);
    for (size_t i = 0; i < reached.size(); ++i) {
      const auto known = verdicts_.find({mask, reached[i]});
      if (known != verdicts_.end() && known->second) continue;
      const auto stays_inside = [&](llvm::Use& use) {
        if (ignores_other_lanes(use, mask)) return true;
        reached.insert(use.getUser());
        return keeps_lanes_apart(use, mask);
      };
      if (known != verdicts_.end() || ++effort_ > most_effort || !llvm::all_of(reached[i]->uses(), stays_inside)) {
        return verdicts_[{mask, reached[i]}] = verdicts_[{mask, value}] = false;
      }
    }
    for (ir::Value each : reached) verdicts_[{mask, each}] = true;
    return true;
  }

 private:
  static constexpr size_t most_effort = 1'000'000;

  bool ignores_other_lanes(llvm::Use& use, ir::Value mask) const {
    auto* user = llvm::cast<llvm::Instruction>(use.getUser());
    const auto only_in = [&](ir::Value lanes) { return lanes != use.get() && is_subset_(lanes, mask); };
    if (llvm::isa<llvm::SelectInst>(user)) return use.getOperandNo() == 1 && only_in(user->getOperand(0));
    if (user->getOpcode() == llvm::Instruction::And && user->getType()->isIntOrIntVectorTy(1)) {
      return only_in(user->getOperand(1 - use.getOperandNo()));
    }
    const auto call = Placeholder::match(user, primitives_);
    return call && call->site.primitive == Primitive::access && only_in(call->access().active.value);
  }

  /// Round a loop, the mask must also stay the same one.
  bool keeps_lanes_apart(llvm::Use& use, ir::Value mask) const {
    auto* user = llvm::cast<llvm::Instruction>(use.getUser());
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(user)) {
      const auto* made = llvm::dyn_cast<llvm::Instruction>(mask);
      return !dominators_.dominates(phi->getParent(), phi->getIncomingBlock(use)) || made == nullptr ||
             dominators_.properlyDominates(made->getParent(), phi->getParent());
    }
    if (const auto call = Placeholder::match(user, primitives_)) return call->site.primitive == Primitive::estimate;
    if (auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(user)) {
      return llvm::isTriviallyVectorizable(intrinsic->getIntrinsicID());
    }
    return llvm::isa<llvm::BinaryOperator, llvm::UnaryOperator, llvm::CmpInst, llvm::CastInst, llvm::SelectInst>(
               user) &&
           !user->isIntDivRem() && ir::is_vector(user);
  }

  const Primitives& primitives_;
  const IsSubset& is_subset_;
  llvm::DominatorTree dominators_{Builder::current().function};
  llvm::DenseMap<std::pair<ir::Value, ir::Value>, bool> verdicts_;
  size_t effort_ = 0;
};

}  // namespace

bool forget_unread_lanes(const Primitives& primitives, const IsSubset& is_subset) {
  LaneTracer tracer(primitives, is_subset);
  std::vector<llvm::Instruction*> needless;
  for (llvm::Instruction& select : llvm::instructions(Builder::current().function)) {
    const bool merges = llvm::isa<llvm::SelectInst>(select) && ir::is_vector(select.getOperand(0)) &&
                        !select.getType()->isIntOrIntVectorTy(1);
    if (merges && tracer.is_read_only_in(select.getOperand(0), &select)) needless.push_back(&select);
  }
  for (llvm::Instruction* select : needless) select->replaceAllUsesWith(select->getOperand(1));
  return !needless.empty();
}

}  // namespace gcnkit::lifter
