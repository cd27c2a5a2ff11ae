#include "runtime/sim/checking.hpp"

#include <cstdlib>
#include <mutex>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "runtime/check/checker.hpp"

namespace gcnkit::sim {
namespace {

// glibc lets a handler call exit(), and then runs the handlers that are left.
void fail_at_exit(int status, void* /*unused*/) {
  if (status == 0) std::exit(1);
}

void print(const std::vector<Finding>& findings) {
  static std::mutex mutex;
  static std::set<std::pair<Finding::Kind, std::string>> printed;
  const std::lock_guard lock(mutex);
  if (printed.empty() && !findings.empty()) on_exit(fail_at_exit, nullptr);
  for (const Finding& finding : findings) {
    if (printed.emplace(finding.kind, finding.location.file).second) fmt::print(stderr, "{}", to_string(finding));
  }
}

}  // namespace

void run_checked(const Target& target, const std::function<void(cpu::Observer*)>& run) {
  checker::Checker checker;
  try {
    run(&checker);
  } catch (const cpu::Fault& fault) {
    if (fault.cause != cpu::Fault::Cause::stopped) checker.explain(fault);
    print(checker.findings(target));
    throw;
  }
  print(checker.findings(target));
}

}  // namespace gcnkit::sim
