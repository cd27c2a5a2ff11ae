#include <gcnkit/command_line.hpp>

#include <atomic>
#include <chrono>
#include <csignal>

#include <gcnkit/error.hpp>

namespace gcnkit::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// `timeout` signals its child and then the child's group, which is one request and not two.
constexpr auto repeat_gap = std::chrono::milliseconds(250);

std::atomic<int> noted_signal = 0;
std::atomic<Clock::time_point> noted_at;

void die_of(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void note(int signal) {
  if (!interrupted()) {
    noted_at = Clock::now();
    noted_signal = signal;
  } else if (Clock::now() - noted_at.load() > repeat_gap) {
    die_of(signal);
  }
}

}  // namespace

void defer_interrupts() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // as under nohup
    action.sa_handler = note;
    action.sa_flags = SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
}

bool interrupted() { return noted_signal != 0; }

void check_interrupt() {
  if (interrupted()) throw KernelError(ErrorCode::cancelled, "interrupted");
}

void deliver_interrupt() {
  if (interrupted()) die_of(noted_signal);
}

}  // namespace gcnkit::cli
