#include "emulator/lifter/pass_log.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

#include <gcnkit/error.hpp>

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

}  // namespace

bool PassLog::is_wanted() { return !setting(dump_variable).empty() || !setting(time_variable).empty(); }

PassLog::PassLog(const Program& program, const std::vector<std::string_view>& names) : title_(program.title()) {
  for (const std::string_view name : llvm::split(setting(dump_variable), ',')) {
    if (name == "all") {
      dumped_ = names;
    } else if (std::ranges::find(names, name) != names.end()) {
      dumped_.push_back(name);
    } else if (!name.empty()) {
      throw Error(fmt::format("{}: there is no pass '{}' on this device, whose passes are {}", dump_variable, name,
                              fmt::join(names, ", ")));
    }
  }
}

void PassLog::run(std::string_view name, const std::function<void()>& pass, const std::function<std::string()>& dump) {
  const auto start = std::chrono::steady_clock::now();
  pass();
  times_.emplace_back(name, std::chrono::steady_clock::now() - start);
  if (std::ranges::find(dumped_, name) != dumped_.end()) {
    append_record(fmt::format("; {} after {}\n{}\n", title_, name, dump()));
  }
}

void PassLog::write_times() const {
  if (setting(time_variable).empty()) return;
  std::string table;
  Milliseconds total{};
  for (const auto& [name, time] : times_) {
    table += fmt::format(";{:10.1f} ms  {}\n", time.count(), name);
    total += time;
  }
  append_record(fmt::format("; {} took {:.1f} ms to compile\n{}", title_, total.count(), table));
}

}  // namespace gcnkit::lifter
