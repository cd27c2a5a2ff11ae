// ptxas takes more than linear time in the length of a function. So a very long kernel is cut into *segments*, each a
// function of its own.
//
// The blocks are put in reverse post-order, and a segment is a run of them. It is entered at any block that another
// segment branches to, and returns the number of the next such entry. The kernel itself only calls them in a loop.
//
// Values cross in a *frame* in local memory, where a kernel of this size would spill most of them anyway. A value is
// stored where it is made, and loaded in each block that its own function does not bring it to. It holds its slot from
// its segment to that of its last use, and on to the end of any loop that starts in between. The operands of phis are
// passed in slots of their own, which all edges share.
#include <map>
#include <vector>

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/CycleInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "emulator/cuda/codegen.hpp"
#include "emulator/cuda/passes.hpp"
#include "emulator/cuda/warp.hpp"

namespace gcnkit::cuda {
namespace {

using lifter::Builder;

/// Lengths are in instructions of the IR, and ptxas takes as long over a block as over this many.
constexpr unsigned length_of_block = 10;
constexpr unsigned longest_whole = 50'000, segment_length = 5000;
constexpr unsigned frame_alignment = 16;

/// A reverse post-order in which each loop is a run, and a block that ends the wave follows the one that leads to it.
/// The search must finish with the exits of a loop before its body, and come to such a block last.
std::vector<llvm::BasicBlock*> order_blocks(llvm::BasicBlock& start) {
  llvm::CycleInfo cycles;
  cycles.compute(*start.getParent());
  std::vector<llvm::BasicBlock*> order;
  llvm::DenseSet<llvm::BasicBlock*> seen{&start};
  for (std::vector path{&start}; !path.empty();) {
    const auto rank = [&](llvm::BasicBlock* next) {
      const llvm::Cycle* shared = cycles.getSmallestCommonCycle(path.back(), next);
      return std::tuple(seen.contains(next), llvm::succ_empty(next), shared != nullptr ? shared->getDepth() : 0);
    };
    const auto successors = llvm::to_vector(llvm::successors(path.back()));
    const auto* next = std::ranges::min_element(successors, {}, rank);
    if (next != successors.end() && seen.insert(*next).second) {
      path.push_back(*next);
    } else {
      order.push_back(path.back());
      path.pop_back();
    }
  }
  std::ranges::reverse(order);
  return order;
}

/// ptxas takes whatever comes from the frame to differ between threads. After a branch on that, it would give each
/// shuffle and vote a second form, for a warp that has parted.
void vote_on_branches(llvm::Function& kernel) {
  using namespace llvm::PatternMatch;
  Warp warp(LaneLayout::halves);
  for (llvm::BasicBlock& block : kernel) {
    auto* branch = llvm::dyn_cast<llvm::BranchInst>(block.getTerminator());
    if (branch == nullptr || !branch->isConditional()) continue;
    const auto* made = llvm::dyn_cast<llvm::Instruction>(branch->getCondition());
    if (made != nullptr && made->getParent() == &block &&
        match(made, m_Intrinsic<llvm::Intrinsic::nvvm_vote_any_sync>())) {
      continue;
    }
    warp.builder.SetInsertPoint(branch);
    branch->setCondition(warp.any(lifter::Bit(branch->getCondition())).value);
  }
}

class Segmenter {
 public:
  void run() {
    llvm::BasicBlock& start = take_out_parameters();
    assign_blocks(start);
    vote_on_branches(kernel_);
    find_loops();
    builder_.SetInsertPoint(&kernel_.getEntryBlock(), kernel_.getEntryBlock().begin());
    llvm::AllocaInst* frame = builder_.CreateAlloca(builder_.getInt8Ty(), builder_.getInt32(0));
    frame->setAlignment(llvm::Align(frame_alignment));
    segments_[0].frame = builder_.CreateAddrSpaceCast(frame, frame_type_);
    for (unsigned segment = 1; segment < segments_.size(); ++segment) make_function(segment);
    for (const Segment& segment : segments_) {
      for (llvm::BasicBlock* block : std::vector(segment.blocks)) cut_edges(*block);
    }
    dispatch(entries_.lookup(&start));
    pass_values();
    frame->setOperand(0, builder_.getInt32(frame_bytes_));
  }

