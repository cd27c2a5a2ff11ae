#include "cli/exec_check.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <fstream>
#include <string>

#include <fmt/core.h>

#include <gcnkit/error.hpp>

#include "cli/command.hpp"

namespace gcnkit::cli {
namespace {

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

}  // namespace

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

}  // namespace gcnkit::cli
