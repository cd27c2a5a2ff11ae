// The public check(): it runs the static checks, and a launch under as many schedules as the kernel calls for.
#include <gcnkit/check.hpp>

#include <algorithm>

#include <gcnkit/error.hpp>
#include <gcnkit/snapshot.hpp>

#include "emulator/check/checker.hpp"
#include "emulator/check/static_checks.hpp"

namespace gcnkit {
namespace checker {
namespace {

/// One kernel, under one set of options.
class KernelCheck {
 public:
  KernelCheck(const CodeObject& object, const KernelInfo& kernel, const CheckOptions& options)
      : target_(object.target()), options_(options), program_(lifter::Program::of(object, kernel)) {}

  Report without_launch() const { return report_of(static_symptoms(target_, places_)); }

  Report with_launch(const Kernel& kernel, const LaunchOptions& launch, std::span<const Argument> arguments) const {
    const KernelCode code(program_);
    if (find_open_end(code.flow(), places_).is_only_end) {
      if (Report report = without_launch(); !report.findings.empty()) return report;
    }
    // Atomics, flags and semaphores order what happens to come first, so one run can be clean by luck.
    const bool repeats = !options_.schedule && code.listens();
    const Snapshot start(repeats ? arguments : std::span<const Argument>());
    const CheckedRun first =
        run(kernel, launch, arguments, options_.schedule ? Schedule::random(*options_.schedule) : Schedule());
    CheckedRun last = first;
    const auto repeat = [&](const Schedule& schedule) {
      if (!last.report.findings.empty() || !last.undo_variables) return;
      start.restore();
      last.undo_variables();
      last = run(kernel, launch, arguments, schedule);
    };
    if (repeats) repeat(Schedule::reversed());
    if (repeats && (first.peeked_early || last.peeked_early)) repeat(Schedule::late_peeks());
    return last.report;
  }

  /// Hands over the notes, and returns the findings.
  std::vector<Finding> deliver(Report report) const {
    if (!options_.on_doubt) return std::move(report.findings);
    for (const SourceFacts::Allowance& allowance : options_.facts.allowances) {
      try {
        parse_finding_kind(allowance.kind);
      } catch (const Error& error) {
        options_.on_doubt({allowance.location, error.what()});
      }
    }
    std::ranges::for_each(report.assumptions, options_.on_doubt);
    if (report.findings.empty()) std::ranges::for_each(report.notes, options_.on_doubt);
    return std::move(report.findings);
  }

 private:
  struct CheckedRun {
    Report report;
    std::function<void()> undo_variables{};
    bool peeked_early = false;
  };

  Report report_of(std::vector<Symptom> symptoms) const {
    return checker::report_of(std::move(symptoms), places_, options_.allowed);
  }

  CheckedRun run(const Kernel& kernel, const LaunchOptions& launch, std::span<const Argument> arguments,
                 const Schedule& schedule) const {
    Checker checker(target_, options_.facts, buffers_of(kernel.info(), arguments), schedule);
    try {
      checker.launch_and_wait(kernel, launch, arguments);
      return {checker.report(options_.allowed), checker.undo_variables(), checker.peeked_early()};
    } catch (const cpu::Fault& fault) {
      checker.explain(fault);
      Report report = checker.report(options_.allowed);
      // Who accepts a deliberate access past the end of LDS has not accepted a kernel that crashes.
      if (report.findings.empty() && fault.cause == cpu::Fault::Cause::memory) throw;
      return {cut_short(std::move(report), fault)};
    } catch (const Error& refusal) {
      if (refusal.code() != ErrorCode::not_resident) throw;
      std::vector<Symptom> symptoms = static_symptoms(target_, places_);
      symptoms.push_back(not_resident(refusal));
      return {cut_short(report_of(std::move(symptoms)), refusal)};
    }
  }

  Symptom not_resident(const Error& refusal) const {
    const KernelCode code(program_);
    const auto gws = std::ranges::find(code.sites(), gws_queue, &CodeSite::queue);
    const uint64_t address = gws != code.sites().end() ? gws->instruction.address : program_.entry;
    return {{.kind = Finding::Kind::not_resident,
             .message = refusal.what(),
             .fix = "launch a smaller grid, or use less of that resource"},
            address,
            address};
  }

  /// A report with no findings must not pass for that of a whole launch.
  Report cut_short(Report report, const Error& reason) const {
    const std::string_view message = reason.what();
    report.notes = {places_.note(program_.entry, "the launch was not checked to its end: " +
                                                     std::string(message.substr(0, message.find('\n'))))};
    return report;
  }

  const Target& target_;
  const CheckOptions& options_;
  const lifter::Program program_;
  const Places places_{program_, options_.facts};
};

}  // namespace
}  // namespace checker

std::vector<Finding> check(const CodeObject& code, const KernelInfo& kernel, const CheckOptions& options) {
  const checker::KernelCheck checking(code, kernel, options);
  return checking.deliver(checking.without_launch());
}

std::vector<Finding> check(const Kernel& kernel, const LaunchOptions& launch, std::span<const Argument> arguments,
                           const CheckOptions& options) {
  const checker::KernelCheck checking(kernel.code_object(), kernel.info(), options);
  return checking.deliver(checking.with_launch(kernel, launch, arguments));
}

}  // namespace gcnkit
