// The code of each Meaning. A device that asks for them whole can replace an idiom with fewer instructions.
#pragma once

#include <utility>

#include "emulator/lifter/rows/real.hpp"

namespace gcnkit::lifter {

ir::Value spell_out(const Modes& modes, Meaning what, const ir::Values& operands);

/// Whether fp32 is known to round to nearest and keep its denormals. Only then does a Meaning stay whole.
inline bool is_ieee(const Modes& modes) {
  return ir::known(modes.rounding<float>().value) == to_nearest && ir::known(modes.denormals<float>().value) == 3;
}

/// The primitive, or else its code.
inline ir::Value evaluate(const Modes& modes, Meaning what, const ir::Values& operands) {
  if (!modes.device.keeps_meanings() || !is_ieee(modes)) return spell_out(modes, what, operands);
  return modes.device.meaning(what, what == Meaning::scale ? modes.exec() : true, operands);
}

template <Meaning What, class Result = F32>
Result function_of(const Modes& modes, F32 a) {
  return Result(evaluate(modes, What, {a.value}));
}

/// Meaning::exp2, from -126 to below 128.
F32 exp2_in_range(F32 a);
/// Meaning::reciprocal, and the lanes in which this is right: those where the operand and the result are normal.
std::pair<F32, Bit> usual_reciprocal(const Modes& modes, F32 a);

}  // namespace gcnkit::lifter
