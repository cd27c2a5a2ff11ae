#include "emulator/cuda/range_check.hpp"

#include <bit>

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/Module.h>

#include "emulator/cuda/codegen.hpp"
#include "emulator/cuda/parameters.hpp"

namespace gcnkit::cuda {
namespace {

using namespace lifter;

constexpr uint32_t largest_factor = 256;

bool is_small(uint64_t displacement) {
  return displacement + Pointee::most_displacement <= uint64_t{2} * Pointee::most_displacement;
}

/// The one term of an address that is a scaled 32-bit index and nothing else.
const Term* only_index(const Address& address) {
  if (address.scalars.size() + (address.lanes ? 1 : 0) != 1 || address.constant != 0) return nullptr;
  const Term& term = address.lanes ? *address.lanes : address.scalars[0];
  const bool scales = std::has_single_bit(term.factor) && term.factor <= largest_factor;
  return scales && term.value->getType()->isIntOrIntVectorTy(32) ? &term : nullptr;
}

/// From the base.
U64 distance_of(const Access& access) { return access.displacement + Term{access.offset}.emit(); }

/// Ends the launch if an address is wild. The device library's gcn_leave_if_wild() describes the operands.
void leave_if_wild(const CheckedKernel& kernel, const AccessSite& access, U32 home, Warp::Pair<U64> addresses,
                   Warp::Pair<U32> bytes) {
  kernel.warp.call("gcn_leave_if_wild",
                   {kernel.workspace, I32(access.pc).value, U64(std::bit_cast<uint64_t>(access.kind)).value, home.value,
                    addresses[0].value, addresses[1].value, bytes[0].value, bytes[1].value});
}

void never_go_on() {
  Builder& builder = Builder::current();
  builder.CreateUnreachable();
  builder.SetInsertPoint(builder.new_block());
}

}  // namespace

U64 address_of(const Access& access) { return access.base + distance_of(access); }

Bit in_any_lane(Warp& warp, Bit lanes) { return ir::is_vector(lanes.value) ? warp.any(lanes) : lanes; }

Window window_around(U64 address) {
  Builder& builder = Builder::current();
  const U32 slot = min(high(address) >> (slot_bits - 32), slot_count - 1);
  const auto field = [&](size_t offset) {
    llvm::Value* table = builder.function.getParent()->getNamedGlobal(slot_table_name);
    llvm::Value* at = builder.CreateGEP(builder.getInt8Ty(), table, (slot * sizeof(BufferSlot) + offset).value);
    return U64(builder.load_constant(builder.getInt64Ty(), at));
  };
  const U64 backing = field(offsetof(BufferSlot, backing));
  const U64 offset = offset_in_buffer(address, backing);
  return {backing + offset, offset, field(offsetof(BufferSlot, size)) - offset};
}

RangeCheck::RangeCheck(const CheckedKernel& kernel, std::span<const AccessSite> batch, Guessing guessing)
    : kernel_(kernel), guessing_(guessing) {
  for (const AccessSite& access : batch) add(access);
  for (Cluster& cluster : clusters_) place(cluster);
  is_at_fault_unbounded_ = test(false);
  is_suspect_ = is_at_fault_unbounded_ | test(true);
}

RangeCheck::Cluster RangeCheck::alone(Member& member) const {
  const AccessSite& access = *member.access;
  int64_t& displacement = member.displacement;
  const Origins& origins = kernel_.origins;
  Cluster own{.first = &access, .common = Address::of(access, kernel_.congruence)};
  Address& common = own.common;
  const Origin origin =
      origins.of(access.base.value) + origins.of(access.displacement.value) + origins.of(access.offset);
  if (origin.kind == Origin::Kind::pointer) own.argument = origin.argument;
  if (!own.argument && guessing_ == Guessing::allowed && needs_lookup_by_lane(own) &&
      !kernel_.source.shape.buffers_repeat) {
    own.argument = origins.guess(access.offset);
    own.is_guess = own.argument.has_value();
  }
  const auto pointer = llvm::find_if(common.scalars, [&](const Term& term) {
    return term.factor == 1 && origins.as_argument(term.value) == own.argument;
  });
  own.is_relative = pointee_of(own) && pointer != common.scalars.end();
  if (own.is_relative) common.scalars.erase(pointer);

  const bool is_displaced = is_small(common.constant) && (common.constant & ~access.mask) == 0;
  own.lowest = displacement = static_cast<int64_t>(is_displaced ? std::exchange(common.constant, 0) : 0);
  own.by_index = own.is_relative && !kernel_.source.shape.has_large_buffer && !access.kind.bounded &&
                 ~access.mask == 0 && only_index(common) != nullptr;
  if (own.by_index) {
    Term& index = common.lanes ? *common.lanes : common.scalars[0];
    const auto factor = static_cast<int64_t>(index.factor);
    const auto [rest, added] =
        split_constant(index.value, kernel_.congruence, Pointee::most_displacement / largest_factor);
    index.value = rest;
    member.added = added;
    // An unsigned index of -1 is huge, and a displacement must not bring it round to 0.
    own.lowest = (added * factor + (index.is_signed ? displacement : std::min<int64_t>(displacement, 0))) & -factor;
    displacement += added * factor;
  }
  own.ends = {{access.enabled.value, displacement + access.kind.bytes}};
  return own;
}

// Under a narrower mask an access may only lengthen the span, or its lanes would answer for where the others start.
void RangeCheck::add(const AccessSite& access) {
  Member& member = members_.emplace_back(Member{&access});
  const Cluster own = alone(member);
  const SpanEnd end = own.ends[0];
  const auto fits = [&](const Cluster& other) {
    const auto shared = [](const Cluster& each) {
      return std::tie(each.common, each.argument, each.is_guess, each.is_relative, each.by_index, each.first->mask);
    };
    ir::Value lanes = other.ends[0].lanes;
    return !access.kind.bounded && !other.first->kind.bounded && shared(own) == shared(other) &&
           is_small(own.lowest - other.lowest) &&
           (end.lanes == lanes || (own.lowest >= other.lowest && ir::is_subset(end.lanes, lanes)));
  };
  member.cluster = llvm::find_if(clusters_, fits) - clusters_.begin();
  if (member.cluster == clusters_.size()) return clusters_.push_back(own);
  Cluster& cluster = clusters_[member.cluster];
  cluster.lowest = std::min(cluster.lowest, own.lowest);
  const auto same = llvm::find_if(cluster.ends, [&](const SpanEnd& each) { return each.lanes == end.lanes; });
  if (same == cluster.ends.end()) return cluster.ends.push_back(end);
  same->end = std::max(same->end, end.end);
}

/// A descriptor seldom changes, and mostly lies within its buffer, which settles all its lanes ahead of any loop. But
/// a constant limit tends to mean that the kernel wants none.
bool RangeCheck::trusts_descriptor(const AccessSite& access) const {
  return access.kind.bounded && (descriptors_fit_ || !ir::known(access.limit.value));
}

/// Where the cluster's Pointee lies in the Parameters.
std::optional<size_t> RangeCheck::pointee_of(const Cluster& cluster) const {
  if (!cluster.argument || kernel_.source.shape.buffers_repeat) return {};
  const std::vector<uint32_t> offsets = pointer_offsets(*kernel_.source.program.kernel);
  const auto found = llvm::find(offsets, *cluster.argument);
  if (found == offsets.end()) return {};
  return offsetof(Parameters, pointees) + (found - offsets.begin()) * sizeof(Pointee);
}

/// Of a cluster whose argument is not known. An index keeps to the buffer of the scalars that it is added to.
bool RangeCheck::needs_lookup_by_lane(const Cluster& cluster) const {
  const Address& common = cluster.common;
  const auto is_index = [&](const Term& term) { return kernel_.origins.of(term.value).kind == Origin::Kind::index; };
  return !cluster.first->window && common.lanes &&
         (!is_index(*common.lanes) || !is_small(common.lanes->factor) || llvm::all_of(common.scalars, is_index));
}

RangeCheck::Extent RangeCheck::buffer_of(const Cluster& cluster) const {
  const AccessSite& access = *cluster.first;
  const auto from = [](U64 address, const Window& window) {
    return Extent{address - window.below, window.host - window.below, window.below + window.above};
  };
  if (cluster.argument) {
    const U64 start = join(0, parameter<U32>(offsetof(Parameters, arguments) + *cluster.argument + 4));
    const auto pointee = pointee_of(cluster);
    if (!pointee) return from(start, window_around(start));
    const size_t bytes = *pointee + offsetof(Pointee, bytes);
    return {start, parameter<U64>(*pointee + offsetof(Pointee, backing)),
            kernel_.source.shape.has_large_buffer ? parameter<U64>(bytes) : to<U64>(parameter<U32>(bytes))};
  }
  if (access.window) return from(access.base, *access.window);
  const Address& common = cluster.common;
  const U64 address =
      common.emit_scalars() + common.constant + (needs_lookup_by_lane(cluster) ? common.lanes->emit() : 0);
  const ir::Values found = kernel_.warp.for_each_part(
      {address.value}, [](const ir::Values& part) { return window_around(U64(part[0])).values(); });
  return from(address, {U64(found[0]), U64(found[1]), U64(found[2])});
}

void RangeCheck::place(Cluster& cluster) const {
  const Address& common = cluster.common;
  cluster.buffer = buffer_of(cluster);
  if (cluster.by_index) {
    const Term& index = *only_index(common);
    cluster.position =
        (U32(index.value) + static_cast<uint32_t>(cluster.lowest / static_cast<int64_t>(index.factor))).value;
    return;
  }
  const U64 start = cluster.is_relative ? 0 : cluster.buffer.start;
  const U64 scalars = common.emit_scalars() + (common.constant + cluster.lowest);
  const U64 lanes = common.lanes ? common.lanes->emit() : 0;
  const U64 sum = (lanes + scalars) & cluster.first->mask;
  if (pointee_of(cluster)) {  // Its start has no low half.
    cluster.position = (cluster.is_relative ? sum : join(low(sum), high(sum) - high(start))).value;
  } else {
    cluster.position = (~cluster.first->mask != 0 ? sum - start : lanes + (scalars - start)).value;
  }
}

Bit RangeCheck::is_outside(const Cluster& cluster, int64_t end) const {
  const int64_t span = end - cluster.lowest;
  const U64 bytes = cluster.buffer.bytes;
  const auto places = [&](int64_t unit) {
    return as<U32>(max(as<I32>(low(bytes)) + static_cast<int32_t>(unit - span), 0));
  };
  if (cluster.by_index) {
    const uint64_t unit = only_index(cluster.common)->factor;
    return U32(cluster.position) >=
           (std::cmp_greater_equal(unit, span) ? low(bytes) + static_cast<uint32_t>(unit - span)
                                               : places(static_cast<int64_t>(unit))) >>
           std::countr_zero(unit);
  }
  const U64 position(cluster.position);
  if (has_small_buffer(cluster)) {
    return (end == cluster.ends[0].end ? high(position) != 0 : false) | (low(position) >= places(1));
  }
  return position >= intrinsic<ir::Function::usub_sat>(bytes, span - 1);
}

bool RangeCheck::has_small_buffer(const Cluster& cluster) const {
  return pointee_of(cluster) && !kernel_.source.shape.has_large_buffer;
}

/// The quick test of the accesses that have a limit, or of the others. Each mask is applied once.
Bit RangeCheck::test(bool bounded) const {
  llvm::MapVector<ir::Value, ir::Value> by_mask;
  Bit suspect = false;
  for (const Cluster& cluster : clusters_) {
    const AccessSite& access = *cluster.first;
    if (access.kind.bounded != bounded) continue;
    if (trusts_descriptor(access)) {
      if (descriptors_fit_) continue;
      const U64 size = access.window->below + access.window->above;
      const U64 first = (access.window->below + access.displacement) & access.mask;
      suspect = suspect | (first > size) | (size - first < to<U64>(access.limit) + ~access.mask);
      continue;
    }
    for (const auto& [lanes, end] : cluster.ends) {
      ir::Value& all = by_mask[lanes];
      all = (all != nullptr ? Bit(all) | is_outside(cluster, end) : is_outside(cluster, end)).value;
    }
  }
  for (const auto& [lanes, outside] : by_mask) suspect = suspect | (Bit(lanes) & Bit(outside));
  return suspect;
}

bool RangeCheck::is_exact() const {
  return llvm::none_of(members_, [&](const Member& each) {
    return trusts_descriptor(*each.access) || !ir::known(each.access->wanted.value);
  });
}

// Nothing comes back from this test, so LLVM drops those that repeat it, and ptxas gets long blocks.
void RangeCheck::leave_if_too_long() const {
  for (const Member& member : members_) {
    const AccessSite& access = *member.access;
    if (!descriptors_fit_ || !access.kind.bounded) continue;
    const U64 size = access.window->below + access.window->above;
    const U64 length = access.displacement + to<U64>(access.limit);
    const auto report = [&] {
      const U32 home = high(access.base);
      leave_if_wild(kernel_, access, home, {access.base, access.base + length - 1}, {1, 1});
      never_go_on();
    };
    ir::when(((access.window->below > size) | (access.window->above < length)).value, report, ir::Odds::nearly_never);
  }
}

// ptxas moves nothing out of a loop past a shuffle, so a window that is looked up afresh costs the loop no register.
void RangeCheck::leave_if_at_fault() const {
  Warp& warp = kernel_.warp;
  Bit at_fault = is_exact() ? is_suspect_ : is_at_fault_unbounded_;
  llvm::SmallDenseMap<ir::Value, std::optional<Window>> windows;
  for (const Member& member : members_) {
    const AccessSite& access = *member.access;
    if (!access.kind.bounded || is_exact()) continue;
    std::optional<Window>& window = windows[access.base.value];
    if (!window) window = window_around(join(warp.shuffle(low(access.base), 0), warp.shuffle(high(access.base), 0)));
    const U64 size = window->below + window->above;
    const U64 position = window->below + distance_of(access) - (address_of(access) & ~access.mask);
    at_fault = at_fault | (access.enabled & ((position > size) | (size - position < to<U64>(access.wanted))));
  }
  ir::when(in_any_lane(warp, at_fault).value, [&] { report_fault(); }, ir::Odds::nearly_never);
}

/// This is made from the position, which is alive anyway.
U64 RangeCheck::address_at_fault(const Member& member) const {
  const Cluster& cluster = clusters_[member.cluster];
  if (trusts_descriptor(*member.access) || ~member.access->mask != 0) return address_of(*member.access);
  if (!cluster.by_index) return cluster.buffer.start + U64(cluster.position) + (member.displacement - cluster.lowest);
  Term index = *only_index(cluster.common);
  const auto factor = static_cast<int64_t>(index.factor);
  index.value =
      (kernel_.warp.copy(U32(cluster.position)) + static_cast<uint32_t>(member.added - cluster.lowest / factor)).value;
  return cluster.buffer.start + index.emit() + (member.displacement - member.added * factor);
}

void RangeCheck::report_fault() const {
  Warp& warp = kernel_.warp;
  for (const Member& member : members_) {
    const AccessSite& access = *member.access;
    const U32 home = trusts_descriptor(access) ? 0 : high(clusters_[member.cluster].buffer.start);
    const Warp::Pair<U64> addresses = warp.split(U64(ir::spread(address_at_fault(member).value)));
    const Warp::Pair<U32> bytes = warp.split(U32(ir::spread(select(access.enabled, access.wanted, 0).value)));
    leave_if_wild(kernel_, access, ir::is_vector(home.value) ? 0 : home, addresses, bytes);
  }
  never_go_on();
}

U64 RangeCheck::host_address(size_t access) const {
  const Member& member = members_[access];
  const Cluster& cluster = clusters_[member.cluster];
  const AccessSite& site = *member.access;
  if (trusts_descriptor(site)) return (site.window->host + site.displacement + Term{site.offset}.emit()) & site.mask;
  const uint64_t further = member.displacement - cluster.lowest;
  if (!has_small_buffer(cluster)) return cluster.buffer.backing + U64(cluster.position) + further;
  const U32 position = cluster.by_index ? U32(cluster.position) : low(U64(cluster.position));
  return cluster.buffer.backing + to<U64>(position) * (cluster.by_index ? only_index(cluster.common)->factor : 1) +
         further;
}

}  // namespace gcnkit::cuda
