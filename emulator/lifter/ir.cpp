#include "emulator/lifter/ir.hpp"

#include <algorithm>
#include <array>

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/PatternMatch.h>

#include "emulator/lifter/builder.hpp"

namespace gcnkit::lifter::ir {
namespace {

Builder& builder() { return Builder::current(); }

template <class... Operands>
void match_shapes(Operands&... operands) {
  if ((is_vector(operands) || ...)) ((operands = spread(operands)), ...);
}

template <class T, size_t Size, class Enum>
T row_of(const std::array<T, Size>& table, Enum key) {
  return table[static_cast<size_t>(key)];
}

}  // namespace

Value constant(Type type, uint64_t bits) {
  llvm::Type* result = builder().type(type);
  const llvm::APInt integer = llvm::APInt(64, bits).zextOrTrunc(result->getScalarSizeInBits());
  return llvm::ConstantExpr::getBitCast(builder().getInt(integer), result);
}

std::optional<uint64_t> known(Value value) {
  const auto* integer = llvm::dyn_cast<llvm::ConstantInt>(unspread(value));
  return integer != nullptr ? std::optional(integer->getZExtValue()) : std::nullopt;
}

Value binary(Binary operation, Value a, Value b) {
  using enum llvm::Instruction::BinaryOps;
  static constexpr std::array opcodes{Add, Sub, Mul, UDiv, URem, And, Or, Xor, Shl, LShr, AShr, FAdd, FSub, FMul, FDiv};
  match_shapes(a, b);
  return builder().CreateBinOp(row_of(opcodes, operation), a, b);
}

Value compare(Compare predicate, Value a, Value b) {
  using enum llvm::CmpInst::Predicate;
  static constexpr std::array predicates{ICMP_EQ,  ICMP_NE,  ICMP_ULT, ICMP_ULE, ICMP_SLT, ICMP_SLE,
                                         FCMP_OEQ, FCMP_UNE, FCMP_OLT, FCMP_OLE, FCMP_UNO};
  match_shapes(a, b);
  return builder().CreateCmp(row_of(predicates, predicate), a, b);
}

Value convert(Convert conversion, Value value, Type to) {
  Builder& b = builder();
  llvm::Type* type = b.type(to, is_vector(value));
  switch (conversion) {
    case Convert::zext: return b.CreateZExtOrTrunc(value, type);
    case Convert::sext: return b.CreateSExtOrTrunc(value, type);
    case Convert::from_unsigned: return b.CreateUIToFP(value, type);
    case Convert::from_signed: return b.CreateSIToFP(value, type);
    case Convert::to_unsigned: return b.CreateIntrinsic(type, llvm::Intrinsic::fptoui_sat, {value});
    case Convert::to_signed: return b.CreateIntrinsic(type, llvm::Intrinsic::fptosi_sat, {value});
    case Convert::resize_float: return b.CreateFPCast(value, type);
    case Convert::bits: break;
  }
  // Floats pass through registers as integers, so most of these undo the one before.
  if (auto* cast = llvm::dyn_cast<llvm::BitCastInst>(value); cast != nullptr && cast->getSrcTy() == type) {
    return cast->getOperand(0);
  }
  return b.CreateBitCast(value, type);
}

Value call(Function function, Values operands) {
  namespace id = llvm::Intrinsic;
  static constexpr std::array intrinsics{
      id::umin,          id::umax,     id::smin,     id::smax,       id::uadd_sat,   id::usub_sat,
      id::sadd_sat,      id::ssub_sat, id::ctpop,    id::ctlz,       id::cttz,       id::bitreverse,
      id::not_intrinsic, id::fabs,     id::copysign, id::minimumnum, id::maximumnum, id::fma,
      id::sqrt,          id::floor,    id::ceil,     id::trunc,      id::roundeven,  id::canonicalize};
  if (function == Function::fneg) return builder().CreateFNeg(operands[0]);
  if (std::ranges::any_of(operands, is_vector)) std::ranges::transform(operands, operands.begin(), spread);
  if (function == Function::leading_zeros || function == Function::trailing_zeros) {
    operands.push_back(builder().getFalse());  // zero is not poison
  }
  return builder().CreateIntrinsic(row_of(intrinsics, function), {operands[0]->getType()}, operands);
}

Value select(Value condition, Value if_true, Value if_false) {
  if (const auto constant = known(condition)) return *constant != 0 ? if_true : if_false;
  if (is_vector(condition)) if_true = spread(if_true);
  match_shapes(if_true, if_false);
  return builder().CreateSelect(condition, if_true, if_false);
}

bool is_vector(Value value) { return value->getType()->isVectorTy(); }

Value spread(Value value) { return is_vector(value) ? value : builder().CreateVectorSplat(builder().lanes, value); }

Value unspread(Value value) {
  const Value scalar = llvm::getSplatValue(value);
  return scalar != nullptr ? scalar : value;
}

bool is_flush(Value value) {
  return llvm::PatternMatch::match(value, llvm::PatternMatch::m_Intrinsic<llvm::Intrinsic::canonicalize>());
}

bool is_subset(Value narrow, Value wide) {
  constexpr size_t most_conjuncts = 16;
  Values conjuncts{narrow};
  for (size_t i = 0; i < conjuncts.size() && i < most_conjuncts; ++i) {
    if (conjuncts[i] == wide) return true;
    const auto* both = llvm::dyn_cast<llvm::BinaryOperator>(conjuncts[i]);
    if (both != nullptr && both->getOpcode() == llvm::Instruction::And) {
      conjuncts.insert(conjuncts.end(), both->op_begin(), both->op_end());
    }
  }
  return false;
}

Value within(Value lanes, Value mask) {
  const auto* both = llvm::dyn_cast<llvm::BinaryOperator>(mask);
  if (both == nullptr || both->getOpcode() != llvm::Instruction::And) return mask;
  return known(both->getOperand(0)) == 1 || is_subset(lanes, both->getOperand(0)) ? both->getOperand(1) : mask;
}

Value rejoin(Value low, Value high) {
  using namespace llvm::PatternMatch;
  if (is_uniform(low) && is_uniform(high)) {
    low = unspread(low);
    high = unspread(high);
  }
  Value whole = nullptr;
  if (match(low, m_Trunc(m_Value(whole))) && whole->getType()->isIntOrIntVectorTy(64) &&
      match(high, m_Trunc(m_LShr(m_Specific(whole), m_SpecificInt(32))))) {
    return whole;
  }

  if (match(high, m_AShr(m_Specific(low), m_SpecificInt(31)))) return convert(Convert::sext, low, Type::i64);

  Value a = nullptr, b = nullptr, highs = nullptr, carry = nullptr;
  if (match(low, m_Add(m_Value(a), m_Value(b))) && match(high, m_Add(m_Value(highs), m_ZExt(m_Value(carry))))) {
    Value addend = nullptr;
    const bool carries = match(carry, m_SpecificICmp(llvm::CmpInst::ICMP_ULT, m_Specific(low), m_Value(addend)));
    if (carries && unspread(addend) == unspread(a)) {
      Value a_high = nullptr, b_high = nullptr;
      // Two constants have been added already, or a 0 has been dropped and this is the sum of an earlier carry.
      if (!match(highs, m_Add(m_Value(a_high), m_Value(b_high))) ||
          match(b_high, m_ZExt(m_ICmp(m_Value(), m_Value())))) {
        a_high = highs;
        b_high = constant(Type::i32, 0);
      }
      // Either pairing gives the sum, but one may give back a pointer and an index.
      const auto distance = [&](Value first, Value second) {
        return (is_uniform(first) != is_uniform(second) ? 2 : 0) +
               (known(first).has_value() != known(second).has_value() ? 1 : 0);
      };
      if (distance(a, b_high) + distance(b, a_high) < distance(a, a_high) + distance(b, b_high)) {
        std::swap(a_high, b_high);
      }
      return binary(Binary::add, rejoin(a, a_high), rejoin(b, b_high));
    }
  }
  const auto widen = [](Value half) { return convert(Convert::zext, half, Type::i64); };
  if (known(high) == 0) return widen(low);
  return binary(Binary::bit_or, binary(Binary::shl, widen(high), constant(Type::i64, 32)), widen(low));
}

std::optional<std::array<Value, 2>> halves_of(Value whole) {
  using namespace llvm::PatternMatch;
  Value low = nullptr, high = nullptr;
  const bool joins = match(whole, m_c_Or(m_Shl(m_ZExt(m_Value(high)), m_SpecificInt(32)), m_ZExt(m_Value(low)))) &&
                     low->getType()->isIntOrIntVectorTy(32) && high->getType() == low->getType();
  return joins ? std::optional(std::array{low, high}) : std::nullopt;
}

Values choose(Value condition, const std::function<Values()>& if_true, const std::function<Values()>& if_false,
              Odds odds) {
  if (const auto constant = known(condition)) return *constant != 0 ? if_true() : if_false();
  Builder& b = builder();
  std::array arms{b.new_block(), b.new_block()};
  llvm::MDBuilder weights(b.getContext());
  b.CreateCondBr(condition, arms[0], arms[1],
                 odds == Odds::even            ? nullptr
                 : odds == Odds::nearly_always ? weights.createLikelyBranchWeights()
                                               : weights.createUnlikelyBranchWeights());
  std::array<Values, 2> results;
  for (unsigned arm = 0; arm < 2; ++arm) {
    b.SetInsertPoint(arms[arm]);
    results[arm] = arm == 0 ? if_true() : if_false();
    arms[arm] = b.GetInsertBlock();
  }
  llvm::BasicBlock* join = b.new_block();
  for (unsigned arm = 0; arm < 2; ++arm) {
    b.SetInsertPoint(arms[arm]);
    for (size_t i = 0; i < results[arm].size(); ++i) {
      if (is_vector(results[1 - arm][i])) results[arm][i] = spread(results[arm][i]);
    }
    b.CreateBr(join);
  }
  b.SetInsertPoint(join);
  Values merged;
  for (size_t i = 0; i < results[0].size(); ++i) {
    llvm::PHINode* phi = b.CreatePHI(results[0][i]->getType(), 2);
    for (unsigned arm = 0; arm < 2; ++arm) phi->addIncoming(results[arm][i], arms[arm]);
    merged.push_back(phi);
  }
  return merged;
}

void when(Value condition, const std::function<void()>& body, Odds odds) {
  const auto run_body = [&] {
    body();
    return Values{};
  };
  choose(condition, run_body, [] { return Values{}; }, odds);
}

Value variable(Type type, bool per_lane) {
  llvm::BasicBlock& entry = builder().function.getEntryBlock();
  llvm::IRBuilder<> at_entry(&entry, entry.begin());
  llvm::Type* stored = builder().type(type, per_lane);
  Value place = at_entry.CreateAlloca(stored);
  at_entry.CreateStore(llvm::Constant::getNullValue(stored), place);
  return place;
}

Value load(Value variable) {
  return builder().CreateLoad(llvm::cast<llvm::AllocaInst>(variable)->getAllocatedType(), variable);
}

void store(Value variable, Value value) {
  const bool per_lane = llvm::cast<llvm::AllocaInst>(variable)->getAllocatedType()->isVectorTy();
  builder().CreateStore(per_lane ? spread(value) : value, variable);
}

}  // namespace gcnkit::lifter::ir
