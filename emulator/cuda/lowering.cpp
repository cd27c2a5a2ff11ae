// Turns the lifter's primitives into the operations of a warp.
#include <bit>

#include <llvm/IR/IntrinsicsNVPTX.h>

#include "asm/isa/descriptor.hpp"
#include "emulator/cuda/memory_lowering.hpp"
#include "emulator/cuda/parameters.hpp"
#include "emulator/cuda/passes.hpp"

namespace gcnkit::cuda {
namespace {

using namespace lifter;

class WarpLowering {
 public:
  WarpLowering(const Source& source, const Primitives& primitives, LaneLayout layout)
      : source_(source), warp_(layout), workspace_(begin(source)), memory_(warp_, source, primitives, workspace_) {}

  /// Later ones come first, as in lifter::replace_primitives().
  void lower_accesses(const Primitives& primitives) {
    std::vector<Placeholder> batch;
    const std::vector<Placeholder> calls = Placeholder::all(builder_.function, primitives);
    for (const Placeholder& call : llvm::reverse(calls)) {
      if (call.site.primitive != Primitive::access) continue;
      if (!batch.empty() && !joins(call, batch)) memory_.lower(std::exchange(batch, {}));
      batch.insert(batch.begin(), call);
    }
    if (!batch.empty()) memory_.lower(batch);
  }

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
      case Primitive::window: return window_around(U64(at.operand(0))).values();
      case Primitive::gws:
        warp_.call("gcn_gws", {workspace_, pc, U8(static_cast<uint8_t>(site.gws)).value, at.operand(0), at.operand(1)});
        return {Bit(false).value};
      case Primitive::clock: return {clock().value};
      case Primitive::poll:
        return ir::choose(
            at.operand(0), [&] { return ir::Values{warp_.call("gcn_poll_idle", {workspace_, pc})}; },
            [&] { return ir::Values{poll(pc)}; });
      default: lower_statement(site); return {};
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

  /// Whether the access comes just before the batch, which does not need its result.
  static bool joins(const Placeholder& access, const std::vector<Placeholder>& batch) {
    const auto needs_it = [&](const Placeholder& later) { return llvm::is_contained(later.call->args(), access.call); };
    return access.call->getNextNode() == batch[0].call && access.site.access.space == batch[0].site.access.space &&
           llvm::none_of(batch, needs_it);
  }

  /// All loops share the block that stops a wave, since ptxas takes quadratic time in the number of such blocks.
  ir::Value poll(ir::Value pc) {
    if (stopped_at_ == nullptr) {
      const llvm::IRBuilderBase::InsertPointGuard guard(builder_);
      builder_.SetInsertPoint(builder_.new_block());
      stopped_at_ = builder_.CreatePHI(pc->getType(), 1);
      warp_.call("gcn_stop", {workspace_, stopped_at_});
      builder_.CreateUnreachable();
    }
    llvm::BasicBlock* going_on = builder_.new_block();
    builder_.CreateCondBr(warp_.call("gcn_is_told_to_stop", {workspace_}), stopped_at_->getParent(), going_on);
    stopped_at_->addIncoming(pc, builder_.GetInsertBlock());
    builder_.SetInsertPoint(going_on);
    return warp_.call("gcn_poll", {});
  }

  /// Emits what comes before the kernel, and returns the workspace.
  llvm::Value* begin(const Source& source) {
    const unsigned waves = detail::waves_in(source.shape.group);
    llvm::Instruction* first = &builder_.function.getEntryBlock().front();
    insert_before(first, [&] { group_id_ = group_ids(); });
    builder_.SetInsertPoint(first);
    // The shuffle shows ptxas that this is the same in every thread, and with it all the branches that depend on it.
    const U32 warp = warp_.special_register(llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x) / warp_size;
    if (waves > 1) wave_in_group_ = warp_.shuffle(warp, 0) & (std::bit_ceil(waves) - 1);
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

  /// A grid that is too high or too deep for CUDA is launched as one row, and only that one needs divisions.
  ir::Values group_ids() {
    namespace id = llvm::Intrinsic;
    const U32 first = warp_.special_register(id::nvvm_read_ptx_sreg_ctaid_x);
    const auto divided = [&] {
      const auto [row, x] = divide(first, offsetof(Parameters, columns));
      const auto [z, y] = divide(row, offsetof(Parameters, rows));
      return ir::Values{x.value, y.value, z.value};
    };
    const auto as_they_are = [&] {
      return ir::Values{first.value, warp_.special_register(id::nvvm_read_ptx_sreg_ctaid_y).value,
                        warp_.special_register(id::nvvm_read_ptx_sreg_ctaid_z).value};
    };
    return ir::choose((parameter<U32>(offsetof(Parameters, columns) + offsetof(Divisor, value)) != 0).value, divided,
                      as_they_are, ir::Odds::nearly_never);
  }

  U32 input(Input input, unsigned index) {
    switch (input) {
      case Input::user_sgpr: return parameter<U32>(offsetof(Parameters, user_sgprs) + 4 * index);
      case Input::argument: return parameter<U32>(offsetof(Parameters, arguments) + index);
      case Input::grid_size: return parameter<U32>(offsetof(Parameters, grid_size) + 4 * index);
      case Input::entry_address: return parameter<U32>(offsetof(Parameters, entry_address) + 4 * index);
      case Input::group_id: return U32(group_id_[index]);
      case Input::wave_in_group: return wave_in_group_;
      case Input::die: return U32(warp_.call("gcn_group_number", {})) % source_.program.processor->dies;
      case Input::gds_address: return parameter<U32>(offsetof(Parameters, gds_address) + 4 * index);
      case Input::scratch_address: return parameter<U32>(offsetof(Parameters, scratch_address) + 4 * index);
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

  U64 clock() {
    const U64 cycles(builder_.CreateIntrinsic(llvm::Intrinsic::nvvm_read_ptx_sreg_clock64, {}));
    return join(warp_.shuffle(low(cycles), 0), warp_.shuffle(high(cycles), 0));
  }

  const Source& source_;
  Builder& builder_ = Builder::current();
  Warp warp_;
  llvm::PHINode* stopped_at_ = nullptr;
  ir::Values group_id_;
  U32 wave_in_group_ = 0;
  U32 scratch_slots_ = 0;
  U32 scratch_offset_ = 0;
  llvm::Value* workspace_;
  WarpMemoryLowering memory_;
};

/// The library asks this for the lanes of a thread, when it reports a fault.
void define_lane_function(LaneLayout layout) {
  llvm::Function& function = *Builder::current().function.getParent()->getFunction("gcn_lane");
  Builder builder(function, lanes_per_thread);
  builder.SetInsertPoint(builder.new_block());
  Warp warp(layout);
  const Warp::Pair<U32> lanes = warp.split(warp.lane_id());
  builder.CreateRet(select(U32(function.getArg(0)) != 0, lanes[1], lanes[0]).value);
}

}  // namespace

void lower_primitives(Translation& translation, const Source& source) {
  const LaneLayout layout = lane_layout_of(source);
  define_lane_function(layout);
  WarpLowering lowering(source, translation.primitives, layout);
  lowering.lower_accesses(translation.primitives);
  replace_primitives(translation.primitives, [&](const Placeholder& at) { return lowering.lower(at); });
}

}  // namespace gcnkit::cuda
