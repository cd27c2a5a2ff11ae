// GCN keeps a 64-bit value in two registers, and adds to it with a carry from one to the other. Within a block the
// lifter reads such a pair whole, but across blocks its halves go their own ways, through phis and selects of 32 bits.
// A pointer that a loop advances then costs twice the instructions, and a device cannot see how it moves.
//
// So wherever two halves are joined, this pass moves the join up to where they come from: the join of two phis or of
// two selects becomes one of joins, and the join of a sum and its carry becomes a sum. Each step is an identity. It is
// taken only if the halves began as one value, since pairing others would keep dead halves alive.
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

#include "emulator/lifter/passes/passes.hpp"

namespace gcnkit::lifter {
namespace {

bool began_as_one(ir::Value low, ir::Value high, unsigned depth = 6) {
  using namespace llvm::PatternMatch;
  ir::Value whole = nullptr, condition = nullptr, low_arm = nullptr, high_arm = nullptr;
  if (match(low, m_Trunc(m_Value(whole))) && match(high, m_Trunc(m_LShr(m_Specific(whole), m_SpecificInt(32))))) {
    return true;
  }
  if (match(high, m_Add(m_Value(), m_ZExt(m_ICmp(m_Specific(low), m_Value()))))) return true;
  if (depth == 0) return false;
  if (match(low, m_Select(m_Value(condition), m_Value(low_arm), m_Value())) &&
      match(high, m_Select(m_Specific(condition), m_Value(high_arm), m_Value()))) {
    return began_as_one(low_arm, high_arm, depth - 1);
  }
  auto* low_phi = llvm::dyn_cast<llvm::PHINode>(low);
  auto* high_phi = llvm::dyn_cast<llvm::PHINode>(high);
  return low_phi != nullptr && high_phi != nullptr && low_phi != high_phi &&
         low_phi->getParent() == high_phi->getParent() && llvm::any_of(low_phi->blocks(), [&](llvm::BasicBlock* from) {
           return began_as_one(low_phi->getIncomingValueForBlock(from), high_phi->getIncomingValueForBlock(from),
                               depth - 1);
         });
}

/// A 32-bit value that has been widened has a high half of 0.
std::optional<std::array<ir::Value, 2>> halves_or_dword(ir::Value whole) {
  auto* widened = llvm::dyn_cast<llvm::ZExtInst>(whole);
  if (widened == nullptr || !widened->getSrcTy()->isIntOrIntVectorTy(32)) return ir::halves_of(whole);
  return std::array<ir::Value, 2>{widened->getOperand(0), llvm::Constant::getNullValue(widened->getSrcTy())};
}

/// How likely two halves are to belong together.
unsigned affinity(ir::Value low, ir::Value high) {
  using namespace llvm::PatternMatch;
  if (began_as_one(low, high) || match(high, m_AShr(m_Specific(low), m_SpecificInt(31)))) return 3;
  return ir::known(high) == 0 || ir::is_uniform(low) == ir::is_uniform(high) ? 1 : 0;
}

class PairJoiner {
 public:
  void run() {
    for (llvm::Instruction& instruction : llvm::instructions(builder_.function)) note(instruction);
    // Each step may add work.
    for (size_t i = 0; i < work_.size(); ++i) {  // NOLINT(modernize-loop-convert)
      llvm::Instruction* at = work_[i];
      if (at->use_empty()) continue;
      builder_.SetInsertPoint(at);
      const auto halves = ir::halves_of(at);
      if (ir::Value better = halves ? raise((*halves)[0], (*halves)[1]) : uncross(*at)) at->replaceAllUsesWith(better);
    }
  }

 private:
  void note(llvm::Instruction& instruction) {
    const bool is_sum =
        instruction.getOpcode() == llvm::Instruction::Add && instruction.getType()->isIntOrIntVectorTy(64);
    if (is_sum || ir::halves_of(&instruction)) work_.push_back(&instruction);
  }