 private:
  /// The first is the kernel's own entry block.
  struct Segment {
    std::vector<llvm::BasicBlock*> blocks{};
    llvm::Function* function = nullptr;
    llvm::Value* frame = nullptr;
    llvm::SwitchInst* choice = nullptr;
    unsigned loop_end = 0;  ///< the last segment that branches back to this one
  };

  /// Only the kernel can read its parameters, so it does that first. Returns the block that follows.
  llvm::BasicBlock& take_out_parameters() {
    llvm::BasicBlock& entry = kernel_.getEntryBlock();
    llvm::BasicBlock* start = entry.splitBasicBlock(entry.begin());
    std::map<std::pair<uint64_t, llvm::Type*>, llvm::Value*> loaded;
    const std::function<void(llvm::Value&)> raise = [&](llvm::Value& pointer) {
      for (llvm::User* user : llvm::to_vector(pointer.users())) {
        auto* instruction = llvm::cast<llvm::Instruction>(user);
        instruction->moveBefore(entry.getTerminator()->getIterator());
        auto* load = llvm::dyn_cast<llvm::LoadInst>(instruction);
        if (load == nullptr) {
          raise(*instruction);
          continue;
        }
        llvm::APInt offset(64, 0);
        pointer.stripAndAccumulateConstantOffsets(layout_, offset, true);
        const auto [first, is_new] = loaded.try_emplace({offset.getZExtValue(), load->getType()}, load);
        if (!is_new) load->replaceAllUsesWith(first->second);
      }
    };
    raise(*kernel_.getArg(0));
    return *start;
  }

  void add(llvm::BasicBlock* block, unsigned segment) {
    segments_[segment].blocks.push_back(block);
    segment_of_[block] = segment;
  }

  void assign_blocks(llvm::BasicBlock& start) {
    segments_.resize(2);
    segments_[0].function = &kernel_;
    add(&kernel_.getEntryBlock(), 0);
    unsigned length = 0;
    for (llvm::BasicBlock* block : order_blocks(start)) {
      length += length_of_block;
      add(block, segments_.size() - 1);
      for (auto at = block->getFirstInsertionPt(); !at->isTerminator(); ++at) {
        if (++length <= segment_length || llvm::isa<llvm::ExtractValueInst>(at)) continue;
        segments_.emplace_back();
        add(at->getParent()->splitBasicBlock(at), segments_.size() - 1);
        length = 0;
      }
    }
  }

  void find_loops() {
    for (const auto& [block, from] : segment_of_) {
      for (const llvm::BasicBlock* next : llvm::successors(block)) {
        unsigned& end = segments_[segment_of_.lookup(next)].loop_end;
        end = std::max(end, from);
      }
    }
  }

  void make_function(unsigned number) {
    Segment& segment = segments_[number];
    llvm::Type* word = builder_.getInt32Ty();
    segment.function = declare_routine(llvm::FunctionType::get(word, {frame_type_, word}, false), segment_name);
    segment.frame = segment.function->getArg(0);
    const std::vector<llvm::BasicBlock*> blocks = segment.blocks;
    builder_.SetInsertPoint(new_block(number));
    // The shuffle shows ptxas that every thread takes the same entry.
    segment.choice = builder_.CreateSwitch(Warp::shuffle(lifter::U32(segment.function->getArg(1)), 0).value, nullptr);
    for (llvm::BasicBlock* block : blocks) {
      segment.function->splice(segment.function->end(), &kernel_, block->getIterator());
      if (!llvm::isa<llvm::ReturnInst>(block->getTerminator())) continue;
      block->getTerminator()->eraseFromParent();
      llvm::ReturnInst::Create(kernel_.getContext(), builder_.getInt32(0), block);
    }
  }

