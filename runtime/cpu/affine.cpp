#include "runtime/cpu/affine.hpp"

#include <algorithm>
#include <bit>

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicInst.h>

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
uint64_t reach_of(const Steps& steps) { return std::bit_ceil(static_cast<uint64_t>(steps.highest()) + 1) - 1; }

llvm::Value* offset_by(llvm::Value* base, int64_t step) {
  return Builder::current().CreateAdd(base, llvm::ConstantInt::getSigned(base->getType(), step));
}

Bit stays_in_order(const Affine& form, bool is_signed) {
  if (form.steps.uniform()) return true;
  return Bit(Builder::current().CreateICmp(is_signed ? llvm::CmpInst::ICMP_SLT : llvm::CmpInst::ICMP_ULT,
                                           offset_by(form.base, form.steps.lowest()),
                                           offset_by(form.base, form.steps.highest())));
}

bool is_signed(const Instruction& instruction) {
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

std::optional<AffineAnalysis::Finding> AffineAnalysis::find(Instruction& instruction) const {
  if (!instruction.getType()->isIntOrIntVectorTy()) return std::nullopt;
  if (llvm::getSplatValue(&instruction) != nullptr) return Finding{Rule::broadcast, {}};
  if (auto* phi = llvm::dyn_cast<llvm::PHINode>(&instruction)) return find_phi(*phi);
  if (llvm::isa<llvm::SelectInst>(instruction)) {
    const auto arm = steps_of(instruction.getOperand(1));
    if (!arm || !steps_of(instruction.getOperand(0))) return std::nullopt;
    return Finding{arm == steps_of(instruction.getOperand(2)) ? Rule::exact : Rule::first_arm, *arm};
  }
  if (!llvm::isa<llvm::BinaryOperator, llvm::ICmpInst, llvm::MinMaxIntrinsic, llvm::TruncInst, llvm::ZExtInst,
                 llvm::SExtInst>(instruction)) {
    return std::nullopt;
  }
  const auto a = steps_of(instruction.getOperand(0));
  const auto b = instruction.isCast() ? Steps{} : steps_of(instruction.getOperand(1));
  if (!a || !b) return std::nullopt;
  if (a->uniform() && b->uniform()) return Finding{Rule::exact, {}};
  // The guards compare the lowest lane with the highest, which only shows a wrap if they are near each other.
  const int64_t near = int64_t{1} << (width_of(instruction.getOperand(0)) - 2);
  if (std::max({a->highest(), b->highest()}) >= near || std::min({a->lowest(), b->lowest()}) <= -near)
    return std::nullopt;
  if (llvm::isa<llvm::TruncInst>(instruction)) {
    if (width_of(&instruction) == 1) return std::nullopt;
    return Finding{Rule::exact, tabulate(width_of(&instruction), [&](unsigned i) { return a->lanes[i]; })};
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
      if (a.lowest() == 0) return with(Rule::aligned, [&](unsigned i) { return step(i) >> *constant; });
      break;
    case Instruction::And:
      if (!constant || varying.lowest() < 0) break;
      if (llvm::isMask_64(*constant) && *constant > reach_of(varying)) return Finding{Rule::below_mask, varying};
      return with(Rule::aligned, [&](unsigned i) { return step(i) & *constant; });
    case Instruction::Or:
      if (!a.uniform() && !b.uniform()) break;
      // Joining two halves leaves the low one whole.
      if (width_of(&instruction) == 64 && llvm::isa<llvm::ZExtInst>(instruction.getOperand(a.uniform() ? 1 : 0))) {
        return Finding{Rule::joined, varying};
      }
      if (varying.lowest() == 0) return Finding{Rule::aligned, varying};
      break;
    case Instruction::ICmp:
      if (a == b)
        return Finding{llvm::cast<llvm::ICmpInst>(instruction).isEquality() ? Rule::exact : Rule::no_wrap, {}};
      if (a.uniform() != b.uniform() && llvm::cast<llvm::ICmpInst>(instruction).isRelational())
        return Finding{Rule::same_ends, {}};
      break;
    default: break;
  }
  return std::nullopt;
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
  const unsigned count = finding.rule == Rule::first_arm ? 2 : operand_count(instruction);
  for (unsigned i = 0; i < count; ++i) forms.push_back(*form_of(instruction.getOperand(i)));
  if (scalars_.contains(&instruction)) return;  // a loop led back here

  b.SetInsertPoint(&instruction);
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
  llvm::Value* base = finding.rule == Rule::first_arm ? forms[1].base : at(nullptr);
  const Affine& varying = forms.front().steps.uniform() ? forms.back() : forms.front();
  const Affine& uniform = forms.front().steps.uniform() ? forms.front() : forms.back();
  switch (finding.rule) {
    case Rule::same_ends: require(Bit(b.CreateICmpEQ(at(&Steps::lowest), at(&Steps::highest)))); [[fallthrough]];
    case Rule::no_wrap:
      for (const Affine& form : forms) require(stays_in_order(form, is_signed(instruction)));
      break;
    case Rule::below_mask: require(Bit(b.CreateICmpULT(base, at(&Steps::highest)))); break;
    case Rule::aligned:
      require(Bit(b.CreateIsNull(
          b.CreateAnd(instruction.getOpcode() == Instruction::Or ? base : varying.base, reach_of(varying.steps)))));
      break;
    case Rule::joined: require(Bit(b.CreateIsNull(b.CreateTrunc(uniform.base, b.getInt32Ty())))); break;
    case Rule::first_arm: require(Bit(forms[0].base)); break;
    default: break;
  }
  scalars_[&instruction] = {base, guard.value};
}

}  // namespace gcnkit::cpu
