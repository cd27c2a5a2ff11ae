#include "runtime/cpu/memory_lowering.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include <llvm/Analysis/VectorUtils.h>

#include "runtime/cpu/reach.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

/// Patterns are judged a row of lanes at a time: a tile that is 16 wide is contiguous in each.
constexpr unsigned row_lanes = 16;
/// The most elements that it pays to load, to pick a row's lanes out of them.
constexpr int64_t widest_cover = 64;

std::span<const int64_t> row_of(const Steps& steps, unsigned first) {
  return std::span(steps.lanes).subspan(first, row_lanes);
}

bool rows_are_contiguous(const Steps& steps, int64_t bytes) {
  return llvm::all_of(llvm::seq(wave_size), [&](unsigned lane) {
    return lane % row_lanes == 0 || steps.lanes[lane] - steps.lanes[lane - 1] == bytes;
  });
}

bool is_direct(AccessKind kind, const Steps& steps) {
  if (kind.atomic() || !steps.multiples_of(kind.unit())) return false;
  return !kind.writes() || kind.scalar || rows_are_contiguous(steps, kind.bytes);
}

llvm::Constant* constant_lanes(std::span<const int64_t> steps, llvm::Type* type) {
  std::vector<llvm::Constant*> lanes;
  for (const int64_t step : steps) lanes.push_back(llvm::ConstantInt::getSigned(type, step));
  return llvm::ConstantVector::get(lanes);
}

}  // namespace

Window MemoryLowering::window(U64 address) {
  const unsigned entry = lookups_++ % Context::region_count;
  const size_t region = offsetof(Context, regions) + entry * sizeof(CachedRegion);
  const auto below = [&] { return address - load<U64>(region + offsetof(CachedRegion, address)); };
  const auto size = [&] { return load<U64>(region + offsetof(CachedRegion, size)); };
  const auto refill = [&] {
    call(offsetof(Calls, find_region), builder.getVoidTy(), {U32(entry).value, address.value});
  };
  ir::when((below() >= size()).value, refill, ir::Odds::nearly_never);
  return {load<U64>(region + offsetof(CachedRegion, host)) + below(), below(), size() - below()};
}

ir::Values MemoryLowering::access(const Access& access, int32_t pc) {
  const AccessKind kind = access.kind;
  const auto form = affine_.form_of(access.offset);
  // Where the form is certain, the vector of offsets need not exist outside the rare path.
  const auto general = [&] {
    if (!form || kind.scalar || ir::known(form->guard.value) != 1) return call_general(access, access.offset, pc);
    llvm::Value* steps = constant_lanes(form->steps.lanes, form->base->getType());
    return call_general(access, builder.CreateAdd(ir::spread(form->base), steps), pc);
  };
  if (!form || !is_direct(kind, form->steps)) return general();

  const int64_t lowest = form->steps.lowest();
  const uint64_t span = form->steps.highest() - lowest + kind.bytes;
  Bit inside = form->guard;
  U64 start = 0;
  if (kind.wide) {
    const Window around = window(U64(form->base) + access.displacement + lowest);
    inside = inside & (around.above >= span);
    start = around.host;
  } else {
    const Reach reach(
        access, access.window ? *access.window : Window{load_at_start<U64>(offsetof(Context, lds)), 0, lds_bytes_});
    const U64 offset = to<U64>(U32(form->base) + lowest);
    inside = inside & (offset - reach.first < reach.count(span));
    start = reach.origin + offset;
  }
  const auto direct = [&] {
    const U64 aligned = kind.aligned ? start & -uint64_t{kind.unit()} : start;
    llvm::Value* lane0 = builder.CreateIntToPtr((aligned - lowest).value, builder.getPtrTy());
    return kind.writes() ? (store_lanes(access, lane0, form->steps), ir::Values{})
                         : load_lanes(access, lane0, form->steps);
  };
  return ir::choose(inside.value, direct, general, ir::Odds::nearly_always);
}

