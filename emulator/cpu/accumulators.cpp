// The sums of a matrix kernel fill hundreds of the host's vector registers, so they live in memory whatever is done.
// As SSA values, they would be copied between spill slots and the product's operands at each instruction, which takes
// as long as the product, and they would be most of the register allocator's work.
//
// So each register that some product writes gets a *slot*, and each result *belongs* to the slot of its register. So
// does a phi of such values; its other inputs are stored there on their edges. A forward analysis then finds which
// value each slot holds at each point. Where a value is still in its slot, a product or a phi of that slot needs no
// code to take it, and any other user loads it. Where it has been overwritten, the user gets a copy that is loaded as
// soon as the value is made. The register numbers are thus only a hint, and any would give right code.
#include "emulator/cpu/accumulators.hpp"

#include <map>
#include <set>

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "emulator/cpu/emitter.hpp"
#include "emulator/lifter/placeholder.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

class Accumulators {
 public:
  explicit Accumulators(const std::vector<Placeholder>& products) {
    // The registers of fp64 sums come first, in whole pairs.
    const auto key = [](const MatrixCall& call, unsigned dword) {
      const bool is_narrow = call.product.dwords_per_sum() == 1;
      return std::pair(is_narrow, (is_narrow ? call.home : call.home & ~1U) + dword);
    };
    std::set<std::pair<bool, unsigned>> registers;
    for (const Placeholder& product : products) {
      const MatrixCall call = MatrixCall::of(product);
      for (unsigned i = 0; i < call.addend.size(); ++i) registers.insert(key(call, i));
    }
    const std::vector sorted(registers.begin(), registers.end());
    const auto slot_of = [&](std::pair<bool, unsigned> each) {
      return std::ranges::lower_bound(sorted, each) - sorted.begin();
    };
    for (const Placeholder& product : products) add_product(product, slot_of(key(MatrixCall::of(product), 0)));
    slot_count_ = sorted.size();
    paired_slots_ = slot_of({true, 0});
    memory_ = reserve_aligned(slot_count_ * 4 * wave_size);
  }

  void run(const AddProduct& add) {
    add_phis();
    const llvm::ReversePostOrderTraversal<llvm::Function*> blocks(&builder_.function);
    for (bool changed = true; changed;) {
      changed = false;
      for (llvm::BasicBlock* block : blocks) {
        Contents contents = contents_at_start(block);
        for (llvm::Instruction& instruction : *block) note_results(&instruction, contents);
        changed |= std::exchange(at_end_[block], contents) != contents;
      }
    }
    for (llvm::BasicBlock* block : blocks) rewrite(block, add);

    std::vector<llvm::Instruction*> dead = members_;
    llvm::append_range(dead, llvm::make_first_range(products_));
    for (llvm::Instruction* each : dead) each->replaceAllUsesWith(llvm::PoisonValue::get(each->getType()));
    for (llvm::Instruction* each : dead) each->eraseFromParent();
  }

 private:
  using Contents = ir::Values;  ///< of each slot, or null

  struct Product {
    Placeholder placeholder;
    unsigned first_slot;
    ir::Values results;
  };

  void add_member(llvm::Instruction* value, unsigned slot) {
    members_.push_back(value);
    slots_[value] = slot;
  }

  /// Each result gets one extraction, just after the call.
  void add_product(const Placeholder& placeholder, unsigned first_slot) {
    const auto old = llvm::to_vector(placeholder.call->users());
    builder_.SetInsertPoint(placeholder.call->getNextNode());
    ir::Values results;
    for (unsigned i = 0; i < placeholder.call->getType()->getArrayNumElements(); ++i) {
      results.push_back(builder_.CreateExtractValue(placeholder.call, i));
      add_member(llvm::cast<llvm::Instruction>(results[i]), first_slot + i);
    }
    for (llvm::User* user : old) {
      auto* extraction = llvm::cast<llvm::ExtractValueInst>(user);
      extraction->replaceAllUsesWith(results[extraction->getIndices()[0]]);
      extraction->eraseFromParent();
    }
    products_.insert({placeholder.call, {placeholder, first_slot, results}});
  }

