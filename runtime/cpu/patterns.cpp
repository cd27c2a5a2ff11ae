#include "runtime/cpu/patterns.hpp"

#include <algorithm>

#include <llvm/Analysis/VectorUtils.h>

namespace gcnkit::cpu {
namespace {

using namespace lifter;

/// The most grains that it pays to move, for the lanes of one row.
constexpr int64_t widest_cover = 64;

const Pattern& pattern_of(std::span<const Pattern> patterns, unsigned lane) {
  return patterns[lane * patterns.size() / wave_size];
}

bool is_contiguous(const Steps& steps, int64_t bytes) {
  return llvm::all_of(llvm::seq(wave_size), [&](unsigned lane) { return steps.lanes[lane] == lane * bytes; });
}

llvm::Type* integer_of(int64_t bytes) { return Builder::current().getIntNTy(8 * bytes); }

llvm::Value* byte_at(const Pattern& pattern, int64_t offset) {
  Builder& builder = Builder::current();
  return builder.CreateConstGEP1_64(builder.getInt8Ty(), pattern.first_lane, offset);
}

/// The largest piece into which both the lanes' bytes and the distances between them divide.
int64_t grain_of(int64_t unit, const Steps& steps) {
  int64_t grain = unit;
  while (!steps.multiples_of(grain)) grain /= 2;
  return grain;
}

/// The memory that a row of lanes lies in.
struct Cover {
  Cover(AccessKind kind, unsigned unit, const Steps& steps, unsigned first)
      : row(std::span(steps.lanes).subspan(first, row_lanes)),
        grain(grain_of(unit, steps)),
        lowest(std::ranges::min(row)),
        grains((std::ranges::max(row) - lowest + kind.bytes) / grain) {}

  /// The grain that holds a byte of a lane.
  int place_of(unsigned lane, int64_t byte) const { return static_cast<int>((row[lane] - lowest + byte) / grain); }

