// Ctrl-C, SIGTERM and SIGHUP as an orderly end: the kernel is cancelled, no partial file is left, and the program then
// dies of the signal, as shells expect.
#pragma once

namespace gcnkit::cli {

/// From here on the first such signal is only noted. A second one kills at once.
void defer_interrupts();

bool interrupted();
/// Throws KernelError if a signal was noted.
void check_interrupt();

/// Dies of the signal that was noted, if any.
void deliver_interrupt();

}  // namespace gcnkit::cli
