#include "runtime/cuda/range_check.hpp"

#include <bit>

#include <llvm/IR/Module.h>

#include "runtime/cuda/codegen.hpp"

namespace gcnkit::cuda {
namespace {

using namespace lifter;

U64 widened(ir::Value offset) { return U64(ir::convert(ir::Convert::zext, offset, ir::Type::i64)); }

}  // namespace

Window window_around(U64 address) {
  Builder& builder = Builder::current();
  const U32 slot = min(high(address) >> (slot_bits - 32), slot_count - 1);
  const auto field = [&](size_t offset) {
    llvm::Value* table = builder.function.getParent()->getNamedGlobal(slot_table_name);
    llvm::Value* at = builder.CreateGEP(builder.getInt8Ty(), table, (slot * sizeof(Slot) + offset).value);
    llvm::LoadInst* load = builder.CreateLoad(builder.getInt64Ty(), at);
    load->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(builder.getContext(), {}));
    return U64(load);
  };
  const U64 offset = (address & ((uint64_t{1} << slot_bits) - 1)) - slot_lead;
  const U64 size = field(offsetof(Slot, size));
  return {field(offsetof(Slot, backing)) + offset, offset, size - offset};
}

void RangeCheck::report_wild(const Request& access, Bit wild) {
  const U64 address = access.base + access.displacement + widened(access.offset);
  const Warp::Pair<U64> addresses = warp_.split(U64(ir::spread(address.value)));
  const Warp::Pair<U32> ids = warp_.split(select(wild, warp_.lane_id(), wave_size));
  warp_.call("gcn_wild_address", {workspace_, I32(access.pc).value, U64(std::bit_cast<uint64_t>(access.kind)).value,
                                  ids[0].value, addresses[0].value, ids[1].value, addresses[1].value});
  warp_.builder.CreateUnreachable();
  warp_.builder.SetInsertPoint(warp_.builder.new_block());
}

void RangeCheck::check_mapped(const Request& access, const Window& window, Bit enabled, bool aligned) {
  const AccessKind kind = access.kind;
  const uint64_t mask = kind.address_mask();
  const U64 size = window.below + window.above;
  const U64 first = kind.wide ? window.below : window.below + access.displacement;
  const auto leave_if = [&](Bit wild) {
    ir::when((kind.scalar ? wild : warp_.any(wild)).value, [&] { report_wild(access, wild); }, ir::Odds::nearly_never);
  };
  if (!kind.bounded) {
    const U64 start = kind.wide ? first : first + widened(access.offset);
    return leave_if(enabled & (aligned ? (start | (kind.bytes - 1)) >= size
                                       : (start >= size) | ((start & mask) + (kind.bytes - 1) >= size)));
  }
  // A descriptor seldom changes, and nearly always lies within its buffer. That settles it ahead of any loop.
  const auto as_offset = [&](U64 place) { return low(as<U64>(min(max(as<I64>(place - first), 0), UINT32_MAX))); };
  const U32 lowest = as_offset(0);
  const U32 end = as_offset(size & mask);
  const auto check_lanes = [&] {
    const U32 last = kind.bytes - static_cast<uint32_t>(-mask);
    leave_if(enabled & (U32(access.offset) - lowest >= intrinsic<ir::Function::usub_sat>(end - lowest, last)));
  };
  const bool ends_by_limit = kind.aligned || kind.atomic();
  ir::when((ends_by_limit ? (lowest != 0) | (end < access.limit) : Bit(true)).value, check_lanes,
           ir::Odds::nearly_never);
}

U64 RangeCheck::look_up(const Request& access, Bit enabled, bool aligned) {
  if (!access.kind.wide) {
    check_mapped(access, *access.window, enabled, aligned);
    return access.window->host + access.displacement + widened(access.offset);
  }
  const ir::Values found =
      warp_.for_each_part({(U64(access.offset) + access.displacement).value},
                          [](const ir::Values& part) { return window_around(U64(part[0])).values(); });
  check_mapped(access, {U64(found[0]), U64(found[1]), U64(found[2])}, enabled, aligned);
  return U64(found[0]);
}

U64 RangeCheck::translate(const Request& access, Bit enabled, bool aligned) {
  if (!access.likely_buffer) return look_up(access, enabled, aligned);
  const Window buffer = window_around(*access.likely_buffer);
  const U64 room = select(buffer.below < buffer.below + buffer.above, buffer.above, 0);
  const U64 distance = access.base + widened(access.offset) - *access.likely_buffer + access.displacement;
  const Bit outside = enabled & (distance >= intrinsic<ir::Function::usub_sat>(room, access.kind.bytes - 1));
  return branch(
      access.kind.scalar ? outside : warp_.any(outside), [&] { return look_up(access, enabled, aligned); },
      [&] { return buffer.host + distance; }, ir::Odds::nearly_never);
}

}  // namespace gcnkit::cuda
