#pragma once

#include <functional>

#include <gcnkit/simulation.hpp>

#include "emulator/cpu/engine.hpp"

namespace gcnkit::sim {

/// Gives `run` a checker to run the program with, and prints the findings that no earlier dispatch had. After any
/// finding, a process that would end with status 0 ends with 1. A runtime's own kernel gets no checker, since its user
/// could not mend it.
void run_checked(const SimulationOptions& options, const lifter::Program& program,
                 const std::function<void(cpu::Observer*)>& run);

}  // namespace gcnkit::sim
