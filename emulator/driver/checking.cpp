#include "emulator/driver/checking.hpp"

#include <cstdlib>
#include <fstream>
#include <mutex>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "emulator/check/checker.hpp"
#include "emulator/driver/loaded_kernel.hpp"

namespace gcnkit::sim {
namespace {

// glibc lets a handler call exit(), and then runs the handlers that are left.
void fail_at_exit(int status, void* /*unused*/) {
  if (status == 0) std::exit(1);
}

/// What a process has to say of all its dispatches.
class CheckOutput {
 public:
  void begin(const SimulationOptions& options) {
    const std::lock_guard lock(mutex_);
    if (!std::exchange(has_launched_, true)) record(options, SimulationOptions::launch_mark);
  }

  void print(const SimulationOptions& options, const lifter::Program& program, const checker::Report& report) {
    if (report.findings.empty() && report.assumptions.empty()) return;
    const std::string kernel = name_of_loaded_kernel(program);
    const std::lock_guard lock(mutex_);
    for (const Finding::Note& note : report.assumptions) {
      if (assumed_.insert(note.message).second) fmt::print(stderr, "{}", limit_.text_of(note));
    }
    if (printed_.empty() && !report.findings.empty()) {
      on_exit(fail_at_exit, nullptr);
      record(options, SimulationOptions::finding_mark);
    }
    for (const Finding& finding : report.findings) {
      if (!printed_.emplace(kernel, finding.kind, finding.location.file).second) continue;
      Finding named = finding;
      if (!kernel.empty()) named.notes.push_back({finding.location, fmt::format("the kernel is {}", kernel)});
      fmt::print(stderr, "{}", limit_.text_of(named));
    }
  }

 private:
  static void record(const SimulationOptions& options, char mark) {
    if (!options.check_log.empty()) std::ofstream(options.check_log, std::ios::app) << mark;
  }

  std::mutex mutex_;
  bool has_launched_ = false;
  std::set<std::tuple<std::string, Finding::Kind, std::string>> printed_;
  std::set<std::string> assumed_;
  ReportLimit limit_;
};

}  // namespace

void run_checked(const SimulationOptions& options, const lifter::Program& program,
                 const std::function<void(cpu::Observer*)>& run) {
  if (is_runtime_kernel(program)) return run(nullptr);
  static CheckOutput output;
  output.begin(options);
  checker::Checker checker(options.target);
  try {
    run(&checker);
  } catch (const cpu::Fault& fault) {
    if (fault.cause != cpu::Fault::Cause::stopped) checker.explain(fault);
    output.print(options, program, checker.report(options.allowed));
    throw;
  }
  output.print(options, program, checker.report(options.allowed));
}

}  // namespace gcnkit::sim
