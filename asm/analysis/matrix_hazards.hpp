#pragma once

#include "asm/analysis/step.hpp"

namespace gcnkit::analysis {

inline constexpr unsigned most_matrix_wait_states = 19;
/// Between instructions of which neither is a matrix instruction.
inline constexpr unsigned most_agpr_wait_states = 4;

/// The wait states that the matrix and dot-product units of gfx908 and gfx90a need between two instructions.
unsigned matrix_wait_states(const Processor& processor, const Step& first, const Step& second);

}  // namespace gcnkit::analysis
