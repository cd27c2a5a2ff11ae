// LLVM's optimiser and code generator, whose headers are the slowest to compile.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace gcnkit::lifter {

/// The target must have been initialised.
std::shared_ptr<llvm::TargetMachine> make_target_machine(const std::string& triple, const std::string& cpu,
                                                         const std::string& features);
void set_target(llvm::Module& module, llvm::TargetMachine& machine);

/// `pipeline` is in the syntax of LLVM's `opt`.
void run_pipeline(llvm::Module& module, llvm::TargetMachine& machine, std::string_view pipeline);

enum class Output : uint8_t { object, assembly };
std::string generate_code(llvm::Module& module, llvm::TargetMachine& machine, Output output);

}  // namespace gcnkit::lifter
