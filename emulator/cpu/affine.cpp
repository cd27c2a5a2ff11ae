#include "emulator/cpu/affine.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>

namespace gcnkit::cpu {
namespace {

using llvm::Instruction;
namespace ir = lifter::ir;

unsigned width_of(const llvm::Value* value) { return value->getType()->getScalarSizeInBits(); }

/// The steps that a function of the lane gives. They wrap as a value of that width does.
template <class Step>
Steps tabulate(unsigned width, Step step) {
  Steps steps;
  for (unsigned lane = 0; lane < wave_size; ++lane) steps.lanes[lane] = llvm::SignExtend64(step(lane), width);
  return steps;
}

/// Of two values that a lane may take, the one inside a field rises with the lanes. A bound or a mirror image does not.
bool is_likelier(const Steps& one, const Steps& other) {
  const auto rank = [](const Steps& steps) { return steps.uniform() ? 0 : steps.highest() > 0 ? 2 : 1; };
  return rank(one) > rank(other);
}

/// GCN has no division. A quotient is the top of a product, or comes from a float, and may then be corrected.
bool is_quotient(llvm::Value* value, unsigned depth = 12) {
  using namespace llvm::PatternMatch;
  auto* instruction = llvm::dyn_cast<Instruction>(value);
  if (instruction == nullptr || depth == 0) return false;
  if (match(value, m_Shr(m_Mul(m_Value(), m_Unless(m_Power2())), m_Value())) ||
      match(value, m_Intrinsic<llvm::Intrinsic::fptoui_sat>()) ||
      match(value, m_Intrinsic<llvm::Intrinsic::fptosi_sat>())) {
    return true;
  }
  if (llvm::isa<llvm::SelectInst>(instruction)) return is_quotient(instruction->getOperand(1), depth - 1);
  if (!llvm::isa<llvm::BinaryOperator, llvm::CastInst>(instruction) || instruction->getOpcode() == Instruction::Mul) {
    return false;
  }
  return llvm::any_of(instruction->operands(), [&](llvm::Value* operand) { return is_quotient(operand, depth - 1); });
}

/// Whether a scalar seems to change from one turn of a loop to the next.
bool is_loop_carried(llvm::Value* uniform, unsigned depth = 3) {
  uniform = ir::unspread(uniform);
  auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(uniform);
  if (operation == nullptr || depth == 0) return llvm::isa<llvm::PHINode>(uniform);
  return llvm::any_of(operation->operands(), [&](llvm::Value* operand) { return is_loop_carried(operand, depth - 1); });
}

}  // namespace

int64_t Steps::lowest() const { return std::ranges::min(lanes); }

int64_t Steps::highest() const { return std::ranges::max(lanes); }

bool Steps::multiples_of(int64_t unit) const {
  return std::ranges::all_of(lanes, [&](int64_t step) { return step % unit == 0; });
}

uint64_t Steps::granule() const {
  const uint64_t bits = std::reduce(lanes.begin(), lanes.end(), int64_t{0}, std::bit_or());
  return bits & -bits;
}

uint64_t Steps::differing_bits() const {
  return (std::bit_ceil(static_cast<uint64_t>(highest() - lowest()) + 1) - 1) & -granule();
}

llvm::Constant* constant_lanes(std::span<const int64_t> steps, llvm::Type* type) {
  std::vector<llvm::Constant*> lanes;
  for (const int64_t step : steps) lanes.push_back(llvm::ConstantInt::getSigned(type, step));
  return llvm::ConstantVector::get(lanes);
}

AffineAnalysis::AffineAnalysis(llvm::Function& function, const lifter::Primitives& primitives, unsigned first_lane,
                               unsigned lanes)
    : primitives_(&primitives), first_lane_(first_lane), lanes_(lanes) {
  const llvm::ReversePostOrderTraversal<llvm::Function*> order(&function);
  for (bool changed = true; changed;) {
    changed = false;
    for (llvm::BasicBlock* block : order) {
      for (Instruction& instruction : *block) {
        if (!instruction.getType()->isVectorTy()) continue;
        const auto [known, is_new] = derivations_.try_emplace(&instruction);
        if (!is_new && !known->second) continue;
        std::optional<Derivation> found = derive(instruction);
        if (!is_new && found && found->steps != known->second->steps) found.reset();
        if (found) {
          found->doubt = derive_doubt(instruction, found->rule);
          found->follows_load =
              found->rule == Rule::loaded ||
              llvm::any_of(instruction.operand_values(), [&](llvm::Value* each) { return follows_load(each); });
        }
        changed |= is_new || !found;
        derivations_[&instruction] = found;
      }
    }
  }
}

std::optional<Steps> AffineAnalysis::steps_of(llvm::Value* value) const {
  if (!ir::is_vector(value)) return Steps{};
  if (auto* constant = llvm::dyn_cast<llvm::Constant>(value)) {
    const auto lane = [&](unsigned index) {
      return llvm::dyn_cast<llvm::ConstantInt>(constant->getAggregateElement(first_lane_ + index % lanes_));
    };
    if (!llvm::all_of(llvm::seq(wave_size), lane)) return std::nullopt;
    const Steps steps =
        tabulate(width_of(value), [&](unsigned i) { return lane(i)->getZExtValue() - lane(0)->getZExtValue(); });
    return width_of(value) > 1 || steps.uniform() ? std::optional(steps) : std::nullopt;
  }
  const auto known = derivations_.find(value);
  return known != derivations_.end() && known->second ? std::optional(known->second->steps) : std::nullopt;
}

llvm::Value* AffineAnalysis::doubt_of(llvm::Value* value) const {
  const auto known = derivations_.find(value);
  return known != derivations_.end() && known->second ? known->second->doubt : nullptr;
}

bool AffineAnalysis::follows_load(llvm::Value* value) const {
  const auto known = derivations_.find(value);
  return known != derivations_.end() && known->second && known->second->follows_load;
}

bool AffineAnalysis::loads_one_address(Instruction& instruction) const {
  llvm::Value* source = llvm::isa<llvm::ExtractValueInst>(instruction) ? instruction.getOperand(0) : &instruction;
  const auto call = lifter::Placeholder::match(source, *primitives_, lifter::Primitive::access);
  return call && !call->site.access.writes() && steps_of(call->access().offset) == Steps{};
}

llvm::Value* AffineAnalysis::derive_doubt(Instruction& instruction, Rule rule) const {
  const bool may_mix_lanes = rule == Rule::disjoint && instruction.getOpcode() == Instruction::Xor &&
                             llvm::none_of(instruction.operand_values(), llvm::IsaPred<llvm::Constant>);
  if (may_mix_lanes || rule == Rule::one_arm || rule == Rule::unclamped || rule == Rule::none_equal ||
      rule == Rule::quotient || (rule == Rule::same_ends && llvm::isa<llvm::ICmpInst>(instruction))) {
    return &instruction;
  }
  llvm::Value* doubt = nullptr;
  for (llvm::Value* operand : instruction.operands()) {
    if (llvm::Value* own = doubt_of(operand)) doubt = doubt == nullptr || doubt == own ? own : &instruction;
  }
  return doubt;
}

std::optional<AffineAnalysis::Derivation> AffineAnalysis::derive_phi(llvm::PHINode& phi) const {
  std::optional<Steps> common;
  for (llvm::Value* incoming : phi.incoming_values()) {
    if (llvm::isa<Instruction>(incoming) && !derivations_.contains(incoming)) continue;
    const auto steps = steps_of(incoming);
    if (!steps || (common && steps != common)) return std::nullopt;
    common = steps;
  }
  return common ? std::optional(Derivation{Rule::phi, *common}) : std::nullopt;
}

std::optional<AffineAnalysis::Derivation> AffineAnalysis::derive_select(llvm::SelectInst& select) const {
  const auto first = steps_of(select.getTrueValue());
  const auto second = steps_of(select.getFalseValue());
  if (!steps_of(select.getCondition()) || (!first && !second)) return std::nullopt;
  if (first == second) return Derivation{Rule::exact, *first};
  // An equality mostly picks out an edge, so it is taken to be false.
  const auto* test = llvm::dyn_cast<llvm::ICmpInst>(select.getCondition());
  const bool takes_second = test != nullptr && test->isEquality() ? test->getPredicate() == llvm::CmpInst::ICMP_EQ
                                                                  : first && second && is_likelier(*second, *first);
  const auto& likely = takes_second ? second : first;
  return likely ? std::optional(Derivation{Rule::one_arm, *likely, takes_second ? 2U : 1U}) : std::nullopt;
}

std::optional<AffineAnalysis::Derivation> AffineAnalysis::derive(Instruction& instruction) const {
  if (!instruction.getType()->isIntOrIntVectorTy()) return std::nullopt;
  if (llvm::getSplatValue(&instruction) != nullptr) return Derivation{Rule::broadcast, {}};
  if (loads_one_address(instruction)) return Derivation{Rule::loaded, {}};
  if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction)) return derive_phi(*phi);
  if (auto* select = llvm::dyn_cast<llvm::SelectInst>(&instruction)) return derive_select(*select);
  if (!llvm::isa<llvm::BinaryOperator, llvm::ICmpInst, llvm::MinMaxIntrinsic, llvm::TruncInst, llvm::ZExtInst,
                 llvm::SExtInst>(instruction)) {
    return std::nullopt;
  }
  const auto a = steps_of(instruction.getOperand(0));
  const auto b = instruction.isCast() ? Steps{} : steps_of(instruction.getOperand(1));
  if (!a || !b) {
    const unsigned unknown = a ? 1 : 0;
    const bool undoes_division = instruction.getOpcode() == Instruction::Mul && (a ? a : b) == Steps{} &&
                                 is_quotient(instruction.getOperand(unknown));
    return undoes_division ? std::optional(Derivation{Rule::quotient, {}, unknown}) : std::nullopt;
  }
  if (a->uniform() && b->uniform()) return Derivation{Rule::exact, {}};
  // The guards compare the lowest lane with the highest, which only shows a wrap if they are near each other.
  const int64_t near = int64_t{1} << (width_of(instruction.getOperand(0)) - 2);
  if (std::max({a->highest(), b->highest()}) >= near || std::min({a->lowest(), b->lowest()}) <= -near) {
    return std::nullopt;
  }
  if (llvm::isa<llvm::TruncInst>(instruction)) {
    if (width_of(&instruction) == 1) return std::nullopt;
    return Derivation{Rule::exact, tabulate(width_of(&instruction), [&](unsigned i) { return a->lanes[i]; })};
  }
  if (llvm::isa<llvm::MinMaxIntrinsic>(instruction)) {
    if (a == b) return Derivation{Rule::no_wrap, *a};
    return is_likelier(*b, *a) ? Derivation{Rule::unclamped, *b, 1} : Derivation{Rule::unclamped, *a, 0};
  }
  return instruction.isCast() ? Derivation{Rule::no_wrap, *a} : derive_binary(instruction, *a, *b);
}

