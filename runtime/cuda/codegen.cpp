#include "runtime/cuda/codegen.hpp"

#include <mutex>

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include "asm/isa/descriptor.hpp"
#include "runtime/cuda/memory_lowering.hpp"
#include "runtime/cuda/origin.hpp"
#include "runtime/cuda/parameters.hpp"
#include "runtime/lifter/llvm_pipeline.hpp"
#include "runtime/lifter/translation.hpp"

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
constexpr PollPolicy poll_policy{.first_poll = 256, .wait_turn = 1, .unrolling = 4};

class Lowering {
 public:
  Lowering(const Source& source, const Primitives& primitives, Layout layout)
      : source_(source),
        optimises_(source.is_worth_optimising()),
        primitives_(primitives),
        warp_(layout),
        workspace_(begin(source)),
        memory_(warp_, primitives, workspace_) {}

  ir::Values lower(const Placeholder& at) {
    const Site& site = at.site;
    const ir::Value pc = I32(site.pc).value;
    switch (site.primitive) {
      case Primitive::input: return {input(site.input, site.index).value};
      case Primitive::lane_id: return {warp_.lane_id().value};
      case Primitive::ballot: return {warp_.ballot(Bit(at.operand(0))).value};
      case Primitive::unballot: return {warp_.unballot(U64(at.operand(0))).value};
      case Primitive::any: return {warp_.any(Bit(at.operand(0))).value};
      case Primitive::read_lane: return {warp_.read_lane(U32(at.operand(0)), U32(at.operand(1))).value};
      case Primitive::permute: return {warp_.permute(U32(at.operand(0)), site.permutation).value};
      case Primitive::gather_lanes: return {warp_.gather_lanes(U32(at.operand(0)), U32(at.operand(1))).value};
      case Primitive::estimate: return {estimate(static_cast<Estimate>(site.index), at.operand(0))};
      case Primitive::window: {
        const Window window = memory_.window(U64(at.operand(0)));
        return {window.host.value, window.below.value, window.above.value};
      }
      case Primitive::access: return memory_.access(at.access(), likely_buffer(at.access()), site.pc);
      case Primitive::gws:
        warp_.call("gcn_gws", {workspace_, pc, U8(static_cast<uint8_t>(site.gws)).value, at.operand(0), at.operand(1)});
        return {Bit(false).value};
      case Primitive::clock: return {clock().value};
      case Primitive::poll: {
        const auto poll = [&](const char* name) {
          return [=, this] { return ir::Values{warp_.call(name, {workspace_, pc})}; };
        };
        return ir::choose(at.operand(0), poll("gcn_poll_idle"), poll("gcn_poll"));
      }
      default: return lower_statement(site), ir::Values{};
    }
  }

 private:
  void lower_statement(const Site& site) {
    const ir::Value pc = I32(site.pc).value;
    switch (site.primitive) {
      case Primitive::barrier: warp_.call("gcn_barrier", {pc}); break;
      case Primitive::trap: warp_.call("gcn_trap", {workspace_, pc, U8(static_cast<uint8_t>(site.trap)).value}); break;
      case Primitive::end:
        warp_.call("gcn_return_scratch", {workspace_, scratch_slots_.value});
        warp_.call("gcn_end", {workspace_});
        break;
      case Primitive::sleep: warp_.ptx(builder_.getVoidTy(), "nanosleep.u32 32;", ""); break;
      case Primitive::release:
      case Primitive::acquire: warp_.ptx(builder_.getVoidTy(), "fence.acq_rel.gpu;", "~{memory}"); break;
      default: break;
    }
  }

  template <class V>
  V parameter(size_t offset) {
    llvm::Value* at = builder_.CreateConstGEP1_64(builder_.getInt8Ty(), builder_.function.getArg(0), offset);
    return V(builder_.CreateLoad(builder_.type(type_of<typename V::Scalar>()), at));
  }

