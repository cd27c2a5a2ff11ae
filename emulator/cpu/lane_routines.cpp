// Loads and stores for each lane, at offsets that have been checked, where the host has no gather or scatter that
// suits. Moving 16 bytes a lane, and transposing them to or from a vector for each dword, takes a quarter of the time
// of four gathers.
#include "emulator/cpu/lane_routines.hpp"

#include <immintrin.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <type_traits>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "emulator/cpu/codegen.hpp"

#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"  // GCC 12 warns of its own intrinsics.
#endif

namespace gcnkit::cpu {
namespace {

template <unsigned Bytes>
using Unit =
    std::conditional_t<Bytes == 1, uint8_t,
                       std::conditional_t<Bytes == 2, uint16_t, std::conditional_t<Bytes == 4, uint32_t, uint64_t>>>;

template <class Visit>
[[gnu::always_inline]] inline void for_each_lane(uint64_t lanes, Visit visit) {
  if (lanes == ~uint64_t{0}) {
#pragma GCC unroll 16
    for (size_t lane = 0; lane < wave_size; ++lane) visit(lane);
  } else {
    for (; lanes != 0; lanes &= lanes - 1) visit(std::countr_zero(lanes));
  }
}

template <unsigned Bytes, bool Writes>
void move_each(std::byte* origin, const Lanes& offsets, Lanes* dwords, uint64_t lanes) {
  for_each_lane(lanes,
                [=, &offsets](size_t lane) { move_unit<Unit<Bytes>>(dwords, lane, origin + offsets[lane], Writes); });
}

const float* place_of(const std::byte* origin, const Lanes& offsets, size_t lane) {
  return reinterpret_cast<const float*>(origin + offsets[lane]);
}

/// Dword `index` of a lane, in a table that has `count` lanes in each row.
float* cell_of(Lanes* table, size_t count, size_t index, size_t lane) {
  return reinterpret_cast<float*>(table) + index * count + lane;
}

/// `lanes` are the first 16, 32 or 64, and each row of the table has that many.
template <unsigned Bytes>
void read_by_four(std::byte* origin, const Lanes& offsets, Lanes* table, uint64_t lanes) {
  const size_t count = std::bit_width(lanes);
  for (size_t lane = 0; lane < count; lane += 4) {
    for (size_t first = 0; first < Bytes / 4; first += 4) {
      const auto quad = [&](size_t i) { return _mm_loadu_ps(place_of(origin, offsets, lane + i) + first); };
      __m128 a = quad(0), b = quad(1), c = quad(2), d = quad(3);
      _MM_TRANSPOSE4_PS(a, b, c, d);
      _mm_store_ps(cell_of(table, count, first, lane), a);
      _mm_store_ps(cell_of(table, count, first + 1, lane), b);
      _mm_store_ps(cell_of(table, count, first + 2, lane), c);
      _mm_store_ps(cell_of(table, count, first + 3, lane), d);
    }
  }
}

template <unsigned Bytes>
void write_by_four(std::byte* origin, const Lanes& offsets, Lanes* dwords, uint64_t lanes) {
  for (size_t lane = 0; lane < wave_size; lane += 4) {
    const auto column = [&](size_t index) { return _mm_load_ps(cell_of(dwords, wave_size, index, lane)); };
    const auto store = [&](size_t i, __m128 quad) {
      if ((lanes >> (lane + i) & 1) != 0) std::memcpy(origin + offsets[lane + i], &quad, Bytes);
    };
    __m128 a = column(0), b = column(1), c = column(2), d = column(3);
    _MM_TRANSPOSE4_PS(a, b, c, d);
    store(0, a);
    store(1, b);
    store(2, c);
    store(3, d);
  }
}

void write_behind(std::byte* origin, const Lanes& offsets, Lanes* dwords, uint64_t lanes, uint32_t bytes) {
  for (size_t lane = 0; lane < wave_size; lane += 4) {
    __m128 rows[4][bytes_written_behind / 16];
#pragma GCC unroll 2
    for (size_t part = 0; part < bytes_written_behind / 16; ++part) {
#pragma GCC unroll 4
      for (size_t i = 0; i < 4; ++i) rows[i][part] = _mm_load_ps(cell_of(dwords, wave_size, 4 * part + i, lane));
      _MM_TRANSPOSE4_PS(rows[0][part], rows[1][part], rows[2][part], rows[3][part]);
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) {
      if ((lanes >> (lane + i) & 1) == 0) continue;
      std::byte* place = origin + offsets[lane + i];
      bytes == sizeof rows[i] ? std::memcpy(place, rows[i], sizeof rows[i]) : std::memcpy(place, rows[i], bytes);
    }
  }
}

/// A 4 x 4 matrix in each quarter of four vectors.
struct Quads {
  __m512 rows[4];
};

[[gnu::target("avx512f"), gnu::always_inline]] inline Quads transposed(__m512 a, __m512 b, __m512 c, __m512 d) {
  const __m512 low_ab = _mm512_shuffle_ps(a, b, 0x44), high_ab = _mm512_shuffle_ps(a, b, 0xee);
  const __m512 low_cd = _mm512_shuffle_ps(c, d, 0x44), high_cd = _mm512_shuffle_ps(c, d, 0xee);
  return {{_mm512_shuffle_ps(low_ab, low_cd, 0x88), _mm512_shuffle_ps(low_ab, low_cd, 0xdd),
           _mm512_shuffle_ps(high_ab, high_cd, 0x88), _mm512_shuffle_ps(high_ab, high_cd, 0xdd)}};
}

/// The bytes of a lane, and of every fourth lane after it until the vector is full.
template <unsigned Bytes>
[[gnu::target("avx512f"), gnu::always_inline]] inline __m512 load_every_fourth(const std::byte* origin,
                                                                               const Lanes& offsets, size_t lane) {
  const float* first = place_of(origin, offsets, lane);
  if constexpr (Bytes == 64) {
    return _mm512_loadu_ps(first);
  } else if constexpr (Bytes == 32) {
    const __m256d second = _mm256_castps_pd(_mm256_loadu_ps(place_of(origin, offsets, lane + 4)));
    return _mm512_castpd_ps(
        _mm512_insertf64x4(_mm512_zextpd256_pd512(_mm256_castps_pd(_mm256_loadu_ps(first))), second, 1));
  } else {
    __m512 quads = _mm512_zextps128_ps512(_mm_loadu_ps(first));
    quads = _mm512_insertf32x4(quads, _mm_loadu_ps(place_of(origin, offsets, lane + 4)), 1);
    quads = _mm512_insertf32x4(quads, _mm_loadu_ps(place_of(origin, offsets, lane + 8)), 2);
    return _mm512_insertf32x4(quads, _mm_loadu_ps(place_of(origin, offsets, lane + 12)), 3);
  }
}

/// Does as read_by_four(). Once the dwords are in order within each quarter of a vector, the quarters are sorted.
template <unsigned Bytes>
[[gnu::target("avx512f")]] void read_by_sixteen(std::byte* origin, const Lanes& offsets, Lanes* table, uint64_t lanes) {
  constexpr size_t parts = Bytes / 16;
  const size_t count = std::bit_width(lanes);
  for (size_t lane = 0; lane < count; lane += row_lanes) {
    std::array<Quads, parts> quads;
#pragma GCC unroll 4
    for (size_t part = 0; part < parts; ++part) {
      const size_t first = lane + part * row_lanes / parts;
      quads[part] = transposed(
          load_every_fourth<Bytes>(origin, offsets, first), load_every_fourth<Bytes>(origin, offsets, first + 1),
          load_every_fourth<Bytes>(origin, offsets, first + 2), load_every_fourth<Bytes>(origin, offsets, first + 3));
    }
#pragma GCC unroll 2
    for (size_t sorted = 1; sorted < parts; sorted *= 2) {
      const std::array<Quads, parts> before = quads;
#pragma GCC unroll 8
      for (size_t i = 0; i < 2 * parts; ++i) {
        const __m512 a = before[i / 4 * 2].rows[i % 4], b = before[i / 4 * 2 + 1].rows[i % 4];
        quads[i / 4].rows[i % 4] = _mm512_shuffle_f32x4(a, b, 0x88);
        quads[i / 4 + parts / 2].rows[i % 4] = _mm512_shuffle_f32x4(a, b, 0xdd);
      }
    }
#pragma GCC unroll 16
    for (size_t i = 0; i < 4 * parts; ++i) _mm512_store_ps(cell_of(table, count, i, lane), quads[i / 4].rows[i % 4]);
  }
}

/// Reads on along each lane's row. Short rows mostly lie one after another, and the next wave's follow. A long one goes
/// on by itself.
template <MoveLanes Read, unsigned Bytes>
void read_and_prefetch(std::byte* origin, const Lanes& offsets, Lanes* table, uint64_t lanes) {
  constexpr uint32_t most_for_short_rows = 256 * wave_size, along_a_row = 128;
  Read(origin, offsets, table, lanes);
  const size_t count = std::bit_width(lanes);
  const uint32_t span = offsets[count - 1] - offsets[0];
  const std::byte* next = origin + (span <= most_for_short_rows ? span : along_a_row);
#pragma GCC unroll 16
  for (size_t lane = 0; lane < count; ++lane) __builtin_prefetch(place_of(next, offsets, lane), 0, Bytes == 64 ? 2 : 3);
}

/// Eight lanes' places in the region.
[[gnu::target("avx512f"), gnu::always_inline]] inline __m512i places_of(const WorkerContext& context, bool is_wide,
                                                                        size_t lane, uint64_t shift) {
  const auto* dwords = reinterpret_cast<const __m256i*>(context.offsets.data());
  const __m512i offsets =
      is_wide ? _mm512_load_si512(&context.offsets[lane]) : _mm512_cvtepu32_epi64(_mm256_load_si256(dwords + lane / 8));
  return _mm512_add_epi64(offsets, _mm512_set1_epi64(shift));
}

/// Moves the active lanes of a row that is contiguous in memory.
template <unsigned Bytes>
[[gnu::target("avx512bw,avx512vl"), gnu::always_inline]] inline void move_row(std::byte* row, uint32_t* dwords,
                                                                              __mmask16 active, bool writes) {
  if (writes) {
    const __m512i data = _mm512_load_si512(dwords);
    Bytes == 1   ? _mm512_mask_cvtepi32_storeu_epi8(row, active, data)
    : Bytes == 2 ? _mm512_mask_cvtepi32_storeu_epi16(row, active, data)
                 : _mm512_mask_storeu_epi32(row, active, data);
  } else {
    _mm512_mask_store_epi32(dwords, active,
                            Bytes == 1   ? _mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(active, row))
                            : Bytes == 2 ? _mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(active, row))
                                         : _mm512_maskz_loadu_epi32(active, row));
  }
}

