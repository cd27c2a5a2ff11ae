#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <optional>
#include <string>
#include <thread>

#include <fmt/core.h>

#include <gcnkit/command_line.hpp>
#include <gcnkit/device.hpp>
#include <gcnkit/error.hpp>
#include <gcnkit/simulation.hpp>

#include "cli/commands.hpp"

namespace gcnkit::cli {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t max_memory_mib = 1 << 20;

struct ExecSettings {
  std::optional<Target> target;
  SimulationOptions simulation;
  std::vector<std::string> program;
};

void prepend(const char* variable, const std::string& entry) {
  const char* old = std::getenv(variable);
  setenv(variable, (old != nullptr && *old != '\0' ? entry + ":" + old : entry).c_str(), 1);
}

void preload_driver() {
  const fs::path library =
      (fs::read_symlink("/proc/self/exe").parent_path() / GCNKIT_SIMULATED_DRIVER).lexically_normal();
  if (!fs::exists(library)) {
    throw Error(ErrorCode::file, fmt::format("the simulated driver is missing: {}", library.string()));
  }
  // Spaces separate the entries of LD_PRELOAD, though not those of the search path.
  const bool has_space = library.native().find(' ') != std::string::npos;
  if (has_space) prepend("LD_LIBRARY_PATH", library.parent_path());
  prepend("LD_PRELOAD", has_space ? library.filename() : library);
}

/// Mesa has drivers for the CPU too, where nothing is checked. The user's own settings stand.
void steer_mesa() {
  setenv("VK_LOADER_DRIVERS_DISABLE", "*lvp*", /*replace=*/0);
  // The simulation notices llvmpipe by its threads, and on one core it would start none.
  const unsigned threads = std::max(std::thread::hardware_concurrency(), 1U);
  setenv("LP_NUM_THREADS", std::to_string(threads).c_str(), /*replace=*/0);
}

[[noreturn]] void exec_program(ExecSettings& settings) {
  setenv(SimulationOptions::variable, settings.simulation.encode().c_str(), 1);
  preload_driver();
  steer_mesa();
  unsetenv(hide_amd_gpus_variable);  // the simulated driver hides the real ones
  std::vector<char*> words(settings.program.size() + 1);
  for (size_t i = 0; i < settings.program.size(); ++i) words[i] = settings.program[i].data();
  execvp(words[0], words.data());
  throw Error(ErrorCode::file, fmt::format("cannot run '{}': {}", words[0], std::strerror(errno)));
}

int or_throw(int result, std::string_view doing) {
  if (result < 0) throw Error(fmt::format("cannot {}: {}", doing, std::strerror(errno)));
  return result;
}

/// Waits for the child, and passes on the signals that are sent to this process alone. `signals` are blocked.
int wait_for_child(pid_t child, const sigset_t& signals) {
  int status = 0;
  while (or_throw(waitpid(child, &status, WNOHANG), "wait for the program") == 0) {
    siginfo_t info{};
    // A terminal's signals come from the kernel, and reach the child by themselves.
    if (sigwaitinfo(&signals, &info) > 0 && info.si_signo != SIGCHLD && info.si_code != SI_KERNEL) {
      kill(child, info.si_signo);
    }
  }
  return status;
}

/// Calls `exec` in a child process, and gives the verdict of --check: the child's exit status, or 1 in place of 0 after
/// a finding or if no kernel was launched. If a signal ends the child, it ends this process too. Any descendant may
/// launch kernels, and a shell can swallow its exit status, so all leave their marks in `simulation.check_log`.
int supervise_check(SimulationOptions& simulation, const std::function<void()>& exec) {
  // A path serves children that close their descriptors, and this one leaves nothing behind.
  const int log = or_throw(memfd_create("gcnkit-check", MFD_CLOEXEC), "make the log of the launches");
  simulation.check_log = fmt::format("/proc/{}/fd/{}", getpid(), log);

  sigset_t signals, before;
  sigemptyset(&signals);
  for (const int each : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2}) sigaddset(&signals, each);
  sigprocmask(SIG_BLOCK, &signals, &before);
  std::signal(SIGCHLD, SIG_DFL);  // an ignored one would lose the child's status
  const pid_t child = or_throw(fork(), "start the program");
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    exec();
  }
  const int status = wait_for_child(child, signals);
  sigprocmask(SIG_SETMASK, &before, nullptr);
  if (WIFSIGNALED(status)) {
    prctl(PR_SET_DUMPABLE, 0);  // the core that matters is the child's
    std::signal(WTERMSIG(status), SIG_DFL);
    std::raise(WTERMSIG(status));
    return kernel_failed;
  }
  if (WEXITSTATUS(status) != success) return WEXITSTATUS(status);

  std::string marks;
  std::ifstream(simulation.check_log) >> marks;
  if (marks.find(SimulationOptions::finding_mark) != std::string::npos) return source_errors;
  if (marks.find(SimulationOptions::launch_mark) != std::string::npos) return success;
  fmt::print(stderr,
             "gcnkit: error: --check saw no launch, so nothing was checked; the program may have found no GPU that it "
             "can use, and a runtime's own copies do not count\n");
  return source_errors;
}

