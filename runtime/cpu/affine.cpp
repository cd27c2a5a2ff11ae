#include "runtime/cpu/affine.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

namespace gcnkit::cpu {
namespace {

using lifter::Bit;
using lifter::Builder;
using llvm::Instruction;
namespace ir = lifter::ir;

unsigned width_of(const llvm::Value* value) { return value->getType()->getScalarSizeInBits(); }

/// Steps wrap as the value does.
template <class Step>
Steps tabulate(unsigned width, Step step) {
  Steps steps;
  for (unsigned lane = 0; lane < wave_size; ++lane) steps.lanes[lane] = llvm::SignExtend64(step(lane), width);
  return steps;
}

/// The bits that the steps can reach.
uint64_t reach_of(const Steps& steps) {
  return std::bit_ceil(static_cast<uint64_t>(steps.highest() - steps.lowest()) + 1) - 1;
}

/// The lowest bit in which lanes differ.
uint64_t granule_of(const Steps& steps) {
  const uint64_t bits = std::reduce(steps.lanes.begin(), steps.lanes.end(), int64_t{0}, std::bit_or());
  return bits & -bits;
}

llvm::Value* offset_by(llvm::Value* base, int64_t step) {
  return Builder::current().CreateAdd(base, llvm::ConstantInt::getSigned(base->getType(), step));
}

Bit stays_in_order(const Affine& form, bool is_signed) {
  if (form.steps.uniform()) return true;
  return Bit(Builder::current().CreateICmp(is_signed ? llvm::CmpInst::ICMP_SLT : llvm::CmpInst::ICMP_ULT,
                                           offset_by(form.base, form.steps.lowest()),
                                           offset_by(form.base, form.steps.highest())));
}

/// Of two values that a lane may take, the one inside a field rises with the lanes. A bound or a mirror image does not.
bool is_likelier(const Steps& one, const Steps& other) {
  const auto rank = [](const Steps& steps) { return steps.uniform() ? 0 : steps.highest() > 0 ? 2 : 1; };
  return rank(one) > rank(other);
}

/// GCN has no division. A quotient is the top of a product, or comes from a float, and may then be corrected.
bool is_quotient(llvm::Value* value, unsigned patience = 12) {
  using namespace llvm::PatternMatch;
  auto* instruction = llvm::dyn_cast<Instruction>(value);
  if (instruction == nullptr || patience == 0) return false;
  if (match(value, m_Shr(m_Mul(m_Value(), m_Unless(m_Power2())), m_Value())) ||
      match(value, m_Intrinsic<llvm::Intrinsic::fptoui_sat>()) ||
      match(value, m_Intrinsic<llvm::Intrinsic::fptosi_sat>())) {
    return true;
  }
  if (llvm::isa<llvm::SelectInst>(instruction)) return is_quotient(instruction->getOperand(1), patience - 1);
  if (!llvm::isa<llvm::BinaryOperator, llvm::CastInst>(instruction) || instruction->getOpcode() == Instruction::Mul)
    return false;
  return llvm::any_of(instruction->operands(),
                      [&](llvm::Value* operand) { return is_quotient(operand, patience - 1); });
}

bool is_carried(llvm::Value* uniform, unsigned patience = 3) {
  if (llvm::Value* scalar = ir::is_vector(uniform) ? llvm::getSplatValue(uniform) : nullptr) uniform = scalar;
  auto* operation = llvm::dyn_cast<llvm::BinaryOperator>(uniform);
  if (operation == nullptr || patience == 0) return llvm::isa<llvm::PHINode>(uniform);
  return llvm::any_of(operation->operands(), [&](llvm::Value* operand) { return is_carried(operand, patience - 1); });
}

/// Whether even the worst lane of `likely` beats the best of `other`.
Bit always_wins(const llvm::MinMaxIntrinsic& extreme, const Affine& likely, const Affine& other) {
  const auto beats = llvm::CmpInst::getNonStrictPredicate(extreme.getPredicate());
  const bool least = llvm::ICmpInst::isLE(beats);
  return Bit(Builder::current().CreateICmp(
      beats, offset_by(likely.base, least ? likely.steps.highest() : likely.steps.lowest()),
      offset_by(other.base, least ? other.steps.lowest() : other.steps.highest())));
}

/// Whether the lowest bit that the scalar changes lies above all those in which the lanes differ.
Bit leaves_alone(const Instruction& bitwise, const Affine& uniform, const Affine& varying) {
  Builder& b = Builder::current();
  llvm::Type* type = uniform.base->getType();
  llvm::Value* changed =
      b.CreateAnd(bitwise.getOpcode() == Instruction::And ? b.CreateNot(uniform.base) : uniform.base,
                  llvm::ConstantInt::getSigned(type, -static_cast<int64_t>(granule_of(varying.steps))));
  llvm::Value* below = b.CreateAnd(offset_by(changed, -1), b.CreateNot(changed));
  return Bit(b.CreateICmpULE(
      b.CreateXor(offset_by(varying.base, varying.steps.lowest()), offset_by(varying.base, varying.steps.highest())),
      below));
}

Bit lies_outside(const Affine& uniform, const Affine& varying) {
  Builder& b = Builder::current();
  llvm::Value* distance = b.CreateSub(uniform.base, offset_by(varying.base, varying.steps.lowest()));
  return Bit(b.CreateICmpUGT(
      distance, llvm::ConstantInt::get(distance->getType(), varying.steps.highest() - varying.steps.lowest())));
}

bool is_signed(const Instruction& instruction) {
  if (const auto* extreme = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&instruction)) return extreme->isSigned();
  const auto* compare = llvm::dyn_cast<llvm::ICmpInst>(&instruction);
  return compare != nullptr
             ? compare->isSigned()
             : instruction.getOpcode() == Instruction::SExt || instruction.getOpcode() == Instruction::AShr;
}

/// The instruction once more, on scalars.
llvm::Value* repeat(Instruction& instruction, const ir::Values& operands) {
  Builder& b = Builder::current();
  if (auto* compare = llvm::dyn_cast<llvm::ICmpInst>(&instruction)) {
    return b.CreateICmp(compare->getPredicate(), operands[0], operands[1]);
  }
  if (auto* cast = llvm::dyn_cast<llvm::CastInst>(&instruction)) {
    return b.CreateCast(cast->getOpcode(), operands[0], cast->getDestTy()->getScalarType());
  }
  if (auto* extreme = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&instruction)) {
    return b.CreateBinaryIntrinsic(extreme->getIntrinsicID(), operands[0], operands[1]);
  }
  if (llvm::isa<llvm::SelectInst>(instruction)) return b.CreateSelect(operands[0], operands[1], operands[2]);
  return b.CreateBinOp(static_cast<Instruction::BinaryOps>(instruction.getOpcode()), operands[0], operands[1]);
}

