#include "waiting.hpp"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <tuple>

namespace gcnkit::python {
namespace {

std::atomic<bool> interrupted = false;
struct sigaction pythons_action;

// These are kept, since a system call is a large part of a short launch.
pid_t process = getpid();
thread_local bool is_main_thread = syscall(SYS_gettid) == getpid();
[[maybe_unused]] const int renewal = pthread_atfork(nullptr, nullptr, [] {
  process = getpid();
  is_main_thread = true;
});

void on_interrupt(int signal) {
  pythons_action.sa_handler(signal);
  interrupted = true;
}

}  // namespace

const std::atomic<bool>* interrupt_flag() { return is_main_thread ? &interrupted : nullptr; }

void throw_if_interrupted() {
  if (interrupted && interrupt_flag() != nullptr) throw KernelError(ErrorCode::cancelled, "interrupted");
}

ForkGuard::~ForkGuard() {
  if (launcher_ != 0 && launcher_ != process) std::ignore = held_.release();
}

void ForkGuard::before_launch() {
  if (launcher_ == 0) launcher_ = process;
  if (launcher_ == process) return;
  throw Error(
      "this device ran a kernel before the process forked; open a new Device here, or start processes with 'spawn'");
}

Working::Working() {
  if (interrupt_flag() != nullptr) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    interrupted = false;
    sigaction(SIGINT, nullptr, &pythons_action);
    handles_signal_ = (pythons_action.sa_flags & SA_SIGINFO) == 0 && pythons_action.sa_handler != SIG_IGN &&
                      pythons_action.sa_handler != SIG_DFL;
    struct sigaction ours = pythons_action;
    ours.sa_handler = on_interrupt;
    if (handles_signal_) sigaction(SIGINT, &ours, nullptr);
  }
  thread_ = PyEval_SaveThread();
}

Working::~Working() {
  if (handles_signal_) sigaction(SIGINT, &pythons_action, nullptr);
  try {
    PyEval_RestoreThread(thread_);
  } catch (...) {
    // Python is exiting, and ends a daemon thread by unwinding it. That would abort here, so the thread waits instead.
    while (true) pause();
  }
}

}  // namespace gcnkit::python
