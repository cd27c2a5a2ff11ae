#include "emulator/cuda/codegen.hpp"

#include <mutex>

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Target/TargetMachine.h>

#include "asm/isa/allocation.hpp"
#include "emulator/cuda/parameters.hpp"
#include "emulator/cuda/passes.hpp"
#include "emulator/cuda/tensor_cores.hpp"
#include "emulator/cuda/warp.hpp"
#include "emulator/lifter/llvm_failure.hpp"
#include "emulator/lifter/passes/passes.hpp"

extern const std::string_view gcnkit_cuda_library;

extern "C" {
void LLVMInitializeNVPTXTargetInfo();
void LLVMInitializeNVPTXTarget();
void LLVMInitializeNVPTXTargetMC();
void LLVMInitializeNVPTXAsmPrinter();
}

namespace gcnkit::cuda {
namespace {

using namespace lifter;

/// Warps take turns by themselves, so a poll is only for stopping. The first comes early, because a large grid of
/// short waves must end too.
constexpr PollPolicy poll_policy{.first_poll = 256, .wait_turn = 1};

std::shared_ptr<llvm::TargetMachine> nvptx_machine(int compute_capability) {
  static std::once_flag initialised;
  std::call_once(initialised, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
  });
  return make_target_machine("nvptx64-nvidia-cuda", "sm_" + std::to_string(compute_capability),
                             compute_capability >= tensor_compute_capability ? "+ptx70" : "+ptx63");
}

llvm::Function& declare_kernel(llvm::Module& module, const Source& source) {
  const unsigned threads = detail::waves_in(source.shape.group) * warp_size;
  llvm::LLVMContext& context = module.getContext();
  auto* type = llvm::FunctionType::get(llvm::Type::getVoidTy(context), {llvm::PointerType::getUnqual(context)}, false);
  auto* function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, kernel_name, module);
  function->setCallingConv(llvm::CallingConv::PTX_Kernel);
  function->setConvergent();
  function->addParamAttr(0, llvm::Attribute::getWithByValType(
                                context, llvm::ArrayType::get(llvm::Type::getInt8Ty(context), sizeof(Parameters))));
  function->addParamAttr(0, llvm::Attribute::getWithAlignment(context, llvm::Align(alignof(Parameters))));
  // With this, ptxas keeps to the registers that let a block start, and spills the rest.
  function->addFnAttr("nvvm.maxntid", std::to_string(threads));
  // Left alone it would also take twice the registers that a large kernel needs, and halve its occupancy.
  const unsigned vgprs = isa::allocated_vgprs(*source.program.processor, source.program.rsrc1);
  const unsigned spare_registers = vgprs > 64 ? 32 : 16;
  const unsigned registers = std::max(lanes_per_thread * vgprs + spare_registers, 64U);
  function->addFnAttr("nvvm.minctasm", std::to_string(std::clamp(registers_per_sm / (threads * registers), 1U, 16U)));
  return *function;
}

/// Lets the library's unused parts go, and its quick parts be inlined.
void close_library(llvm::Module& module, bool may_wait) {
  llvm::GlobalVariable* flag = module.getNamedGlobal("gcn_may_wait");
  flag->setInitializer(llvm::ConstantInt::get(flag->getValueType(), may_wait ? 1 : 0));
  for (llvm::GlobalValue& value : module.global_values()) {
    if (!value.isDeclaration() && value.getName() != kernel_name && value.getName() != slot_table_name) {
      value.setLinkage(llvm::GlobalValue::InternalLinkage);
    }
  }
  module.getNamedGlobal(slot_table_name)->setExternallyInitialized(true);
  for (llvm::Function& function : module) {
    if (function.hasInternalLinkage() && !function.hasFnAttribute(llvm::Attribute::NoInline)) {
      function.addFnAttr(llvm::Attribute::AlwaysInline);
    }
  }
}

void define_marker(llvm::Module& module, const char* name) {
  llvm::Type* byte = llvm::Type::getInt8Ty(module.getContext());
  module.insertGlobalVariable(
      new llvm::GlobalVariable(byte, false, llvm::GlobalValue::ExternalLinkage, llvm::Constant::getNullValue(byte),
                               name, llvm::GlobalValue::NotThreadLocal, llvm::NVPTXAS::ADDRESS_SPACE_GLOBAL));
}

/// The user SGPRs hold the only pointers to the launch block. Most loads through them have become parameters.
bool reads_user_sgprs(const Translation& translation) {
  return llvm::any_of(
      Placeholder::all(translation.builder.function, translation.primitives),
      [](const Placeholder& call) { return call.site.is_input(Input::user_sgpr) && !call.call->use_empty(); });
}

