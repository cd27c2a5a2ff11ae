// Emits the scalar code for what affine.cpp finds: a value's base, which is its lane 0, and the guard under which its
// other lanes are the base plus their steps.
//
// The base is the same instruction once more, on the operands' bases. A guard has to vouch for 64 lanes with a few
// scalar instructions, so most look only at the two ends: the base plus the lowest step, and the base plus the highest.
// The analysis admits only steps that span less than half the range of their type. So if the ends are in order, no lane
// has wrapped, and every lane lies between them. From that, each rule's guard follows:
//
//   no_wrap     Without a wrap, widening and exact shifts keep the distances between lanes. Two values with the same
//               steps keep their distance from each other, so they compare alike in every lane.
//   same_ends   An ordered comparison with a scalar and a right shift are monotonic. If both ends give one result,
//               every lane between them does.
//   unclamped   If the worst lane of one operand of a minimum or a maximum beats the best lane of the other, it wins in
//               every lane.
//   none_equal  A scalar that lies outside the ends equals no lane.
//   disjoint    All lanes share the bits above the highest in which the ends differ, and the bits below the steps'
//               granule. An AND, OR or XOR that changes only those bits adds the same to each lane.
//   aligned     If the base is 0 in the bits that the steps occupy, adding a step carries nothing. A bitwise operation
//               or a shift then acts on the base and on the step apart.
//   joined      An OR of values with no bit in common is a sum.
//   one_arm     The condition is the same in all lanes, so its base says which arm they take.
//   quotient    This guard looks at every lane: it tests that a factor, which is not affine, is the same in all.
//               That turns `i - i / width * width` into steps, wherever a wave does not straddle two rows.
//   loaded      So does this, since lanes that are off load nothing. After a quick copy's broadcast, it folds away.
//
// Code is emitted only for the values that an access asks for, and beside the vector instructions. So LLVM hoists a
// guard out of a loop with its operands, and deletes the vector code that only addresses needed.
#include <vector>

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>

#include "asm/support/assert.hpp"
#include "emulator/cpu/affine.hpp"

