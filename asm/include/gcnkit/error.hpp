#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace gcnkit {

/// Why a call failed, for programs that must act on it. The wording of a message may change, and these do not.
enum class ErrorCode : uint8_t {
  invalid_argument,  ///< An option, a value or a launch is wrong.
  file,              ///< A file cannot be read or written.
  bad_format,        ///< A code object or a .npy file is damaged, or is of another kind.
  source,            ///< A kernel's source has errors.
  unsupported,       ///< gcnkit, or this device, does not do that.
  limit,             ///< The input is past one of gcnkit's stated limits.
  no_device,         ///< The device is missing, or cannot be opened.
  out_of_memory,
  not_resident,  ///< The kernel has a grid barrier, and its grid does not fit on the device at once.
  driver,        ///< A driver or its library failed.
  compiler,      ///< clang, LLVM or NVIDIA's compiler failed.
  fault,         ///< The kernel trapped, or touched memory that it does not own.
  deadlock,
  timeout,
  cancelled,
  internal,  ///< gcnkit has met a bug of its own.
};

/// What every gcnkit function throws. what() is a whole message, ready to print. Thrown as itself, it means a bad
/// argument or file, a refused launch or a missing device (exit status 2 in the programs).
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message) : runtime_error(message) {}
  Error(ErrorCode code, const std::string& message) : runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_ = ErrorCode::invalid_argument;
};

/// Errors in a kernel's source, in a compiler's format (exit status 1).
class SourceError : public Error {
 public:
  using Error::Error;
  explicit SourceError(const std::string& message) : Error(ErrorCode::source, message) {}
};

/// A kernel faulted, deadlocked, timed out or was cancelled (exit status 3).
class KernelError : public Error {
 public:
  using Error::Error;
  explicit KernelError(const std::string& message) : Error(ErrorCode::fault, message) {}
};

}  // namespace gcnkit
