// Gives a formula's names their values.
#pragma once

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include <gcnkit/stencil.hpp>

#include "stencil/stepper.hpp"

namespace gcnkit::stencil::detail {

/// The way into the public classes.
struct Access {
  static const ParsedFormula& parsed(const Formula& formula) { return *formula.parsed_; }
  static Solver solver_of(std::shared_ptr<Slab> slab) { return Solver(std::move(slab)); }
};

/// A problem that is known to be sound.
struct BoundProblem {
  schedules::Task task;
  std::vector<Array> contents;  ///< what each field of the task starts with; a profile's has one axis
};

/// Throws Error, which names the argument or the point that is at fault.
BoundProblem bind_problem(const Problem& problem);

/// Throws Error if the update assigns no field of that name.
unsigned changing_field(const schedules::Update& update, std::string_view name);

}  // namespace gcnkit::stencil::detail
