// What a program that runs a stencil shows and takes: its options, its ranks, its progress and its figures.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include <gcnkit/command_line.hpp>
#include <gcnkit/recording.hpp>
#include <gcnkit/stencil.hpp>

namespace gcnkit::cli {

struct StencilSettings {
  DeviceOptions device;
  stencil::SolverOptions solver;
  bool json = false;
};

/// Adds --schedule, --halo, --device, --threads, -mcpu and --json.
void add_stencil_options(Command& command, StencilSettings& settings);

/// One process's part in a run. Only the rank that leads prints and writes; the others call Solver::serve().
class StencilRun {
 public:
  /// Joins the other ranks, if mpirun started any.
  explicit StencilRun(const StencilSettings& settings);

  bool leads() const;
  const stencil::SolverOptions& solver_options() const { return settings_.solver; }
  /// Opens this rank's device, and names it.
  Device open_device();

  /// Shows its progress. So that Ctrl-C leaves no file behind, every rank calls defer_interrupts() before the
  /// recordings are made: rank 0 cannot clean up while it waits for one that has died.
  void simulate(const stencil::Solver& solver, uint64_t steps, std::span<stencil::Recording> recordings);
  /// Prints the speed of that. `members` are the program's own for --json, as in "\"width\":3".
  void report(std::string_view size, std::string_view members) const;

 private:
  StencilSettings settings_;
  DeviceInfo device_;
  uint64_t cells_ = 0;
  uint64_t steps_ = 0;
  Seconds time_{};
};

}  // namespace gcnkit::cli
