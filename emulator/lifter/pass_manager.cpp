#include "emulator/lifter/pass_manager.hpp"

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <gcnkit/error.hpp>

#include "emulator/lifter/llvm_failure.hpp"

namespace gcnkit::lifter {
namespace {

constexpr const char* dump_variable = "GCNKIT_DUMP_AFTER";
constexpr const char* time_variable = "GCNKIT_TIME_PASSES";

std::string_view setting(const char* variable, std::string_view if_unset = {}) {
  const char* value = std::getenv(variable);
  return value != nullptr && value[0] != '\0' ? value : if_unset;
}

/// Each record is written whole, so those of several threads or processes do not mix.
void append_record(const std::string& record) {
  const std::string path(setting("GCNKIT_PASS_LOG", "gcnkit-passes.log"));
  if (!(std::ofstream(path, std::ios::app) << record << std::flush)) {
    throw Error(ErrorCode::file, fmt::format("cannot write the log of passes to {}: {}", path, std::strerror(errno)));
  }
}

/// The names of the passes to dump.
std::vector<std::string_view> dumped_among(const std::vector<Pass>& passes) {
  std::vector<std::string_view> names, dumped;
  for (const Pass& pass : passes) names.push_back(pass.name);
  for (const std::string_view name : llvm::split(setting(dump_variable), ',')) {
    if (name == "all") return names;
    if (!name.empty() && !llvm::is_contained(names, name)) {
      throw Error(fmt::format("{}: there is no pass '{}' on this device, whose passes are {}", dump_variable, name,
                              fmt::join(names, ", ")));
    }
    dumped.push_back(name);
  }
  return dumped;
}

}  // namespace

bool passes_are_dumped() { return !setting(dump_variable).empty(); }

bool passes_are_logged() { return passes_are_dumped() || !setting(time_variable).empty(); }

void run_passes(const std::vector<Pass>& passes, std::string_view title, const std::function<std::string()>& dump) {
  const std::vector<std::string_view> dumped = dumped_among(passes);
  std::string times;
  double total = 0;
  for (const Pass& pass : passes) {
    fail_if_abandoned();
    const auto start = std::chrono::steady_clock::now();
    if (pass.applies) pass.run();
    const double time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
    times += fmt::format(";{:10.1f} ms  {}\n", time, pass.name);
    total += time;
    if (llvm::is_contained(dumped, pass.name)) {
      append_record(fmt::format("; {} after {}\n{}\n", title, pass.name, dump()));
    }
  }
  if (!setting(time_variable).empty()) {
    append_record(fmt::format("; {} took {:.1f} ms to compile\n{}", title, total, times));
  }
}

}  // namespace gcnkit::lifter
