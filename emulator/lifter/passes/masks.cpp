// The mask pass, which simplifies the Boolean algebra of lane masks.
//
// Divergent code keeps masks of the lanes that run (EXEC), of those that have left a loop, and of those that a branch
// has put aside. Each write to a VGPR is a select on EXEC, and each access is masked by it, so it pays to know what
// EXEC is. Much of the bookkeeping cancels out, as in a compiler's divergent loop:
//
//     done = 0
//     loop: ...; done |= exec & finished; exec &= ~done; repeat while exec != 0
//     exec |= done
//
// EXEC ends as it began, but that takes an invariant of the loop to see, and LLVM does not look for one.
//
// A mask is an i1, or a vector of them. AND, OR, XOR and select treat each lane alike and apart, so what holds for one
// arbitrary lane holds for all. The pass therefore gives each mask a formula for one lane, as a binary decision
// diagram (BDD). A comparison, or any other mask that is not made by logic, is a free variable. A phi that joins
// branches chooses by further variables, which stand for the edge that was taken. Free variables can take more
// combinations of values than the kernel can, so masks with equal formulas are equal, though some equal masks are
// missed.
//
// A phi at the head of a loop is *carried*, and its formula is a guess, the strongest first:
//
//     1. It never changes:                         phi = start
//     2. It only loses lanes:                      phi = start & x, for a free variable x
//        or, if it starts empty, it holds the lanes
//        that another of the loop's phis has lost:  phi = other's start & ~other
//     3. Nothing is known:                         phi = x
//
// All the formulas are derived under the guesses, and then each guess is checked on each edge into its phi. If all
// hold, they are true by induction on the turns of the loop. If one fails, it gives way to the next, and the formulas
// are derived again. The last guess cannot fail, so this ends. In the example, EXEC only loses lanes and `done` holds
// those, so their union is the EXEC of the start.
//
// With the formulas, the pass
//
// - replaces a mask with a constant, or with a dominating mask that has the same formula;
// - drops a carried mask if, with 0 in its place, every mask that anything but logic reads keeps its formula;
// - tells forget_unread_lanes() which masks lie within which.
//
// A BDD can grow exponentially, and the induction needs each loop to have one head. So past a budget of work, or in a
// loop with several entries, the pass stops, which only leaves the code slower.
#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Dominators.h>

#include "emulator/lifter/passes/bdd.hpp"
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
    const auto is_subset = [&](ir::Value narrow, ir::Value wide) { return bdds_.implies(of(narrow), of(wide)); };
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

  bool can_go_on() const { return !bdds_.is_exhausted() && effort_ < most_effort; }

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

  Bdd variable_for(const llvm::Value* value, unsigned number = 0) {
    const auto [entry, is_new] = variables_.try_emplace({value, number});
    if (is_new) entry->second = bdds_.new_variable();
    return entry->second;
  }

  Bdd of(llvm::Value* mask) {
    if (const auto bit = ir::known(mask)) return *bit != 0 ? BddTable::always : BddTable::never;
    const auto found = found_.find(mask);
    return found != found_.end() ? found->second : variable_for(mask);
  }

  /// What the guess makes of a mask. `now` gives the formula of one of the loop's masks, if nothing were known of it.
  template <class Now>
  Bdd as_guessed(llvm::PHINode& phi, Now now) {
    const Carried& carried = carried_.find(&phi)->second;
    if (!carried.is_guessed()) return now(phi);
    if (carried.guess == 0) return of(carried.at_start);
    if (!carried.starts_empty()) return bdds_.ite(now(phi), of(carried.at_start), BddTable::never);
    llvm::PHINode& sibling = *carried.siblings[carried.guess - 1];
    return bdds_.ite(as_guessed(sibling, now), BddTable::never, of(carried_.find(&sibling)->second.at_start));
  }

  Bdd derive(llvm::Instruction& mask) {
    const auto operand = [&](unsigned index) { return of(mask.getOperand(index)); };
    if (llvm::Value* uniform = llvm::getSplatValue(&mask)) return of(uniform);
    if (const auto formula = bdds_.of_logic(mask.getOpcode(), operand)) return *formula;
    if (!llvm::isa<llvm::PHINode>(mask)) return variable_for(&mask);
    auto& phi = llvm::cast<llvm::PHINode>(mask);
    if (carried_.lookup(&phi).dropped) return BddTable::never;
    if (carried_.contains(&phi)) return as_guessed(phi, [&](llvm::PHINode& each) { return variable_for(&each); });
    // Which way the wave came is unknown, but the same for all of the block's phis.
    Bdd merged = operand(0);
    const auto& first = llvm::cast<llvm::PHINode>(phi.getParent()->front());
    for (unsigned edge = 0; edge < first.getNumIncomingValues(); ++edge) {
      const Bdd incoming = of(phi.getIncomingValueForBlock(first.getIncomingBlock(edge)));
      merged = edge == 0 ? incoming : bdds_.ite(variable_for(phi.getParent(), edge), incoming, merged);
    }
    return merged;
  }

  void evaluate() {
    effort_ += masks_.size();
    for (llvm::Instruction* mask : masks_) {
      const Bdd formula = derive(*mask);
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
    llvm::DenseMap<std::pair<Bdd, llvm::Type*>, std::vector<llvm::Instruction*>> seen;
    for (llvm::Instruction* mask : masks_) {
      const Bdd formula = of(mask);
      auto& equals = seen[{formula, mask->getType()}];
      const auto earlier =
          llvm::find_if(equals, [&](llvm::Instruction* each) { return dominators_.dominates(each, mask); });
      llvm::Value* simpler = formula <= BddTable::always
                                 ? llvm::ConstantInt::getBool(mask->getType(), formula == BddTable::always)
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
  BddTable bdds_;
  llvm::DenseMap<std::pair<const llvm::Value*, unsigned>, Bdd> variables_;
  llvm::DenseMap<llvm::Value*, Bdd> found_;
  size_t effort_ = 0;
};

}  // namespace

bool simplify_masks(const Primitives& primitives, UnreadLanes unread) {
  return MaskOptimiser(Builder::current().function).run(primitives, unread);
}

}  // namespace gcnkit::lifter
