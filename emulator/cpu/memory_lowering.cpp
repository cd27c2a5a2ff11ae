#include "emulator/cpu/memory_lowering.hpp"

#include <bit>

#include <llvm/IR/PatternMatch.h>

namespace gcnkit::cpu {
namespace {

using namespace lifter;

/// Whether the lanes' data are 64-bit values, which are better not taken apart and joined again.
bool moves_pairs(const Placeholder& call) {
  using namespace llvm::PatternMatch;
  const Access access = call.access();
  if (access.kind.bytes % 8 != 0) return false;
  if (access.kind.scalar) return access.kind.writes();
  if (access.kind.writes()) return match(access.data[1], m_Trunc(m_LShr(m_Value(), m_SpecificInt(32))));
  return llvm::any_of(call.call->users(), [](llvm::User* word) {
    return llvm::any_of(word->users(), [](llvm::User* user) {
      return llvm::isa<llvm::ZExtInst>(user) &&
             llvm::any_of(user->users(), match_fn(m_Shl(m_Value(), m_SpecificInt(32))));
    });
  });
}

ir::Values paired(const ir::Values& words) {
  ir::Values pairs;
  for (size_t i = 0; i < words.size(); i += 2) {
    ir::Value pair = ir::rejoin(words[i], words[i + 1]);
    pairs.push_back(ir::is_vector(words[i]) ? ir::spread(pair) : pair);
  }
  return pairs;
}

ir::Values halves_of(const ir::Values& pairs) {
  ir::Values words;
  for (ir::Value pair : pairs) words.insert(words.end(), {low(U64(pair)).value, high(U64(pair)).value});
  return words;
}

size_t region_field(unsigned entry, size_t field) {
  return offsetof(WorkerContext, regions) + entry * sizeof(CachedRegion) + field;
}

}  // namespace

/// The offsets at which an access is both mapped and within its limit. None of this depends on the lanes, so it
/// leaves a loop with the window, and the test that stays behind is one comparison.
struct Reach {
  Reach(const Access& access, const Window& window) : origin(window.host + access.displacement) {
    const I64 displacement = as<I64>(access.displacement);
    const auto constant = ir::known(displacement.value);
    const bool forward = access.kind.bounded || (constant && static_cast<int64_t>(*constant) >= 0);
    if (!forward) first = as<U64>(max(-as<I64>(window.below) - displacement, 0));
    const U64 limit = access.kind.bounded ? to<U64>(access.limit) : uint64_t{1} << 32;
    end = min(as<U64>(max(as<I64>(window.above) - displacement, 0)), limit);
  }

  /// How many offsets, from the first, have `bytes` bytes within reach.
  U64 count(uint64_t bytes) const { return intrinsic<ir::Function::usub_sat>(end, first + (bytes - 1)); }