  /// The edges into such a phi's block get blocks of their own, so that their stores spoil no other path.
  void add_phis() {
    std::set<std::pair<llvm::BasicBlock*, unsigned>> taken;
    llvm::SetVector<llvm::BasicBlock*> joins;
    for (size_t i = 0; i < members_.size(); ++i) {  // NOLINT(modernize-loop-convert): the list grows
      const unsigned slot = slots_[members_[i]];
      for (llvm::User* user : members_[i]->users()) {
        auto* phi = llvm::dyn_cast<llvm::PHINode>(user);
        if (phi == nullptr || slots_.contains(phi) || !taken.emplace(phi->getParent(), slot).second) continue;
        add_member(phi, slot);
        joins.insert(phi->getParent());
      }
    }
    for (llvm::BasicBlock* join : joins) {
      for (llvm::BasicBlock* from : llvm::SetVector<llvm::BasicBlock*>(llvm::pred_begin(join), llvm::pred_end(join))) {
        if (from->getSingleSuccessor() == nullptr) llvm::SplitBlockPredecessors(join, {from}, "");
      }
    }
  }

  /// A predecessor that has not been seen yet agrees with anything.
  Contents contents_at_start(llvm::BasicBlock* block) {
    Contents contents;
    for (llvm::BasicBlock* from : llvm::predecessors(block)) {
      const Contents& theirs = at_end_[from];
      if (contents.empty()) contents = theirs;
      for (size_t slot = 0; slot < theirs.size(); ++slot) {
        if (contents[slot] != theirs[slot]) contents[slot] = nullptr;
      }
    }
    contents.resize(slot_count_);
    return contents;
  }

  void note_results(llvm::Instruction* instruction, Contents& contents) const {
    if (const auto found = slots_.find(instruction); found != slots_.end()) contents[found->second] = instruction;
  }

  llvm::Value* address(unsigned slot) { return builder_.CreateConstInBoundsGEP1_32(dword_type_, memory_, slot); }

  ir::Value load(unsigned slot) {
    if (slot >= paired_slots_) return builder_.CreateAlignedLoad(dword_type_, address(slot), cache_line);
    const U64 pairs(builder_.CreateAlignedLoad(builder_.type(ir::Type::i64, true), address(slot & ~1U), cache_line));
    return (slot % 2 == 0 ? low(pairs) : high(pairs)).value;
  }

  /// The value, for a user at the builder's place.
  ir::Value fetch(ir::Value value, const Contents& contents) {
    const auto found = slots_.find(value);
    if (found == slots_.end()) return value;
    if (contents[found->second] == value) return load(found->second);
    ir::Value& copy = copies_[value];
    if (copy == nullptr) {
      const llvm::IRBuilderBase::InsertPointGuard guard(builder_);
      auto* made = llvm::cast<llvm::Instruction>(value);
      builder_.SetInsertPoint(llvm::isa<llvm::PHINode>(made) ? made->getParent()->getFirstInsertionPt()
                                                             : made->getIterator());
      copy = load(found->second);
    }
    return copy;
  }

  /// Puts values in slots, all at once.
  void fill(std::map<unsigned, ir::Value> values, const Contents& contents) {
    std::erase_if(values, [&](const auto& entry) { return contents[entry.first] == entry.second; });
    for (auto& [slot, value] : values) value = fetch(value, contents);
    const auto half = [&](unsigned slot) { return values.contains(slot) ? values[slot] : load(slot); };
    for (const auto& [slot, value] : values) {
      if (slot >= paired_slots_) {
        builder_.CreateAlignedStore(value, address(slot), cache_line);
      } else if (slot % 2 == 0 || !values.contains(slot - 1)) {
        const ir::Value first = half(slot & ~1U), pairs = ir::spread(ir::rejoin(first, half(slot | 1)));
        builder_.CreateAlignedStore(pairs, address(slot & ~1U), cache_line);
      }
    }
  }

