#include "emulator/cpu/runs.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "emulator/lifter/builder.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

/// The time that LLVM takes over a block grows faster than its length.
constexpr size_t most_members = 48;
/// How many instructions after a run join it, for each load beyond its first. They would otherwise get all that was
/// loaded at once, in more registers than there are.
constexpr size_t tail_per_load = 48;

/// Computes vectors of addresses once more, where the builder is. Only the general copies need them, so they then need
/// not exist anywhere else.
class Recomputation {
 public:
  ir::Value of(ir::Value value) {
    constexpr size_t most_for_each = 32;
    most_ = copies_.size() + most_for_each;
    return copy(value);
  }

 private:
  ir::Value copy(ir::Value value) {
    if (ir::Value made = copies_.lookup(value)) return made;
    if (!ir::is_vector(value) || llvm::isa<llvm::Constant>(value)) return value;
    if (ir::Value scalar = llvm::getSplatValue(value)) return ir::spread(scalar);
    const bool is_cheap =
        llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::ICmpInst, llvm::SelectInst, llvm::MinMaxIntrinsic>(value);
    if (!is_cheap || !value->getType()->isIntOrIntVectorTy() || copies_.size() >= most_) return value;
    llvm::Instruction* made = llvm::cast<llvm::Instruction>(value)->clone();
    copies_[value] = made;
    for (llvm::Use& operand : made->operands()) operand = copy(operand);
    return Builder::current().Insert(made);
  }

  llvm::DenseMap<ir::Value, ir::Value> copies_;
  size_t most_ = 0;
};

/// The instructions of a run, before they are copied.
class Stretch {
 public:
  explicit Stretch(const Placeholder& first) : members_{first} { inside_.insert(first.call); }

  void pass(llvm::Instruction& instruction) {
    inside_.insert(&instruction);
    if (tail_ == 0 && !takes_results(instruction)) is_closed_ = true;
    if (is_closed_) return;
    last_ = &instruction;
    if (tail_ != 0) --tail_;
  }

  /// Returns false if the access must start another run.
  bool add(const Placeholder& call) {
    const Access access = call.access();
    ir::Values address{access.base.value, access.displacement.value, access.offset, access.limit.value};
    if (access.window) llvm::append_range(address, access.window->values());
    if (members_.size() == most_members || !move_ahead(address)) return false;
    members_.push_back(call);
    inside_.insert(call.call);
    last_ = call.call;
    is_closed_ = false;
    tail_ = access.kind.writes() ? 0 : tail_ + (access.kind.scalar ? 0 : tail_per_load);
    return true;
  }

  AccessRun copy(const Primitives& primitives) {
    llvm::BasicBlock* head = last_->getParent();
    llvm::BasicBlock* rest = head->splitBasicBlock(last_->getNextNode());
    move_ahead_what_is_used_later(head);
    llvm::BasicBlock* quick = head->splitBasicBlock(members_[0].call);
    llvm::ValueToValueMapTy twins;
    llvm::BasicBlock* general = llvm::CloneBasicBlock(quick, twins, "", head->getParent());
    llvm::remapInstructionsInBlocks({general}, twins);

    Builder& builder = Builder::current();
    builder.SetInsertPoint(rest, rest->begin());
    for (llvm::Instruction& made : *quick) {
      if (!made.isUsedOutsideOfBlock(quick)) continue;
      llvm::PHINode* merged = builder.CreatePHI(made.getType(), 2);
      made.replaceUsesOutsideBlock(merged, quick);
      merged->addIncoming(&made, quick);
      merged->addIncoming(twins[&made], general);
    }
    head->getTerminator()->eraseFromParent();
    builder.SetInsertPoint(head);
    AccessRun run{builder.CreateCondBr(builder.getFalse(), quick, general), members_};
    builder.SetInsertPoint(general, general->begin());
    Recomputation addresses;
    for (const Placeholder& member : members_) {
      const Placeholder& twin = run.general.emplace_back(*Placeholder::match(twins[member.call], primitives));
      const ir::Value offset = twin.access().offset;
      twin.call->replaceUsesOfWith(offset, addresses.of(offset));
    }
    return run;
  }