  /// A sum is the same whichever high half goes with which low one, so ir::rejoin may have guessed wrongly.
  ir::Value uncross(llvm::Instruction& sum) {
    const auto a = halves_or_dword(sum.getOperand(0)), b = halves_or_dword(sum.getOperand(1));
    if (!a || !b ||
        affinity((*a)[0], (*b)[1]) + affinity((*b)[0], (*a)[1]) <=
            affinity((*a)[0], (*a)[1]) + affinity((*b)[0], (*b)[1])) {
      return nullptr;
    }
    ir::Value first = rejoin((*a)[0], (*b)[1]);
    return builder_.CreateAdd(first, rejoin((*b)[0], (*a)[1]));
  }

  /// Returns null if the join must stay.
  ir::Value raise(ir::Value low, ir::Value high) {
    if (ir::Value whole = whole_.lookup({low, high})) return whole;
    if (llvm::isa<llvm::PHINode, llvm::SelectInst>(low) && began_as_one(low, high)) {
      auto* low_phi = llvm::dyn_cast<llvm::PHINode>(low);
      auto* low_select = llvm::dyn_cast<llvm::SelectInst>(low);
      if (low_phi != nullptr) return join_phis(*low_phi, *llvm::cast<llvm::PHINode>(high));
      auto* high_select = llvm::dyn_cast<llvm::SelectInst>(high);
      if (high_select != nullptr && high_select->getParent() == low_select->getParent()) {
        return join_selects(*low_select, *high_select);
      }
    }
    const size_t known_work = work_.size();
    ir::Value whole = rejoin(low, high);
    if (ir::halves_of(whole) != std::array{low, high}) return whole;
    work_.resize(known_work);
    return nullptr;
  }

  /// As ir::rejoin, but what it makes is visited later.
  ir::Value rejoin(ir::Value low, ir::Value high) {
    llvm::Instruction* marker = builder_.Insert(new llvm::FreezeInst(low));
    ir::Value whole = ir::rejoin(low, high);
    if (ir::is_vector(low)) whole = ir::spread(whole);
    for (llvm::Instruction& made : llvm::make_range(marker->getIterator(), builder_.GetInsertPoint())) {
      note(made);
    }
    marker->eraseFromParent();
    return whole;
  }

  ir::Value join_selects(llvm::SelectInst& low, llvm::SelectInst& high) {
    builder_.SetInsertPoint((low.comesBefore(&high) ? high : low).getNextNode());
    ir::Value if_true = rejoin(low.getTrueValue(), high.getTrueValue());
    ir::Value if_false = rejoin(low.getFalseValue(), high.getFalseValue());
    return whole_[{&low, &high}] = builder_.CreateSelect(low.getCondition(), if_true, if_false);
  }

  /// The halves are taken from the new phi, or else the loop would carry the value twice.
  ir::Value join_phis(llvm::PHINode& low_phi, llvm::PHINode& high_phi) {
    builder_.SetInsertPoint(&low_phi);
    llvm::PHINode* whole = builder_.CreatePHI(low_phi.getType()->getWithNewBitWidth(64), 2);
    for (llvm::BasicBlock* from : low_phi.blocks()) {
      builder_.SetInsertPoint(from->getTerminator());
      whole->addIncoming(whole->getBasicBlockIndex(from) >= 0
                             ? whole->getIncomingValueForBlock(from)
                             : rejoin(low_phi.getIncomingValueForBlock(from), high_phi.getIncomingValueForBlock(from)),
                         from);
    }
    builder_.SetInsertPoint(whole->getParent()->getFirstInsertionPt());
    low_phi.replaceAllUsesWith(low(U64(whole)).value);
    high_phi.replaceAllUsesWith(high(U64(whole)).value);
    return whole;
  }

  Builder& builder_ = Builder::current();
  std::vector<llvm::Instruction*> work_;
  llvm::DenseMap<std::pair<ir::Value, ir::Value>, ir::Value> whole_;  ///< of each pair of selects
};

}  // namespace

void join_pairs() { PairJoiner().run(); }

}  // namespace gcnkit::lifter