bool is_compare_swap(const isa::Instruction& instruction) { return instruction.has(Trait::compare_swap); }
bool uses_gws(const isa::Instruction& instruction) { return instruction.has(Trait::gws); }

std::string compile_for_gpu(const Source& source, int compute_capability, llvm::LLVMContext& context) {
  const bool uses_tensor_cores = compute_capability >= tensor_compute_capability && source.any_instruction(is_matrix);
  const auto machine = nvptx_machine(uses_tensor_cores ? tensor_compute_capability : oldest_compute_capability);
  // With no effort at all, LLVM would save less time than ptxas loses on the longer text.
  if (!source.worth_optimising) machine->setOptLevel(llvm::CodeGenOptLevel::Less);
  const llvm::MemoryBufferRef bitcode(gcnkit_cuda_library, "library");
  llvm::Module* library = llvm::cantFail(llvm::parseBitcodeFile(bitcode, context)).release();  // The context owns it.
  set_target(*library, *machine);
  llvm::Function& function = declare_kernel(*library, source);

  Translation translation(source, function, lanes_per_thread, FlushSwitch::f32_and_f16, *machine);
  translation.primitives.keep_meanings(source.worth_optimising);
  const auto lower = [&] {
    const bool may_wait = translation.may_spin || source.any_instruction(uses_gws);
    const bool is_self_contained = !may_wait && !reads_user_sgprs(translation);
    lower_primitives(translation, source);
    close_library(*library, may_wait);
    if (is_self_contained) define_marker(*library, self_contained_name);
  };
  const auto close_loops = translation.llvm_pass({}, "function(adce,loop-simplify,lcssa)").run;
  const auto simplify = [&] {
    const auto round = translation.llvm_pass({}, "function(instsimplify,adce,simplifycfg,early-cse)").run;
    round();
    if (fold_primitives(source, translation.primitives)) round();
  };
  const auto retries = [&] {
    close_loops();
    if (replace_retry_loops(translation.primitives)) simplify();
  };
  bool has_versions = false;
  const auto versions = [&] {
    close_loops();
    has_versions = version_loops(translation.primitives);
    simplify();
  };
  const auto fill = [&] {
    if (!has_versions) return;
    fill_masks(translation.primitives);
    simplify();
  };
  const auto skips = [&] {
    if (remove_short_skips(translation.primitives)) join_pairs();
  };
  const auto unroll = [&] {
    close_loops();
    unroll_short_loops(translation.primitives);
  };
  const std::vector<Pass> loop_passes{
      {"retries", retries, source.worth_optimising && source.any_instruction(is_compare_swap)},
      {"versions", versions, source.worth_optimising && source.has_loop()},
      {"skips", skips, source.worth_optimising},
      {"unroll", unroll, source.worth_optimising},
      {"halves", [&] { version_arms(translation.primitives); },
       source.worth_optimising && lane_layout_of(source) == LaneLayout::halves},
  };
  const std::vector<Pass> passes{
      {"full-masks", fill},
      {"matrices", [&] { lower_matrices(translation, source, compute_capability); }},
      {"batches", [&] { batch_accesses(source, translation.primitives); }},
      {"meanings", [&] { lower_meanings(translation, source); }},
      {"lower", lower},
      translation.llvm_pass(
          "inline",
          "always-inline,globaldce,function(sroa,instsimplify,scalarizer,sccp,bdce,adce,simplifycfg,early-cse)"),
      {"constants", flush_constants, translation.float_mode.by_instruction},
      translation.llvm_pass("combine", "function(instcombine<no-verify-fixpoint>)"),
      {"votes", fold_votes},
      // Sinking is quadratic in the length of a block.
      translation.llvm_pass("optimise",
                            source.worth_optimising
                                ? "function(simplifycfg,loop-mssa(licm),early-cse,simplifycfg,adce,sink),globaldce"
                                : "function(simplifycfg,loop-mssa(licm),early-cse,simplifycfg,adce),globaldce"),
      translation.float_mode.by_instruction ? Pass{"flushes", flush_in_instructions} : translation.flush_pass(),
      {"sign-modifiers", keep_sign_modifiers},
      {"conversions", trust_conversions},
      {"workarounds", work_around_ptxas_faults},
      {"rare-blocks", [&] { outline_rare_blocks(translation); }},
      {"segments", split_into_segments},
  };
  return translation.compile(poll_policy, passes, Output::assembly, loop_passes);
}

}  // namespace

std::string generate_ptx(const Source& source, int compute_capability) {
  std::string ptx;
  with_llvm(source.program,
            [&](llvm::LLVMContext& context) { ptx = compile_for_gpu(source, compute_capability, context); });
  return without_short_negations(ptx);
}

}  // namespace gcnkit::cuda
