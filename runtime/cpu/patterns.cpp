#include "runtime/cpu/patterns.hpp"

#include <algorithm>

#include <llvm/Analysis/VectorUtils.h>

namespace gcnkit::cpu {
namespace {

using namespace lifter;

/// The most elements that it pays to load, to pick a row's lanes out of them.
constexpr int64_t widest_cover = 64;

const Pattern& pattern_of(std::span<const Pattern> patterns, unsigned lane) {
  return patterns[lane * patterns.size() / wave_size];
}

bool contiguous_in_runs(const Steps& steps, unsigned run, int64_t bytes) {
  return llvm::all_of(llvm::seq(wave_size), [&](unsigned lane) {
    return lane % run == 0 || steps.lanes[lane] - steps.lanes[lane - 1] == bytes;
  });
}

llvm::Value* byte_at(const Pattern& pattern, int64_t offset) {
  Builder& builder = Builder::current();
  return builder.CreateConstGEP1_64(builder.getInt8Ty(), pattern.first_lane, offset);
}

llvm::Value* load_at(AccessKind kind, llvm::Value* address, unsigned units) {
  Builder& builder = Builder::current();
  llvm::Type* unit = builder.getIntNTy(8 * kind.unit());
  return builder.CreateAlignedLoad(units == 1 ? unit : llvm::FixedVectorType::get(unit, units), address, llvm::Align(1),
                                   kind.coherent);
}

llvm::Value* load_row(AccessKind kind, const Pattern& pattern, unsigned first, int64_t dword) {
  Builder& builder = Builder::current();
  const int64_t unit = kind.unit();
  const auto row = std::span(pattern.steps.lanes).subspan(first, row_lanes);
  const auto [lowest, highest] = std::ranges::minmax(row);
  const int64_t cover = (highest - lowest + kind.bytes) / unit;
  if (lowest == highest)
    return builder.CreateVectorSplat(row_lanes, load_at(kind, byte_at(pattern, lowest + unit * dword), 1));
  if (cover > widest_cover) {
    llvm::Value* addresses = builder.CreateGEP(builder.getInt8Ty(), byte_at(pattern, unit * dword),
                                               constant_lanes(row, builder.getInt64Ty()));
    return builder.CreateMaskedGather(llvm::FixedVectorType::get(builder.getIntNTy(8 * unit), row_lanes), addresses,
                                      llvm::Align(1));
  }
  std::vector<int> picks;
  for (const int64_t step : row) picks.push_back(static_cast<int>((step - lowest) / unit + dword));
  return builder.CreateShuffleVector(load_at(kind, byte_at(pattern, lowest), cover), picks);
}

}  // namespace

bool suits_pattern(AccessKind kind, const Steps& steps) {
  if (kind.atomic() || !steps.multiples_of(kind.unit())) return false;
  return !kind.writes() || kind.scalar || contiguous_in_runs(steps, row_lanes, kind.bytes);
}

ir::Values load_patterns(AccessKind kind, std::span<const Pattern> patterns) {
  const Pattern& whole = patterns[0];
  const bool uniform = patterns.size() == 1 && whole.steps.uniform();
  const bool contiguous = patterns.size() == 1 && contiguous_in_runs(whole.steps, wave_size, kind.unit());
  ir::Values results;
  for (unsigned dword = 0; dword < kind.dwords(); ++dword) {
    ir::Values rows;
    if (uniform || contiguous) {
      rows.push_back(load_at(kind, byte_at(whole, kind.unit() * dword), uniform ? 1 : wave_size));
    } else {
      for (unsigned first = 0; first < wave_size; first += row_lanes)
        rows.push_back(load_row(kind, pattern_of(patterns, first), first, dword));
    }
    llvm::Value* lanes = rows.size() == 1 ? rows[0] : llvm::concatenateVectors(Builder::current(), rows);
    results.push_back(ir::convert(ir::Convert::zext, lanes, ir::Type::i32));
  }
  return results;
}

void store_patterns(const Access& access, std::span<const Pattern> patterns) {
  Builder& builder = Builder::current();
  const AccessKind kind = access.kind;
  const unsigned dwords = kind.dwords();
  if (kind.scalar) {
    for (unsigned i = 0; i < dwords; ++i)
      builder.CreateAlignedStore(access.data[i], byte_at(patterns[0], 4 * i), llvm::Align(1));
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
    const Pattern& pattern = pattern_of(patterns, first);
    builder.CreateMaskedStore(data, byte_at(pattern, pattern.steps.lanes[first]), llvm::Align(1), mask);
  }
}

}  // namespace gcnkit::cpu
