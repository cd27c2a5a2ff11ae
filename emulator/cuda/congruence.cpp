#include "emulator/cuda/congruence.hpp"

#include <algorithm>
#include <bit>

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicInst.h>

#include "emulator/lifter/placeholder.hpp"
#include "runtime/core/grid.hpp"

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
  return {combine_zeros(a, b, std::ranges::min), a.step == b.step ? a.step : std::nullopt,
          std::max(a.largest, b.largest)};
}

/// Whether the two lanes differ only in bits that are 0 in the first, and in all of `other`.
bool is_carry_free(const Congruence& value, const Congruence& other) {
  return value.step && other.step == 0 && *value.step < 1U << std::min(value.zeros[0], other.zeros[0]);
}

bool is_carry_free(const Congruence& value) { return is_carry_free(value, {value.zeros, 0}); }

}  // namespace

CongruenceAnalysis::CongruenceAnalysis(const lifter::Source& source, const lifter::Primitives& primitives,
                                       LaneLayout layout)
    : waves_in_group_(detail::waves_in(source.shape.group)), primitives_(primitives), layout_(layout) {
  const llvm::ReversePostOrderTraversal<llvm::Function*> order(&lifter::Builder::current().function);
  bool changed = true;
  for (unsigned round = 0; std::exchange(changed, false); ++round) {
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
        const bool keeps_growing = round > 1 && entry->second.largest != before.largest;
        if (keeps_growing && llvm::isa<llvm::PHINode>(instruction)) entry->second.largest = UINT64_MAX;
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
  return {{zeros, zeros}, 0, *bits};
}

Congruence CongruenceAnalysis::derive(Instruction& instruction) const {
  const auto operand = [&](unsigned index) { return of(instruction.getOperand(index)); };
  Congruence result;
  if (llvm::Value* uniform = llvm::getSplatValue(&instruction)) {
    result = {of(uniform).zeros, 0};
  } else if (const auto call = lifter::Placeholder::match(&instruction, primitives_)) {
    if (call->site.primitive == lifter::Primitive::lane_id && layout_ == LaneLayout::neighbours) result = {{1, 0}, 1};
    if (call->site.primitive == lifter::Primitive::read_lane) result.zeros.fill(std::ranges::min(operand(1).zeros));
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
  if (!lifter::ir::is_vector(&instruction)) result.step = 0;
  result.largest = derive_largest(instruction);
  return result;
}

uint64_t CongruenceAnalysis::derive_largest(Instruction& instruction) const {
  if (!instruction.getType()->isIntOrIntVectorTy()) return UINT64_MAX;
  const auto any_of = [](llvm::Value* value) { return llvm::maxUIntN(value->getType()->getScalarSizeInBits()); };
  const auto largest = [&](llvm::Value* value) { return std::min(of(value).largest, any_of(value)); };
  const auto operand = [&](unsigned index) { return largest(instruction.getOperand(index)); };
  const auto if_known = [&](uint64_t otherwise) {
    return lifter::ir::known(instruction.getOperand(1)).value_or(otherwise);
  };
  if (llvm::Value* uniform = llvm::getSplatValue(&instruction)) return largest(uniform);
  if (const auto call = lifter::Placeholder::match(&instruction, primitives_)) {
    const lifter::Site& site = call->site;
    if (site.primitive == lifter::Primitive::lane_id) return wave_size - 1;
    if (site.primitive == lifter::Primitive::read_lane) return operand(1);
    return site.is_input(lifter::Input::wave_in_group) ? waves_in_group_ - 1 : UINT64_MAX;
  }
  if (const auto* extremum = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&instruction)) {
    return extremum->getIntrinsicID() == llvm::Intrinsic::umin ? std::min(operand(0), operand(1))
                                                               : std::max(operand(0), operand(1));
  }
  switch (instruction.getOpcode()) {
    case Instruction::Trunc:
    case Instruction::ZExt: return operand(0);
    case Instruction::Select: return std::max(operand(1), operand(2));
    case Instruction::Add: return llvm::SaturatingAdd(operand(0), operand(1));
    case Instruction::Mul: return llvm::SaturatingMultiply(operand(0), operand(1));
    case Instruction::Shl:
      return operand(1) < 64 ? llvm::SaturatingMultiply(operand(0), uint64_t{1} << operand(1)) : UINT64_MAX;
    case Instruction::LShr: return operand(0) >> if_known(0);
    case Instruction::UDiv: return operand(0) / if_known(1);
    case Instruction::URem: return std::min(operand(0), operand(1) - 1);
    case Instruction::And: return std::min(operand(0), operand(1));
    case Instruction::Or:
    case Instruction::Xor:
      return std::min(llvm::SaturatingAdd(operand(0), operand(1)),
                      llvm::maskTrailingOnes<uint64_t>(std::bit_width(operand(0) | operand(1))));
    default: return UINT64_MAX;
  }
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
