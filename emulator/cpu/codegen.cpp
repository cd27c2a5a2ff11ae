#include "emulator/cpu/codegen.hpp"

#include <algorithm>
#include <cstdlib>

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

#include "emulator/cpu/context.hpp"
#include "emulator/cpu/passes.hpp"
#include "emulator/lifter/llvm_failure.hpp"
#include "emulator/lifter/llvm_pipeline.hpp"
#include "emulator/lifter/translation.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

/// A wave that waits for another gives up its thread every other turn.
constexpr PollPolicy poll_policy{.first_poll = turns_between_polls, .wait_turn = turns_between_polls / 2};

VectorFeatures vectors_of(const llvm::TargetMachine& machine, const Source& source) {
  const auto has = [&](const char* features) {
    return source.worth_optimising && machine.getMCSubtargetInfo()->checkFeatures(features);
  };
  return {.masks_bytes = has("+avx512bw"), .gathers = has("+avx512f")};
}

HostTarget detect_host() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  std::vector<std::string> features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures()) {
    features.push_back((feature.second ? "+" : "-") + feature.first().str());
  }
  std::ranges::sort(features);
  return {llvm::sys::getHostCPUName().str(), llvm::join(features, ",")};
}

std::string compile_for_host(const Source& source, const HostTarget& host, llvm::LLVMContext& context) {
  const auto machine = make_target_machine(llvm::sys::getProcessTriple(), host.cpu, host.features);
  machine->Options.EmitStackSizeSection = true;
  if (!source.worth_optimising) machine->setOptLevel(llvm::CodeGenOptLevel::None);
  context.setDiscardValueNames(true);
  llvm::Module& module = *new llvm::Module("kernel", context);  // The context owns it.
  set_target(module, *machine);
  auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(context), {llvm::PointerType::getUnqual(context)}, false);
  auto* function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, wave_function_name, module);
  function->addFnAttr("prefer-vector-width", "512");
  function->addFnAttr("reciprocal-estimates", "sqrtf:0,vec-sqrtf:0");
  function->addFnAttr("min-legal-vector-width", "512");

  Translation translation(source, *function, wave_size, FlushSwitch::f32_and_f64, *machine);
  const VectorFeatures vectors = vectors_of(*machine, source);
  const std::vector<Pass> passes{
      {"lower", [&] { lower_primitives(translation, source.shape, vectors); }},
      {"conversions", expand_conversions},
      translation.llvm_pass(
          "optimise",
          "function(instsimplify,adce,simplifycfg,early-cse,instcombine<no-verify-fixpoint>,loop-mssa(licm),"
          "early-cse,simplifycfg,sink)"),
      translation.flush_pass(),
      {"widen-masks", widen_masks, source.worth_optimising && !vectors.masks_bytes},
      {"workarounds", work_around_x86_faults},
  };
  return translation.compile(poll_policy, passes, Output::object);
}

}  // namespace

HostTarget HostTarget::get() {
  static const HostTarget host = detect_host();
  const char* extra = std::getenv("GCNKIT_CPU_FEATURES");
  return extra != nullptr ? HostTarget{host.cpu, host.features + ',' + extra} : host;
}

std::string generate_object(const Source& source, const HostTarget& host) {
  std::string object;
  with_llvm(source.program, [&](llvm::LLVMContext& context) { object = compile_for_host(source, host, context); });
  return object;
}

}  // namespace gcnkit::cpu
