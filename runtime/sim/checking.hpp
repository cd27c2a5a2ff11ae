#pragma once

#include <functional>

#include "runtime/cpu/engine.hpp"

namespace gcnkit::sim {

/// Gives `run` a checker to run a dispatch with, and prints the findings that no earlier dispatch had. After any
/// finding, a program that would end with status 0 ends with 1.
void run_checked(const Target& target, const std::function<void(cpu::Observer*)>& run);

}  // namespace gcnkit::sim
