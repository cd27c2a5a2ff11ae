#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <optional>

#include <fmt/core.h>

#include <gcnkit/debugger.hpp>
#include <gcnkit/error.hpp>

#include "cli/commands.hpp"
#include "cli/kernel_arguments.hpp"
#include "cli/launch.hpp"

namespace gcnkit::cli {
namespace {

struct DebugSettings : LaunchSettings {
  DebugOptions debug;
  std::vector<std::string> commands;
};

/// While it lives, Ctrl-C stops the kernel and not the program.
class CtrlC {
 public:
  explicit CtrlC(Debugger& debugger) {
    debugger_ = &debugger;
    struct sigaction action{};
    action.sa_handler = [](int) { debugger_.load()->interrupt(); };
    action.sa_flags = SA_RESTART;
    sigaction(SIGINT, &action, &before_);
  }
  ~CtrlC() { sigaction(SIGINT, &before_, nullptr); }

 private:
  static inline std::atomic<Debugger*> debugger_;
  struct sigaction before_{};
};

/// The result is empty at the end of the input. Of a line that is too long, just enough is kept to be refused.
std::optional<std::string> read_command() {
  std::string line;
  for (int c = 0; (c = std::getchar()) != '\n';) {
    if (c == EOF) return line.empty() ? std::nullopt : std::optional(line);
    if (line.size() <= Debugger::longest_command) line += static_cast<char>(c);
  }
  return line;
}

bool execute(Debugger& debugger, const std::string& command) {
  bool goes_on = true;
  try {
    goes_on = debugger.execute(command);
  } catch (const Error& error) {
    std::fflush(stdout);
    fmt::print(stderr, "error: {}\n", error.what());
  }
  return std::fflush(stdout) == 0 && goes_on;
}

int run_debugger(DebugSettings& settings) {
  choose_cpu(settings.device, "debug");
  if (settings.file == "-") throw Error("the commands come from standard input, so the kernel cannot");
  settings.source.facts = &settings.debug.facts;
  const auto [device, kernel] = load_kernel(settings);
  const KernelArguments arguments(device, kernel.info(), settings.arguments);
  settings.debug.shapes = arguments.shapes();

  const auto write = [](std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); };
  LaunchOptions launch = launch_options(settings, kernel, arguments);
  launch.on_print = write;
  Debugger debugger(kernel, launch, arguments.values(), settings.debug, write);
  const CtrlC ctrl_c(debugger);
  for (const std::string& command : settings.commands) {
    if (!execute(debugger, command)) return success;
  }
  const bool is_terminal = isatty(STDIN_FILENO) != 0;
  if (is_terminal) fmt::print("Debugging {} on {}. Try 'help'.\n", kernel.info().name, describe(device.info()));
  while (true) {
    if (is_terminal) fmt::print("(gcnkit) ");
    std::fflush(stdout);
    const std::optional<std::string> command = read_command();
    if (!command && is_terminal) fmt::print("quit\n");
    if (!command) return success;
    // As in gdb, an empty line repeats a command only at a terminal.
    const bool is_blank = command->find_first_not_of(" \t\r") == std::string::npos;
    if ((is_terminal || !is_blank) && !execute(debugger, *command)) return success;
  }
}

}  // namespace

Command debug_command() {
  Command command{
      .name = "debug",
      .summary = "Step through a launch, forwards and backwards, with gdb's commands",
      .examples =
          "  gcnkit debug add.s --grid 256 a.npy b.npy zeros:f32:256 256\n"
          "  printf 'break 12 workgroup last\\nrun\\nprint sum\\n' | gcnkit debug reduce.s --grid 4096 in.npy",
  };
  DebugSettings& settings = command.runs(run_debugger);
  command.option("-ex", "COMMAND", "Run this before the commands of standard input. Repeatable",
                 append(settings.commands));
  command.option("--allow", "KIND", "Do not stop at this kind of finding. Repeatable",
                 append(settings.debug.allowed, parse_finding_kind));
  command.option("--schedule", "SEED", "Run the waves in the order that 'gcnkit check' has for this SEED",
                 store(settings.debug.schedule, whole_from(0, UINT64_MAX)));
  add_launch_options(command, settings);
  return command;
}

}  // namespace gcnkit::cli
