// LLVM cannot see into a primitive, so this pass folds them: a vote on a mask that is known or was just unpacked, a
// move between lanes of a value that is the same in all, and a load of an argument, which becomes an input that the
// device passes directly.
#include <bit>

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/PatternMatch.h>

#include "asm/isa/descriptor.hpp"
#include "emulator/lifter/passes/passes.hpp"
#include "runtime/core/abi.hpp"
#include "runtime/core/backend.hpp"

namespace gcnkit::lifter {
namespace {

namespace pm = llvm::PatternMatch;

using Folded = std::optional<ir::Values>;

class Folder {
 public:
  Folder(const Source& source, Primitives& primitives)
      : kernel_(source.program.kernel), source_(source), primitives_(primitives) {}

  Folded fold(const Placeholder& call) {
    switch (call.site.primitive) {
      case Primitive::ballot:
      case Primitive::any: return fold_vote(call);
      case Primitive::unballot: return fold_unballot(call);
      case Primitive::read_lane:
        if (ir::Value uniform = llvm::getSplatValue(call.operand(0))) return ir::Values{uniform};
        return {};
      case Primitive::permute:
      case Primitive::gather_lanes:
        return llvm::getSplatValue(call.operand(0)) != nullptr ? Folded(ir::Values{call.operand(0)}) : Folded();
      case Primitive::lane_id: return drop_masks_of_lane(*call.call);
      case Primitive::input: return fold_user_sgpr(call.site);
      case Primitive::access: return fold_argument_load(call.access());
      default: return {};
    }
  }

 private:
  /// The operand of `value`, if that is the given primitive.
  ir::Value operand_of(ir::Value value, Primitive primitive) const {
    const auto call = Placeholder::match(value, primitives_, primitive);
    return call ? call->operand(0) : nullptr;
  }

  /// The swizzle of scratch takes the lane modulo 64, and LLVM does not know that this changes nothing.
  static Folded drop_masks_of_lane(llvm::CallInst& lane) {
    for (llvm::User* user : llvm::to_vector(lane.users())) {
      if (pm::match(user, pm::m_And(pm::m_Specific(&lane), pm::m_SpecificInt(wave_size - 1)))) {
        user->replaceAllUsesWith(&lane);
      }
    }
    return {};
  }

  Folded fold_vote(const Placeholder& call) const {
    ir::Value bits = operand_of(call.operand(0), Primitive::unballot);
    if (ir::Value uniform = llvm::getSplatValue(call.operand(0))) bits = (-to<U64>(Bit(uniform))).value;
    if (bits == nullptr) return {};
    return ir::Values{call.site.primitive == Primitive::ballot ? bits : (U64(bits) != 0).value};
  }

  Folded fold_unballot(const Placeholder& call) const {
    if (ir::Value lanes = operand_of(call.operand(0), Primitive::ballot)) return ir::Values{lanes};
    const auto bits = ir::known(call.operand(0));
    if (bits != 0 && bits != ~uint64_t{0}) return {};
    return ir::Values{ir::spread(Bit(bits != 0).value)};
  }

  bool is_user_sgpr(ir::Value value, unsigned index) const {
    const auto call = Placeholder::match(value, primitives_);
    return call && call->site.is_input(Input::user_sgpr) && call->site.index == index;
  }

  /// How far the pointer lies into the kernarg segment, if that is known.
  std::optional<uint64_t> kernarg_offset(ir::Value pointer) const {
    const uint16_t properties = kernel_->descriptor.kernel_code_properties;
    const unsigned first = isa::first_register(properties, isa::UserSgpr::kernarg_segment_ptr);
    if (!isa::enabled(properties, isa::UserSgpr::kernarg_segment_ptr)) return {};
    if (const auto halves = ir::halves_of(pointer)) {
      const auto [low, high] = *halves;
      if (is_user_sgpr(low, first) && is_user_sgpr(high, first + 1)) return 0;
      pointer = ir::rejoin(low, high);
    }
    ir::Value before = nullptr;
    uint64_t added = 0;
    const auto start = pm::match(pointer, pm::m_Add(pm::m_Value(before), pm::m_ConstantInt(added)))
                           ? kernarg_offset(before)
                           : std::nullopt;
    return start ? std::optional(*start + added) : std::nullopt;
  }

  /// The masks change nothing, but tell LLVM and the devices how memory is aligned.
  U32 argument(uint32_t offset) const {
    const U32 word = primitives_.input(Input::argument, offset);
    for (const ArgumentInfo& each : kernel_->arguments) {
      if (each.offset == offset && each.kind == ArgumentInfo::Kind::dynamic_lds &&
          std::has_single_bit(each.pointee_align)) {
        return word & -each.pointee_align;
      }
      // A launch's global offsets have 32 bits.
      if (each.offset + 4 == offset && each.size == 8 && each.value_kind.starts_with("hidden_global_offset_")) return 0;
    }
    return !source_.shape.buffers_repeat && source_.has_pointer_at(offset) ? word & -detail::buffer_alignment : word;
  }

  /// The format and the swizzle of the scratch descriptor are the same in every launch. No buffer lies in the last
  /// 4 GiB, and saying so shows that a carry into the address leaves them alone.
  Folded fold_user_sgpr(const Site& site) const {
    if (kernel_ == nullptr || site.input != Input::user_sgpr) return {};
    if ((site.index == 1 || site.index == 3) && !kernel_->catalyst &&
        isa::enabled(kernel_->descriptor.kernel_code_properties, isa::UserSgpr::private_segment_buffer)) {
      detail::UserSgprValues values{};
      detail::describe_scratch(*source_.program.processor, {}, values);
      const U32 address = site.index == 1 ? min(primitives_.input(Input::scratch_address, 1), 0xfffe) : 0;
      return ir::Values{(address + values.private_segment_buffer[site.index]).value};
    }
    const detail::Preload preload(kernel_->descriptor);
    const unsigned dword = site.index - preload.first_sgpr;
    if (dword >= preload.dwords || preload.offset + 4 * dword >= inline_bytes()) return {};
    return ir::Values{argument(preload.offset + 4 * dword).value};
  }

  uint32_t inline_bytes() const { return std::min(detail::kernarg_segment_size(*kernel_), inline_argument_bytes); }

  Folded fold_argument_load(const Access& access) const {
    const AccessKind kind = access.kind;
    if (kernel_ == nullptr || !kind.scalar || kind.writes() || kind.bounded) return {};
    const auto moved = kernarg_offset(access.base.value);
    const auto displacement = ir::known(access.displacement.value);
    const auto offset = ir::known(access.offset);
    if (!moved || !displacement || !offset) return {};
    const uint64_t first = (*moved + *displacement + *offset) & ~uint64_t{3};
    if (first > inline_bytes() - kind.bytes) return {};
    ir::Values words;
    for (unsigned i = 0; i < kind.dwords(); ++i) words.push_back(argument(first + 4 * i).value);
    return words;
  }

  const KernelInfo* kernel_;
  const Source& source_;
  Primitives& primitives_;
};

}  // namespace

bool fold_primitives(const Source& source, Primitives& primitives) {
  Builder& builder = Builder::current();
  Folder folder(source, primitives);
  bool changed = false;
  for (const Placeholder& call : Placeholder::all(builder.function, primitives)) {
    builder.SetInsertPoint(call.call);
    if (const Folded results = folder.fold(call)) {
      call.replace_with(*results);
      changed = true;
    }
  }
  return changed;
}

}  // namespace gcnkit::lifter