/// At the edge of a stencil, the lanes that are on in a row are mostly still contiguous.
template <unsigned Bytes>
[[gnu::target("avx512bw,avx512vl")]] uint64_t move_rows(WorkerContext& context, emulation::AccessKind kind,
                                                        const Reach& reach, uint64_t lanes) {
  const __m512i end = _mm512_set1_epi64(std::min<uint64_t>(reach.places, INT32_MAX));
  const __m512i numbers = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  for (size_t first = 0; first < wave_size; first += row_lanes) {
    const auto active = static_cast<__mmask16>(lanes >> first);
    if (active == 0) continue;
    const __m512i low = places_of(context, kind.wide, first, reach.shift);
    const __m512i high = places_of(context, kind.wide, first + 8, reach.shift);
    const __mmask16 outside = _mm512_kunpackb(_mm512_cmpge_epu64_mask(high, end), _mm512_cmpge_epu64_mask(low, end));
    if ((active & outside) != 0) return lanes >> first << first;
    const __m512i places = _mm512_and_si512(_mm512_permutex2var_epi32(low, _mm512_slli_epi32(numbers, 1), high),
                                            _mm512_set1_epi32(static_cast<int32_t>(reach.mask)));
    const __m512i starts = _mm512_sub_epi32(places, _mm512_slli_epi32(numbers, std::countr_zero(Bytes)));
    const __m512i start = _mm512_permutexvar_epi32(_mm512_set1_epi32(std::countr_zero(active)), starts);
    uint32_t* const dwords = &context.data[0][first];
    if (_mm512_mask_cmpneq_epi32_mask(active, starts, start) == 0) {
      move_row<Bytes>(reach.host + _mm_cvtsi128_si32(_mm512_castsi512_si128(start)), dwords, active, kind.writes());
    } else if (Bytes < 4) {
      alignas(64) std::array<uint32_t, row_lanes> each;
      _mm512_store_si512(each.data(), places);
      for_each_lane(active, [&](size_t lane) {
        move_unit<Unit<Bytes>>(context.data.data(), first + lane, reach.host + each[lane], kind.writes());
      });
    } else if (kind.writes()) {
      _mm512_mask_i32scatter_epi32(reach.host, active, places, _mm512_load_si512(dwords), 1);
    } else {
      _mm512_store_si512(dwords, _mm512_mask_i32gather_epi32(_mm512_load_si512(dwords), active, places, reach.host, 1));
    }
  }
  return 0;
}

