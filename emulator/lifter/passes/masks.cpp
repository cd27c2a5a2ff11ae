// Divergent code keeps its books in masks: the lanes that run, those that have left a loop, those that a branch put
// aside. Much of that cancels out, but over several steps or round a loop, where LLVM does not look. This pass writes
// each mask as a formula of the comparisons that went into it, and then
//
// - replaces a mask with an earlier one that has the same formula, so EXEC is known to be whole again after a loop;
// - drops a mask that a loop carries, if nothing but other masks depends on it;
// - tells forget_unread_lanes() which masks lie within which.
//
// What a loop's masks are at its start is guessed, and proved by induction: a guess that fails is given up.

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Dominators.h>

#include "emulator/lifter/passes/formula.hpp"
#include "emulator/lifter/passes/passes.hpp"

namespace gcnkit::lifter {
namespace {

bool is_mask(const llvm::Value* value) { return value->getType()->isIntOrIntVectorTy(1); }

/// Whether its formula is made of its operands'.
bool is_logic(const llvm::Instruction& instruction) {
  return is_mask(&instruction) &&
         (instruction.isBitwiseLogicOp() || llvm::isa<llvm::SelectInst, llvm::PHINode>(instruction));
}

class MaskOptimiser {
 public:
  explicit MaskOptimiser(llvm::Function& function) : dominators_(function) {
    for (llvm::BasicBlock* block : llvm::ReversePostOrderTraversal(&function)) {
      order_.try_emplace(block, order_.size());
      for (llvm::Instruction& instruction : *block) {
        if (is_mask(&instruction)) masks_.push_back(&instruction);
      }
    }
    for (llvm::Instruction* mask : masks_) note_if_carried(*mask);
    for (auto& [phi, carried] : carried_) find_siblings(*phi, carried);
  }

  bool run(const Primitives& primitives, UnreadLanes unread) {
    do {
      evaluate();
    } while (can_go_on() && give_up_failed_guesses());
    if (!can_go_on()) return false;
    bool changed = reuse_equal_masks();
    const auto is_subset = [&](ir::Value narrow, ir::Value wide) {
      return formulas_.choose(of(wide), Formulas::never, of(narrow)) == Formulas::never && !formulas_.is_exhausted();
    };
    for (auto& [phi, carried] : carried_) changed |= can_go_on() && drop_if_unneeded(*phi, carried);
    return (unread == UnreadLanes::forget && forget_unread_lanes(primitives, is_subset)) || changed;
  }

 private:
  /// The guesses, in order: it never changes; it only loses lanes, or if it starts empty, it gains those that one of
  /// its siblings loses; none.
  struct Carried {
    llvm::Value* at_start = nullptr;  ///< null if that depends on the way in
    std::vector<llvm::PHINode*> siblings{};
    size_t guess = 0;
    bool dropped = false;

    bool starts_empty() const { return at_start != nullptr && ir::known(at_start) == 0; }
    bool is_guessed() const { return at_start != nullptr && guess <= (starts_empty() ? siblings.size() : 1); }
  };

  bool can_go_on() const { return !formulas_.is_exhausted() && effort_ < most_effort; }

  bool is_back_edge(const llvm::PHINode& phi, unsigned edge) const {
    return order_.lookup(phi.getIncomingBlock(edge)) >= order_.lookup(phi.getParent());
  }

  void note_if_carried(llvm::Instruction& mask) {
    auto* phi = llvm::dyn_cast<llvm::PHINode>(&mask);
    if (phi == nullptr) return;
    ir::Values starts;
    bool is_natural = true;
    for (unsigned edge = 0; edge < phi->getNumIncomingValues(); ++edge) {
      if (!is_back_edge(*phi, edge)) {
        starts.push_back(phi->getIncomingValue(edge));
      } else {
        is_natural &= dominators_.dominates(phi->getParent(), phi->getIncomingBlock(edge));
      }
    }
    if (starts.size() == phi->getNumIncomingValues()) return;
    if (!is_natural) effort_ = most_effort;  // the induction needs a loop to have one head
    carried_[phi] = {llvm::all_equal(starts) ? starts[0] : nullptr};
  }

  void find_siblings(llvm::PHINode& phi, Carried& carried) {
    for (llvm::PHINode& sibling : phi.getParent()->phis()) {
      if (sibling.getType() != phi.getType()) continue;
      const Carried& other = carried_.find(&sibling)->second;
      if (other.at_start != nullptr && !other.starts_empty()) carried.siblings.push_back(&sibling);
    }
  }

  Formula variable_for(const llvm::Value* value, unsigned number = 0) {
    const auto [entry, is_new] = variables_.try_emplace({value, number});
    if (is_new) entry->second = formulas_.new_variable();
    return entry->second;
  }

  Formula of(llvm::Value* mask) {
    if (const auto bit = ir::known(mask)) return *bit != 0 ? Formulas::always : Formulas::never;
    const auto found = found_.find(mask);
    return found != found_.end() ? found->second : variable_for(mask);
  }

  /// What the guess makes of a mask. `now` gives the formula of one of the loop's masks, if nothing were known of it.
  template <class Now>
  Formula as_guessed(llvm::PHINode& phi, Now now) {
    const Carried& carried = carried_.find(&phi)->second;
    if (!carried.is_guessed()) return now(phi);
    if (carried.guess == 0) return of(carried.at_start);
    if (!carried.starts_empty()) return formulas_.choose(now(phi), of(carried.at_start), Formulas::never);
    llvm::PHINode& sibling = *carried.siblings[carried.guess - 1];
    return formulas_.choose(as_guessed(sibling, now), Formulas::never, of(carried_.find(&sibling)->second.at_start));
  }

