#include "emulator/lifter/translation.hpp"

#include <cstdlib>

#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "emulator/lifter/lift.hpp"
#include "emulator/lifter/passes/passes.hpp"

namespace gcnkit::lifter {

Translation::Translation(const Source& source, llvm::Function& function, unsigned lanes, FlushSwitch flush_switch,
                         llvm::TargetMachine& machine)
    : builder(function, lanes), float_mode(FloatMode::of(source, flush_switch)), source_(source), machine_(machine) {
  function.setDoesNotThrow();
  float_mode.apply_to(function);
}

std::vector<Pass> Translation::lifter_passes(PollPolicy policy, const std::vector<Pass>& loop_passes) {
  // SCCP assumes the best of a loop, which is what proves that EXEC stays full in one.
  const auto simplify = [this] { optimise("function(sccp,instsimplify,adce,simplifycfg,early-cse)"); };
  const auto to_ssa = [this, simplify] {
    optimise("function(mem2reg)");
    simplify();
  };
  // A folded primitive may settle a branch or a mask, and so let more fold.
  const auto fold = [this, simplify] {
    constexpr int most_rounds = 3;
    for (int round = 0; round < most_rounds && fold_primitives(source_, primitives); ++round) simplify();
  };
  const auto masks = [this, simplify](UnreadLanes unread) {
    if (!simplify_masks(primitives, unread)) return;
    optimise("function(instsimplify)");
    fold_primitives(source_, primitives);
    simplify();
  };
  const auto pairs = [this] {
    join_pairs();
    optimise("function(adce,early-cse)");
  };
  const auto settle = [to_ssa, masks, pairs] {
    to_ssa();
    masks(UnreadLanes::keep);  // a poll may yet read them
    pairs();
  };
  std::vector<Pass> passes{
      {"lift", [this] { lift(source_, float_mode, primitives); }},
      {"ssa", to_ssa},
      {"fold", fold},
      {"fences", [this] { place_fences(source_, primitives); }},
      {"settle", settle, llvm::any_of(loop_passes, std::mem_fn(&Pass::applies))},
  };
  llvm::append_range(passes, loop_passes);
  passes.insert(passes.end(), {
                                  {"polls", [this, policy] { may_spin = place_polls(policy, primitives); }},
                                  {"propagate", to_ssa},  // which settles most of the tests that guard the fences
                                  {"masks", [masks] { masks(UnreadLanes::forget); }, source_.worth_optimising},
                                  {"pairs", pairs, source_.worth_optimising},
                                  {"narrow", narrow_sums},
                                  llvm_pass("hoist", "function(loop-mssa(licm),early-cse)"),
                              });
  return passes;
}

std::string Translation::compile(PollPolicy policy, const std::vector<Pass>& device_passes, Output output,
                                 const std::vector<Pass>& loop_passes) {
  llvm::Module& module = *builder.function.getParent();
  llvm::Module* copy = nullptr;  // for a dump in assembly, since the back end changes its input; the context owns it
  std::string code;
  const auto emit = [&] {
    if (std::getenv("GCNKIT_PRINT_IR") != nullptr) module.print(llvm::errs(), nullptr);
    if (output == Output::object && passes_are_logged()) copy = llvm::CloneModule(module).release();
    code = generate_code(module, machine_, output);
  };
  std::vector<Pass> passes = lifter_passes(policy, loop_passes);
  llvm::append_range(passes, device_passes);
  passes.push_back({"emit", emit});
  run_passes(passes, source_.program.title(), [&] {
    if (code.empty()) return annotated_text(builder.function, primitives, source_.program);
    return copy != nullptr ? generate_code(*copy, machine_, Output::assembly) : code;
  });
  return code;
}

Pass Translation::llvm_pass(std::string_view name, std::string_view pipeline) {
  return {name, [this, pipeline] { optimise(pipeline); }};
}

Pass Translation::flush_pass() const { return {"flushes", leave_flushes_to_device, float_mode.device_flushes_f32}; }

void replace_primitives(const Primitives& primitives, const std::function<ir::Values(const Placeholder&)>& device) {
  const std::vector<Placeholder> placeholders = Placeholder::all(Builder::current().function, primitives);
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

void Translation::optimise(std::string_view pipeline) {
  run_pipeline(*builder.function.getParent(), machine_, pipeline);
}

}  // namespace gcnkit::lifter
