// Loads of a matrix's factors. The two or four lanes that hold one line of a factor mostly take consecutive elements of
// one row in memory. Then a short load for each line and a transpose are several times quicker than a gather. The
// rows' addresses are seldom known, so the wave tests for this when it runs.
#pragma once

#include "emulator/lifter/matrix.hpp"
#include "emulator/lifter/placeholder.hpp"

namespace gcnkit::cpu {

/// Sorts the elements by their place modulo `stride`. Each round is a shuffle of two registers.
lifter::ir::Values deinterleaved(lifter::ir::Value elements, unsigned stride);

/// Marks the loads of 4 or 8 bytes whose results are factors of the current Builder's matrix primitives.
void mark_factor_loads(const lifter::Primitives& primitives);
/// The lines of the factor that a marked load fetches, or else 0.
unsigned lines_loaded_by(const lifter::Placeholder& access);

/// For each lane, whether its bytes follow those of the lane before it in its line.
lifter::Bit continues_line(lifter::U32 offsets, unsigned lines, unsigned bytes);
/// Each lane's bytes as one number, if all lanes continue their lines. `offsets` points to theirs from `origin`.
lifter::ir::Value load_lines(llvm::Value* origin, llvm::Value* offsets, unsigned lines, unsigned bytes);

}  // namespace gcnkit::cpu