unsigned operand_count(const Instruction& instruction) {
  return llvm::isa<llvm::MinMaxIntrinsic>(instruction) ? 2 : instruction.getNumOperands();
}

}  // namespace

int64_t Steps::lowest() const { return std::ranges::min(lanes); }

int64_t Steps::highest() const { return std::ranges::max(lanes); }

bool Steps::multiples_of(int64_t unit) const {
  return std::ranges::all_of(lanes, [&](int64_t step) { return step % unit == 0; });
}

llvm::Constant* constant_lanes(std::span<const int64_t> steps, llvm::Type* type) {
  std::vector<llvm::Constant*> lanes;
  for (const int64_t step : steps) lanes.push_back(llvm::ConstantInt::getSigned(type, step));
  return llvm::ConstantVector::get(lanes);
}

// A phi starts from the edges that have been seen. A finding that later changes is given up, so this ends.
AffineAnalysis::AffineAnalysis(llvm::Function& function, unsigned first_lane, unsigned lanes)
    : first_lane_(first_lane), lanes_(lanes) {
  const llvm::ReversePostOrderTraversal<llvm::Function*> order(&function);
  for (bool changed = true; changed;) {
    changed = false;
    for (llvm::BasicBlock* block : order) {
      for (Instruction& instruction : *block) {
        if (!instruction.getType()->isVectorTy()) continue;
        const auto [known, is_new] = findings_.try_emplace(&instruction);
        if (!is_new && !known->second) continue;
        std::optional<Finding> found = find(instruction);
        if (!is_new && found && found->steps != known->second->steps) found.reset();
        changed |= is_new || !found;
        findings_[&instruction] = found;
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
  const auto known = findings_.find(value);
  return known != findings_.end() && known->second ? std::optional(known->second->steps) : std::nullopt;
}

std::optional<AffineAnalysis::Finding> AffineAnalysis::find_phi(llvm::PHINode& phi) const {
  std::optional<Steps> common;
  for (llvm::Value* incoming : phi.incoming_values()) {
    if (llvm::isa<Instruction>(incoming) && !findings_.contains(incoming)) continue;
    const auto steps = steps_of(incoming);
    if (!steps || (common && steps != common)) return std::nullopt;
    common = steps;
  }
  return common ? std::optional(Finding{Rule::phi, *common}) : std::nullopt;
}

std::optional<AffineAnalysis::Finding> AffineAnalysis::find_select(llvm::SelectInst& select) const {
  const auto first = steps_of(select.getTrueValue());
  const auto second = steps_of(select.getFalseValue());
  if (!first || !steps_of(select.getCondition())) return std::nullopt;
  if (first == second) return Finding{Rule::exact, *first};
  return second && is_likelier(*second, *first) ? Finding{Rule::one_arm, *second, 2}
                                                : Finding{Rule::one_arm, *first, 1};
}

std::optional<AffineAnalysis::Finding> AffineAnalysis::find(Instruction& instruction) const {
  if (!instruction.getType()->isIntOrIntVectorTy()) return std::nullopt;
  if (llvm::getSplatValue(&instruction) != nullptr) return Finding{Rule::broadcast, {}};
  if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction)) return find_phi(*phi);
  if (auto* select = llvm::dyn_cast<llvm::SelectInst>(&instruction)) return find_select(*select);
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
    return undoes_division ? std::optional(Finding{Rule::quotient, {}, unknown}) : std::nullopt;
  }
  if (a->uniform() && b->uniform()) return Finding{Rule::exact, {}};
  // The guards compare the lowest lane with the highest, which only shows a wrap if they are near each other.
  const int64_t near = int64_t{1} << (width_of(instruction.getOperand(0)) - 2);
  if (std::max({a->highest(), b->highest()}) >= near || std::min({a->lowest(), b->lowest()}) <= -near)
    return std::nullopt;
  if (llvm::isa<llvm::TruncInst>(instruction)) {
    if (width_of(&instruction) == 1) return std::nullopt;
    return Finding{Rule::exact, tabulate(width_of(&instruction), [&](unsigned i) { return a->lanes[i]; })};
  }
  if (llvm::isa<llvm::MinMaxIntrinsic>(instruction)) {
    if (a == b) return Finding{Rule::no_wrap, *a};
    return is_likelier(*b, *a) ? Finding{Rule::unclamped, *b, 1} : Finding{Rule::unclamped, *a, 0};
  }
  return instruction.isCast() ? Finding{Rule::no_wrap, *a} : find_binary(instruction, *a, *b);
}

