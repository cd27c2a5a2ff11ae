// Loads for each lane, from offsets that have been checked. Loading 16 bytes each, and transposing them into a vector
// for each dword, takes a quarter of the time of four gathers.
#include "emulator/cpu/lane_loads.hpp"

#include <immintrin.h>

#include <cstring>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include "emulator/cpu/codegen.hpp"

namespace gcnkit::cpu {
namespace {

[[gnu::always_inline]] inline __m128 quad_of(const Lanes& offsets, const std::byte* origin, unsigned lane) {
  return _mm_loadu_ps(reinterpret_cast<const float*>(origin + offsets[lane]));
}

void read_quads_by_four(WorkerContext* /*context*/, const std::byte* origin, const Lanes* offsets, Lanes* dwords) {
  for (unsigned lane = 0; lane < wave_size; lane += 4) {
    __m128 a = quad_of(*offsets, origin, lane), b = quad_of(*offsets, origin, lane + 1);
    __m128 c = quad_of(*offsets, origin, lane + 2), d = quad_of(*offsets, origin, lane + 3);
    _MM_TRANSPOSE4_PS(a, b, c, d);
    _mm_store_ps(reinterpret_cast<float*>(&dwords[0][lane]), a);
    _mm_store_ps(reinterpret_cast<float*>(&dwords[1][lane]), b);
    _mm_store_ps(reinterpret_cast<float*>(&dwords[2][lane]), c);
    _mm_store_ps(reinterpret_cast<float*>(&dwords[3][lane]), d);
  }
}

/// Those of every fourth lane.
[[gnu::target("avx512f"), gnu::always_inline]] inline __m512 four_quads(const Lanes& offsets, const std::byte* origin,
                                                                        unsigned lane) {
  __m512 quads = _mm512_zextps128_ps512(quad_of(offsets, origin, lane));
  quads = _mm512_insertf32x4(quads, quad_of(offsets, origin, lane + 4), 1);
  quads = _mm512_insertf32x4(quads, quad_of(offsets, origin, lane + 8), 2);
  return _mm512_insertf32x4(quads, quad_of(offsets, origin, lane + 12), 3);
}

[[gnu::target("avx512f")]] void read_quads_by_sixteen(WorkerContext* /*context*/, const std::byte* origin,
                                                      const Lanes* offsets, Lanes* dwords) {
  for (unsigned lane = 0; lane < wave_size; lane += 16) {
    const __m512 a = four_quads(*offsets, origin, lane), b = four_quads(*offsets, origin, lane + 1);
    const __m512 c = four_quads(*offsets, origin, lane + 2), d = four_quads(*offsets, origin, lane + 3);
    const __m512 low_ab = _mm512_shuffle_ps(a, b, 0x44), high_ab = _mm512_shuffle_ps(a, b, 0xee);
    const __m512 low_cd = _mm512_shuffle_ps(c, d, 0x44), high_cd = _mm512_shuffle_ps(c, d, 0xee);
    _mm512_store_ps(&dwords[0][lane], _mm512_shuffle_ps(low_ab, low_cd, 0x88));
    _mm512_store_ps(&dwords[1][lane], _mm512_shuffle_ps(low_ab, low_cd, 0xdd));
    _mm512_store_ps(&dwords[2][lane], _mm512_shuffle_ps(high_ab, high_cd, 0x88));
    _mm512_store_ps(&dwords[3][lane], _mm512_shuffle_ps(high_ab, high_cd, 0xdd));
  }
}

}  // namespace

ReadLanes quad_reader() {
  const HostTarget host = HostTarget::get();
  const bool is_narrow = llvm::is_contained(llvm::split(host.features, ','), "-avx512f");
  return is_narrow ? read_quads_by_four : read_quads_by_sixteen;
}

void read_dwords(WorkerContext* /*context*/, const std::byte* origin, const Lanes* offsets, Lanes* dwords) {
#pragma GCC unroll 64
  for (unsigned lane = 0; lane < wave_size; ++lane) {
    std::memcpy(&(*dwords)[lane], origin + (*offsets)[lane], sizeof(uint32_t));
  }
}

// Short rows mostly lie one after another, and the next wave's follow. A long one goes on by itself.
void read_ahead(WorkerContext* context, const std::byte* origin, const Lanes* offsets, Lanes* dwords) {
  constexpr uint32_t most_for_short_rows = 256 * wave_size, along_a_row = 4 * bytes_read_ahead;
  for (size_t dword = 0; 4 * dword < bytes_read_ahead; dword += 4) {
    context->callbacks.read_quads(context, origin + 4 * dword, offsets, dwords + dword);
  }
  const uint32_t span = offsets->back() - offsets->front();
  const std::byte* next = origin + (span <= most_for_short_rows ? span : along_a_row);
#pragma GCC unroll 16
  for (const uint32_t offset : *offsets) __builtin_prefetch(next + offset);
}

}  // namespace gcnkit::cpu
