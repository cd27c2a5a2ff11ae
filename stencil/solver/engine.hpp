#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include <gcnkit/stencil.hpp>

#include "stencil/stepper.hpp"

namespace gcnkit::stencil::detail {

/// What takes a task's steps on one device: a generated kernel, or the hand-written one of the wave equation. The
/// functions mean what those of schedules::Stepper do.
class Engine {
 public:
  virtual ~Engine() = default;

  virtual void write(unsigned field, uint64_t first_cell, std::span<const float> cells) = 0;
  virtual void read(unsigned field, uint64_t first_cell, std::span<float> cells) const = 0;
  virtual Seconds advance(uint64_t steps, const schedules::Signals& signals, const Solver::Progress& on_progress) = 0;
  virtual std::string description() const = 0;
};

using EngineMaker = std::function<std::unique_ptr<Engine>(const schedules::Task&)>;

/// The plan that names the options' schedule. Throws Error, which lists the names.
schedules::Plan plan_of(const SolverOptions& options);

std::string generated_kernel(const DeviceInfo& device, const schedules::Task& task, const schedules::Plan& plan);

/// Makes engines whose kernel is generated, or is the edited copy that the options name.
EngineMaker generated_engines(const Device& device, const SolverOptions& options, const schedules::Plan& plan);

}  // namespace gcnkit::stencil::detail