  /// Emits what comes before the kernel, and returns the workspace.
  llvm::Value* begin(const Source& source) {
    const unsigned waves = detail::waves_in(source.shape.group);
    builder_.SetInsertPoint(builder_.function.getEntryBlock().begin());
    // The shuffle shows ptxas that this is the same in every thread, and with it all the branches that depend on it.
    const U32 warp = warp_.special_register(llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x) / warp_size;
    if (waves > 1) wave_in_group_ = warp_.shuffle(warp, 0) & (max_group_size / wave_size - 1);
    llvm::Value* workspace =
        builder_.CreateIntToPtr(parameter<U64>(offsetof(Parameters, workspace)).value, builder_.getPtrTy());
    warp_.call("gcn_begin", {workspace});
    if (isa::rsrc2::enable_private_segment.get(source.program.rsrc2) != 0) {
      scratch_slots_ = parameter<U32>(offsetof(Parameters, scratch_slots));
      const U32 slot = warp_.shuffle(U32(warp_.call("gcn_take_scratch", {workspace, scratch_slots_.value})), 0);
      scratch_offset_ = (slot * waves + wave_in_group_) * parameter<U32>(offsetof(Parameters, scratch_bytes_per_wave));
    }
    return workspace;
  }

  /// The quotient and the remainder.
  std::pair<U32, U32> divide(U32 number, size_t divisor) {
    const U64 reciprocal = parameter<U64>(divisor + offsetof(Divisor, reciprocal));
    const U64 next = to<U64>(number + 1);
    const U32 quotient = high(next * to<U64>(high(reciprocal)) + to<U64>(high(next * to<U64>(low(reciprocal)))));
    return {quotient, number - quotient * parameter<U32>(divisor + offsetof(Divisor, value))};
  }

  U32 group_id(unsigned axis) {
    const auto [row, x] =
        divide(warp_.special_register(llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_x), offsetof(Parameters, columns));
    const auto [z, y] = divide(row, offsetof(Parameters, rows));
    return axis == 0 ? x : axis == 1 ? y : z;
  }

  U32 input(Input input, unsigned index) {
    switch (input) {
      case Input::user_sgpr: return parameter<U32>(offsetof(Parameters, user_sgprs) + 4 * index);
      case Input::argument: return parameter<U32>(offsetof(Parameters, arguments) + index);
      case Input::grid_size: return parameter<U32>(offsetof(Parameters, grid_size) + 4 * index);
      case Input::entry_address: return parameter<U32>(offsetof(Parameters, entry_address) + 4 * index);
      case Input::group_id: return group_id(index);
      case Input::wave_in_group: return wave_in_group_;
      case Input::gds_address: return parameter<U32>(offsetof(Parameters, gds_address) + 4 * index);
      case Input::scratch_offset: break;
    }
    return scratch_offset_;
  }

  ir::Value estimate(Estimate what, ir::Value real) {
    namespace id = llvm::Intrinsic;
    const bool single = real->getType()->getScalarType()->isFloatTy();
    const id::ID instruction = what == Estimate::reciprocal
                                   ? (single ? id::nvvm_rcp_approx_ftz_f : id::nvvm_rcp_approx_ftz_d)
                                   : (single ? id::nvvm_rsqrt_approx_ftz_f : id::nvvm_rsqrt_approx_ftz_d);
    return warp_.for_each_part(
        {real}, [&](const ir::Values& part) { return ir::Values{builder_.CreateIntrinsic(instruction, part)}; })[0];
  }

  std::optional<U64> likely_buffer(const Access& access) {
    const auto offset = optimises_ ? origin_of(access, source_, primitives_) : std::nullopt;
    if (!offset) return {};
    const U32 low = input(Input::argument, *offset);
    return join(source_.shape.buffers_repeat ? low : low & ~0xffU, input(Input::argument, *offset + 4));
  }

  U64 clock() {
    const U64 cycles(builder_.CreateIntrinsic(llvm::Intrinsic::nvvm_read_ptx_sreg_clock64, {}));
    return join(warp_.shuffle(low(cycles), 0), warp_.shuffle(high(cycles), 0));
  }

  const Source& source_;
  bool optimises_;
  const Primitives& primitives_;
  Builder& builder_ = Builder::current();
  Warp warp_;
  U32 wave_in_group_ = 0;
  U32 scratch_slots_ = 0;
  U32 scratch_offset_ = 0;
  llvm::Value* workspace_;
  MemoryLowering memory_;
};

