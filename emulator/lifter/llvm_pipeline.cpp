#include "emulator/lifter/llvm_pipeline.hpp"

#include <mutex>
#include <stdexcept>

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Target/TargetMachine.h>

#include "emulator/lifter/llvm_failure.hpp"

namespace gcnkit::lifter {
namespace {

/// These have no other interface. The LLVM in this process is gcnkit's own, so nobody else sees them.
void set_back_end_options() {
  const auto set = [](llvm::StringRef name, llvm::StringRef value) {
    llvm::cl::getRegisteredOptions().lookup(name)->addOccurrence(0, name, value);
  };
  set("cgpp-huge-func", "0");  // or CodeGenPrepare starts again after each change, in quadratic time
  set("disable-lsr", "true");  // a kernel has its induction variables already, and more only cost registers
}

struct Optimiser {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::ModulePassManager passes;
};

}  // namespace

std::shared_ptr<llvm::TargetMachine> make_target_machine(const std::string& triple, const std::string& cpu,
                                                         const std::string& features) {
  static std::once_flag options_set;
  std::call_once(options_set, set_back_end_options);
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(llvm::Triple(triple), error);
  if (target == nullptr) throw std::logic_error(error);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;  // a multiply and an add round twice, as the kernel says
  return std::shared_ptr<llvm::TargetMachine>(
      target->createTargetMachine(llvm::Triple(triple), cpu, features, options, llvm::Reloc::PIC_));
}

void set_target(llvm::Module& module, llvm::TargetMachine& machine) {
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
}

void run_pipeline(llvm::Module& module, llvm::TargetMachine& machine, std::string_view pipeline) {
  auto optimiser = std::make_unique<Optimiser>();
  auto& [loops, functions, components, modules, passes] = *optimiser;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(components);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);
  if (llvm::Error error = builder.parsePassPipeline(passes, pipeline)) {
    throw std::logic_error(llvm::toString(std::move(error)));
  }
  abandon_on_failure(optimiser, [&] { optimiser->passes.run(module, optimiser->modules); });
}

std::string generate_code(llvm::Module& module, llvm::TargetMachine& machine, Output output) {
  std::string faults;
  llvm::raw_string_ostream fault_stream(faults);
  if (llvm::verifyModule(module, &fault_stream)) throw std::logic_error("gcnkit generated bad IR: " + faults);
  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  auto passes = std::make_unique<llvm::legacy::PassManager>();
  const auto format =
      output == Output::assembly ? llvm::CodeGenFileType::AssemblyFile : llvm::CodeGenFileType::ObjectFile;
  if (machine.addPassesToEmitFile(*passes, stream, nullptr, format)) {
    throw std::logic_error("LLVM cannot emit this format");
  }
  abandon_on_failure(passes, [&] { passes->run(module); });
  return std::string(code);
}

}  // namespace gcnkit::lifter
