#pragma once

#include <functional>
#include <span>
#include <vector>

#include "asm/assembler/short_form/lane_masks.hpp"

namespace gcnkit::as {

/// A use with all that it may touch: an index may reach any register of a tuple, and so replaces none for certain.
VariableUse as_executed(const KernelFlow& flow, const LaneMasks& masks, Position position, VariableUse use);

/// Where each register of each variable of a kernel holds a value that may still be read, or is an operand.
class Liveness {
 public:
  struct Span {
    Position first, end;
  };

  /// Spans do not go into a function that is called. What lives across a call meets all that is used during it.
  /// Each function has a bit, which it shares with others only if there are more than 64.
  struct Calls {
    uint64_t across = 0;
    uint64_t inside = 0;

    bool meets(Calls other) const { return ((across & other.inside) | (inside & other.across)) != 0; }
  };

  /// The variables that are not wanted get no spans. Throws OverBudget.
  Liveness(const KernelFlow& flow, const LaneMasks& masks, const std::function<bool(const Variable&)>& is_wanted);

  /// The spans may overlap, and are in no order.
  std::span<const Span> spans_of(uint32_t variable, unsigned index) const {
    const size_t unit = unit_of(variable, index);
    return std::span(spans_).subspan(first_spans_[unit], first_spans_[unit + 1] - first_spans_[unit]);
  }
  Calls calls_of(uint32_t variable, unsigned index) const { return calls_[unit_of(variable, index)]; }

 private:
  class Solver;

  size_t unit_of(uint32_t variable, unsigned index) const { return first_units_[variable - first_variable_] + index; }

  Claim memory_;
  uint32_t first_variable_;
  std::vector<size_t> first_units_;  ///< A unit is one register of one variable.
  std::vector<size_t> first_spans_;
  std::vector<Span> spans_;
  std::vector<Calls> calls_;
};

}  // namespace gcnkit::as