std::shared_ptr<llvm::TargetMachine> nvptx_machine() {
  static std::once_flag initialised;
  std::call_once(initialised, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
  });
  return make_target_machine("nvptx64-nvidia-cuda", "sm_" + std::to_string(oldest_compute_capability), "+ptx63");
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
  constexpr unsigned registers_an_sm = 65536;
  constexpr unsigned spare_registers = 32;
  const unsigned vgprs =
      (isa::rsrc1::granulated_vgpr_count.get(source.program.rsrc1) + 1) * source.program.processor->vgpr_granule();
  const unsigned registers = std::max(lanes_a_thread * vgprs + spare_registers, 64U);
  function->addFnAttr("nvvm.minctasm", std::to_string(std::clamp(registers_an_sm / (threads * registers), 1U, 16U)));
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

/// Where denormals are flushed, LLVM negates with an XOR, which ptxas cannot fold into the arithmetic that follows.
void keep_sign_modifiers(llvm::Function& function) {
  const auto is_arithmetic = [](const llvm::User* user) {
    return llvm::isa<llvm::BinaryOperator, llvm::IntrinsicInst>(user);
  };
  auto* type = llvm::FunctionType::get(llvm::Type::getFloatTy(function.getContext()),
                                       {llvm::Type::getFloatTy(function.getContext())}, false);
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (instruction.getOpcode() != llvm::Instruction::FNeg || !instruction.getType()->isFloatTy() ||
        !llvm::all_of(instruction.users(), is_arithmetic))
      continue;
    llvm::IRBuilder<> builder(&instruction);
    instruction.replaceAllUsesWith(
        builder.CreateCall(llvm::InlineAsm::get(type, "neg.f32 $0, $1;", "=f,f", false), instruction.getOperand(0)));
    instruction.eraseFromParent();
  }
}

/// LLVM finds that some conditions never hold, but does not know what that means for a vote on them.
void fold_votes(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* vote = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (vote == nullptr || vote->getIntrinsicID() != llvm::Intrinsic::nvvm_vote_any_sync ||
        !ir::known(vote->getArgOperand(1)))
      continue;
    vote->replaceAllUsesWith(vote->getArgOperand(1));
    vote->eraseFromParent();
  }
}

bool uses_gws(const isa::Instruction& instruction) { return instruction.name().starts_with("ds_gws_"); }

bool shifts_by_one_lane(const isa::Instruction& instruction) {
  return instruction.dpp.present && instruction.dpp.control >= 0x130 && instruction.dpp.control < 0x140;
}

}  // namespace

std::string generate_ptx(const Source& source) {
  const auto machine = nvptx_machine();
  if (!source.is_worth_optimising()) machine->setOptLevel(llvm::CodeGenOptLevel::None);
  llvm::LLVMContext context;
  const auto library =
      llvm::cantFail(llvm::parseBitcodeFile(llvm::MemoryBufferRef(gcnkit_cuda_library, "library"), context));
  set_target(*library, *machine);
  llvm::Function& function = declare_kernel(*library, source);

  Translation translation(source, function, lanes_a_thread, FlushSwitch::f32_and_f16, poll_policy, *machine);
  Lowering lowering(source, translation.primitives,
                    source.any_instruction(shifts_by_one_lane) ? Layout::neighbours : Layout::halves);
  translation.lower([&](const Placeholder& at) { return lowering.lower(at); });
  close_library(*library, translation.may_spin || source.any_instruction(uses_gws));
  translation.optimise(
      "always-inline,globaldce,function(sroa,instsimplify,scalarizer,sccp,adce,simplifycfg,early-cse,"
      "instcombine<no-verify-fixpoint>)");
  fold_votes(function);
  translation.optimise("function(simplifycfg,loop-mssa(licm),early-cse,simplifycfg,adce,sink),globaldce");
  keep_sign_modifiers(function);
  return translation.emit(true);
}

}  // namespace gcnkit::cuda
