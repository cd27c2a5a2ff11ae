// s_barrier. Once all the living waves of a workgroup are at one, each knows what the others knew.
#pragma once

#include "emulator/check/log.hpp"
#include "emulator/check/waves.hpp"

namespace gcnkit::checker {

void reach_barrier(Log& log, Wave& wave, uint64_t exec);
/// The wave has ended, and counts as having arrived from now on.
void leave_group(Log& log, Wave& wave);

}  // namespace gcnkit::checker
