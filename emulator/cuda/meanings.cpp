// GCN has no instruction for a division, and its root and exponential take no denormals. So compilers surround each
// with scalings, which cost a card one instruction apiece and cost us ten. This pass finds those idioms, and gives the
// same bits without the scalings, in a wave whose lanes are all far from the ends of the range.
#include <cmath>

#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Local.h>

#include "emulator/cuda/passes.hpp"
#include "emulator/cuda/warp.hpp"
#include "emulator/lifter/rows/meanings.hpp"

namespace gcnkit::cuda {
namespace {

using namespace lifter;
using ir::unspread;

constexpr float least_normal_float = std::numeric_limits<float>::min();

ir::Value without_sign(ir::Value value) {
  using namespace llvm::PatternMatch;
  value = unspread(value);
  for (ir::Value inner = nullptr; match(value, m_CombineOr(m_FNeg(m_Value(inner)), m_FAbs(m_Value(inner))));) {
    value = unspread(inner);
  }
  return value;
}

/// The condition of a value that is `if_true` where that holds, and otherwise 0.
ir::Value condition_of(ir::Value value, uint32_t if_true) {
  if (auto* cast = llvm::dyn_cast<llvm::BitCastInst>(unspread(value))) value = cast->getOperand(0);
  auto* select = llvm::dyn_cast<llvm::SelectInst>(unspread(value));
  const bool fits =
      select != nullptr && ir::known(select->getTrueValue()) == if_true && ir::known(select->getFalseValue()) == 0;
  return fits ? select->getCondition() : nullptr;
}

bool tests_below(ir::Value condition, ir::Value value, float bound) {
  using namespace llvm::PatternMatch;
  ir::Value tested = nullptr;
  return match(unspread(condition), m_SpecificFCmp(llvm::CmpInst::FCMP_OLT, m_Value(tested), m_SpecificFP(bound))) &&
         unspread(tested) == unspread(value);
}

/// scale(mantissa(a) * reciprocal(mantissa(b)), exponent(a) - exponent(b)). A compiler has taken a constant a or b
/// apart by itself.
struct Quotient {
  ir::Value numerator = nullptr;
  ir::Value denominator = nullptr;
  std::optional<float> constant{};
  bool is_negated = false;
  /// The exponents that the scaling adds or subtracts, less those that the mantissas lack.
  llvm::SmallDenseMap<ir::Value, int> exponents{};
  int64_t shift = 0;
};

class MeaningLowering {
 public:
  MeaningLowering(Translation& translation, const Source& source)
      : primitives_(translation.primitives), mode_(translation.float_mode.at_start), warp_(lane_layout_of(source)) {}

  /// Later ones come first, so an idiom is still whole when its last instruction is reached.
  void run() {
    std::vector<llvm::WeakVH> calls;
    for (const Placeholder& call : Placeholder::all(warp_.builder.function, primitives_)) {
      if (call.site.primitive == Primitive::meaning) calls.emplace_back(call.call);
    }
    for (ir::Value each : llvm::reverse(calls)) {
      if (each == nullptr) continue;
      const Placeholder call = *Placeholder::match(each, primitives_);
      insert_before(call.call, [&] {
        const ir::Value result = lower(call);
        each->replaceAllUsesWith(ir::is_vector(each) ? ir::spread(result) : result);
      });
      llvm::RecursivelyDeleteTriviallyDeadInstructions(each);
    }
  }

 private:
  ir::Value lower(const Placeholder& call) {
    const Modes modes(primitives_, Bit(call.operand(0)), mode_, false);
    const auto what = static_cast<Meaning>(call.site.index);
    if (what == Meaning::root) return flushing_root(call.operand(1));
    if (what != Meaning::scale) return spell_out(modes, what, {call.operand(1)});
    const ir::Value value = call.operand(1), exponent = call.operand(2);
    if (const auto found = divide(modes, value, exponent)) return found->value;
    if (const auto found = whole_root(value, exponent)) return found->value;
    if (const auto found = whole_exp2(modes, value, exponent)) return found->value;
    return spell_out(modes, what, {value, exponent});
  }

  /// Null if the value is not that Meaning.
  ir::Value operand_of(ir::Value value, Meaning what, unsigned index = 0) const {
    const auto call = value != nullptr ? Placeholder::match(unspread(value), primitives_) : std::nullopt;
    const bool fits = call && call->site.primitive == Primitive::meaning && Meaning(call->site.index) == what;
    return fits ? call->operand(1 + index) : nullptr;
  }

  ir::Value flushing_root(ir::Value real) {
    return warp_.for_each_part({real}, [&](const ir::Values& part) {
      return ir::Values{warp_.builder.CreateIntrinsic(llvm::Intrinsic::nvvm_sqrt_rn_ftz_f, part)};
    })[0];
  }

  /// A denormal is scaled by 2^32, and its root by 2^-16. Both steps are exact.
  std::optional<F32> whole_root(ir::Value value, ir::Value exponent) const {
    ir::Value scaled = operand_of(value, Meaning::root);
    ir::Value real = operand_of(scaled, Meaning::scale);
    ir::Value is_tiny = condition_of(exponent, -16);
    const bool fits = real != nullptr && is_tiny != nullptr && tests_below(is_tiny, real, least_normal_float) &&
                      condition_of(operand_of(scaled, Meaning::scale, 1), 32) == is_tiny;
    return fits ? std::optional(sqrt(F32(real))) : std::nullopt;
  }

