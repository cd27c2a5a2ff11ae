// Turns the lifter's primitives into vector code for the host.
#include <algorithm>
#include <bit>

#include <llvm/IR/InstIterator.h>

#include "emulator/cpu/memory_lowering.hpp"
#include "emulator/cpu/passes.hpp"
#include "emulator/lifter/rows/real.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

class HostLowering : Emitter {
 public:
  HostLowering(const Primitives& primitives, const Source& source, FloatMode mode, VectorFeatures vectors, I32 (*pc)())
      : memory_(source, vectors), handled_pc_(pc), host_flushes_(mode.device_flushes_f32) {
    if (pc == nullptr) memory_.plan(primitives);
  }

  ir::Values lower(const Placeholder& at) {
    const Site& site = at.site;
    const ir::Value pc = pc_of(site).value;
    switch (site.primitive) {
      case Primitive::input: return {input(site.input, site.index)};
      case Primitive::ballot: return {ballot(Bit(at.operand(0))).value};
      case Primitive::unballot: return {builder.CreateBitCast(at.operand(0), builder.type(ir::Type::i1, true))};
      case Primitive::any: return {builder.CreateOrReduce(at.operand(0))};
      case Primitive::read_lane: return {read_lane(at.operand(0), at.operand(1))};
      case Primitive::permute: return {builder.CreateShuffleVector(at.operand(0), permutation_mask(site.permutation))};
      case Primitive::gather_lanes: return {gather_lanes(at.operand(0), at.operand(1))};
      case Primitive::estimate: return {estimate(static_cast<Estimate>(site.index), at.operand(0))};
      case Primitive::real_part:
        return {avx512_real_part(static_cast<RealPart>(site.index), at.operand(0), at.call->args().end()[-1])};
      case Primitive::window: return (handled_pc_ != nullptr ? Window{} : memory_.window(at)).values();
      case Primitive::access:
        return handled_pc_ != nullptr ? memory_.call_general(at.access(), I32(pc)) : memory_.access(at);
      case Primitive::gws: {
        const ir::Value operation = U32(static_cast<uint32_t>(site.gws)).value;
        return {builder.CreateIsNotNull(
            call(offsetof(Callbacks, gws), builder.getInt32Ty(), {pc, operation, at.operand(0), at.operand(1)}))};
      }
      case Primitive::clock: return {call(offsetof(Callbacks, clock), builder.getInt64Ty(), {})};
      case Primitive::poll:
        return {call_seldom(offsetof(Callbacks, poll), builder.getInt32Ty(), {pc, to<U32>(Bit(at.operand(0))).value})};
      default: lower_statement(at); return {};
    }
  }

 private:
  I32 pc_of(const Site& site) const { return handled_pc_ != nullptr ? handled_pc_() : site.pc; }

  void lower_statement(const Placeholder& at) {
    const Site& site = at.site;
    const ir::Value pc = pc_of(site).value;
    llvm::Type* nothing = builder.getVoidTy();
    switch (site.primitive) {
      case Primitive::remark:
        call(offsetof(Callbacks, remark), nothing,
             {U32(std::bit_cast<uint32_t>(site.remark)).value, at.operand(0), at.operand(1)});
        break;
      case Primitive::barrier: call(offsetof(Callbacks, barrier), nothing, {pc}); break;
      case Primitive::pace: call(offsetof(Callbacks, pace), nothing, {pc}); break;
      case Primitive::trap:
        call(offsetof(Callbacks, trap), nothing, {pc, U32(static_cast<uint32_t>(site.trap)).value});
        break;
      case Primitive::release:  // x86 reorders only a store with a later load, as an atomic that changes nothing is.
        builder.CreateFence(site.access.coherent ? llvm::AtomicOrdering::SequentiallyConsistent
                                                 : llvm::AtomicOrdering::Release);
        break;
      case Primitive::acquire: builder.CreateFence(llvm::AtomicOrdering::Acquire); break;
      default: break;
    }
  }

  ir::Value input(Input input, unsigned index) {
    const auto constant = [&](size_t offset) {
      return builder.load_constant(builder.getInt32Ty(), field(offset + 4 * index));
    };
    switch (input) {
      case Input::user_sgpr: return constant(offsetof(WorkerContext, user_sgprs));
      case Input::grid_size: return constant(offsetof(WorkerContext, grid_size));
      case Input::entry_address: return constant(offsetof(WorkerContext, entry_address));
      case Input::gds_address: return constant(offsetof(WorkerContext, gds_address));
      case Input::scratch_address: return constant(offsetof(WorkerContext, scratch_address));
      case Input::group_id: return load_at_start<U32>(offsetof(WorkerContext, group_id) + 4 * index).value;
      case Input::wave_in_group: return load_at_start<U32>(offsetof(WorkerContext, wave_in_group)).value;
      case Input::die: return load_at_start<U32>(offsetof(WorkerContext, die)).value;
      case Input::scratch_offset: return load_at_start<U32>(offsetof(WorkerContext, scratch_offset)).value;
      case Input::argument: break;
    }
    llvm::Value* arguments = builder.load_constant(builder.getPtrTy(), field(offsetof(WorkerContext, arguments)));
    return builder.load_constant(builder.getInt32Ty(),
                                 builder.CreateConstGEP1_64(builder.getInt8Ty(), arguments, index));
  }