 private:
  /// Whether it may be part of taking a load's results, and of joining them into values of 64 bits.
  static bool takes_results(const llvm::Instruction& instruction) {
    return llvm::isa<llvm::ExtractValueInst, llvm::ExtractElementInst>(instruction) ||
           (instruction.getType()->isIntOrIntVectorTy(64) &&
            (llvm::isa<llvm::ZExtInst>(instruction) || instruction.isShift() || instruction.isBitwiseLogicOp()));
  }

  /// Moves the computation of some values to before the run, if it needs nothing that the run loads.
  bool move_ahead(const ir::Values& values) {
    llvm::SmallSetVector<llvm::Instruction*, 16> chain;  // each after its operands
    const std::function<bool(llvm::Value*)> collect = [&](llvm::Value* value) {
      auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
      if (!inside_.contains(instruction) || chain.contains(instruction)) return true;
      if (!stuck_.contains(instruction) && !instruction->mayReadOrWriteMemory() &&
          llvm::isSafeToSpeculativelyExecute(instruction) && llvm::all_of(instruction->operands(), collect)) {
        return chain.insert(instruction);
      }
      stuck_.insert(instruction);
      return false;
    };
    if (!llvm::all_of(values, collect)) return false;
    for (llvm::Instruction* instruction : chain) {
      if (instruction == last_) last_ = last_->getPrevNode();
      instruction->moveBefore(members_[0].call->getIterator());
      inside_.erase(instruction);
    }
    return true;
  }

  /// An integer that later addresses are made of would lose its form in a phi.
  void move_ahead_what_is_used_later(llvm::BasicBlock* block) {
    ir::Values used_later;
    for (llvm::Instruction& made : llvm::make_range(members_[0].call->getIterator(), block->end())) {
      if (!made.getType()->isFPOrFPVectorTy() && made.isUsedOutsideOfBlock(block)) used_later.push_back(&made);
    }
    for (ir::Value value : used_later) move_ahead({value});
  }

  std::vector<Placeholder> members_;
  llvm::Instruction* last_ = members_[0].call;
  size_t tail_ = 0;
  bool is_closed_ = false;  ///< until another member comes
  llvm::DenseSet<llvm::Instruction*> inside_;
  llvm::DenseSet<llvm::Instruction*> stuck_;  ///< They cannot be moved ahead.
};

}  // namespace

std::vector<AccessRun> form_runs(const Primitives& primitives, const DoubtOf& doubt_of) {
  std::vector<Stretch> stretches;
  for (llvm::BasicBlock& block : Builder::current().function) {
    bool is_open = false;  // whether the last stretch can grow
    llvm::Value* last_doubt = nullptr;
    for (llvm::Instruction& instruction : block) {
      const auto call = Placeholder::match(&instruction, primitives);
      const auto doubt = call && call->site.primitive == Primitive::access ? doubt_of(*call) : std::nullopt;
      if (doubt) {
        if (!is_open || last_doubt != *doubt || !stretches.back().add(*call)) stretches.emplace_back(*call);
        is_open = true;
        last_doubt = *doubt;
      } else if (instruction.isTerminator() ||
                 (llvm::isa<llvm::CallInst>(instruction) && instruction.mayHaveSideEffects())) {
        is_open = false;
      } else if (is_open) {
        stretches.back().pass(instruction);
      }
    }
  }
  // From the last to the first, each split moves only the instructions of one run.
  std::vector<AccessRun> runs;
  for (Stretch& stretch : llvm::reverse(stretches)) runs.push_back(stretch.copy(primitives));
  return runs;
}

}  // namespace gcnkit::cpu
