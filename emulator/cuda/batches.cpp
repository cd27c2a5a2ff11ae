// Brings a block's global accesses together, in *batches* that share one range check. A branch follows each check, and
// ptxas moves no load across a branch, so loads with a check each would also wait for each other.
//
// A load moves up to the first of its batch, with the arithmetic that its address and mask need. It stays behind if
// that needs something which is read on the way. A store moves down to the last of its batch. Neither passes anything
// but arithmetic, LDS accesses and, for a load, other plain loads, so no wave can tell. Stores keep their order.
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallPtrSet.h>

#include "asm/isa/allocation.hpp"
#include "emulator/cuda/passes.hpp"

namespace gcnkit::cuda {
namespace {

using namespace lifter;

class Batcher {
 public:
  Batcher(const Source& source, const Primitives& primitives)
      : primitives_(primitives),
        has_room_(isa::allocated_vgprs(*source.program.processor, source.program.rsrc1) <= 64) {}

  void run(llvm::BasicBlock& block) {
    for (llvm::Instruction* at = &block.front(); at != nullptr; at = at->getNextNode()) {
      const auto first = batchable(*at);
      if (first) at = first->site.access.writes() ? gather_stores(*first) : gather_loads(*first);
    }
  }

 private:
  /// What a batch holds so far. Its values are all alive at once, and so are its addresses.
  struct Size {
    unsigned registers = 0;
    int32_t last_pc = 0;
  };

  static constexpr unsigned farthest = 1000;  ///< in instructions of the IR

  std::optional<Placeholder> batchable(llvm::Instruction& instruction) const {
    const auto call = Placeholder::match(&instruction, primitives_);
    const bool is_global = call && call->site.accesses(Space::global);
    return is_global && !call->site.access.coherent && !call->site.watches ? call : std::nullopt;
  }

  bool may_be_passed(llvm::Instruction& instruction) const {
    const auto call = Placeholder::match(&instruction, primitives_, Primitive::access);
    if (call) return call->site.access.space == Space::lds;
    return !instruction.mayHaveSideEffects() && !instruction.isTerminator();
  }

  /// A kernel that has few registers to spare gets only the batches that its author nearly made.
  std::optional<Size> with(Size size, const Site& site) const {
    constexpr int32_t near_bytes = 64;
    constexpr unsigned most_registers = 64;
    const unsigned registers = size.registers + (site.access.dwords() + 1) * (site.access.scalar ? 1 : 2);
    const bool fits = registers <= most_registers && (has_room_ || std::abs(site.pc - size.last_pc) <= near_bytes);
    return fits || size.registers == 0 ? std::optional(Size{registers, site.pc}) : std::nullopt;
  }

  /// Both return the last access of the batch.
  llvm::Instruction* gather_loads(const Placeholder& first) {
    llvm::Instruction* last = first.call;
    Size size = *with({}, first.site);
    passed_.clear();
    passed_.insert(first.call);
    llvm::Instruction* next = last->getNextNode();
    for (unsigned distance = 0; distance < farthest; ++distance) {
      llvm::Instruction* at = std::exchange(next, next->getNextNode());
      const auto load = batchable(*at);
      if (load ? load->site.access.writes() : !may_be_passed(*at)) break;
      passed_.insert(at);
      if (!load) continue;
      const auto larger = with(size, load->site);
      if (!larger) break;
      if (!raise_operands(*at, *first.call)) continue;
      at->moveAfter(last);
      last = at;
      size = *larger;
    }
    return last;
  }

  llvm::Instruction* gather_stores(const Placeholder& first) const {
    std::vector<llvm::Instruction*> stores{first.call};
    Size size = *with({}, first.site);
    llvm::Instruction* at = first.call->getNextNode();
    for (unsigned distance = 0; distance < farthest; ++distance, at = at->getNextNode()) {
      if (may_be_passed(*at)) continue;
      const auto store = batchable(*at);
      const auto larger = store && store->site.access.writes() ? with(size, store->site) : std::nullopt;
      if (!larger) break;
      stores.push_back(at);
      size = *larger;
    }
    for (llvm::Instruction* store : llvm::drop_end(stores)) store->moveBefore(stores.back()->getIterator());
    return stores.back();
  }

  /// Moves what the load needs of the instructions that it passes to before `first`, if all of that can move.
  bool raise_operands(llvm::Instruction& load, llvm::Instruction& first) {
    llvm::SmallSetVector<llvm::Instruction*, 16> needed;
    if (!collect_operands(load, needed, 0)) return false;
    for (llvm::Instruction* each : needed) {
      each->moveBefore(first.getIterator());
      passed_.erase(each);
    }
    return true;
  }

  /// Lists each instruction after its own operands.
  bool collect_operands(llvm::Instruction& user, llvm::SmallSetVector<llvm::Instruction*, 16>& needed,
                        unsigned depth) const {
    constexpr unsigned most_needed = 64;
    return llvm::all_of(user.operand_values(), [&](llvm::Value* operand) {
      auto* made = llvm::dyn_cast<llvm::Instruction>(operand);
      if (!passed_.contains(made) || needed.contains(made)) return true;
      return needed.size() + depth < most_needed && !made->mayHaveSideEffects() &&
             collect_operands(*made, needed, depth + 1) && needed.insert(made);
    });
  }

  const Primitives& primitives_;
  const bool has_room_;
  llvm::SmallPtrSet<llvm::Instruction*, 32> passed_;  ///< from the first load of the batch on
};

}  // namespace

void batch_accesses(const Source& source, const Primitives& primitives) {
  Batcher batcher(source, primitives);
  for (llvm::BasicBlock& block : Builder::current().function) batcher.run(block);
}

}  // namespace gcnkit::cuda