std::optional<AffineAnalysis::Finding> AffineAnalysis::find_binary(Instruction& instruction, const Steps& a,
                                                                   const Steps& b) {
  const auto with = [&](Rule rule, auto step) { return Finding{rule, tabulate(width_of(&instruction), step)}; };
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
      if (a.multiples_of(int64_t{1} << *constant))
        return with(Rule::no_wrap, [&](unsigned i) { return a.lanes[i] >> *constant; });
      if ((a.highest() - a.lowest()) >> *constant == 0) return Finding{Rule::same_ends, {}};
      if (a.lowest() == 0 && !is_quotient(&instruction)) {
        return with(Rule::aligned, [&](unsigned i) { return step(i) >> *constant; });
      }
      break;
    case Instruction::And:
    case Instruction::Or:
    case Instruction::Xor: return find_bitwise(instruction, a, b);
    case Instruction::ICmp:
      if (a == b)
        return Finding{llvm::cast<llvm::ICmpInst>(instruction).isEquality() ? Rule::exact : Rule::no_wrap, {}};
      if (a.uniform() != b.uniform()) {
        return Finding{llvm::cast<llvm::ICmpInst>(instruction).isEquality() ? Rule::none_equal : Rule::same_ends, {}};
      }
      break;
    default: break;
  }
  return std::nullopt;
}