  U64 origin;  ///< where the device keeps the byte at offset 0
  U64 first = 0;
  U64 end = 0;
};

HostMemoryLowering::HostMemoryLowering(uint32_t lds_bytes, const Primitives& primitives, VectorFeatures vectors)
    : lds_bytes_(lds_bytes), vectors_(vectors), wave_(builder.function) {
  const auto lacks_form = [&](const Placeholder& call) {
    return call.site.primitive == Primitive::access && !wave_.steps_of(call.access().offset);
  };
  if (llvm::none_of(Placeholder::all(builder.function, primitives), lacks_form)) return;
  for (unsigned first = 0; first < wave_size; first += row_lanes) {
    rows_.emplace_back(builder.function, first, row_lanes);
  }
}

Window HostMemoryLowering::window(U64 address) { return window(address, lookups_++ % WorkerContext::region_count); }

Window HostMemoryLowering::window(U64 address, unsigned entry) {
  const auto below = [&] { return address - load<U64>(region_field(entry, offsetof(CachedRegion, address))); };
  const auto size = [&] { return load<U64>(region_field(entry, offsetof(CachedRegion, size))); };
  const auto refill = [&] {
    call(offsetof(Callbacks, find_region), builder.getVoidTy(), {U32(entry).value, address.value});
  };
  ir::when((below() >= size()).value, refill, ir::Odds::nearly_never);
  return {load<U64>(region_field(entry, offsetof(CachedRegion, host))) + below(), below(), size() - below()};
}

Reach HostMemoryLowering::reach_of(const Access& access) {
  return {access,
          access.window ? *access.window : Window{load_at_start<U64>(offsetof(WorkerContext, lds)), 0, lds_bytes_}};
}

ir::Values HostMemoryLowering::access(const Placeholder& call) {
  const Access access = call.access();
  const int32_t pc = call.site.pc;
  const AccessKind kind = access.kind;
  const auto has_pattern = [&](const AffineAnalysis& analysis) {
    const auto steps = analysis.steps_of(access.offset);
    return steps && suits_pattern(kind, *steps, vectors_.masks_bytes);
  };
  if (has_pattern(wave_)) return by_patterns(call, std::span(&wave_, 1));
  if (!rows_.empty() && llvm::all_of(rows_, has_pattern)) return by_patterns(call, rows_);
  const bool gathers =
      vectors_.gathers && !kind.atomic() && !kind.coherent && !kind.scalar && (!kind.writes() || kind.bytes >= 4);
  return gathers ? by_gather(access, pc) : call_general(access, access.offset, pc);
}

ir::Values HostMemoryLowering::by_patterns(const Placeholder& call, std::span<AffineAnalysis> parts) {
  const Access access = call.access();
  const AccessKind kind = access.kind;
  Bit inside = true;
  std::vector<Pattern> patterns;
  std::optional<Window> around;  // of the first part, and likely of the others
  U64 around_address = 0;
  for (AffineAnalysis& part : parts) {
    const Affine form = *part.form_of(access.offset);
    const int64_t lowest = form.steps.lowest();
    const uint64_t span = form.steps.highest() - lowest + kind.bytes;
    U64 start = 0;
    if (kind.wide) {
      const U64 address = U64(form.base) + access.displacement + lowest;
      if (!around) {
        around = window(address);
        around_address = address;
      }
      const U64 beyond = address - around_address;
      inside = inside & form.guard &
               (patterns.empty() ? around->above >= span
                                 : around->below + beyond <
                                       intrinsic<ir::Function::usub_sat>(around->below + around->above, span - 1));
      start = around->host + beyond;
    } else {
      const Reach reach = reach_of(access);
      const U64 offset = to<U64>(U32(form.base) + lowest);
      inside = inside & form.guard & (offset - reach.first < reach.count(span));
      start = reach.origin + offset;
    }
    patterns.push_back(
        {builder.CreateIntToPtr(((start & kind.address_mask()) - lowest).value, builder.getPtrTy()), form.steps});
  }
  const bool in_pairs = moves_pairs(call);
  const auto direct = [&] {
    if (patterns.size() > 1 && kind.space == Space::global) prefetch_next_tile(kind, patterns);
    if (!kind.writes()) return load_patterns(kind, in_pairs ? 8 : kind.unit(), patterns);
    Access sent = access;
    if (in_pairs) sent.data = paired(access.data);
    store_patterns(sent, patterns);
    return ir::Values{};
  };
  const auto general = [&] {
    const ir::Values results = call_general(access, wave_.compute_again(access.offset), call.site.pc);
    return in_pairs ? paired(results) : results;
  };
  const ir::Values results = ir::choose(inside.value, direct, general, ir::Odds::nearly_always);
  return in_pairs ? halves_of(results) : results;
}

// The CPU's prefetcher loses track of a tile's many short rows. The next tile is likely as far on as this one was.
void HostMemoryLowering::prefetch_next_tile(AccessKind kind, std::span<const Pattern> rows) {
  const size_t place =
      offsetof(WorkerContext, last_tiles) + tiles_++ % WorkerContext::tile_count * sizeof(WorkerContext::last_tiles[0]);
  llvm::Value* last = builder.CreateGEP(builder.getInt64Ty(), field(place),
                                        load_at_start<U32>(offsetof(WorkerContext, wave_in_group)).value);
  const U64 now(builder.CreatePtrToInt(rows[0].first_lane, builder.getInt64Ty()));
  const U64 ahead = now - U64(builder.CreateLoad(builder.getInt64Ty(), last));
  builder.CreateStore(now.value, last);
  for (const Pattern& row : rows) {
    for (const int64_t end : {row.steps.lowest(), row.steps.highest()}) {
      builder.CreateIntrinsic(llvm::Intrinsic::prefetch, {builder.getPtrTy()},
                              {builder.CreateGEP(builder.getInt8Ty(), row.first_lane, (ahead + end).value),
                               U32(kind.writes() ? 1 : 0).value, U32(3).value, U32(1).value});
    }
  }
}

// Less than a dword is loaded as the low part of one.
ir::Values HostMemoryLowering::by_gather(const Access& access, int32_t pc) {
  const AccessKind kind = access.kind;
  const uint64_t span = 4 * kind.dwords();
  const unsigned entry = kind.wide ? lookups_++ % WorkerContext::region_count : 0;
  U64 origin = 0;
  ir::Value indices = nullptr;
  Bit inside = false;
  if (kind.wide) {
    const U64 index =
        U64(access.offset) + (access.displacement - load<U64>(region_field(entry, offsetof(CachedRegion, address))));
    origin = load<U64>(region_field(entry, offsetof(CachedRegion, host)));
    const U64 size = load<U64>(region_field(entry, offsetof(CachedRegion, size)));
    inside = index < min(intrinsic<ir::Function::usub_sat>(size, span - 1), INT32_MAX);
    indices = low(index).value;  // Indices of 32 bits halve the number of instructions.
  } else {
    const Reach reach = reach_of(access);
    const U32 index = U32(access.offset) - low(reach.first);
    origin = reach.origin + reach.first;
    inside = index < low(min(reach.count(span), INT32_MAX));
    indices = index.value;
  }
  if (kind.aligned) inside = inside & (((U32(indices) + low(origin)) & (kind.unit() - 1)) == 0);

  const auto direct = [&] {
    const bool in_qwords = moves_qwords(kind);
    const ir::Values data = in_qwords ? paired(access.data) : access.data;
    const unsigned piece = in_qwords ? 8 : 4;
    llvm::Type* type = builder.type(in_qwords ? ir::Type::i64 : ir::Type::i32, true);
    // Where LLVM takes the lanes one at a time, it could otherwise split a qword.
    const auto whole = [&](llvm::Value* lanes) { return in_qwords ? builder.opaque(lanes) : lanes; };
    ir::Values results;
    for (unsigned offset = 0; offset < span; offset += piece) {
      llvm::Value* addresses = builder.CreateGEP(
          builder.getInt8Ty(), builder.CreateIntToPtr((origin + offset).value, builder.getPtrTy()), indices);
      if (kind.writes()) {
        builder.CreateMaskedScatter(whole(data[offset / piece]), addresses, llvm::Align(1), access.active.value);
      } else {
        results.push_back(whole(builder.CreateMaskedGather(type, addresses, llvm::Align(1), access.active.value,
                                                           llvm::Constant::getNullValue(type))));
      }
    }
    if (kind.bytes < 4) results[0] = (U32(results[0]) & ~0U >> (32 - 8 * kind.bytes)).value;
    return in_qwords ? halves_of(results) : results;
  };
  const auto general = [&] {
    if (kind.wide) {  // The next access here is likely to be in the same region.
      const U64 lane = trailing_zeros(ballot(access.active));
      window(U64(builder.CreateExtractElement(access.offset, lane.value)) + access.displacement, entry);
    }
    return call_general(access, access.offset, pc);
  };
  return ir::choose(builder.CreateOrReduce((access.active & ~inside).value), general, direct, ir::Odds::nearly_never);
}

ir::Values HostMemoryLowering::call_general(const Access& access, llvm::Value* offsets, I32 pc) {
  const AccessKind kind = access.kind;
  const auto data = [&](unsigned dword) {
    return field(offsetof(WorkerContext, data) + dword * sizeof(WorkerContext::data[0]));
  };
  const llvm::Align line(alignof(WorkerContext));
  builder.CreateAlignedStore(offsets, field(offsetof(WorkerContext, offsets)), line);
  for (unsigned dword = 0; dword < access.data.size(); ++dword) {
    builder.CreateAlignedStore(access.data[dword], data(dword), line);
  }
  const U64 active = kind.scalar ? to<U64>(access.active) : ballot(access.active);
  call(offsetof(Callbacks, access), builder.getVoidTy(),
       {pc.value, U64(std::bit_cast<uint64_t>(kind)).value, (access.base + access.displacement).value,
        access.limit.value, active.value});
  ir::Values results;
  for (unsigned dword = 0; dword < kind.dwords_returned(); ++dword) {
    results.push_back(builder.CreateAlignedLoad(builder.type(ir::Type::i32, !kind.scalar), data(dword), line));
  }
  return results;
}

}  // namespace gcnkit::cpu
