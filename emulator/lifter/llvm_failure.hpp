// Left to itself, LLVM ends the process when it fails. Here it throws instead.
//
// LLVM is built without exceptions, so one passes through its frames without running their destructors, and leaves
// the objects that they were working on in no state to be destroyed. Those are therefore leaked.
#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include <llvm/Support/BuryPointer.h>

#include <gcnkit/error.hpp>

#include "emulator/lifter/program.hpp"

namespace llvm {
class LLVMContext;
}

namespace gcnkit::lifter {

/// A fault of LLVM's or gcnkit's, or a lack of memory, as opposed to a kernel that is refused.
class LlvmFailure : public Error {
 public:
  using Error::Error;
  explicit LlvmFailure(const std::string& message) : Error(ErrorCode::compiler, message) {}
};

/// Runs `work` with a new context, which owns the modules that are made in it. Any failure is an LlvmFailure that
/// names the kernel; other Errors pass through.
void with_llvm(const Program& program, const std::function<void(llvm::LLVMContext&)>& work);

/// From now on, this thread's compilations fail at their next pass once the token says so.
void abandon_compilations_on(std::stop_token token);
/// Throws LlvmFailure if it does.
void fail_if_abandoned();

/// Leaks the object if `work` throws.
template <class T, class Work>
void abandon_on_failure(std::unique_ptr<T>& object, Work work) {
  try {
    work();
  } catch (...) {
    llvm::BuryPointer(std::move(object));
    throw;
  }
}

}  // namespace gcnkit::lifter
