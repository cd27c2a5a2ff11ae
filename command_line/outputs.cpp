#include <gcnkit/command_line.hpp>

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include <gcnkit/error.hpp>
#include <gcnkit/files.hpp>

namespace gcnkit::cli {

namespace fs = std::filesystem;

void check_outputs(std::span<const fs::path> outputs, std::span<const fs::path> inputs) {
  std::set<fs::path> taken;
  for (const fs::path& output : outputs) {
    std::error_code ignored;
    if (output.empty() || output == "-" || fs::is_other(output, ignored)) continue;
    if (std::ranges::any_of(inputs, [&](const fs::path& input) { return fs::equivalent(input, output, ignored); })) {
      throw Error(fmt::format("the output '{}' would overwrite an input; name another", output.string()));
    }
    check_writable(output);
    if (!taken.insert(fs::weakly_canonical(fs::absolute(output))).second) {
      throw Error(fmt::format("two outputs would go to '{}'; name another", output.string()));
    }
  }
}

}  // namespace gcnkit::cli