// All the lanes are in range, so those that are off may as well be loaded too.
ir::Values MemoryLowering::load_lanes(const Access& access, llvm::Value* lane0, const Steps& steps) {
  const AccessKind kind = access.kind;
  const int64_t unit = kind.unit();
  llvm::Type* element = builder.getIntNTy(8 * unit);
  const auto load_at = [&](llvm::Type* type, int64_t offset) {
    llvm::Value* address = builder.CreateConstGEP1_64(builder.getInt8Ty(), lane0, offset);
    return builder.CreateAlignedLoad(type, address, llvm::Align(1), kind.coherent);
  };
  const auto load_row = [&](std::span<const int64_t> row, int64_t dword) -> llvm::Value* {
    const auto [lowest, highest] = std::ranges::minmax(row);
    const int64_t cover = (highest - lowest + kind.bytes) / unit;
    if (lowest == highest) return builder.CreateVectorSplat(row_lanes, load_at(element, lowest + unit * dword));
    if (cover > widest_cover) {
      llvm::Value* first = builder.CreateConstGEP1_64(element, lane0, dword);
      llvm::Value* addresses = builder.CreateGEP(builder.getInt8Ty(), first, constant_lanes(row, builder.getInt64Ty()));
      return builder.CreateMaskedGather(llvm::FixedVectorType::get(element, row_lanes), addresses, llvm::Align(1));
    }
    std::vector<int> picks;
    for (const int64_t step : row) picks.push_back(static_cast<int>((step - lowest) / unit + dword));
    return builder.CreateShuffleVector(load_at(llvm::FixedVectorType::get(element, cover), lowest), picks);
  };

  const bool contiguous =
      llvm::all_of(llvm::seq(wave_size), [&](unsigned lane) { return steps.lanes[lane] == lane * unit; });
  ir::Values results;
  for (unsigned dword = 0; dword < kind.dwords(); ++dword) {
    ir::Values rows;
    if (steps.uniform()) {
      rows.push_back(load_at(element, unit * dword));
    } else if (contiguous) {
      rows.push_back(load_at(llvm::FixedVectorType::get(element, wave_size), unit * dword));
    } else {
      for (unsigned first = 0; first < wave_size; first += row_lanes)
        rows.push_back(load_row(row_of(steps, first), dword));
    }
    llvm::Value* lanes = rows.size() == 1 ? rows[0] : llvm::concatenateVectors(builder, rows);
    results.push_back(ir::convert(ir::Convert::zext, lanes, ir::Type::i32));
  }
  return results;
}

void MemoryLowering::store_lanes(const Access& access, llvm::Value* lane0, const Steps& steps) {
  const AccessKind kind = access.kind;
  const unsigned dwords = kind.dwords();
  if (kind.scalar) {
    for (unsigned i = 0; i < dwords; ++i) {
      builder.CreateAlignedStore(access.data[i], builder.CreateConstGEP1_64(builder.getInt32Ty(), lane0, i),
                                 llvm::Align(1));
    }
    return;
  }
  for (unsigned first = 0; first < wave_size; first += row_lanes) {
    const auto row = [&](llvm::Value* lanes) {
      return builder.CreateShuffleVector(lanes, llvm::createSequentialMask(first, row_lanes, 0));
    };
    llvm::Value* data = row(access.data[0]);
    llvm::Value* mask = row(access.active.value);
    if (dwords > 1) {
      data = llvm::concatenateVectors(builder, llvm::map_to_vector(access.data, row));
      data = builder.CreateShuffleVector(data, llvm::createInterleaveMask(row_lanes, dwords));
      mask = builder.CreateShuffleVector(mask, llvm::createReplicatedMask(dwords, row_lanes));
    }
    data = builder.CreateTrunc(data, data->getType()->getWithNewBitWidth(8 * kind.unit()));
    builder.CreateMaskedStore(data, builder.CreateConstGEP1_64(builder.getInt8Ty(), lane0, steps.lanes[first]),
                              llvm::Align(1), mask);
  }
}

ir::Values MemoryLowering::call_general(const Access& access, llvm::Value* offsets, int32_t pc) {
  const AccessKind kind = access.kind;
  const auto data = [&](unsigned dword) { return field(offsetof(Context, data) + dword * sizeof(Context::data[0])); };
  const llvm::Align line(64);
  builder.CreateAlignedStore(offsets, field(offsetof(Context, offsets)), line);
  for (unsigned dword = 0; dword < access.data.size(); ++dword)
    builder.CreateAlignedStore(access.data[dword], data(dword), line);
  const U64 active =
      kind.scalar ? to<U64>(access.active) : U64(builder.CreateBitCast(access.active.value, builder.getInt64Ty()));
  call(offsetof(Calls, access), builder.getVoidTy(),
       {I32(pc).value, U64(std::bit_cast<uint64_t>(kind)).value, (access.base + access.displacement).value,
        access.limit.value, active.value});
  ir::Values results;
  for (unsigned dword = 0; dword < kind.dwords_returned(); ++dword) {
    results.push_back(builder.CreateAlignedLoad(builder.type(ir::Type::i32, !kind.scalar), data(dword), line));
  }
  return results;
}

}  // namespace gcnkit::cpu
