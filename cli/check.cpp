#include <algorithm>
#include <iterator>
#include <set>

#include <fmt/core.h>

#include <gcnkit/check.hpp>
#include <gcnkit/command_line.hpp>

#include "cli/commands.hpp"
#include "cli/kernel_arguments.hpp"
#include "cli/launch.hpp"

namespace gcnkit::cli {
namespace {

struct CheckSettings : LaunchSettings {
  CheckOptions check;
  bool json = false;
};

std::vector<Finding> check_code(const CheckSettings& settings) {
  const CodeObject code = assemble_file(settings.file, settings.source);
  if (!settings.kernel.empty() || code.kernels().empty()) {
    return check(code, code.kernel(settings.kernel), settings.check);
  }
  std::vector<Finding> findings;
  for (const KernelInfo& kernel : code.kernels()) {
    std::ranges::move(check(code, kernel, settings.check), std::back_inserter(findings));
  }
  return findings;
}

std::vector<Finding> check_launch(const CheckSettings& settings) {
  const auto [device, kernel] = load_kernel(settings);
  const KernelArguments arguments(device, kernel.info(), settings.arguments);
  return check(kernel, launch_options(settings, kernel, arguments), arguments.values(), settings.check);
}

int run_check(CheckSettings& settings) {
  choose_cpu(settings.device, "check");
  settings.source.facts = &settings.check.facts;
  ReportLimit limit;
  std::set<std::string> noted;  // the kernels of a file share some notes
  settings.check.on_doubt = [&](const Finding::Note& note) {
    if (noted.insert(to_string(note)).second) fmt::print(stderr, "{}", limit.text_of(note));
  };
  const std::vector<Finding> findings = settings.grid_given ? check_launch(settings) : check_code(settings);
  if (settings.json) {
    fmt::print("{}", to_json(findings));
  } else {
    for (const Finding& finding : findings) fmt::print(stderr, "{}", limit.text_of(finding));
    fmt::print(stderr, "{} finding{}{}\n", findings.empty() ? "no" : std::to_string(findings.size()),
               findings.size() == 1 ? "" : "s",
               settings.grid_given ? "" : " from the static checks; --grid runs the rest");
  }
  return findings.empty() ? success : source_errors;
}

}  // namespace

Command check_command() {
  Command command{
      .name = "check",
      .summary = "Find a kernel's races, stale reads, missing waits and misused barriers",
      .examples =
          "  gcnkit check reduce.s\n"
          "  gcnkit check reduce.s --grid 4096 in.npy zeros:f32:16\n"
          "  gcnkit check persistent.s --grid max --cus 4 --schedule 7 --json zeros:u32:4096",
  };
  CheckSettings& settings = command.runs(run_check);
  command.flag("--json", "Print all the findings as JSON, on standard output", settings.json);
  command.option("--allow", "KIND", "Do not report this kind of finding. Repeatable",
                 append(settings.check.allowed, parse_finding_kind));
  command.option("--schedule", "SEED", "Run the waves in a random order, the same for each SEED",
                 store(settings.check.schedule, whole_from(0, UINT64_MAX)));
  add_launch_options(command, settings);
  return command;
}

}  // namespace gcnkit::cli
