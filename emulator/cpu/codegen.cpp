#include "emulator/cpu/codegen.hpp"

#include <algorithm>
#include <cstdlib>

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Support/ScopedPrinter.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

#include "emulator/cpu/batches.hpp"
#include "emulator/cpu/context.hpp"
#include "emulator/cpu/emitter.hpp"
#include "emulator/cpu/handlers.hpp"
#include "emulator/cpu/passes.hpp"
#include "emulator/lifter/llvm_failure.hpp"
#include "emulator/lifter/llvm_pipeline.hpp"
#include "emulator/lifter/passes/passes.hpp"
#include "emulator/lifter/translation.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

constexpr PollPolicy poll_policy{.first_poll = turns_between_polls, .wait_turn = turns_in_a_wait};

VectorFeatures vectors_of(const llvm::TargetMachine& machine) {
  const auto has = [&](const char* features) { return machine.getMCSubtargetInfo()->checkFeatures(features); };
  return {.masks_bytes = has("+avx512bw"), .gathers = has("+avx512f"), .exact_reals = has("+avx512dq")};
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

void use_widest_vectors(llvm::Function& function) {
  function.addFnAttr("prefer-vector-width", "512");
  function.addFnAttr("reciprocal-estimates", "sqrtf:0,vec-sqrtf:0");
  function.addFnAttr("min-legal-vector-width", "512");
}

/// Runs a pass on each function that has been lifted.
using EachFunction = std::function<void(const std::function<void()>& pass)>;

/// The passes that follow the lifter's. `matrices` and `lower` replace the primitives of the current Builder's
/// function.
std::vector<Pass> host_passes(llvm::Module& module, llvm::TargetMachine& machine, const Primitives& primitives,
                              FloatMode mode, const EachFunction& each_function, const std::function<void()>& batch,
                              const std::function<void()>& matrices, const std::function<void()>& lower) {
  const auto on_each = [&](const std::function<void()>& pass) {
    return [each_function, pass] { each_function(pass); };
  };
  const auto optimise = [&module, &machine] {
    run_pipeline(module, machine,
                 "function(mem2reg,instsimplify,adce,simplifycfg,early-cse,instcombine<no-verify-fixpoint>,"
                 "loop-mssa(licm),early-cse,simplifycfg,sink)");
  };
  return {
      {"uniform", on_each([&primitives] { scalarise_uniform_values(primitives); })},
      {"batch", batch, batch != nullptr},
      {"matrices", on_each(matrices)},
      {"lower", on_each(lower)},
      {"conversions", on_each(expand_conversions)},
      {"shifts", on_each(split_shifts)},
      {"optimise", optimise},
      {"products", on_each(split_products)},
      {"halves", on_each(split_qwords)},
      {"split-checks", on_each(split_checks)},
      {"flushes", on_each(leave_flushes_to_device), mode.device_flushes_f32},
      {"cut", on_each(cut_long_blocks)},
      {"widen-masks", on_each(widen_masks), !vectors_of(machine).masks_bytes},
      {"workarounds", on_each(work_around_x86_faults)},
  };
}

std::string compile_whole(const Source& source, llvm::Module& module, llvm::TargetMachine& machine) {
  llvm::LLVMContext& context = module.getContext();
  auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(context), {llvm::PointerType::getUnqual(context)}, false);
  auto* function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, entry_name, module);
  use_widest_vectors(*function);
  // LLVM does not align the stack for spills alone, and each would then straddle two lines of the cache.
  function->addFnAttr(llvm::Attribute::getWithStackAlignment(context, cache_line));
  Translation translation(source, *function, wave_size, FlushSwitch::f32_and_f64, machine);
  if (vectors_of(machine).exact_reals) translation.primitives.expect_exact_reals();
  const FloatMode mode = translation.float_mode;
  const Pass steps{"steps", [&] { hoist_skipped_steps(translation.primitives); }, source.has_loop()};
  const auto batch = [&] {
    if (run_in_batches(translation.primitives, source.shape)) {
      run_pipeline(module, machine, "function(loop-mssa(licm))");
    }
  };
  const auto matrices = [&] { lower_matrices(translation.primitives, machine, source.shape); };
  const auto lower = [&] { lower_primitives(translation.primitives, source, mode, vectors_of(machine)); };
  return translation.compile(
      poll_policy,
      host_passes(
          module, machine, translation.primitives, mode, [](auto& pass) { pass(); }, batch, matrices, lower),
      Output::object, {steps});
}

std::string compile_handlers(const Source& source, const Bytecode& code, llvm::Module& module,
                             llvm::TargetMachine& machine) {
  const FloatMode mode = FloatMode::of(source, FlushSwitch::f32_and_f64);
  Primitives primitives;
  if (vectors_of(machine).exact_reals) primitives.expect_exact_reals();
  std::vector<llvm::Function*> handlers;
  std::string object;
  const auto lift = [&] {
    handlers = lift_handlers(source, code, mode, primitives, module);
    for (llvm::Function* handler : handlers) {
      use_widest_vectors(*handler);
      mode.apply_to(*handler);
    }
  };
  const auto each_handler = [&](const std::function<void()>& pass) {
    for (llvm::Function* handler : handlers) {
      const Builder builder(*handler, wave_size);
      pass();
    }
  };
  const auto matrices = [&] { lower_matrices(primitives, machine, source.shape); };
  const auto lower = [&] { lower_primitives(primitives, source, mode, vectors_of(machine), handled_pc); };
  const auto emit = [&] {
    tabulate_handlers(handlers, module);
    object = generate_code(module, machine, Output::object);
  };
  std::vector<Pass> passes{{"lift", lift}};
  llvm::append_range(passes, host_passes(module, machine, primitives, mode, each_handler, nullptr, matrices, lower));
  passes.push_back({"emit", emit});
  run_passes(passes, "the handlers of " + source.program.title(), [&] { return llvm::to_string(module); });
  return object;
}

std::string compile_for_host(const Program& program, const HostTarget& host,
                             const std::function<std::string(llvm::Module&, llvm::TargetMachine&)>& compile) {
  std::string object;
  with_llvm(program, [&](llvm::LLVMContext& context) {
    const auto machine = make_target_machine(llvm::sys::getProcessTriple(), host.cpu, host.features);
    machine->Options.EmitStackSizeSection = true;
    context.setDiscardValueNames(true);
    llvm::Module& module = *new llvm::Module("kernel", context);  // The context owns it.
    set_target(module, *machine);
    object = compile(module, *machine);
  });
  return object;
}

}  // namespace

HostTarget HostTarget::get() {
  static const HostTarget host = detect_host();
  const char* extra = std::getenv("GCNKIT_CPU_FEATURES");
  return extra != nullptr ? HostTarget{host.cpu, host.features + ',' + extra} : host;
}

std::string generate_object(const Source& source, const HostTarget& host) {
  return compile_for_host(source.program, host, std::bind_front(compile_whole, std::cref(source)));
}

std::string generate_handlers(const Source& source, const Bytecode& code, const HostTarget& host) {
  return compile_for_host(source.program, host, std::bind_front(compile_handlers, std::cref(source), std::cref(code)));
}

}  // namespace gcnkit::cpu