std::optional<AffineAnalysis::Derivation> AffineAnalysis::derive_binary(Instruction& instruction, const Steps& a,
                                                                        const Steps& b) {
  const auto with = [&](Rule rule, auto step) { return Derivation{rule, tabulate(width_of(&instruction), step)}; };
  const Steps& varying = a.uniform() ? b : a;
  const auto step = [&](unsigned lane) { return static_cast<uint64_t>(varying.lanes[lane]); };
  const auto constant = ir::known(instruction.getOperand(a.uniform() ? 0 : 1));
  switch (instruction.getOpcode()) {
    case Instruction::Add: return with(Rule::exact, [&](unsigned i) { return a.lanes[i] + b.lanes[i]; });
    case Instruction::Sub: return with(Rule::exact, [&](unsigned i) { return a.lanes[i] - b.lanes[i]; });
    case Instruction::Mul:
      if (constant) return with(Rule::exact, [&](unsigned i) { return step(i) * *constant; });
      break;
    case Instruction::Shl:
      if (constant && b.uniform()) return with(Rule::exact, [&](unsigned i) { return step(i) << *constant; });
      break;
    case Instruction::LShr:
    case Instruction::AShr:
      if (!constant || !b.uniform() || *constant > 62) break;
      if (a.multiples_of(int64_t{1} << *constant)) {
        return with(Rule::no_wrap, [&](unsigned i) { return a.lanes[i] >> *constant; });
      }
      if ((a.highest() - a.lowest()) >> *constant == 0) return Derivation{Rule::same_ends, {}};
      if (a.lowest() == 0 && !is_quotient(&instruction)) {
        return with(Rule::aligned, [&](unsigned i) { return step(i) >> *constant; });
      }
      break;
    case Instruction::And:
    case Instruction::Or:
    case Instruction::Xor: return derive_bitwise(instruction, a, b);
    case Instruction::ICmp:
      if (a == b) {
        return Derivation{llvm::cast<llvm::ICmpInst>(instruction).isEquality() ? Rule::exact : Rule::no_wrap, {}};
      }
      if (a.uniform() != b.uniform()) {
        return Derivation{llvm::cast<llvm::ICmpInst>(instruction).isEquality() ? Rule::none_equal : Rule::same_ends,
                          {}};
      }
      break;
    default: break;
  }
  return std::nullopt;
}

