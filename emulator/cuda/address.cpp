#include "emulator/cuda/address.hpp"

#include <llvm/IR/PatternMatch.h>

#include "emulator/cuda/parameters.hpp"

namespace gcnkit::cuda {
namespace {

using namespace lifter;

/// A sum with several terms that differ between lanes stays whole, since the kernel may have computed it cheaply.
std::optional<Address> sum_of(Address a, const Address& b) {
  constexpr size_t most_scalars = 6;
  if ((a.lanes && b.lanes) || a.scalars.size() + b.scalars.size() > most_scalars) return {};
  a.constant += b.constant;
  llvm::append_range(a.scalars, b.scalars);
  if (b.lanes) a.lanes = b.lanes;
  return a;
}

Address take_apart(ir::Value value, uint64_t factor, bool is_signed = false, unsigned depth = 12) {
  using namespace llvm::PatternMatch;
  value = ir::unspread(value);
  if (const auto* constant = llvm::dyn_cast<llvm::ConstantInt>(value)) {
    return {factor * (is_signed ? constant->getSExtValue() : constant->getZExtValue())};
  }
  ir::Value a = nullptr, b = nullptr;
  if (depth != 0 && value->getType()->isIntOrIntVectorTy(64)) {
    const auto part = [&](ir::Value operand, uint64_t times) {
      return take_apart(operand, factor * times, false, depth - 1);
    };
    if (match(value, m_ZExtOrSExt(m_Value(a))) && a->getType()->isIntOrIntVectorTy(32)) {
      return take_apart(a, factor, llvm::isa<llvm::SExtInst>(value));
    }
    if (match(value, m_Shl(m_Value(a), m_Value(b))) && ir::known(b)) return part(a, uint64_t{1} << *ir::known(b));
    if (match(value, m_Mul(m_Value(a), m_Value(b))) && ir::known(b)) return part(a, *ir::known(b));
    if (match(value, m_Add(m_Value(a), m_Value(b)))) {
      if (auto sum = sum_of(part(a, 1), part(b, 1))) return *sum;
    }
  }
  const Term term{value, is_signed, factor};
  return ir::is_vector(value) ? Address{.lanes = term} : Address{.scalars = {term}};
}

}  // namespace

U64 Term::emit() const {
  return U64(ir::convert(is_signed ? ir::Convert::sext : ir::Convert::zext, value, ir::Type::i64)) * factor;
}

// Only the offset differs between lanes.
Address Address::of(const Access& access, const CongruenceAnalysis& congruence) {
  Address address = take_apart(access.offset, 1);
  if (!access.kind.wide && address.lanes) {
    const auto [rest, added] = split_constant(access.offset, congruence, Pointee::most_displacement / 2);
    if (added > 0 && congruence.of(rest).largest <= UINT32_MAX - static_cast<uint32_t>(added)) {
      address = {.constant = static_cast<uint64_t>(added), .lanes = Term{rest}};
    }
  }
  for (const U64 scalar : {access.base, access.displacement}) {
    const Address part = take_apart(scalar.value, 1);
    address.constant += part.constant;
    llvm::append_range(address.scalars, part.scalars);
  }
  return address;
}

U64 Address::emit_scalars() const {
  U64 sum = 0;
  for (const Term& term : scalars) sum = sum + term.emit();
  return sum;
}

std::pair<ir::Value, int32_t> split_constant(ir::Value index, const CongruenceAnalysis& congruence,
                                             uint32_t most_added) {
  int64_t total = 0;
  for (auto* step = llvm::dyn_cast<llvm::BinaryOperator>(index); step != nullptr;
       step = llvm::dyn_cast<llvm::BinaryOperator>(index)) {
    const unsigned side = ir::known(step->getOperand(0)) ? 0 : 1;
    const auto bits = ir::known(step->getOperand(side));
    ir::Value rest = step->getOperand(1 - side);
    if (!bits) break;
    const bool adds = step->getOpcode() == llvm::Instruction::Add ||
                      (step->getOpcode() == llvm::Instruction::Or && *bits < Pointee::most_displacement &&
                       congruence.of(rest).is_multiple_of(std::bit_ceil(*bits + 1)));
    const int64_t sum = total + static_cast<int32_t>(*bits);
    if (!adds || std::abs(sum) > most_added) break;
    std::tie(index, total) = std::pair(rest, sum);
  }
  return {index, static_cast<int32_t>(total)};
}

}  // namespace gcnkit::cuda