  Formula derive(llvm::Instruction& mask) {
    const auto operand = [&](unsigned index) { return of(mask.getOperand(index)); };
    if (llvm::Value* uniform = ir::is_vector(&mask) ? llvm::getSplatValue(&mask) : nullptr) return of(uniform);
    switch (mask.getOpcode()) {
      case llvm::Instruction::And: return formulas_.choose(operand(0), operand(1), Formulas::never);
      case llvm::Instruction::Or: return formulas_.choose(operand(0), Formulas::always, operand(1));
      case llvm::Instruction::Xor: return formulas_.choose(operand(0), formulas_.negate(operand(1)), operand(1));
      case llvm::Instruction::Select: return formulas_.choose(operand(0), operand(1), operand(2));
      case llvm::Instruction::PHI: break;
      default: return variable_for(&mask);
    }
    auto& phi = llvm::cast<llvm::PHINode>(mask);
    if (carried_.lookup(&phi).dropped) return Formulas::never;
    if (carried_.contains(&phi)) return as_guessed(phi, [&](llvm::PHINode& each) { return variable_for(&each); });
    // Which way the wave came is unknown, but the same for all of the block's phis.
    Formula merged = operand(0);
    const auto& first = llvm::cast<llvm::PHINode>(phi.getParent()->front());
    for (unsigned edge = 0; edge < first.getNumIncomingValues(); ++edge) {
      const Formula incoming = of(phi.getIncomingValueForBlock(first.getIncomingBlock(edge)));
      merged = edge == 0 ? incoming : formulas_.choose(variable_for(phi.getParent(), edge), incoming, merged);
    }
    return merged;
  }

  void evaluate() {
    effort_ += masks_.size();
    for (llvm::Instruction* mask : masks_) {
      const Formula formula = derive(*mask);
      found_[mask] = formula;
    }
  }

  bool holds(llvm::PHINode& phi) {
    return llvm::all_of(phi.blocks(), [&](llvm::BasicBlock* from) {
      const auto arriving = [&](llvm::PHINode& each) { return of(each.getIncomingValueForBlock(from)); };
      return as_guessed(phi, arriving) == arriving(phi);
    });
  }

  bool give_up_failed_guesses() {
    std::vector<Carried*> failed;
    for (auto& [phi, carried] : carried_) {
      if (!holds(*phi)) failed.push_back(&carried);
    }
    // A guess about a sibling is only judged once the siblings have settled.
    const auto leads = [](const Carried* carried) { return !carried->starts_empty() || carried->guess == 0; };
    const bool settled = llvm::none_of(failed, leads);
    for (Carried* carried : failed) carried->guess += settled || leads(carried) ? 1 : 0;
    return !failed.empty();
  }

  bool reuse_equal_masks() {
    bool changed = false;
    llvm::DenseMap<std::pair<Formula, llvm::Type*>, std::vector<llvm::Instruction*>> seen;
    for (llvm::Instruction* mask : masks_) {
      const Formula formula = of(mask);
      auto& equals = seen[{formula, mask->getType()}];
      const auto earlier =
          llvm::find_if(equals, [&](llvm::Instruction* each) { return dominators_.dominates(each, mask); });
      llvm::Value* simpler = formula <= Formulas::always
                                 ? llvm::ConstantInt::getBool(mask->getType(), formula == Formulas::always)
                             : earlier != equals.end() ? static_cast<llvm::Value*>(*earlier)
                                                       : nullptr;
      if (simpler == nullptr) {
        equals.push_back(mask);
      } else {
        changed |= !mask->use_empty();
        mask->replaceAllUsesWith(simpler);
      }
    }
    return changed;
  }

  /// Whether anything but logic reads the mask, or a loop other than that of `ignored` carries it on.
  bool is_observed(llvm::Instruction* mask, const llvm::PHINode& ignored) const {
    return llvm::any_of(mask->users(), [&](llvm::User* user) {
      auto* phi = llvm::dyn_cast<llvm::PHINode>(user);
      const auto carried = carried_.find(phi);
      if (carried != carried_.end()) return phi != &ignored && !carried->second.dropped && !phi->use_empty();
      return !is_logic(*llvm::cast<llvm::Instruction>(user));
    });
  }

  bool drop_if_unneeded(llvm::PHINode& phi, Carried& carried) {
    if (phi.use_empty()) return false;
    const auto before = found_;
    carried.dropped = true;
    evaluate();
    const auto is_unchanged = [&](llvm::Instruction* mask) {
      return of(mask) == before.lookup(mask) || !is_observed(mask, phi);
    };
    carried.dropped = can_go_on() && llvm::all_of(masks_, is_unchanged);
    if (carried.dropped) {
      phi.replaceAllUsesWith(llvm::Constant::getNullValue(phi.getType()));
    } else {
      found_ = before;
    }
    return carried.dropped;
  }

  static constexpr size_t most_effort = 1'000'000;

  llvm::DominatorTree dominators_;
  llvm::DenseMap<const llvm::BasicBlock*, size_t> order_;
  std::vector<llvm::Instruction*> masks_;  ///< each after its operands, except round a loop
  llvm::MapVector<llvm::PHINode*, Carried> carried_;
  Formulas formulas_;
  llvm::DenseMap<std::pair<const llvm::Value*, unsigned>, Formula> variables_;
  llvm::DenseMap<llvm::Value*, Formula> found_;
  size_t effort_ = 0;
};

}  // namespace

bool simplify_masks(const Primitives& primitives, UnreadLanes unread) {
  return MaskOptimiser(Builder::current().function).run(primitives, unread);
}

}  // namespace gcnkit::lifter
