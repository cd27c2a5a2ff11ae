#include <gcnkit/command_line.hpp>

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

#include <fmt/core.h>

#include <gcnkit/error.hpp>

namespace gcnkit::cli {
namespace {

using Clock = std::chrono::steady_clock;

/// `timeout` signals its child and then the child's group, which is one request and not two.
constexpr auto repeat_gap = std::chrono::milliseconds(250);

constexpr Seconds short_compilation{1};
constexpr Seconds time_to_clean_up{0.5};

std::atomic<bool> has_compiled = false;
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

/// NVIDIA's driver frees nothing until its assembler has ended, so the process is not given long to clean up.
[[noreturn]] void time_out(const std::string& message) {
  std::thread([message] {
    std::this_thread::sleep_for(time_to_clean_up);
    fmt::print(stderr, "{}: error: {}\n", program_invocation_short_name, message);
    exit_if_compiling(kernel_failed);
  }).detach();
  throw KernelError(ErrorCode::timeout, message);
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

CompileObserver watch_compilations(std::optional<Seconds> timeout) {
  return [timeout](std::string_view what, Seconds elapsed) {
    thread_local bool was_long = false;
    has_compiled = true;
    check_interrupt();
    const bool is_long = elapsed > short_compilation;
    if (is_long && timeout && elapsed > *timeout) {
      time_out(fmt::format("{} timed out after {:g} s, while it was being compiled", what, timeout->count()));
    }
    if (is_long && !was_long && isatty(STDERR_FILENO) != 0) fmt::print(stderr, "note: still compiling {}\n", what);
    was_long = is_long;
  };
}

void exit_if_compiling(int status) {
  if (status == success || !has_compiled) return;
  std::fflush(nullptr);
  std::_Exit(status);
}

void deliver_interrupt() {
  if (interrupted()) die_of(noted_signal);
}

}  // namespace gcnkit::cli
