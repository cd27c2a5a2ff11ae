// A debugger for one launch on the `cpu` device, which takes gdb's commands as text. docs/debugger.md describes them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <gcnkit/check.hpp>

namespace gcnkit {

namespace debug {
class Session;
}

struct DebugOptions {
  /// From AssembleOptions::facts. It has the names of registers, LDS arrays, macros and constants.
  SourceFacts facts{};
  /// The shapes of the buffers, by their positions among the arguments. A buffer that has none is one row.
  std::vector<std::vector<uint64_t>> shapes{};
  /// These two are as in CheckOptions.
  std::optional<uint64_t> schedule{};
  std::vector<Finding::Kind> allowed{};
  /// The memory for the latest steps. To go back further, the launch is run again.
  size_t history_bytes = size_t{128} << 20;
};

class Debugger {
 public:
  /// The longest command, in bytes.
  static constexpr size_t longest_command = 4096;

  /// Throws Error if the launch is refused. The launch occupies its device and its buffers for as long as the debugger
  /// lives, and its timeout applies to each command. `write` gets the output, in whole lines.
  Debugger(const Kernel& kernel, const LaunchOptions& launch, std::span<const Argument> arguments, DebugOptions options,
           std::function<void(std::string_view)> write);
  ~Debugger();

  /// Runs one command, and returns false if that is `quit`. An empty one repeats the last, as in gdb. Throws Error if
  /// the command is wrong, after which the debugger can go on.
  bool execute(std::string_view command);
  /// Makes a command that is running the kernel stop it and return. Safe to call from a signal handler.
  void interrupt() noexcept;

 private:
  std::unique_ptr<debug::Session> session_;
};

}  // namespace gcnkit