uint64_t move_checked_rows(WorkerContext& context, emulation::AccessKind kind, const Reach& reach, uint64_t lanes) {
  return (kind.bytes == 1 ? move_rows<1> : kind.bytes == 2 ? move_rows<2> : move_rows<4>)(context, kind, reach, lanes);
}

}  // namespace

LaneRoutines lane_routines() {
  LaneRoutines routines{
      .read = {move_each<1, false>, move_each<2, false>, move_each<4, false>, move_each<8, false>, read_by_four<16>},
      .write = {move_each<1, true>, move_each<2, true>, move_each<4, true>, move_each<8, true>, write_by_four<12>,
                write_by_four<16>},
      .read_ahead = read_and_prefetch<read_by_four<bytes_read_ahead>, bytes_read_ahead>,
      .read_lines_ahead = read_and_prefetch<read_by_four<line_bytes_read_ahead>, line_bytes_read_ahead>,
      .write_behind = write_behind,
      .move_checked_rows = nullptr};
  const HostTarget host = HostTarget::get();
  const auto has = [&](const std::string& name) {
    return !llvm::is_contained(llvm::split(host.features, ','), '-' + name);
  };
  if (!has("avx512f")) return routines;
  if (has("avx512bw") && has("avx512vl")) routines.move_checked_rows = move_checked_rows;
  routines.read.back() = read_by_sixteen<16>;
  routines.read_ahead = read_and_prefetch<read_by_sixteen<bytes_read_ahead>, bytes_read_ahead>;
  routines.read_lines_ahead = read_and_prefetch<read_by_sixteen<line_bytes_read_ahead>, line_bytes_read_ahead>;
  return routines;
}

}  // namespace gcnkit::cpu

#pragma GCC diagnostic pop