  std::span<const int64_t> row;
  int64_t grain;
  int64_t lowest;
  int64_t grains;
};

bool lanes_overlap(AccessKind kind, const Cover& cover) {
  std::vector<int64_t> sorted(cover.row.begin(), cover.row.end());
  std::ranges::sort(sorted);
  return std::ranges::adjacent_find(sorted, [&](int64_t a, int64_t b) { return b - a < kind.bytes; }) != sorted.end();
}

llvm::Value* load_at(AccessKind kind, llvm::Value* address, llvm::Type* element, unsigned count) {
  return Builder::current().CreateAlignedLoad(count == 1 ? element : llvm::FixedVectorType::get(element, count),
                                              address, llvm::Align(1), kind.coherent);
}

llvm::Value* load_row(AccessKind kind, unsigned unit, const Pattern& pattern, unsigned first, int64_t index) {
  Builder& builder = Builder::current();
  const Cover cover(kind, unit, pattern.steps, first);
  const int64_t skipped = unit * index;
  llvm::Type* units = llvm::FixedVectorType::get(integer_of(unit), row_lanes);
  if (llvm::all_equal(cover.row)) {
    return builder.CreateVectorSplat(row_lanes,
                                     load_at(kind, byte_at(pattern, cover.lowest + skipped), integer_of(unit), 1));
  }
  if (cover.grains > widest_cover) {
    llvm::Value* addresses = builder.CreateGEP(builder.getInt8Ty(), byte_at(pattern, skipped),
                                               constant_lanes(cover.row, builder.getInt64Ty()));
    return builder.CreateMaskedGather(units, addresses, llvm::Align(1));
  }
  std::vector<int> picks;
  for (unsigned lane = 0; lane < row_lanes; ++lane) {
    for (int64_t byte = 0; byte < unit; byte += cover.grain) picks.push_back(cover.place_of(lane, skipped + byte));
  }
  llvm::Value* grains = load_at(kind, byte_at(pattern, cover.lowest), integer_of(cover.grain), cover.grains);
  return builder.CreateBitCast(builder.CreateShuffleVector(grains, picks), units);
}

void store_row(const Access& access, const Pattern& pattern, unsigned first) {
  Builder& builder = Builder::current();
  const AccessKind kind = access.kind;
  const unsigned unit = kind.bytes / access.data.size();
  const Cover cover(kind, unit, pattern.steps, first);
  const auto row_of = [&](llvm::Value* lanes) {
    return builder.CreateShuffleVector(lanes, llvm::createSequentialMask(first, row_lanes, 0));
  };
  const int64_t per_unit = unit / cover.grain;
  const auto grains_of = [&](llvm::Value* words) {
    llvm::Value* units = builder.CreateTrunc(row_of(words), llvm::FixedVectorType::get(integer_of(unit), row_lanes));
    return builder.CreateBitCast(units, llvm::FixedVectorType::get(integer_of(cover.grain), row_lanes * per_unit));
  };
  constexpr int no_owner = row_lanes;
  std::vector<int> sources(cover.grains, llvm::PoisonMaskElem);
  std::vector<int> owners(cover.grains, no_owner);
  for (int lane = 0; lane < no_owner; ++lane) {
    for (int64_t i = 0; i < kind.bytes / cover.grain; ++i) {
      sources[cover.place_of(lane, i * cover.grain)] =
          static_cast<int>((i / per_unit * row_lanes + lane) * per_unit + i % per_unit);
      owners[cover.place_of(lane, i * cover.grain)] = lane;
    }
  }
  const auto data = llvm::map_to_vector(access.data, grains_of);
  llvm::Value* active = row_of(access.active.value);
  builder.CreateMaskedStore(
      builder.CreateShuffleVector(data.size() == 1 ? data[0] : llvm::concatenateVectors(builder, data), sources),
      byte_at(pattern, cover.lowest), llvm::Align(1),
      builder.CreateShuffleVector(active, llvm::Constant::getNullValue(active->getType()), owners));
}

}  // namespace

bool suits_pattern(AccessKind kind, const Steps& steps, bool masks_bytes) {
  const bool in_units = steps.multiples_of(kind.unit());
  if (kind.atomic() || (!in_units && (kind.aligned || kind.coherent))) return false;
  if (kind.scalar || (in_units && !kind.writes())) return true;
  for (unsigned first = 0; first < wave_size; first += row_lanes) {
    const Cover cover(kind, kind.unit(), steps, first);
    if (cover.grains > widest_cover) return false;
    if (!kind.writes()) continue;
    const bool has_gaps = cover.grains * cover.grain > row_lanes * kind.bytes;
    if (lanes_overlap(kind, cover) || (has_gaps && cover.grain < 4 && !masks_bytes)) return false;
  }
  return true;
}

ir::Values load_patterns(AccessKind kind, unsigned unit, std::span<const Pattern> patterns) {
  const Pattern& whole = patterns[0];
  const bool uniform = patterns.size() == 1 && whole.steps.uniform();
  const bool contiguous = patterns.size() == 1 && is_contiguous(whole.steps, unit);
  ir::Values results;
  for (unsigned index = 0; index < kind.bytes / unit; ++index) {
    ir::Values rows;
    if (uniform || contiguous) {
      rows.push_back(load_at(kind, byte_at(whole, unit * index), integer_of(unit), uniform ? 1 : wave_size));
    } else {
      for (unsigned first = 0; first < wave_size; first += row_lanes) {
        rows.push_back(load_row(kind, unit, pattern_of(patterns, first), first, index));
      }
    }
    llvm::Value* lanes = rows.size() == 1 ? rows[0] : llvm::concatenateVectors(Builder::current(), rows);
    results.push_back(unit < 4 ? ir::convert(ir::Convert::zext, lanes, ir::Type::i32) : lanes);
  }
  return results;
}

void store_patterns(const Access& access, std::span<const Pattern> patterns) {
  if (!access.kind.scalar) {
    for (unsigned first = 0; first < wave_size; first += row_lanes) {
      store_row(access, pattern_of(patterns, first), first);
    }
    return;
  }
  for (unsigned i = 0; i < access.kind.dwords(); ++i) {
    Builder::current().CreateAlignedStore(access.data[i], byte_at(patterns[0], 4 * i), llvm::Align(1));
  }
}

}  // namespace gcnkit::cpu