  llvm::BasicBlock* new_block(unsigned segment) {
    llvm::BasicBlock* block = llvm::BasicBlock::Create(kernel_.getContext(), "", segments_[segment].function);
    add(block, segment);
    return block;
  }

  unsigned bytes_of(llvm::Type* type) const {
    return std::max<unsigned>(std::bit_ceil(layout_.getTypeAllocSize(type).getFixedValue()), 4);
  }

  /// Puts a slot after `end`, and moves that past it.
  unsigned append_slot(unsigned& end, llvm::Type* type) const {
    const unsigned offset = llvm::alignTo(end, std::min(bytes_of(type), frame_alignment));
    end = offset + bytes_of(type);
    return offset;
  }

  /// The builder is in a block of some segment.
  llvm::Value* slot_at(unsigned offset) {
    return builder_.CreateConstInBoundsGEP1_32(builder_.getInt8Ty(),
                                               segments_[segment_of_.lookup(builder_.GetInsertBlock())].frame, offset);
  }

  /// The number under which another segment enters at the block.
  unsigned entry_of(llvm::BasicBlock& block) {
    const auto [entry, is_new] = entries_.try_emplace(&block, entries_.size() + 1);
    if (!is_new) return entry->second;
    const unsigned segment = segment_of_.lookup(&block);
    llvm::BasicBlock* landing = new_block(segment);
    builder_.SetInsertPoint(landing);
    unsigned end = 0;
    for (llvm::PHINode& phi : block.phis()) {
      phi.addIncoming(builder_.CreateLoad(phi.getType(), slot_at(append_slot(end, phi.getType()))), landing);
    }
    frame_bytes_ = std::max(frame_bytes_, end);
    builder_.CreateBr(&block);
    llvm::SwitchInst& choice = *segments_[segment].choice;
    choice.getOperand(1) == nullptr ? choice.setDefaultDest(landing)
                                    : choice.addCase(builder_.getInt32(entry->second), landing);
    return entry->second;
  }

  void cut_edges(llvm::BasicBlock& block) {
    const unsigned segment = segment_of_.lookup(&block);
    for (llvm::BasicBlock* next : llvm::SmallSetVector<llvm::BasicBlock*, 4>(succ_begin(&block), succ_end(&block))) {
      if (next == nullptr || segment_of_.lookup(next) == segment) continue;
      const unsigned entry = entry_of(*next);
      if (segment == 0) continue;
      llvm::BasicBlock* leaving = new_block(segment);
      builder_.SetInsertPoint(leaving);
      unsigned end = 0;
      for (llvm::PHINode& phi : next->phis()) {
        builder_.CreateStore(phi.getIncomingValueForBlock(&block), slot_at(append_slot(end, phi.getType())));
        phi.removeIncomingValueIf([&](unsigned edge) { return phi.getIncomingBlock(edge) == &block; }, false);
      }
      builder_.CreateRet(builder_.getInt32(entry));
      block.getTerminator()->replaceSuccessorWith(next, leaving);
    }
  }

  void dispatch(unsigned first) {
    llvm::BasicBlock* loop = builder_.new_block();
    llvm::BasicBlock* end = builder_.new_block();
    kernel_.getEntryBlock().getTerminator()->setSuccessor(0, loop);
    llvm::ReturnInst::Create(kernel_.getContext(), end);
    builder_.SetInsertPoint(loop);
    llvm::PHINode* entry = builder_.CreatePHI(builder_.getInt32Ty(), segments_.size());
    entry->addIncoming(builder_.getInt32(first), &kernel_.getEntryBlock());
    llvm::SwitchInst* choice = builder_.CreateSwitch(Warp::shuffle(lifter::U32(entry), 0).value, end);
    std::map<unsigned, llvm::BasicBlock*> calls;
    for (const auto& [block, number] : entries_) {
      const unsigned segment = segment_of_.lookup(block);
      if (!calls.contains(segment)) {
        builder_.SetInsertPoint(calls[segment] = builder_.new_block());
        entry->addIncoming(builder_.CreateCall(segments_[segment].function, {segments_[0].frame, entry}),
                           calls[segment]);
        builder_.CreateBr(loop);
      }
      choice->addCase(builder_.getInt32(number), calls[segment]);
    }
  }

