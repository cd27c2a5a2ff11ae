#pragma once

#include <utility>

#include "runtime/lifter/rows/rows.hpp"

namespace gcnkit::lifter {

/// The dwords that DPP brings to each lane, and the lanes that are then written.
std::pair<ir::Values, Bit> move_by_dpp(Wave& wave, const Instruction& instruction);

}  // namespace gcnkit::lifter
