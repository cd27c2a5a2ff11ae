#pragma once

#include <stdexcept>

namespace gcnkit {

/// What every gcnkit function throws. what() is a whole message, ready to print. Thrown as itself, it means a bad
/// argument or file, a refused launch or a missing device (exit status 2 in the programs).
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Errors in a kernel's source, in a compiler's format (exit status 1).
class SourceError : public Error {
 public:
  using Error::Error;
};

/// A kernel faulted, deadlocked, timed out or was cancelled (exit status 3).
class KernelError : public Error {
 public:
  using Error::Error;
};

}  // namespace gcnkit
