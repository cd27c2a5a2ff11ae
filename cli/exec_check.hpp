// The verdict of `gcnkit exec --check`. The launches may be made by any descendant of the program, whose own exit
// status a shell can swallow, so they all leave their marks in one file.
#pragma once

#include <functional>

#include <gcnkit/simulation.hpp>

namespace gcnkit::cli {

/// Sets `simulation.check_log`, and calls `exec` in a child process. Returns the child's exit status, or 1 in place of
/// 0 after a finding or if no kernel was launched. If a signal ends the child, it ends this process too.
int supervise_check(SimulationOptions& simulation, const std::function<void()>& exec);

}  // namespace gcnkit::cli