  /// Where the result would be denormal, 64 is added to the operand, and the result is scaled by 2^-64.
  std::optional<F32> whole_exp2(const Modes& modes, ir::Value value, ir::Value exponent) const {
    using namespace llvm::PatternMatch;
    ir::Value sum = operand_of(value, Meaning::exp2), is_tiny = condition_of(exponent, -64);
    ir::Value real = nullptr, boost = nullptr;
    if (sum == nullptr || is_tiny == nullptr || !match(unspread(sum), m_FAdd(m_Value(real), m_Value(boost))) ||
        condition_of(boost, std::bit_cast<uint32_t>(64.0F)) != is_tiny || !tests_below(is_tiny, real, -126)) {
      return {};
    }
    const F32 a(real);
    return modes.usually(fabs(a) < 126, exp2_in_range(a), [&] {
      const F32 boosted(spell_out(modes, Meaning::exp2, {select(a < -126, a + 64, a).value}));
      return select(a < -126, boosted * 0x1p-64F, boosted);
    });
  }

  bool add_factor(Quotient& quotient, ir::Value factor, bool may_be_product) const {
    using namespace llvm::PatternMatch;
    factor = unspread(factor);
    ir::Value a = nullptr, b = nullptr;
    if (const auto* constant = llvm::dyn_cast<llvm::ConstantFP>(factor)) {
      return !std::exchange(quotient.constant, constant->getValueAPF().convertToFloat());
    }
    if (llvm::isa<llvm::UnaryOperator>(factor) && match(factor, m_FNeg(m_Value(a)))) {
      quotient.is_negated = !quotient.is_negated;
      return add_factor(quotient, a, may_be_product);
    }
    if (may_be_product && match(factor, m_FMul(m_Value(a), m_Value(b)))) {
      return add_factor(quotient, a, false) && add_factor(quotient, b, false);
    }
    if (ir::Value numerator = operand_of(factor, Meaning::mantissa)) {
      --quotient.exponents[without_sign(numerator)];
      return std::exchange(quotient.numerator, numerator) == nullptr;
    }
    ir::Value denominator = operand_of(operand_of(factor, Meaning::reciprocal), Meaning::mantissa);
    if (denominator == nullptr) return false;
    ++quotient.exponents[without_sign(denominator)];
    return std::exchange(quotient.denominator, denominator) == nullptr;
  }

  bool add_exponent(Quotient& quotient, ir::Value term, int sign, unsigned depth = 3) const {
    using namespace llvm::PatternMatch;
    term = unspread(term);
    if (const auto bits = ir::known(term)) {
      quotient.shift += sign * int64_t{static_cast<int32_t>(*bits)};
      return true;
    }
    if (ir::Value real = operand_of(term, Meaning::exponent)) {
      quotient.exponents[without_sign(real)] += sign;
      return true;
    }
    ir::Value a = nullptr, b = nullptr;
    const bool adds = match(term, m_Add(m_Value(a), m_Value(b)));
    return depth != 0 && (adds || match(term, m_Sub(m_Value(a), m_Value(b)))) &&
           add_exponent(quotient, a, sign, depth - 1) && add_exponent(quotient, b, adds ? sign : -sign, depth - 1);
  }

  /// A power of two changes no rounding while every value is normal. A numerator may be anything, since the quick
  /// product reads it exactly, and an overflow is one either way.
  std::optional<F32> divide(const Modes& modes, ir::Value value, ir::Value exponent) const {
    Quotient found;
    if (!add_factor(found, value, true) || !add_exponent(found, exponent, 1) || std::abs(found.shift) > 126 ||
        llvm::any_of(found.exponents, [](const auto& each) { return each.second != 0; })) {
      return {};
    }
    const float size = std::abs(found.constant.value_or(1));
    const float constant = std::ldexp(found.constant.value_or(1), static_cast<int>(found.shift));
    const bool has_both = found.numerator != nullptr && found.denominator != nullptr;
    if (!(size >= 0.5 && size <= 2) || !std::isnormal(constant) || (has_both && constant != 1)) return {};
    if (found.numerator == nullptr && found.denominator == nullptr) return {};

    F32 a = found.numerator != nullptr ? F32(found.numerator) : constant;
    if (found.is_negated) a = -a;
    const bool divides = found.denominator != nullptr;
    const F32 b = divides ? F32(found.denominator) : constant;
    const auto [factor, is_normal] = divides ? usual_reciprocal(modes, b) : std::pair(b, Bit(true));
    const F32 quick = a * factor;
    return modes.usually(is_normal & (~(fabs(quick) <= least_normal_float) | (a == 0)), quick, [&] {
      const F32 mantissa = mantissa_of(modes, b);
      const F32 second = divides ? F32(spell_out(modes, Meaning::reciprocal, {mantissa.value})) : mantissa;
      return scale_far(modes, mantissa_of(modes, a) * second,
                       exponent_of(modes, a) + (divides ? -exponent_of(modes, b) : exponent_of(modes, b)));
    });
  }

  Primitives& primitives_;
  const uint32_t mode_;
  Warp warp_;
};

}  // namespace

void lower_meanings(Translation& translation, const Source& source) { MeaningLowering(translation, source).run(); }

}  // namespace gcnkit::cuda
