// Launches on the `cpu` device that show what a kernel does. Each waits for its launch, and throws as one does.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <gcnkit/assemble.hpp>
#include <gcnkit/code_object.hpp>
#include <gcnkit/kernel.hpp>
#include <gcnkit/launch.hpp>

namespace gcnkit {

struct TraceOptions {
  uint32_t group = 0;  ///< x + columns * (y + rows * z)
  uint32_t wave = 0;   ///< in that workgroup
  bool instructions = true;
  /// The wave's registers are written out whenever it comes to one of these lines. An empty file is the kernel's
  /// own, and a file's name needs no folder. A line with no instruction stands for the next that has one.
  std::vector<SourceLocation> dump_at{};
  /// From AssembleOptions::facts. It gives registers their names, and macro calls their lines.
  SourceFacts facts{};

  // The texts among these are written as in the debugger.
  /// More places to dump at, as `break` takes them: "loop workgroup 3 if n == 2". One that chooses no workgroup or
  /// wave is for the traced wave.
  std::vector<std::string> dump_when{};
  /// What a dump shows in place of the registers, as `print` takes it: "/f16 tile[0]".
  std::vector<std::string> prints{};
  std::string condition{};      ///< Only the instructions before which it holds are shown.
  std::string format{};         ///< of registers, such as "f16" or "d"
  std::string lanes{};          ///< such as "0-3,16"
  uint64_t most_elements = 64;  ///< that are shown of a matrix or an array; 0 means all
  /// As in DebugOptions.
  std::vector<std::vector<uint64_t>> shapes{};
};

/// Gives `write` one wave's instructions as they run, with the values that they write, a line at a time.
void trace(const Kernel& kernel, const LaunchOptions& launch, std::span<const Argument> arguments,
           const TraceOptions& options, const std::function<void(std::string_view)>& write);

/// Sums over all waves.
struct LineProfile {
  SourceLocation location;
  std::string instruction;      ///< the line's first
  uint64_t executions = 0;      ///< of an instruction by a wave
  uint64_t active_lanes = 0;    ///< the bits of EXEC, over those executions
  uint64_t bank_conflicts = 0;  ///< the cycles that LDS accesses take beyond the least possible
  uint64_t transactions = 0;    ///< the cache lines of global memory that each access touches
};

/// The lines that ran, in the order of the code.
std::vector<LineProfile> profile(const Kernel& kernel, const LaunchOptions& launch,
                                 std::span<const Argument> arguments);

}  // namespace gcnkit