int run_exec(ExecSettings& settings) {
  SimulationOptions& simulation = settings.simulation;
  simulation.target = settings.target.value_or(Target{});
  if (simulation.check) return supervise_check(simulation, [&] { exec_program(settings); });
  if (!simulation.allowed.empty()) throw Error("--allow needs --check");
  exec_program(settings);
}

}  // namespace

Command exec_command() {
  Command command{
      .name = "exec",
      .summary = "Run an unmodified ROCm, Mesa or libdrm program on the software GPU",
      .examples =
          "  gcnkit exec -- rocminfo\n"
          "  gcnkit exec -mcpu=gfx906 --cus 8 -- ./my-hip-program\n"
          "  gcnkit exec --check -- ./my-vulkan-program\n"
          "  gcnkit exec --gpus 2 -- gcnkit selftest --device rocr:1\n"
          "  gcnkit exec -mcpu=tahiti -- gcnkit-wave --device drm\n"
          "  gcnkit exec --inject gws-busy -- gcnkit selftest",
      .options_end_at_operand = true,
  };
  ExecSettings& settings = command.runs(run_exec);
  SimulationOptions& simulation = settings.simulation;
  command.operand("PROGRAM", Count::at_least_one, "With its arguments. Its exit status becomes this one's",
                  append(settings.program));
  add_target_option(command, settings.target);
  command.option("--gpus", "N", "How many GPUs there are, all alike. Default: 1",
                 store(simulation.gpus, whole_from(1, SimulationOptions::most_gpus)));
  add_compute_units_option(command, simulation.compute_units);
  add_threads_option(command, simulation.threads);
  command.option("--memory", "MIB", "Each GPU's memory. Default: 16384",
                 store(simulation.memory_mib, whole_from(1, max_memory_mib)));
  command.option("--kfd", "VERSION", "The driver's interface: 1.11 (Linux 6.1) or 1.17 (Linux 6.12). Default: 1.17",
                 store(simulation.kfd_minor_version, parse_kfd_version));
  command.option("--job-timeout", "SECONDS", "The limit on a kernel of Mesa or libdrm. Default: 10",
                 store(simulation.job_timeout, parse_seconds));
  command.flag("--check",
               "Check every launch, as gcnkit check does. A finding, or no launch, turns exit status 0 into 1",
               simulation.check);
  command.option("--allow", "KIND", "With --check, do not report this kind of finding. Repeatable",
                 append(simulation.allowed, parse_finding_kind));
  command.option("--inject", "FAULT", "no-driver, no-permission, no-gws, gws-busy, refuse-gws, gpu-fault or gpu-reset",
                 store(simulation.injection, parse_injection));
  return command;
}

}  // namespace gcnkit::cli
