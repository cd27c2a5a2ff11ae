#include <gcnkit/check.hpp>

#include <algorithm>

#include <gcnkit/snapshot.hpp>

#include "runtime/check/checker.hpp"
#include "runtime/check/derailments.hpp"
#include "runtime/check/observed.hpp"
#include "runtime/check/static_findings.hpp"
#include "runtime/core/backend.hpp"

namespace gcnkit {
namespace {

std::vector<checker::NamedBuffer> buffers_of(const KernelInfo& kernel, std::span<const Argument> arguments) {
  std::vector<checker::NamedBuffer> buffers;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (const auto* buffer = std::get_if<RawBuffer>(&arguments[i].content)) {
      buffers.push_back({checker::argument_title(kernel, i), buffer->address(), buffer->size_bytes()});
    }
  }
  return buffers;
}

Finding not_resident(const checker::Places& places, std::string message) {
  const checker::Code code(places.program);
  const auto gws = std::ranges::find(code.sites(), checker::gws_queue, &checker::Site::queue);
  return places.locate(gws != code.sites().end() ? gws->instruction.address : code.program.entry,
                       {.kind = Finding::Kind::not_resident,
                        .message = std::move(message),
                        .fix = "launch a smaller grid, or use less of that resource"});
}

struct CheckedRun {
  std::vector<Finding> findings;
  std::vector<Finding::Note> doubts{};
  bool repeatable = false;
  bool peeked_early = false;
};

CheckedRun run_checked(const Kernel& kernel, const LaunchOptions& launch, std::span<const Argument> arguments,
                       const checker::Places& places, const checker::Schedule& schedule) {
  const Target& target = kernel.code_object().target();
  checker::Checker checker(places.facts, buffers_of(kernel.info(), arguments), schedule);
  try {
    detail::Observed::run(kernel, launch, arguments, checker);
    return {checker.findings(target), checker.doubts(), checker.is_repeatable(), checker.peeked_early()};
  } catch (const detail::NotResident& refusal) {
    std::vector<Finding> findings = checker::static_findings(target, places);
    findings.push_back(not_resident(places, refusal.what()));
    return {findings};
  } catch (const cpu::Fault& fault) {
    checker.explain(fault);
    return {checker.findings(target)};
  }
}

}  // namespace

std::vector<Finding> check(const CodeObject& code, const KernelInfo& kernel, const CheckOptions& options) {
  const auto program = lifter::Program::of(code, kernel);
  const checker::Places places(program, options.facts);
  std::vector<Finding> derailments = checker::find_derailments(places);
  return derailments.empty() ? checker::static_findings(code.target(), places) : derailments;
}

std::vector<Finding> check(const Kernel& kernel, const LaunchOptions& launch, std::span<const Argument> arguments,
                           const CheckOptions& options) {
  using checker::Schedule;
  const auto program = lifter::Program::of(kernel.code_object(), kernel.info());
  const checker::Places places(program, options.facts);
  if (auto derailments = checker::find_derailments(places); !derailments.empty()) return derailments;

  // Atomics, flags and semaphores order what happens to come first, so one run can be clean by luck.
  const bool repeats = !options.schedule && checker::Code(program).listens();
  const Snapshot start(repeats ? arguments : std::span<const Argument>());
  const auto run = [&](const Schedule& schedule) { return run_checked(kernel, launch, arguments, places, schedule); };
  const CheckedRun first = run(options.schedule ? Schedule::random(*options.schedule) : Schedule());
  CheckedRun last = first;
  const auto repeat = [&](const Schedule& schedule) {
    if (!last.findings.empty() || !last.repeatable) return;
    start.restore();
    last = run(schedule);
  };
  if (repeats) repeat(Schedule::contrary());
  if (repeats && (first.peeked_early || last.peeked_early)) repeat(Schedule::patient());
  if (last.findings.empty() && options.on_doubt) std::ranges::for_each(last.doubts, options.on_doubt);
  return last.findings;
}

}  // namespace gcnkit
