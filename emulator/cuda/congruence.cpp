#include "emulator/cuda/congruence.hpp"

#include <algorithm>
#include <bit>

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicInst.h>

#include "emulator/lifter/placeholder.hpp"

namespace gcnkit::cuda {
namespace {

using llvm::Instruction;

/// No access gains from more zeros than this, and the limit settles a loop sooner.
constexpr unsigned most_zeros = 8;

std::optional<uint32_t> small(uint64_t step) { return step < 1U << most_zeros ? std::optional(step) : std::nullopt; }

template <class Rule>
Warp::Pair<unsigned> combine_zeros(const Congruence& a, const Congruence& b, Rule rule) {
  return {std::min(rule(a.zeros[0], b.zeros[0]), most_zeros), std::min(rule(a.zeros[1], b.zeros[1]), most_zeros)};
}

/// What holds of a value that may be either.
Congruence meet(const Congruence& a, const Congruence& b) {
  return {combine_zeros(a, b, std::ranges::min), a.step == b.step ? a.step : std::nullopt};
}

/// Whether the two lanes differ only in bits that are 0 in the first, and in all of `other`.
bool is_carry_free(const Congruence& value, const Congruence& other) {
  return value.step && other.step == 0 && *value.step < 1U << std::min(value.zeros[0], other.zeros[0]);
}

bool is_carry_free(const Congruence& value) { return is_carry_free(value, {value.zeros, 0}); }

}  // namespace

CongruenceAnalysis::CongruenceAnalysis(llvm::Function& function, const lifter::Primitives& primitives,
                                       LaneLayout layout)
    : primitives_(primitives), layout_(layout) {
  const llvm::ReversePostOrderTraversal<llvm::Function*> order(&function);
  for (bool changed = true; std::exchange(changed, false);) {
    for (llvm::BasicBlock* block : order) {
      for (Instruction& instruction : *block) {
        std::optional<Congruence> now;
        if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction)) {
          for (llvm::Value* incoming : phi->incoming_values()) {
            if (llvm::isa<Instruction>(incoming) && found_.count(incoming) == 0) continue;
            now = meet(now.value_or(of(incoming)), of(incoming));
          }
        }
        if (!now) now = derive(instruction);
        const auto [entry, is_new] = found_.insert({&instruction, *now});
        const Congruence before = std::exchange(entry->second, meet(entry->second, *now));
        changed |= is_new || before != entry->second;
      }
    }
  }
}

Congruence CongruenceAnalysis::of(llvm::Value* value) const {
  if (const auto entry = found_.find(value); entry != found_.end()) return entry->second;
  if (auto* instruction = llvm::dyn_cast<Instruction>(value)) return derive(*instruction);
  const auto bits = lifter::ir::known(value);
  if (!bits) return {};
  const unsigned zeros = std::min<unsigned>(std::countr_zero(*bits), most_zeros);
  return {{zeros, zeros}, 0};
}

Congruence CongruenceAnalysis::derive(Instruction& instruction) const {
  const auto operand = [&](unsigned index) { return of(instruction.getOperand(index)); };
  const bool per_lane = lifter::ir::is_vector(&instruction);
  Congruence result;
  if (llvm::Value* uniform = per_lane ? llvm::getSplatValue(&instruction) : nullptr) {
    result = {of(uniform).zeros, 0};
  } else if (const auto call = lifter::Placeholder::match(&instruction, primitives_)) {
    if (call->site.primitive == lifter::Primitive::lane_id && layout_ == LaneLayout::neighbours) result = {{1, 0}, 1};
  } else if (llvm::isa<llvm::TruncInst, llvm::ZExtInst, llvm::SExtInst>(instruction)) {
    result = operand(0);
    const unsigned width = std::min(instruction.getType()->getScalarSizeInBits(),
                                    instruction.getOperand(0)->getType()->getScalarSizeInBits());
    if (!is_carry_free(result) || (width <= most_zeros && result.step != 0)) result.step.reset();
  } else if (llvm::isa<llvm::SelectInst>(instruction)) {
    result = meet(operand(1), operand(2));
    if (operand(0).step != 0) result.step.reset();
  } else if (llvm::isa<llvm::MinMaxIntrinsic>(instruction)) {
    result = meet(operand(0), operand(1));
    if (result.step != 0) result.step.reset();
  } else if (auto* compare = llvm::dyn_cast<llvm::ICmpInst>(&instruction); compare && compare->isRelational()) {
    const auto predicate = compare->getUnsignedPredicate();
    const unsigned bound = predicate == llvm::CmpInst::ICMP_ULT || predicate == llvm::CmpInst::ICMP_UGE ? 1 : 0;
    if (is_carry_free(operand(1 - bound), operand(bound))) result.step = 0;
  } else if (instruction.isBinaryOp()) {
    result = derive_binary(instruction);
  }
  if (!per_lane) result.step = 0;
  return result;
}

Congruence CongruenceAnalysis::derive_binary(Instruction& instruction) const {
  const bool swapped = instruction.isCommutative() && lifter::ir::known(instruction.getOperand(0));
  const Congruence a = of(instruction.getOperand(swapped ? 1 : 0));
  const Congruence b = of(instruction.getOperand(swapped ? 0 : 1));
  const auto constant = lifter::ir::known(instruction.getOperand(swapped ? 0 : 1));
  const unsigned shift = constant.value_or(0);
  const bool steps = a.step && b.step;
  Congruence result;
  switch (instruction.getOpcode()) {
    case Instruction::Add: return {meet(a, b).zeros, steps ? small(*a.step + *b.step) : std::nullopt};
    case Instruction::Sub: return {meet(a, b).zeros, steps ? small(*a.step - *b.step) : std::nullopt};
    case Instruction::Or:
    case Instruction::Xor:
      result = {meet(a, b).zeros, is_carry_free(a, b) ? a.step : is_carry_free(b, a) ? b.step : std::nullopt};
      break;
    case Instruction::And:
      result.zeros = combine_zeros(a, b, std::ranges::max);
      if (constant && is_carry_free(a)) result.step = *a.step & *constant;
      break;
    case Instruction::URem:
      if (!constant || !std::has_single_bit(*constant)) break;
      result = {a.zeros, is_carry_free(a) ? small(*a.step % *constant) : std::nullopt};
      break;
    case Instruction::Mul:
      result.zeros = combine_zeros(a, b, std::plus());
      if (constant && a.step) result.step = small(*a.step * *constant);
      break;
    case Instruction::Shl:
      result.zeros = combine_zeros(a, b, [&](unsigned zeros, unsigned) { return zeros + shift; });
      if (constant && a.step && shift < most_zeros) result.step = small(*a.step << shift);
      break;
    case Instruction::LShr:
    case Instruction::AShr:
      if (!constant) break;
      result.zeros = combine_zeros(a, b, [&](unsigned zeros, unsigned) { return zeros - std::min(zeros, shift); });
      break;
    default: break;
  }
  if (a.step == 0 && b.step == 0) result.step = 0;
  return result;
}

}  // namespace gcnkit::cuda
