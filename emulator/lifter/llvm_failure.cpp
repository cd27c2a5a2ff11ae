#include "emulator/lifter/llvm_failure.hpp"

#include <mutex>
#include <new>

#include <fmt/format.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/OptBisect.h>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/PrettyStackTrace.h>

namespace gcnkit::lifter {
namespace {

/// The LLVM in this process is gcnkit's own, so nobody else sees these.
void install_failure_handlers() {
  llvm::install_fatal_error_handler([](void*, const char* reason, bool) { throw LlvmFailure(reason); });
  llvm::install_bad_alloc_error_handler([](void*, const char*, bool) { throw std::bad_alloc(); });
}

/// Warnings and remarks are about IR that the user never sees, and are dropped.
void throw_if_error(const llvm::DiagnosticInfo* diagnostic, void* /*unused*/) {
  if (diagnostic->getSeverity() != llvm::DS_Error) return;
  std::string message;
  llvm::raw_string_ostream stream(message);
  llvm::DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
  throw LlvmFailure(message);
}

thread_local std::stop_token abandonment;

/// LLVM's back end asks this before most of its passes.
class AbandoningGate : public llvm::OptPassGate {
 public:
  bool isEnabled() const override { return true; }
  bool shouldRunPass(llvm::StringRef pass, llvm::StringRef /*unit*/) const override {
    fail_if_abandoned();
    // NVPTX has no other switch for these two. They take cubic time on a long sum, and a kernel has had them already.
    return pass != "slsr" && pass != "nary-reassociate";
  }
};

}  // namespace

void abandon_compilations_on(std::stop_token token) { abandonment = std::move(token); }

void fail_if_abandoned() {
  if (abandonment.stop_requested()) throw LlvmFailure("the compilation was abandoned");
}

void with_llvm(const Program& program, const std::function<void(llvm::LLVMContext&)>& work) {
  static std::once_flag installed;
  std::call_once(installed, install_failure_handlers);
  // LLVM keeps a list of its frames for crash reports, from which an exception does not remove them.
  const llvm::scope_exit restore([frames = llvm::SavePrettyStackState()] { llvm::RestorePrettyStackState(frames); });

  AbandoningGate gate;
  std::unique_ptr<llvm::LLVMContext> context;
  const auto failure = [&](ErrorCode code, std::string_view cause) {
    llvm::BuryPointer(std::move(context));
    return LlvmFailure(code, fmt::format("cannot compile {}: {}", program.title(), cause.substr(0, cause.find('\n'))));
  };
  try {
    context = std::make_unique<llvm::LLVMContext>();
    context->setDiagnosticHandlerCallBack(throw_if_error);
    context->setOptPassGate(gate);
    work(*context);
  } catch (const LlvmFailure& error) {
    throw failure(ErrorCode::compiler, fmt::format("LLVM failed: {}", error.what()));
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw failure(ErrorCode::out_of_memory, "out of memory");
  } catch (const std::exception& error) {
    throw failure(ErrorCode::internal, error.what());
  }
}

}  // namespace gcnkit::lifter
