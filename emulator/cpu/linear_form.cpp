#include "emulator/cpu/linear_form.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/PatternMatch.h>

namespace gcnkit::cpu {
namespace {

/// The step of a value that is no sum.
std::optional<int64_t> step_of_term(const llvm::Loop& loop, llvm::Value* term, unsigned depth) {
  if (loop.isLoopInvariant(term)) return 0;
  auto* phi = llvm::dyn_cast<llvm::PHINode>(term);
  if (phi != nullptr && phi->getParent() == loop.getHeader() && loop.getLoopLatch() != nullptr) {
    const LinearForm next = LinearForm::of(phi->getIncomingValueForBlock(loop.getLoopLatch()));
    return next.terms.size() == 1 && next.terms.lookup(phi) == 1 ? std::optional<int64_t>(next.constant) : std::nullopt;
  }
  const auto stays = [&](llvm::Value* operand) { return step_in(loop, operand, depth - 1) == 0; };
  const bool is_invariant = depth != 0 && llvm::isa<llvm::BinaryOperator, llvm::CastInst>(term) &&
                            llvm::all_of(llvm::cast<llvm::User>(term)->operands(), stays);
  return is_invariant ? std::optional<int64_t>(0) : std::nullopt;
}

}  // namespace

LinearForm LinearForm::of(llvm::Value* value) {
  LinearForm form;
  form.add(value);
  return form;
}

void LinearForm::add(llvm::Value* value, uint64_t factor, unsigned depth) {
  using namespace llvm::PatternMatch;
  value = lifter::ir::unspread(value);
  llvm::Value* a = nullptr;
  llvm::Value* b = nullptr;
  const llvm::APInt* number = nullptr;
  if (match(value, m_APInt(number))) {
    constant += factor * number->getSExtValue();
  } else if (depth != 0 && match(value, m_Add(m_Value(a), m_Value(b)))) {
    add(a, factor, depth - 1);
    add(b, factor, depth - 1);
  } else if (depth != 0 && match(value, m_Sub(m_Value(a), m_Value(b)))) {
    add(a, factor, depth - 1);
    add(b, -factor, depth - 1);
  } else if (depth != 0 && match(value, m_c_Mul(m_Value(a), m_APInt(number)))) {
    add(a, factor * number->getSExtValue(), depth - 1);
  } else if (depth != 0 && match(value, m_Shl(m_Value(a), m_APInt(number)))) {
    add(a, factor << number->getZExtValue(), depth - 1);
  } else {
    terms[value] += factor;
  }
}

bool LinearForm::has_terms_of(const LinearForm& other) const {
  return terms.size() == other.terms.size() &&
         llvm::all_of(terms, [&](const auto& term) { return llvm::is_contained(other.terms, term); });
}

lifter::U64 LinearForm::emit() const {
  lifter::U64 sum = constant;
  for (const auto& [term, factor] : terms) sum = sum + lifter::U64(term) * factor;
  return sum;
}

std::optional<int64_t> step_in(const llvm::Loop& loop, llvm::Value* value, unsigned depth) {
  uint64_t sum = 0;
  for (const auto& [term, factor] : LinearForm::of(value).terms) {
    const auto step = step_of_term(loop, term, depth);
    if (!step) return std::nullopt;
    sum += factor * *step;
  }
  return llvm::SignExtend64(sum, value->getType()->getScalarSizeInBits());
}

}  // namespace gcnkit::cpu
