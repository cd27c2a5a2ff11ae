// Long work runs without the GIL, and ends at Ctrl-C.
//
// Python's own handler only notes a signal, for the main thread to act on when it next runs Python code. But a launch
// is quickest when that thread runs it itself. So while it does, a second handler also sets a flag that kernels poll.
#pragma once

#include <atomic>
#include <csignal>
#include <optional>

#include <gcnkit/error.hpp>

#include "bindings.hpp"

namespace gcnkit::python {

/// The flag that Ctrl-C sets. It is null on any thread but the main one, which alone gets KeyboardInterrupt.
const std::atomic<bool>* interrupt_flag();

/// For the callbacks by which the library asks whether to go on.
void throw_if_interrupted();

/// While it lives, this thread does not hold the GIL, and Ctrl-C sets the flag.
class Working {
 public:
  Working();
  ~Working();
  Working(const Working&) = delete;
  Working& operator=(const Working&) = delete;

 private:
  bool handles_signal_ = false;
  PyThreadState* thread_ = nullptr;
};

/// `work` must not touch Python. KeyboardInterrupt takes the place of the error with which Ctrl-C ends it.
auto without_gil(const auto& work) {
  try {
    const Working working;
    return work();
  } catch (const Error&) {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    throw;
  }
}

}  // namespace gcnkit::python
