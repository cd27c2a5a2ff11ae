#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "emulator/lifter/program.hpp"

namespace gcnkit::lifter {

/// Records the dumps and times of one compilation's passes, as GCNKIT_DUMP_AFTER and GCNKIT_TIME_PASSES ask. They are
/// appended to the file that GCNKIT_PASS_LOG names.
class PassLog {
 public:
  /// Whether anything is to be recorded, in which case a kernel must be compiled even if the disk cache has it.
  static bool is_wanted();

  /// Throws Error if a dump is asked of a pass that is not among `names`.
  PassLog(const Program& program, const std::vector<std::string_view>& names);

  /// Runs a pass, and records what was asked for. `dump` gives the code as the pass left it.
  void run(std::string_view name, const std::function<void()>& pass, const std::function<std::string()>& dump);
  void write_times() const;

 private:
  using Milliseconds = std::chrono::duration<double, std::milli>;

  std::string title_;
  std::vector<std::string_view> dumped_;
  std::vector<std::pair<std::string_view, Milliseconds>> times_;
};

}  // namespace gcnkit::lifter
