// Batches: one call of a whole kernel runs many waves.
//
// A short wave spends as long on its call, its arguments and its range checks as on its work. So a short kernel is put
// in a loop, which goes on to the next wave of the workgroup, and then to the next workgroup along x, for as long as
// WorkerContext::waves_to_follow allows. What those waves have in common then leaves the loop, and their range checks
// become those of convoys. The waves run in the order in which the scheduler would have run them, and it catches up
// with them if one polls or faults.
#pragma once

#include "emulator/lifter/translation.hpp"

namespace gcnkit::cpu {

/// Puts the current Builder's function in such a loop, and returns true, if that is possible and pays.
bool run_in_batches(const lifter::Primitives& primitives, const lifter::Shape& shape);

/// The wave's number in its workgroup, in the header of that loop. It is null if there is no such loop.
llvm::Instruction* wave_in_batch();

}  // namespace gcnkit::cpu
