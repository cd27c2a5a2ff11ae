// The parameters of the timing model. chips.cpp has their values and sources.
#pragma once

#include <cstdint>
#include <string_view>

#include <gcnkit/target.hpp>

namespace gcnkit::timing {

/// Cycles of the shader clock.
using Cycles = uint64_t;
inline constexpr Cycles never = UINT64_MAX / 2;
/// A SIMD has its turn to issue once in so many cycles.
inline constexpr unsigned issue_period = 4;

/// What the chips of one design share. Times are cycles unless their names say otherwise.
struct Design {
  // From the issue of a load to that of an instruction that has waited for it, on an idle chip.
  double lds_latency, scalar_latency, l1_latency, l2_latency, last_cache_latency, memory_latency;
  double store_latency;      ///< until vmcnt drops
  double page_walk_latency;  ///< on top of a miss of the L2, beyond the reach of the TLB
  double tlb_reach_mib;
  /// At a load of u, a level's latency grows by this share of itself, times u / (1 - u).
  double queueing;

  double l1_kib, scalar_cache_kib, instruction_cache_kib;
  double outside_l1;         ///< the part of a miss's latency in which it holds no line of the L1
  double l1_bytes;           ///< a cycle, that the L1 keeps up, of the 64 that its ports could take
  double l1_fill_bytes;      ///< a cycle, from the L2
  double last_cache_mib;     ///< 0 where the L2 is the last
  double fabric_bytes;       ///< a cycle, between a die and the last cache
  double fabric_write_cost;  ///< of a byte that is written there, in bytes that are read
  // A compute unit accepts an instruction while its LDS or its L1 has less than this much work ahead of it.
  double lds_queue, l1_queue;

  // For so long an atomic holds its line, and so much longer for each lane.
  double atomic_hold, atomic_lane_hold;
  double barrier_latency;
  double gws_latency, gws_interval;

  // A die starts a workgroup, or a wave, at most this often.
  double group_interval, wave_interval;
  double group_start;  ///< from there to the first instruction
  double launch_alone_us, launch_queued_us;
  double real_time_mhz;  ///< of s_memrealtime

  double taken_branch;       ///< from its issue to that of its target
  double fetch_interval;     ///< between a wave's blocks of code; 0 if it never waits for one but after a branch
  double vector_to_scalar;   ///< from a vector instruction that writes an SGPR to any scalar one
  double flag_to_branch;     ///< extra, for a branch straight after what sets its flag
  double matrix_to_vector;   ///< from a matrix instruction to a vector one that can run beside it
  double f32_matrix_blocks;  ///< 1 if none can run beside a product of f32 factors
};

/// The card that stands for a processor.
struct Card {
  /// The arithmetic of 64 bits, as CLRX's DPFACTOR gives it: an addition takes 4 cycles times this.
  enum class Doubles : uint8_t { full = 0, half = 1, quarter = 2, eighth = 4, sixteenth = 8 };

  std::string_view processor;
  std::string_view name;
  unsigned mhz;
  Doubles doubles;
  bool has_quick_fma;
  // These are for each die.
  unsigned l2_kib;
  unsigned l2_bytes;  ///< a cycle
  unsigned memory_gbps;
  const Design* design;
};

const Card& card_of(const Processor& processor);

/// A card with some number of compute units. It has as many dies as they need.
struct Chip {
  Chip(const Processor& processor, unsigned compute_units);

  double hertz() const { return 1e6 * card.mhz; }
  /// A cycle, for all the dies.
  double memory_bytes() const { return 1e9 * card.memory_gbps * dies / hertz(); }

  const Processor& processor;
  const Card& card;
  const Design& design;
  unsigned compute_units;
  unsigned dies;
};

}  // namespace gcnkit::timing
