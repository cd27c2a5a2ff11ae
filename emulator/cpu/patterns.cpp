// Vector loads and stores for lanes whose distances from each other are known. A row of lanes is moved as its *cover*,
// the run of memory from its lowest byte to its highest, and a constant shuffle takes the lanes from there or puts them
// there. A store masks off the gaps between them.
#include <algorithm>

#include <llvm/Analysis/VectorUtils.h>

#include "emulator/cpu/factor_loads.hpp"
#include "emulator/cpu/memory_lowering.hpp"

namespace gcnkit::cpu {
namespace {

using namespace lifter;

/// The most grains that it pays to move, for the lanes of one row.
constexpr int64_t widest_cover = 64;

const Pattern& pattern_of(std::span<const Pattern> patterns, unsigned lane) {
  return patterns[lane * patterns.size() / wave_size];
}

/// The lanes that are moved at once, where a wave has so many patterns.
unsigned row_width(size_t parts) { return std::min<size_t>(row_lanes, wave_size / parts); }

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
  Cover(AccessKind kind, unsigned unit, const Steps& steps, unsigned first, unsigned lanes)
      : row(std::span(steps.lanes).subspan(first, lanes)),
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

llvm::Type* vector_of(int64_t bytes, int64_t count) { return llvm::FixedVectorType::get(integer_of(bytes), count); }

/// LLVM neither narrows nor repeats a volatile load.
llvm::Value* load_at(AccessKind kind, llvm::Value* address, llvm::Type* type) {
  return Builder::current().CreateAlignedLoad(type, address, llvm::Align(1), kind.coherent || moves_qwords(kind));
}

/// The units of an access, where `load(offset, bytes)` gives each lane's bytes from an offset on.
template <class Load>
ir::Values load_units(AccessKind kind, unsigned unit, Load load) {
  const unsigned piece = moves_qwords(kind) ? 8 : unit;
  ir::Values pieces;
  for (unsigned offset = 0; offset < kind.bytes; offset += piece) pieces.push_back(load(offset, piece));
  if (piece == unit) return pieces;
  Builder& builder = Builder::current();
  ir::Values dwords;
  for (llvm::Value* qword : pieces) {
    llvm::Type* type = qword->getType()->getWithNewBitWidth(32);
    dwords.insert(dwords.end(),
                  {builder.CreateTrunc(qword, type), builder.CreateTrunc(builder.CreateLShr(qword, 32), type)});
  }
  return dwords;
}

/// The grains of a cover, and for each lane how far its own lie from their place there. A lane that starts in the
/// middle of one of the cover's qwords takes them from a second load, which starts a dword later.
std::pair<llvm::Value*, std::array<int, row_lanes>> load_cover(AccessKind kind, const Pattern& pattern,
                                                               const Cover& cover, bool masks_bytes) {
  Builder& builder = Builder::current();
  const auto whole = static_cast<int64_t>(llvm::PowerOf2Ceil(cover.grains));
  // LLVM would piece an odd number of bytes together from several loads.
  if (masks_bytes && cover.grain < 4 && cover.grains != whole && cover.grains > row_lanes && !kind.coherent) {
    llvm::Value* bits = builder.getIntN(whole, llvm::maskTrailingOnes<uint64_t>(cover.grains));
    return {
        builder.CreateMaskedLoad(vector_of(cover.grain, whole), byte_at(pattern, cover.lowest), llvm::Align(1),
                                 builder.CreateBitCast(bits, llvm::FixedVectorType::get(builder.getInt1Ty(), whole))),
        {}};
  }
  if (!moves_qwords(kind)) {
    return {load_at(kind, byte_at(pattern, cover.lowest), vector_of(cover.grain, cover.grains)), {}};
  }
  const auto qwords_from = [&](int64_t start) {
    const int64_t count = (cover.grains * cover.grain - start) / 8;
    llvm::Value* qwords = load_at(kind, byte_at(pattern, cover.lowest + start), vector_of(8, count));
    return builder.CreateBitCast(qwords, vector_of(cover.grain, count * 8 / cover.grain));
  };
  const auto is_odd = [&](int64_t step) { return (step - cover.lowest) % 8 != 0; };
  llvm::Value* even = qwords_from(0);
  if (llvm::none_of(cover.row, is_odd)) return {even, {}};
  std::array<int, row_lanes> distances{};
  llvm::transform(cover.row, distances.begin(),
                  [&](int64_t step) { return is_odd(step) ? (cover.grains & -2) - 1 : 0; });
  return {llvm::concatenateVectors(builder, {even, qwords_from(4)}), distances};
}

ir::Values load_row(AccessKind kind, unsigned unit, const Pattern& pattern, unsigned first, unsigned lanes,
                    bool masks_bytes) {
  Builder& builder = Builder::current();
  const Cover cover(kind, unit, pattern.steps, first, lanes);
  if (llvm::all_equal(cover.row)) {
    ir::Values units = load_units(kind, unit, [&](unsigned offset, unsigned bytes) {
      return load_at(kind, byte_at(pattern, cover.lowest + offset), integer_of(bytes));
    });
    for (llvm::Value*& each : units) each = builder.CreateVectorSplat(lanes, each);
    return units;
  }
  if (cover.grains > widest_cover && kind.bytes == 16) {
    ir::Values records;
    for (const int64_t step : cover.row) records.push_back(load_at(kind, byte_at(pattern, step), vector_of(8, 2)));
    llvm::Value* units =
        builder.CreateBitCast(llvm::concatenateVectors(builder, records), vector_of(unit, lanes * 16 / unit));
    return deinterleaved(builder.opaque(units), 16 / unit);
  }
  if (cover.grains > widest_cover) {
    return load_units(kind, unit, [&](unsigned offset, unsigned bytes) {
      llvm::Value* addresses = builder.CreateGEP(builder.getInt8Ty(), byte_at(pattern, offset),
                                                 constant_lanes(cover.row, builder.getInt64Ty()));
      llvm::Value* loaded = builder.CreateMaskedGather(vector_of(bytes, lanes), addresses, llvm::Align(1));
      return moves_qwords(kind) ? builder.opaque(loaded) : loaded;
    });
  }
  if (moves_qwords(kind) && kind.bytes == 16 && !pattern.steps.multiples_of(8)) {
    // Taken a qword at a time, a sliding window needs no shuffle across the halves of a vector.
    kind.bytes = 8;
    ir::Values units = load_row(kind, unit, pattern, first, lanes, masks_bytes);
    llvm::append_range(units, load_row(kind, unit, {byte_at(pattern, 8), pattern.steps}, first, lanes, masks_bytes));
    return units;
  }
  const auto [grains, distances] = load_cover(kind, pattern, cover, masks_bytes);
  ir::Values units;
  for (int64_t offset = 0; offset < kind.bytes; offset += unit) {
    std::vector<int> picks;
    for (unsigned lane = 0; lane < lanes; ++lane) {
      for (int64_t byte = 0; byte < unit; byte += cover.grain) {
        picks.push_back(cover.place_of(lane, offset + byte) + distances[lane]);
      }
    }
    units.push_back(builder.CreateBitCast(builder.CreateShuffleVector(grains, picks), vector_of(unit, lanes)));
  }
  return units;
}

void store_row(const Access& access, const Pattern& pattern, unsigned first, unsigned lanes) {
  Builder& builder = Builder::current();
  const AccessKind kind = access.kind;
  const unsigned unit = kind.bytes / access.data.size();
  const Cover cover(kind, unit, pattern.steps, first, lanes);
  const auto row_of = [&](llvm::Value* wave) { return builder.slice(wave, first, lanes); };
  const int64_t per_unit = unit / cover.grain;
  const auto grains_of = [&](llvm::Value* words) {
    return builder.CreateBitCast(builder.CreateTrunc(row_of(words), vector_of(unit, lanes)),
                                 vector_of(cover.grain, lanes * per_unit));
  };
  const int64_t element = moves_qwords(kind) ? 8 : cover.grain;  // of the store, with a bit of its mask
  const int64_t per_element = element / cover.grain;
  const auto no_owner = static_cast<int>(lanes);
  std::vector<int> sources(cover.grains, llvm::PoisonMaskElem);
  std::vector<int> owners(cover.grains / per_element, no_owner);
  for (int lane = 0; lane < no_owner; ++lane) {
    for (int64_t i = 0; i < kind.bytes / cover.grain; ++i) {
      const int place = cover.place_of(lane, i * cover.grain);
      sources[place] = static_cast<int>((i / per_unit * lanes + lane) * per_unit + i % per_unit);
      owners[place / per_element] = lane;
    }
  }
  const auto data = llvm::map_to_vector(access.data, grains_of);
  llvm::Value* grains =
      builder.CreateShuffleVector(data.size() == 1 ? data[0] : llvm::concatenateVectors(builder, data), sources);
  llvm::Value* active = row_of(access.active.value);
  builder.CreateMaskedStore(
      builder.CreateBitCast(grains, vector_of(element, cover.grains / per_element)), byte_at(pattern, cover.lowest),
      llvm::Align(1), builder.CreateShuffleVector(active, llvm::Constant::getNullValue(active->getType()), owners));
}

}  // namespace

bool is_contiguous(const Steps& steps, int64_t bytes) {
  return llvm::all_of(llvm::seq(wave_size), [&](unsigned lane) { return steps.lanes[lane] == lane * bytes; });
}

bool suits_pattern(AccessKind kind, const Steps& steps, size_t parts, bool masks_bytes) {
  const bool in_units = steps.multiples_of(kind.unit());
  if (kind.atomic() || (!in_units && (kind.aligned || kind.coherent))) return false;
  if (moves_qwords(kind) && !steps.multiples_of(kind.writes() ? 8 : 4)) return false;
  if (kind.scalar || (in_units && !kind.writes())) return true;
  const unsigned lanes = row_width(parts);
  for (unsigned first = 0; first < wave_size; first += lanes) {
    const Cover cover(kind, kind.unit(), steps, first, lanes);
    if (cover.grains > widest_cover) return false;
    if (!kind.writes()) continue;
    const bool has_gaps = cover.grains * cover.grain > lanes * kind.bytes;
    if (lanes_overlap(kind, cover) || (has_gaps && cover.grain < 4 && !masks_bytes)) return false;
  }
  return true;
}

ir::Values load_patterns(AccessKind kind, unsigned unit, std::span<const Pattern> patterns, bool masks_bytes) {
  const Pattern& whole = patterns[0];
  const bool uniform = patterns.size() == 1 && whole.steps.uniform();
  ir::Values results;
  if (uniform ||
      (patterns.size() == 1 && (kind.bytes == unit || !moves_qwords(kind)) && is_contiguous(whole.steps, unit))) {
    results = load_units(kind, unit, [&](unsigned offset, unsigned bytes) {
      return load_at(kind, byte_at(whole, offset), uniform ? integer_of(bytes) : vector_of(bytes, wave_size));
    });
  } else {
    std::vector<ir::Values> rows(kind.bytes / unit);  // of each unit
    const unsigned lanes = row_width(patterns.size());
    for (unsigned first = 0; first < wave_size; first += lanes) {
      const ir::Values units = load_row(kind, unit, pattern_of(patterns, first), first, lanes, masks_bytes);
      for (size_t i = 0; i < units.size(); ++i) rows[i].push_back(units[i]);
    }
    for (const ir::Values& parts : rows) results.push_back(llvm::concatenateVectors(Builder::current(), parts));
  }
  if (unit < 4) results[0] = ir::convert(ir::Convert::zext, results[0], ir::Type::i32);
  return results;
}

void store_patterns(const Access& access, std::span<const Pattern> patterns) {
  if (!access.kind.scalar) {
    const bool is_one_piece =
        access.kind.bytes < 4 && patterns.size() == 1 && is_contiguous(patterns[0].steps, access.kind.bytes);
    const unsigned lanes = is_one_piece ? wave_size : row_width(patterns.size());
    for (unsigned first = 0; first < wave_size; first += lanes) {
      store_row(access, pattern_of(patterns, first), first, lanes);
    }
    return;
  }
  const size_t unit = access.kind.bytes / access.data.size();
  for (size_t i = 0; i < access.data.size(); ++i) {
    Builder::current().CreateAlignedStore(access.data[i], byte_at(patterns[0], unit * i), llvm::Align(1),
                                          moves_qwords(access.kind));
  }
}

}  // namespace gcnkit::cpu
