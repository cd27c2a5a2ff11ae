#include "stencil/solver/engine.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include <gcnkit/error.hpp>
#include <gcnkit/files.hpp>

namespace gcnkit::stencil::detail {
namespace {

class GeneratedEngine final : public Engine {
 public:
  explicit GeneratedEngine(schedules::Stepper stepper) : stepper_(std::move(stepper)) {}

  void write(unsigned field, uint64_t first_cell, std::span<const float> cells) override {
    stepper_.write(field, first_cell, cells);
  }
  void read(unsigned field, uint64_t first_cell, std::span<float> cells) const override {
    stepper_.read(field, first_cell, cells);
  }
  Seconds advance(uint64_t steps, const schedules::Signals& signals, const Solver::Progress& on_progress) override {
    return stepper_.advance(steps, signals, on_progress);
  }
  std::string description() const override { return stepper_.description(); }

 private:
  schedules::Stepper stepper_;
};

/// A fault in a macro recurs at each call, with notes on generated lines that are not in the formula's file. Only its
/// first report is kept.
template <class Action>
auto blaming_macros(const schedules::Task& task, Action action) try {
  return action();
} catch (const SourceError& error) {
  const std::string_view message = error.what();
  const size_t note = message.find(": note: in macro");
  if (!task.kernel_source.empty() || task.update.assembly.empty() || note == std::string_view::npos) throw;
  throw SourceError(std::string(message.substr(0, message.rfind('\n', note) + 1)));
}

}  // namespace

schedules::Plan plan_of(const SolverOptions& options) {
  if (options.schedule.empty()) return {};
  const auto& names = schedules::schedule_names;
  const auto* found = std::ranges::find(names, options.schedule);
  if (found == names.end()) {
    throw Error(fmt::format("unknown schedule '{}'; the schedules are {}", options.schedule, fmt::join(names, ", ")));
  }
  return {static_cast<schedules::Schedule>(found - names.begin())};
}

std::string generated_kernel(const DeviceInfo& device, const schedules::Task& task, const schedules::Plan& plan) {
  return blaming_macros(task, [&] { return schedules::emit_kernel(task, device, plan); });
}

EngineMaker generated_engines(const Device& device, const SolverOptions& options, const schedules::Plan& plan) {
  return [=](schedules::Task task) {
    if (!options.kernel.empty()) {
      if (options.ranks) throw Error("an edited kernel fits the whole field, so ranks cannot share it");
      const std::vector<std::byte> text = read_file(options.kernel);
      task.kernel_source.assign(reinterpret_cast<const char*>(text.data()), text.size());
      task.kernel_name = options.kernel;
      if (text.empty()) throw Error(fmt::format("the kernel '{}' is empty", task.kernel_name));
    }
    return blaming_macros(task,
                          [&] { return std::make_unique<GeneratedEngine>(schedules::Stepper(device, task, plan)); });
  };
}

}  // namespace gcnkit::stencil::detail