  /// Whether its results are just the C of the next product that has any of their slots, which is of the same kind.
  bool is_continued(const Product& product) const {
    const llvm::CallInst* call = product.placeholder.call;
    const auto shares_slots = [&](const auto& entry) {
      const Product& other = entry.second;
      return other.first_slot < product.first_slot + product.results.size() &&
             product.first_slot < other.first_slot + other.results.size();
    };
    const auto* next = std::find_if(products_.find(product.placeholder.call) + 1, products_.end(), shares_slots);
    if (next == products_.end()) return false;
    const Placeholder& placeholder = next->second.placeholder;
    const MatrixCall theirs = MatrixCall::of(placeholder);
    return placeholder.call->getParent() == call->getParent() &&
           placeholder.site.index == product.placeholder.site.index &&
           theirs.home == MatrixCall::of(product.placeholder).home && theirs.addend == product.results &&
           llvm::all_of(product.results, [](ir::Value result) { return result->hasOneUse(); });
  }

  void multiply(const Product& product, const Contents& contents, const AddProduct& add) {
    MatrixCall call = MatrixCall::of(product.placeholder);
    for (ir::Values& factor : call.factors) {
      for (ir::Value& dword : factor) dword = fetch(dword, contents);
    }
    std::map<unsigned, ir::Value> addend;
    for (unsigned i = 0; i < call.addend.size(); ++i) addend[product.first_slot + i] = call.addend[i];
    fill(addend, contents);
    add(call, address(product.first_slot), is_continued(product));
  }

  void leave(llvm::BasicBlock* block, const Contents& contents) {
    builder_.SetInsertPoint(block->getTerminator());
    std::map<unsigned, ir::Value> inputs;
    for (llvm::BasicBlock* next : llvm::successors(block)) {
      for (llvm::PHINode& phi : next->phis()) {
        const ir::Value input = phi.getIncomingValueForBlock(block);
        if (const auto found = slots_.find(&phi); found != slots_.end()) {
          inputs[found->second] = input;
        } else {
          phi.setIncomingValueForBlock(block, fetch(input, contents));
        }
      }
    }
    fill(inputs, contents);
  }

  void rewrite(llvm::BasicBlock* block, const AddProduct& add) {
    Contents contents = contents_at_start(block);
    for (llvm::Instruction* instruction : llvm::to_vector(llvm::make_pointer_range(*block))) {
      builder_.SetInsertPoint(instruction);
      if (const auto* const product = products_.find(instruction); product != products_.end()) {
        multiply(product->second, contents, add);
      } else if (!llvm::isa<llvm::PHINode>(instruction)) {
        for (llvm::Use& operand : instruction->operands()) operand = fetch(operand, contents);
      }
      note_results(instruction, contents);
    }
    leave(block, contents);
  }

  Builder& builder_ = Builder::current();
  llvm::Type* const dword_type_ = builder_.type(ir::Type::i32, true);
  llvm::AllocaInst* memory_ = nullptr;
  size_t slot_count_ = 0;
  size_t paired_slots_ = 0;  ///< Each two of the first slots hold one vector of fp64.
  llvm::MapVector<llvm::Instruction*, Product> products_;
  std::vector<llvm::Instruction*> members_;  ///< the values that belong to a slot
  llvm::DenseMap<ir::Value, unsigned> slots_;
  llvm::DenseMap<ir::Value, ir::Value> copies_;
  std::map<llvm::BasicBlock*, Contents> at_end_;
};

}  // namespace

void accumulate_in_memory(const Primitives& primitives, const AddProduct& add) {
  const std::vector<Placeholder> products = matrix_placeholders(primitives);
  if (!products.empty()) Accumulators(products).run(add);
}

}  // namespace gcnkit::cpu
