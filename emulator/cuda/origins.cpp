#include "emulator/cuda/origins.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/PatternMatch.h>

#include "emulator/lifter/placeholder.hpp"
#include "runtime/core/backend.hpp"

namespace gcnkit::cuda {
namespace {

using namespace lifter;

constexpr Origin an_index{Origin::Kind::index};

/// Less than the distance between any two buffers.
constexpr uint64_t largest_index = 2 * slot_lead;

Origin either(Origin a, Origin b) { return a == b ? a : Origin{}; }

}  // namespace

Origins::Origins(const Source& source, const Primitives& primitives, const CongruenceAnalysis& congruence)
    : source_(source), primitives_(primitives), congruence_(congruence) {
  const llvm::ReversePostOrderTraversal<llvm::Function*> order(&Builder::current().function);
  for (bool changed = true; std::exchange(changed, false);) {
    for (llvm::BasicBlock* block : order) {
      for (llvm::Instruction& instruction : *block) {
        if (!instruction.getType()->isIntOrIntVectorTy(64)) continue;
        const Origin now = derive(instruction);
        const auto [entry, is_new] = found_.insert({&instruction, now});
        const Origin before = std::exchange(entry->second, either(entry->second, now));
        changed |= is_new || before != entry->second;
      }
    }
  }
}

Origin Origins::of(llvm::Value* value) const {
  if (!value->getType()->isIntOrIntVectorTy(64)) return an_index;
  if (const auto bits = ir::known(value)) return *bits + largest_index <= 2 * largest_index ? an_index : Origin{};
  return found_.lookup(value);
}

// The lifter masks the low half to show its alignment, and a descriptor has only 16 bits for the high one.
std::optional<uint32_t> Origins::as_argument(llvm::Value* value) const {
  using namespace llvm::PatternMatch;
  const auto offset_of = [&](ir::Value word, uint32_t idle_mask) -> std::optional<uint32_t> {
    word = ir::unspread(word);
    for (ir::Value inner = nullptr;
         !source_.shape.buffers_repeat && match(word, m_c_And(m_Value(inner), m_SpecificInt(idle_mask)));) {
      word = inner;
    }
    const auto call = Placeholder::match(word, primitives_);
    if (!call || !call->site.is_input(Input::argument)) return {};
    return call->site.index;
  };
  const auto halves = ir::halves_of(value);
  const auto low = halves ? offset_of((*halves)[0], -detail::buffer_alignment) : std::nullopt;
  return low && source_.has_pointer_at(*low) && offset_of((*halves)[1], 0xffff) == *low + 4 ? low : std::nullopt;
}

std::optional<uint32_t> Origins::guess(llvm::Value* value) const {
  constexpr size_t most_visited = 200;
  std::optional<uint32_t> found;
  llvm::SmallSetVector<llvm::Value*, 32> parts;
  parts.insert(value);
  for (size_t i = 0; i < std::min(parts.size(), most_visited); ++i) {
    auto* part = llvm::dyn_cast<llvm::Instruction>(parts[i]);
    if (part == nullptr || part->getType()->isIntOrIntVectorTy(1) || part->getOpcode() == llvm::Instruction::Mul) {
      continue;
    }
    if (const auto call = Placeholder::match(part, primitives_)) {
      const Site& site = call->site;
      const uint32_t argument = site.index - 4;  // The high half tells the buffer.
      const bool is_pointer = site.is_input(Input::argument) && source_.has_pointer_at(argument);
      if (is_pointer && std::exchange(found, argument).value_or(argument) != argument) return {};
    } else if (llvm::isa<llvm::SelectInst>(part) && ir::is_vector(part->getOperand(0))) {
      parts.insert(part->getOperand(1));
    } else {
      parts.insert_range(part->operand_values());
    }
  }
  return found;
}

Origin Origins::derive(llvm::Instruction& instruction) const {
  const auto operand = [&](unsigned index) { return of(instruction.getOperand(index)); };
  if (const auto argument = as_argument(&instruction)) return {Origin::Kind::pointer, *argument};
  if (congruence_.of(&instruction).largest <= largest_index) return an_index;
  if (ir::Value uniform = llvm::getSplatValue(&instruction)) return of(uniform);
  switch (instruction.getOpcode()) {
    case llvm::Instruction::SExt: return an_index;
    case llvm::Instruction::Add: return operand(0) + operand(1);
    case llvm::Instruction::Sub: return operand(1) == an_index ? operand(0) : Origin{};
    case llvm::Instruction::Shl:  // This is also how a high half is put in its place.
      return ir::known(instruction.getOperand(1)).value_or(32) < 32 ? either(operand(0), an_index) : Origin{};
    case llvm::Instruction::Mul: return either(either(operand(0), operand(1)), an_index);
    case llvm::Instruction::Select: return either(operand(1), operand(2));
    case llvm::Instruction::PHI: break;
    default: return {};
  }
  std::optional<Origin> all;
  for (llvm::Value* incoming : instruction.operand_values()) {
    if (!llvm::isa<llvm::Instruction>(incoming) || found_.count(incoming) != 0) {
      all = either(all.value_or(of(incoming)), of(incoming));
    }
  }
  return all.value_or(Origin{});
}

}  // namespace gcnkit::cuda
