#include "waiting.hpp"

#include <sys/syscall.h>
#include <unistd.h>

namespace gcnkit::python {
namespace {

std::atomic<bool> interrupted = false;
struct sigaction pythons_action;

void on_interrupt(int signal) {
  pythons_action.sa_handler(signal);
  interrupted = true;
}

}  // namespace

const std::atomic<bool>* interrupt_flag() { return syscall(SYS_gettid) == getpid() ? &interrupted : nullptr; }

void throw_if_interrupted() {
  if (interrupted && interrupt_flag() != nullptr) throw KernelError(ErrorCode::cancelled, "interrupted");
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