std::optional<AffineAnalysis::Finding> AffineAnalysis::find_bitwise(Instruction& instruction, const Steps& a,
                                                                    const Steps& b) {
  if (!a.uniform() && !b.uniform()) return std::nullopt;
  const Steps& varying = a.uniform() ? b : a;
  const unsigned opcode = instruction.getOpcode();
  // Joining two halves leaves the low one whole.
  if (opcode == Instruction::Or && width_of(&instruction) == 64 &&
      llvm::isa<llvm::ZExtInst>(instruction.getOperand(a.uniform() ? 1 : 0))) {
    return Finding{Rule::joined, varying};
  }
  const auto constant = ir::known(instruction.getOperand(a.uniform() ? 0 : 1));
  // A mask that changes from turn to turn, as in a butterfly, mostly mixes the lanes.
  if (!constant && is_carried(instruction.getOperand(a.uniform() ? 0 : 1))) return std::nullopt;
  const auto apply = [&](uint64_t x) {
    return opcode == Instruction::And ? x & *constant : opcode == Instruction::Or ? x | *constant : x ^ *constant;
  };
  const uint64_t differing = reach_of(varying) & -granule_of(varying);
  if (!constant || (apply(differing) & differing) - (apply(0) & differing) == differing)
    return Finding{Rule::passes, varying};
  if (varying.lowest() < 0) return std::nullopt;
  return Finding{Rule::aligned,
                 tabulate(width_of(&instruction), [&](unsigned i) { return apply(varying.lanes[i]) - apply(0); })};
}

std::optional<Affine> AffineAnalysis::form_of(llvm::Value* value) {
  const auto steps = steps_of(value);
  if (!steps) return std::nullopt;
  if (!ir::is_vector(value)) return Affine{value, *steps, true};
  if (auto* constant = llvm::dyn_cast<llvm::Constant>(value))
    return Affine{constant->getAggregateElement(first_lane_), *steps, true};
  if (!scalars_.contains(value)) {
    const llvm::IRBuilderBase::InsertPointGuard guard(Builder::current());
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(value)) {
      emit_phi(*phi);
    } else {
      emit(*llvm::cast<Instruction>(value), *findings_.at(value));
    }
  }
  const Scalars& scalars = scalars_.at(value);
  return Affine{scalars.base, *steps, Bit(static_cast<llvm::Value*>(scalars.guard))};
}

llvm::Value* AffineAnalysis::compute_again(llvm::Value* value) {
  Copies copies;
  return compute_again(value, copies);
}

llvm::Value* AffineAnalysis::compute_again(llvm::Value* value, Copies& copies) {
  constexpr size_t most_copies = 24;
  auto* instruction = llvm::dyn_cast<Instruction>(value);
  if (instruction == nullptr || !ir::is_vector(value)) return value;
  if (const auto made = copies.find(value); made != copies.end()) return made->second;
  Builder& b = Builder::current();
  const auto steps = steps_of(value);
  if (steps && is_certain(value)) {
    llvm::Value* base = ir::spread(form_of(value)->base);
    return copies[value] = steps->uniform()
                               ? base
                               : b.CreateAdd(base, constant_lanes(steps->lanes, value->getType()->getScalarType()));
  }
  if (!steps || llvm::isa<llvm::PHINode>(value) || copies.size() >= most_copies) return value;
  Instruction* copy = instruction->clone();
  copies[value] = copy;
  for (llvm::Use& operand : copy->operands()) operand = compute_again(operand, copies);
  return b.Insert(copy);
}

/// Whether the value's form needs no guard, on any path.
bool AffineAnalysis::is_certain(llvm::Value* value) const {
  llvm::SmallPtrSet<llvm::Value*, 16> seen{value};
  for (ir::Values open{value}; !open.empty();) {
    auto* instruction = llvm::dyn_cast<Instruction>(open.back());
    open.pop_back();
    if (instruction == nullptr || !ir::is_vector(instruction)) continue;
    const Rule rule = findings_.at(instruction)->rule;
    if (rule == Rule::broadcast) continue;
    if (rule != Rule::exact && rule != Rule::phi) return false;
    for (unsigned i = 0; i < operand_count(*instruction); ++i) {
      if (seen.insert(instruction->getOperand(i)).second) open.push_back(instruction->getOperand(i));
    }
  }
  return true;
}

/// A value as uniform, under the guard that its lanes agree.
Affine AffineAnalysis::observe(llvm::Value* value) const {
  Builder& b = Builder::current();
  if (auto* widened = llvm::dyn_cast<llvm::ZExtInst>(value)) {
    const Affine narrow = observe(widened->getOperand(0));
    return {b.CreateZExt(narrow.base, value->getType()->getScalarType()), {}, narrow.guard};
  }
  llvm::Value* part = b.CreateShuffleVector(value, llvm::createSequentialMask(first_lane_, lanes_, 0));
  llvm::Value* base = b.CreateExtractElement(value, first_lane_);
  return {base, {}, Bit(b.CreateAndReduce(b.CreateICmpEQ(part, b.CreateVectorSplat(lanes_, base))))};
}