namespace gcnkit::cpu {
namespace {

using lifter::Bit;
using lifter::Builder;
using llvm::Instruction;
namespace ir = lifter::ir;

llvm::Value* offset_by(llvm::Value* base, int64_t step) {
  return Builder::current().CreateAdd(base, llvm::ConstantInt::getSigned(base->getType(), step));
}

Bit stays_in_order(const Affine& form, bool is_signed) {
  if (form.steps.uniform()) return true;
  return Bit(Builder::current().CreateICmp(is_signed ? llvm::CmpInst::ICMP_SLT : llvm::CmpInst::ICMP_ULT,
                                           offset_by(form.base, form.steps.lowest()),
                                           offset_by(form.base, form.steps.highest())));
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
                  llvm::ConstantInt::getSigned(type, -static_cast<int64_t>(varying.steps.granule())));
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

std::optional<Affine> AffineAnalysis::form_of(llvm::Value* value) {
  const auto steps = steps_of(value);
  if (!steps) return std::nullopt;
  if (!ir::is_vector(value)) return Affine{value, *steps, true};
  if (auto* constant = llvm::dyn_cast<llvm::Constant>(value)) {
    return Affine{constant->getAggregateElement(first_lane_), *steps, true};
  }
  if (!scalars_.contains(value)) {
    const llvm::IRBuilderBase::InsertPointGuard guard(Builder::current());
    if (auto* phi = llvm::dyn_cast<llvm::PHINode>(value)) {
      emit_phi(*phi);
    } else {
      emit(*llvm::cast<Instruction>(value), *derivations_.at(value));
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
    const Rule rule = derivations_.at(instruction)->rule;
    if (rule == Rule::broadcast) continue;
    if (rule != Rule::exact && rule != Rule::phi) return false;
    for (unsigned i = 0; i < operand_count(*instruction); ++i) {
      if (seen.insert(instruction->getOperand(i)).second) open.push_back(instruction->getOperand(i));
    }
  }
  return true;
}

/// Takes a value to be the same in every lane, under the guard that it is.
Affine AffineAnalysis::speculate_uniform(llvm::Value* value) const {
  Builder& b = Builder::current();
  if (auto* widened = llvm::dyn_cast<llvm::ZExtInst>(value)) {
    const Affine narrow = speculate_uniform(widened->getOperand(0));
    return {b.CreateZExt(narrow.base, value->getType()->getScalarType()), {}, narrow.guard};
  }
  llvm::Value* part = b.slice(value, first_lane_, lanes_);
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
    GCNKIT_ASSERT(steps_of(phi.getIncomingValue(i)) == steps_of(&phi));
    const Affine incoming = *form_of(phi.getIncomingValue(i));
    base->addIncoming(incoming.base, phi.getIncomingBlock(i));
    if (guard != nullptr) guard->addIncoming(incoming.guard.value, phi.getIncomingBlock(i));
  }
}

void AffineAnalysis::emit(Instruction& instruction, const Derivation& derivation) {
  Builder& b = Builder::current();
  if (derivation.rule == Rule::broadcast) {
    scalars_[&instruction] = {llvm::getSplatValue(&instruction), b.getTrue()};
    return;
  }
  if (derivation.rule == Rule::loaded) {
    b.SetInsertPoint(instruction.getNextNode());
    const Affine form = speculate_uniform(&instruction);
    scalars_[&instruction] = {form.base, form.guard.value};
    return;
  }
  std::vector<Affine> forms;
  for (unsigned i = 0; i < operand_count(instruction); ++i) {
    const bool is_needed = derivation.rule == Rule::one_arm
                               ? i == 0 || i == derivation.operand
                               : derivation.rule != Rule::quotient || i != derivation.operand;
    if (is_needed) forms.push_back(*form_of(instruction.getOperand(i)));
  }
  if (scalars_.contains(&instruction)) return;  // A loop has led back here.

  b.SetInsertPoint(&instruction);
  if (derivation.rule == Rule::quotient) forms.push_back(speculate_uniform(instruction.getOperand(derivation.operand)));
  Bit guard = true;
  const auto require = [&](Bit condition) {
    if (ir::known(condition.value) != 1) guard = ir::known(guard.value) == 1 ? condition : guard & condition;
  };
  const auto at = [&](int64_t (Steps::*end)() const) {
    ir::Values operands;
    for (const Affine& form : forms) {
      operands.push_back(end == nullptr ? form.base : offset_by(form.base, (form.steps.*end)()));
    }
    return repeat(instruction, operands);
  };
  for (const Affine& form : forms) require(form.guard);
  llvm::Value* base = derivation.rule == Rule::one_arm     ? forms[1].base
                      : derivation.rule == Rule::unclamped ? forms[derivation.operand].base
                                                           : at(nullptr);
  const Affine& varying = forms.front().steps.uniform() ? forms.back() : forms.front();
  const Affine& uniform = forms.front().steps.uniform() ? forms.front() : forms.back();
  switch (derivation.rule) {
    case Rule::same_ends: require(Bit(b.CreateICmpEQ(at(&Steps::lowest), at(&Steps::highest)))); break;
    case Rule::unclamped:
      require(always_wins(llvm::cast<llvm::MinMaxIntrinsic>(instruction), forms[derivation.operand],
                          forms[1 - derivation.operand]));
      break;
    case Rule::none_equal: require(lies_outside(uniform, varying)); break;
    case Rule::disjoint: require(leaves_alone(instruction, uniform, varying)); break;
    case Rule::aligned: require(Bit(b.CreateIsNull(b.CreateAnd(varying.base, varying.steps.differing_bits())))); break;
    case Rule::joined: require(Bit(b.CreateIsNull(b.CreateTrunc(uniform.base, b.getInt32Ty())))); break;
    case Rule::one_arm: require(derivation.operand == 1 ? Bit(forms[0].base) : ~Bit(forms[0].base)); break;
    default: break;
  }
  if (derivation.rule == Rule::no_wrap || derivation.rule == Rule::same_ends || derivation.rule == Rule::unclamped) {
    for (const Affine& form : forms) require(stays_in_order(form, is_signed(instruction)));
  }
  scalars_[&instruction] = {base, guard.value};
}

}  // namespace gcnkit::cpu
