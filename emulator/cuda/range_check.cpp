#include "emulator/cuda/range_check.hpp"

#include <bit>

#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

#include "emulator/cuda/codegen.hpp"
#include "emulator/cuda/parameters.hpp"
#include "emulator/cuda/passes.hpp"

namespace gcnkit::cuda {
namespace {

using namespace lifter;

U64 widened(ir::Value offset) { return U64(ir::convert(ir::Convert::zext, offset, ir::Type::i64)); }

constexpr const char* buffer_test_name = "gcn_may_be_outside";

ir::Values call_buffer_test(const ir::Values& distance_and_places) {
  Builder& builder = Builder::current();
  llvm::FunctionCallee test = builder.function.getParent()->getOrInsertFunction(
      buffer_test_name, builder.getInt1Ty(), builder.getInt64Ty(), builder.getInt32Ty());
  make_pure(*llvm::cast<llvm::Function>(test.getCallee()));
  return {builder.CreateCall(test, distance_and_places)};
}

/// The result is true at least where the distance is not below `places`, which is at most Pointee::most_bytes.
Bit may_be_outside(ir::Value distance, U32 places) {
  using namespace llvm::PatternMatch;
  ir::Value index = distance;
  ir::Value inner = nullptr;
  uint64_t added = 0;
  uint64_t shift = 0;
  if (uint64_t constant = 0; match(index, m_AddLike(m_Value(inner), m_ConstantInt(constant)))) {
    std::tie(index, added) = std::pair(inner, constant);
  }
  if (uint64_t constant = 0; match(index, m_Shl(m_Value(inner), m_ConstantInt(constant)))) {
    std::tie(index, shift) = std::pair(inner, constant);
  }
  const auto displacement = static_cast<int64_t>(added);
  const bool is_small = shift < 16 && added + Pointee::most_displacement < uint64_t{2} * Pointee::most_displacement;
  if (!is_small || !match(index, m_ZExtOrSExt(m_Value(inner))) || !inner->getType()->isIntegerTy(32)) {
    return (high(U64(distance)) != 0) | (low(U64(distance)) >= places);
  }
  const uint32_t unit = 1U << shift;
  const U32 units =
      (intrinsic<ir::Function::usub_sat>(places, displacement >= 0 ? added : added % unit) + (unit - 1)) >> shift;
  return (displacement >= 0 ? U32(inner) : U32(inner) + (displacement >> shift)) >= units;
}

}  // namespace

Window window_around(U64 address) {
  Builder& builder = Builder::current();
  const U32 slot = min(high(address) >> (slot_bits - 32), slot_count - 1);
  const auto field = [&](size_t offset) {
    llvm::Value* table = builder.function.getParent()->getNamedGlobal(slot_table_name);
    llvm::Value* at = builder.CreateGEP(builder.getInt8Ty(), table, (slot * sizeof(BufferSlot) + offset).value);
    return U64(builder.load_constant(builder.getInt64Ty(), at));
  };
  const U64 offset = (address & ((uint64_t{1} << slot_bits) - 1)) - slot_lead;
  const U64 size = field(offsetof(BufferSlot, size));
  return {field(offsetof(BufferSlot, backing)) + offset, offset, size - offset};
}

void RangeCheck::report_wild(const AccessSite& access, Bit wild) {
  const U64 address = access.base + access.displacement + widened(access.offset);
  const Warp::Pair<U64> addresses = warp_.split(U64(ir::spread(address.value)));
  const Warp::Pair<U32> ids = warp_.split(select(wild, warp_.lane_id(), wave_size));
  warp_.call("gcn_wild_address", {workspace_, I32(access.pc).value, U64(std::bit_cast<uint64_t>(access.kind)).value,
                                  ids[0].value, addresses[0].value, ids[1].value, addresses[1].value});
  warp_.builder.CreateUnreachable();
  warp_.builder.SetInsertPoint(warp_.builder.new_block());
}

void RangeCheck::check_mapped(const AccessSite& access, const Window& window, Bit enabled, bool aligned) {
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
  ir::when(((lowest != 0) | (end < access.limit)).value, check_lanes, ir::Odds::nearly_never);
}

U64 RangeCheck::look_up(const AccessSite& access, Bit enabled, bool aligned) {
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

U64 RangeCheck::translate(const AccessSite& access, Bit enabled, bool aligned) {
  if (!access.likely_buffer) return look_up(access, enabled, aligned);
  const LikelyBuffer& buffer = *access.likely_buffer;
  const U64 distance = access.base + widened(access.offset) - buffer.address + access.displacement;
  const U32 places = intrinsic<ir::Function::usub_sat>(buffer.bytes, access.kind.bytes - 1);
  const Bit outside = enabled & Bit(warp_.for_each_part({distance.value, places.value}, call_buffer_test)[0]);
  return branch(
      access.kind.scalar ? outside : warp_.any(outside), [&] { return look_up(access, enabled, aligned); },
      [&] { return buffer.backing + distance; }, ir::Odds::nearly_never);
}

void expand_buffer_tests() {
  Builder& builder = Builder::current();
  llvm::Function* test = builder.function.getParent()->getFunction(buffer_test_name);
  if (test == nullptr) return;
  for (llvm::User* user : llvm::make_early_inc_range(test->users())) {
    auto* call = llvm::cast<llvm::CallInst>(user);
    builder.SetInsertPoint(call);
    call->replaceAllUsesWith(may_be_outside(call->getArgOperand(0), U32(call->getArgOperand(1))).value);
    call->eraseFromParent();
  }
}

}  // namespace gcnkit::cuda
