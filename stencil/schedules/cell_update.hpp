// The instructions that update one cell.
#pragma once

#include <functional>

#include "stencil/schedules/assembly.hpp"
#include "stencil/schedules/stencil.hpp"

namespace gcnkit::schedules {

/// "u.here" for the cell itself, and "u.zm1.xp2" for the one at z - 1 and x + 2.
std::string name_of(const Stencil& stencil, const Read& read);

/// A number as an operand that has exactly its bits.
std::string spelling_of(float value);

/// Where the update finds what it reads, and leaves what it computes.
struct CellOperands {
  /// The VGPR for a computed field's next value. It is none that is read.
  std::function<std::string(unsigned field)> result;
  /// `held` names the VGPR that holds a value, if one does. Otherwise `load` writes the code that loads it into one.
  std::function<std::string(const Read&)> held{};
  std::function<void(Assembly&, const Read&, const std::string& destination)> load{};
  unsigned loads_ahead = 0;  ///< how many loads go out before they are needed
  /// If this is set, a lane has so many cells side by side. All of those VGPRs are then tuples, and the offsets of
  /// their reads along x are multiples of it.
  unsigned columns = 0;
};

/// Writes the declarations and instructions, which belong in a scope. They may change SCC.
void write_cell_update(Assembly& out, const Stencil& stencil, const CellOperands& operands);

}  // namespace gcnkit::schedules