std::optional<AffineAnalysis::Derivation> AffineAnalysis::derive_bitwise(Instruction& instruction, const Steps& a,
                                                                         const Steps& b) {
  if (!a.uniform() && !b.uniform()) return std::nullopt;
  const Steps& varying = a.uniform() ? b : a;
  const unsigned opcode = instruction.getOpcode();
  // Joining two halves leaves the low one whole.
  if (opcode == Instruction::Or && width_of(&instruction) == 64 &&
      llvm::isa<llvm::ZExtInst>(instruction.getOperand(a.uniform() ? 1 : 0))) {
    return Derivation{Rule::joined, varying};
  }
  llvm::Value* uniform = instruction.getOperand(a.uniform() ? 0 : 1);
  const auto constant = ir::known(uniform);
  const uint64_t differing = varying.differing_bits();
  // A mask that changes from turn to turn, as in a butterfly, mostly mixes the lanes.
  if (!constant && is_loop_carried(uniform) &&
      (opcode == Instruction::And ||
       (differing & ~llvm::computeKnownBits(uniform, instruction.getDataLayout()).Zero.getZExtValue()) != 0)) {
    return std::nullopt;
  }
  const auto apply = [&](uint64_t x) {
    return opcode == Instruction::And ? x & *constant : opcode == Instruction::Or ? x | *constant : x ^ *constant;
  };
  if (!constant || (apply(differing) & differing) - (apply(0) & differing) == differing) {
    return Derivation{Rule::disjoint, varying};
  }
  if (varying.lowest() < 0) return std::nullopt;
  return Derivation{Rule::aligned,
                    tabulate(width_of(&instruction), [&](unsigned i) { return apply(varying.lanes[i]) - apply(0); })};
}

}  // namespace gcnkit::cpu