  static llvm::BasicBlock* block_of(const llvm::Use& use) {
    auto* phi = llvm::dyn_cast<llvm::PHINode>(use.getUser());
    return phi != nullptr ? phi->getIncomingBlock(use) : llvm::cast<llvm::Instruction>(use.getUser())->getParent();
  }

  void pass_values() {
    std::map<unsigned, std::vector<unsigned>> free_slots;                              // by size
    std::vector<std::vector<std::pair<unsigned, unsigned>>> ending(segments_.size());  // the size and the offset
    for (const auto& [number, segment] : llvm::enumerate(segments_)) {
      const llvm::DominatorTree dominators(*segment.function);
      std::vector<llvm::Instruction*> values;
      for (llvm::BasicBlock* block : segment.blocks) llvm::append_range(values, llvm::make_pointer_range(*block));
      for (llvm::Instruction* value : values) {
        std::vector<llvm::Use*> far;
        unsigned last = number;
        for (llvm::Use& use : value->uses()) {
          llvm::BasicBlock* block = block_of(use);
          if (block->getParent() == value->getFunction() && dominators.dominates(value->getParent(), block)) continue;
          far.push_back(&use);
          last = std::max(last, segment_of_.lookup(block));
        }
        if (far.empty()) continue;
        for (unsigned each = number; each <= last; ++each) last = std::max(last, segments_[each].loop_end);
        const unsigned bytes = bytes_of(value->getType());
        std::vector<unsigned>& free = free_slots[bytes];
        if (free.empty()) free.push_back(append_slot(frame_bytes_, value->getType()));
        ending[last].emplace_back(bytes, free.back());
        pass(*value, far, free.back());
        free.pop_back();
      }
      for (const auto& [bytes, offset] : ending[number]) free_slots[bytes].push_back(offset);
    }
  }

  void pass(llvm::Instruction& value, const std::vector<llvm::Use*>& uses, unsigned offset) {
    builder_.SetInsertPoint(*value.getInsertionPointAfterDef());
    builder_.CreateStore(&value, slot_at(offset));
    llvm::SmallDenseMap<llvm::BasicBlock*, llvm::Instruction*> first_users;
    for (llvm::Use* use : uses) {
      auto* user = llvm::cast<llvm::Instruction>(use->getUser());
      if (llvm::isa<llvm::PHINode>(user)) user = block_of(*use)->getTerminator();
      llvm::Instruction*& first = first_users[block_of(*use)];
      if (first == nullptr || user->comesBefore(first)) first = user;
    }
    for (auto& [block, place] : first_users) {
      builder_.SetInsertPoint(place);
      place = builder_.CreateLoad(value.getType(), slot_at(offset));
    }
    for (llvm::Use* use : uses) use->set(first_users[block_of(*use)]);
  }

  Builder& builder_ = Builder::current();
  llvm::Function& kernel_ = builder_.function;
  const llvm::DataLayout& layout_ = kernel_.getDataLayout();
  llvm::PointerType* frame_type_ = builder_.getPtrTy(llvm::NVPTXAS::ADDRESS_SPACE_LOCAL);
  std::vector<Segment> segments_;
  llvm::DenseMap<const llvm::BasicBlock*, unsigned> segment_of_;
  llvm::MapVector<llvm::BasicBlock*, unsigned> entries_;
  unsigned frame_bytes_ = 0;
};

}  // namespace

void split_into_segments() {
  llvm::Function& kernel = Builder::current().function;
  if (kernel.getInstructionCount() + length_of_block * kernel.size() <= longest_whole) return;
  llvm::EliminateUnreachableBlocks(kernel);
  kernel.addFnAttr("nvvm.minctasm", "1");  // The linker refuses a kernel that may take fewer registers than a segment.
  Segmenter().run();
}

}  // namespace gcnkit::cuda