  /// A division is quick enough. An fp32 root starts from x86's own estimate, which may have only 11 good bits.
  ir::Value estimate(Estimate what, ir::Value real) {
    if (real->getType()->getScalarType()->isDoubleTy()) {
      return (1 / (what == Estimate::reciprocal ? F64(real) : sqrt(F64(real)))).value;
    }
    const auto flush = [&](F32 x) {
      return host_flushes_ ? intrinsic<ir::Function::canonicalize>(x) : flush_denormal(x);
    };
    const F32 a = flush(F32(real));
    if (what == Estimate::reciprocal) return flush(1 / a).value;
    const F32 root = sqrt(a);
    const F32 rough = 1 / root;
    for (const F32 step : {root, rough}) {
      if (auto* instruction = llvm::dyn_cast<llvm::Instruction>(step.value)) {
        instruction->setHasAllowReciprocal(true);
        instruction->setHasApproxFunc(true);
      }
    }
    const F32 better = rough * fma(a * rough * -0.5F, rough, 1.5F);
    return select(is_nan(better), rough, better).value;
  }

  ir::Value read_lane(ir::Value lanes, ir::Value lane) {
    const auto form = memory_.form_of(lanes);
    const bool from_base = form && ir::known(form->guard.value) == 1 && (form->steps.uniform() || ir::known(lane) == 0);
    return from_base ? form->base : builder.CreateExtractElement(lanes, lane);
  }

  /// A lane whose result does not matter still gets a defined one, by the same rotation as its neighbours.
  static std::vector<int> permutation_mask(const Permutation& sources) {
    const auto* some = std::ranges::find_if(sources, [](int8_t source) { return source != no_lane; });
    const int rotation = some != sources.end() ? *some - static_cast<int>(some - sources.begin()) : 0;
    std::vector<int> mask;
    for (int lane = 0; lane < static_cast<int>(wave_size); ++lane) {
      mask.push_back(sources[lane] != no_lane ? sources[lane] : (lane + rotation) & static_cast<int>(wave_size - 1));
    }
    return mask;
  }

  ir::Value gather_lanes(ir::Value lanes, ir::Value sources) {
    if (llvm::isa<llvm::Constant>(sources)) return builder.CreateShuffleVector(lanes, lanes, sources);
    llvm::Value* table = field(offsetof(WorkerContext, data));
    builder.CreateAlignedStore(lanes, table, cache_line);
    return builder.CreateMaskedGather(lanes->getType(), builder.CreateGEP(builder.getInt32Ty(), table, sources),
                                      llvm::Align(4));
  }

  HostMemoryLowering memory_;
  I32 (*handled_pc_)();
  bool host_flushes_;
};

}  // namespace

void lower_primitives(const Primitives& primitives, const Source& source, FloatMode mode, VectorFeatures vectors,
                      I32 (*pc)()) {
  HostLowering lowering(primitives, source, mode, vectors, pc);
  replace_primitives(primitives, [&](const Placeholder& at) { return lowering.lower(at); });
}

// Instruction selection, scheduling and the splitting of live ranges are each quadratic in the length of a block.
void cut_long_blocks() {
  constexpr size_t piece = 500;
  for (llvm::BasicBlock* block : llvm::to_vector(llvm::make_pointer_range(Builder::current().function))) {
    std::vector<llvm::Instruction*> movable;  // from the last one back
    for (llvm::Instruction& instruction : llvm::reverse(*block)) {
      if (llvm::isa<llvm::PHINode, llvm::AllocaInst>(instruction)) break;
      movable.push_back(&instruction);
    }
    for (size_t cut = piece; cut + piece < movable.size(); cut += piece) {
      llvm::BlockAddress::get(block->splitBasicBlock(movable[cut]));  // LLVM merges no block that has an address.
    }
  }
}

void widen_masks() {
  Builder& builder = Builder::current();
  const auto is_mask = [&](llvm::Instruction* each) { return each->getType() == builder.type(ir::Type::i1, true); };
  auto masks = llvm::filter_to_vector(llvm::make_pointer_range(llvm::instructions(builder.function)), is_mask);
  llvm::Type* bytes = builder.type(ir::Type::i8, true);
  const auto widened = [&](llvm::Value* mask, llvm::BasicBlock* at_end_of) {
    builder.SetInsertPoint(at_end_of->getTerminator());
    return builder.CreateSExt(mask, bytes);
  };
  for (llvm::Instruction*& mask : masks) {
    auto* phi = llvm::dyn_cast<llvm::PHINode>(mask);
    if (phi == nullptr) continue;
    auto* wide = llvm::PHINode::Create(bytes, phi->getNumIncomingValues(), "", phi->getIterator());
    for (llvm::BasicBlock* from : phi->blocks()) {
      const bool is_repeated = llvm::is_contained(wide->blocks(), from);
      wide->addIncoming(
          is_repeated ? wide->getIncomingValueForBlock(from) : widened(phi->getIncomingValueForBlock(from), from),
          from);
    }
    builder.SetInsertPoint(phi->getParent()->getFirstInsertionPt());
    mask = llvm::cast<llvm::Instruction>(builder.CreateIsNeg(wide));
    phi->replaceAllUsesWith(mask);
    phi->eraseFromParent();
  }
  // LLVM repeats a comparison in each block that uses it, so only its operands pass between them.
  for (llvm::Instruction* mask : masks) {
    if (llvm::isa<llvm::CmpInst>(mask) || !mask->isUsedOutsideOfBlock(mask->getParent())) continue;
    mask->replaceUsesOutsideBlock(builder.CreateIsNeg(widened(mask, mask->getParent())), mask->getParent());
  }
}

}  // namespace gcnkit::cpu
