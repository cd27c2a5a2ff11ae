// Turns the lifter's primitives into the operations of a warp.
#include <bit>

#include <llvm/IR/IntrinsicsNVPTX.h>

#include "asm/isa/descriptor.hpp"
#include "emulator/cuda/memory_lowering.hpp"
#include "emulator/cuda/parameters.hpp"
#include "emulator/cuda/passes.hpp"
#include "emulator/lifter/provenance.hpp"

namespace gcnkit::cuda {
namespace {

using namespace lifter;

class WarpLowering {
 public:
  WarpLowering(const Source& source, const Primitives& primitives, LaneLayout layout)
      : source_(source),
        provenance_(source, primitives, Provenance::Goal::likely),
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
      case Primitive::window: return window_around(U64(at.operand(0))).values();
      case Primitive::access: return memory_.access({at.access(), site.pc, likely_buffer(at)});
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

  template <class V>
  V parameter(size_t offset) {
    // At the entry, two loads of one parameter become one, whatever the kernel does between their uses.
    llvm::IRBuilder<> entry(&builder_.function.getEntryBlock(), builder_.function.getEntryBlock().begin());
    llvm::Value* at = entry.CreateConstGEP1_64(entry.getInt8Ty(), builder_.function.getArg(0), offset);
    return V(entry.CreateLoad(builder_.type(type_of<typename V::Scalar>()), at));
  }

  /// Emits what comes before the kernel, and returns the workspace.
  llvm::Value* begin(const Source& source) {
    const unsigned waves = detail::waves_in(source.shape.group);
    builder_.SetInsertPoint(builder_.function.getEntryBlock().begin());
    // The shuffle shows ptxas that this is the same in every thread, and with it all the branches that depend on it.
    const U32 warp = warp_.special_register(llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x) / warp_size;
    if (waves > 1) wave_in_group_ = warp_.shuffle(warp, 0) & (detail::most_waves_in_group - 1);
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
      case Input::die:
        return warp_.special_register(llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_x) % source_.program.processor->dies;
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

  /// The buffer of the one pointer argument that an access seems to start from.
  std::optional<LikelyBuffer> likely_buffer(const Placeholder& access) {
    const Buffers buffers = provenance_.of(access);
    if (!source_.worth_optimising || access.site.access.bounded || !std::has_single_bit(buffers)) return {};
    const std::vector<uint32_t> offsets = pointer_offsets(*source_.program.kernel);
    const size_t index = std::countr_zero(buffers);
    if (index >= offsets.size()) return {};
    const size_t pointee = offsetof(Parameters, pointees) + index * sizeof(Pointee);
    const U32 low = input(Input::argument, offsets[index]);
    return LikelyBuffer{
        join(source_.shape.buffers_repeat ? low : low & -buffer_alignment, input(Input::argument, offsets[index] + 4)),
        parameter<U64>(pointee + offsetof(Pointee, backing)), parameter<U32>(pointee + offsetof(Pointee, bytes))};
  }

  U64 clock() {
    const U64 cycles(builder_.CreateIntrinsic(llvm::Intrinsic::nvvm_read_ptx_sreg_clock64, {}));
    return join(warp_.shuffle(low(cycles), 0), warp_.shuffle(high(cycles), 0));
  }

  const Source& source_;
  const Provenance provenance_;
  Builder& builder_ = Builder::current();
  Warp warp_;
  U32 wave_in_group_ = 0;
  U32 scratch_slots_ = 0;
  U32 scratch_offset_ = 0;
  llvm::Value* workspace_;
  WarpMemoryLowering memory_;
};

}  // namespace

void lower_primitives(Translation& translation, const Source& source) {
  WarpLowering lowering(source, translation.primitives, lane_layout_of(source));
  replace_primitives(translation.primitives, [&](const Placeholder& at) { return lowering.lower(at); });
}

}  // namespace gcnkit::cuda
