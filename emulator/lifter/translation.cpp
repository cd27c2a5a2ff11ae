#include "emulator/lifter/translation.hpp"

#include <cstdlib>
#include <stdexcept>

#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>

#include "emulator/lifter/lift.hpp"
#include "emulator/lifter/llvm_pipeline.hpp"
#include "emulator/lifter/passes/passes.hpp"

namespace gcnkit::lifter {

Translation::Translation(const Source& source, llvm::Function& function, unsigned lanes, FlushSwitch flush_switch,
                         PollPolicy policy, llvm::TargetMachine& machine)
    : builder(function, lanes), float_mode(FloatMode::of(source, flush_switch)), machine_(machine) {
  function.setDoesNotThrow();
  if (float_mode.device_flushes_f32) function.addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
  lift(source, float_mode, primitives);

  // SCCP assumes the best of a loop, which is what proves that EXEC stays full in one. A folded primitive may settle
  // a branch or a mask, and so let more fold.
  const std::string simplify = "sccp,instsimplify,adce,simplifycfg,early-cse";
  optimise("function(mem2reg," + simplify + ")");
  constexpr int most_rounds = 3;
  for (int round = 0; round < most_rounds && fold_primitives(source, primitives); ++round) {
    optimise("function(" + simplify + ")");
  }
  place_fences(source, primitives);
  const auto tidy_masks = [&](UnreadLanes unread) {
    optimise("function(mem2reg," + simplify + ")");
    if (!source.worth_optimising || !simplify_masks(primitives, unread)) return;
    optimise("function(instsimplify)");
    fold_primitives(source, primitives);
    optimise("function(" + simplify + ")");
  };
  if (policy.unrolling > 1 && source.worth_optimising) {
    tidy_masks(UnreadLanes::keep);  // a poll may yet read them
    optimise("function(loop-simplify,lcssa)");
    unroll_short_loops(policy.unrolling, primitives);
  }
  may_spin = place_polls(policy, primitives);
  tidy_masks(UnreadLanes::forget);
  narrow_sums();
  optimise("function(loop-mssa(licm),early-cse)");
}

void Translation::lower(const std::function<ir::Values(const Placeholder&)>& device) {
  const std::vector<Placeholder> placeholders = Placeholder::all(builder.function, primitives);
  for (const Placeholder& placeholder : llvm::reverse(placeholders)) {
    ir::Values results;
    insert_before(placeholder.call, [&] {
      results = device(placeholder);
      llvm::Type* type = placeholder.call->getType();
      if ((type->isArrayTy() ? type->getArrayElementType() : type)->isVectorTy()) {
        llvm::transform(results, results.begin(), ir::spread);
      }
    });
    placeholder.replace_with(results);
  }
}

void Translation::optimise(llvm::StringRef pipeline) {
  run_pipeline(*builder.function.getParent(), machine_, pipeline);
}

void Translation::settle_flushes() const {
  if (float_mode.device_flushes_f32) leave_flushes_to_device();
}

std::string Translation::emit(Output output) {
  llvm::Module& module = *builder.function.getParent();
  if (std::getenv("GCNKIT_PRINT_IR") != nullptr) module.print(llvm::errs(), nullptr);
  std::string complaints;
  llvm::raw_string_ostream stream(complaints);
  if (llvm::verifyModule(module, &stream)) throw std::logic_error("gcnkit generated bad IR: " + complaints);
  return generate_code(module, machine_, output);
}

}  // namespace gcnkit::lifter
