#include <gcnkit/check.hpp>

#include <algorithm>

#include <gcnkit/snapshot.hpp>

#include "runtime/check/checker.hpp"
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

}  // namespace

std::vector<Finding> check(const CodeObject& code, const KernelInfo& kernel, const CheckOptions& options) {
  return checker::static_findings(code.target(), {lifter::Program::of(code, kernel), options.facts});
}

std::vector<Finding> check(const Kernel& kernel, const LaunchOptions& launch, std::span<const Argument> arguments,
                           const CheckOptions& options) {
  const CodeObject& code = kernel.code_object();
  const auto program = lifter::Program::of(code, kernel.info());
  bool repeatable = false, peeked_early = false;
  const auto run = [&](const checker::Schedule& schedule) {
    checker::Checker checker(options.facts, buffers_of(kernel.info(), arguments), schedule);
    try {
      detail::Observed::run(kernel, launch, arguments, checker);
      repeatable = checker.is_repeatable();
      peeked_early |= checker.peeked_early();
    } catch (const detail::NotResident& refusal) {
      std::vector<Finding> findings = check(code, kernel.info(), options);
      findings.push_back(not_resident({program, options.facts}, refusal.what()));
      return findings;
    } catch (const cpu::Fault& fault) {
      checker.explain(fault);
    }
    return checker.findings(code.target());
  };
  if (options.schedule) return run(checker::Schedule::random(*options.schedule));
  if (!checker::Code(program).listens()) return run({});

  // Atomics, flags and semaphores order what happens to come first, so one run can be clean by luck.
  const Snapshot start(arguments);
  std::vector<Finding> findings = run({});
  if (!findings.empty() || !repeatable) return findings;
  start.restore();
  findings = run(checker::Schedule::contrary());
  if (!findings.empty() || !repeatable || !peeked_early) return findings;
  start.restore();
  return run(checker::Schedule::patient());
}

}  // namespace gcnkit