void AffineAnalysis::emit_phi(llvm::PHINode& phi) {
  Builder& b = Builder::current();
  b.SetInsertPoint(&phi);
  llvm::PHINode* base = b.CreatePHI(phi.getType()->getScalarType(), phi.getNumIncomingValues());
  llvm::PHINode* guard = is_certain(&phi) ? nullptr : b.CreatePHI(b.getInt1Ty(), phi.getNumIncomingValues());
  scalars_[&phi] = {base, guard != nullptr ? guard : Bit(true).value};
  for (unsigned i = 0; i < phi.getNumIncomingValues(); ++i) {
    const Affine incoming = *form_of(phi.getIncomingValue(i));
    base->addIncoming(incoming.base, phi.getIncomingBlock(i));
    if (guard != nullptr) guard->addIncoming(incoming.guard.value, phi.getIncomingBlock(i));
  }
}

void AffineAnalysis::emit(Instruction& instruction, const Finding& finding) {
  Builder& b = Builder::current();
  if (finding.rule == Rule::broadcast) {
    scalars_[&instruction] = {llvm::getSplatValue(&instruction), b.getTrue()};
    return;
  }
  std::vector<Affine> forms;
  for (unsigned i = 0; i < operand_count(instruction); ++i) {
    const bool is_needed = finding.rule == Rule::one_arm ? i == 0 || i == finding.operand
                                                         : finding.rule != Rule::quotient || i != finding.operand;
    if (is_needed) forms.push_back(*form_of(instruction.getOperand(i)));
  }
  if (scalars_.contains(&instruction)) return;  // a loop led back here

  b.SetInsertPoint(&instruction);
  if (finding.rule == Rule::quotient) forms.push_back(observe(instruction.getOperand(finding.operand)));
  Bit guard = true;
  const auto require = [&](Bit condition) {
    if (ir::known(condition.value) != 1) guard = ir::known(guard.value) == 1 ? condition : guard & condition;
  };
  const auto at = [&](int64_t (Steps::*end)() const) {
    ir::Values operands;
    for (const Affine& form : forms)
      operands.push_back(end == nullptr ? form.base : offset_by(form.base, (form.steps.*end)()));
    return repeat(instruction, operands);
  };
  for (const Affine& form : forms) require(form.guard);
  llvm::Value* base = finding.rule == Rule::one_arm     ? forms[1].base
                      : finding.rule == Rule::unclamped ? forms[finding.operand].base
                                                        : at(nullptr);
  const Affine& varying = forms.front().steps.uniform() ? forms.back() : forms.front();
  const Affine& uniform = forms.front().steps.uniform() ? forms.front() : forms.back();
  switch (finding.rule) {
    case Rule::same_ends: require(Bit(b.CreateICmpEQ(at(&Steps::lowest), at(&Steps::highest)))); break;
    case Rule::unclamped:
      require(always_wins(llvm::cast<llvm::MinMaxIntrinsic>(instruction), forms[finding.operand],
                          forms[1 - finding.operand]));
      break;
    case Rule::none_equal: require(lies_outside(uniform, varying)); break;

    case Rule::passes: require(leaves_alone(instruction, uniform, varying)); break;
    case Rule::aligned:
      require(Bit(b.CreateIsNull(b.CreateAnd(varying.base, reach_of(varying.steps) & -granule_of(varying.steps)))));
      break;
    case Rule::joined: require(Bit(b.CreateIsNull(b.CreateTrunc(uniform.base, b.getInt32Ty())))); break;
    case Rule::one_arm: require(finding.operand == 1 ? Bit(forms[0].base) : ~Bit(forms[0].base)); break;
    default: break;
  }
  if (finding.rule == Rule::no_wrap || finding.rule == Rule::same_ends || finding.rule == Rule::unclamped) {
    for (const Affine& form : forms) require(stays_in_order(form, is_signed(instruction)));
  }
  scalars_[&instruction] = {base, guard.value};
}

}  // namespace gcnkit::cpu
