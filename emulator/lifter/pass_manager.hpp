// Runs a list of passes, and dumps and times them as GCNKIT_DUMP_AFTER and GCNKIT_TIME_PASSES ask. The records are
// appended to the file that GCNKIT_PASS_LOG names.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace gcnkit::lifter {

/// One step of a compilation. It works on the current Builder's function.
struct Pass {
  std::string_view name;  ///< as in GCNKIT_DUMP_AFTER
  std::function<void()> run;
  bool applies = true;  ///< to this kernel; if not, the pass keeps its name and does nothing
};

bool passes_are_dumped();
/// Whether anything is to be recorded, in which case a kernel must be compiled even if the disk cache has it.
bool passes_are_logged();

/// `title` names the kernel, and `dump` gives its code as the latest pass has left it. Throws Error if a dump is asked
/// of a pass that is not in the list, or if the log cannot be written.
void run_passes(const std::vector<Pass>& passes, std::string_view title, const std::function<std::string()>& dump);

}  // namespace gcnkit::lifter
