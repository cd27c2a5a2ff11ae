// What the host and a running kernel share. The device library includes this, so it uses no library itself.
#pragma once

#include <stdint.h>

#include "emulator/protocol/gws.hpp"
#include "emulator/protocol/records.hpp"

namespace gcnkit::cuda {

inline constexpr unsigned warp_size = 32;
inline constexpr uint32_t whole_warp = ~0U;
inline constexpr unsigned registers_per_sm = 65536;
inline constexpr int32_t turns_between_polls = 4096;

/// The table from GPU addresses to CUDA's fills the 64 KiB of constant memory.
inline constexpr unsigned slot_bits = 36;
inline constexpr unsigned slot_count = 4096;
inline constexpr uint64_t slot_lead = uint64_t{1} << 33;

struct alignas(16) BufferSlot {
  uint64_t backing;
  uint64_t size;
};

/// A buffer's two addresses agree in their low byte, which is 0 unless its memory is borrowed.
template <class Integer>
Integer offset_in_buffer(Integer address, Integer backing) {
  return (address & ((uint64_t{1} << slot_bits) - 1)) - (backing & 255) - slot_lead;
}

/// Whether a kernel is to stop, and what it has to say. The host resets this before a launch, unless it is untouched
/// and the kernel will not count its waves. launcher.cpp explains how `probe`, `stuck` and `census` prove a deadlock.
struct Control {
  static constexpr unsigned probes_kept = 32;
  static constexpr unsigned census_shards = 32;  ///< One counter would slow a grid of many short waves.

  struct alignas(128) Census {
    uint32_t begun;
    uint32_t ended;
  };

  uint32_t stop;
  uint32_t probe;
  uint32_t faulted;
  uint32_t record_count;
  emulation::FaultRecord fault;
  uint32_t stuck[probes_kept];
  Census census[census_shards];
  alignas(128) emulation::GwsResource gws[64];
};

/// The device's memory for a launch, in order. The launch block follows it.
struct Workspace {
  static constexpr unsigned most_records = 16384;
  static constexpr unsigned most_scratch_slots = 8192;

  emulation::WaveRecord records[most_records];  ///< of the waves that were told to stop
  uint32_t scratch_taken[most_scratch_slots];
  uint32_t* alarm;  ///< in the host's memory, and set by a wave that faults
  Control control;
};

}  // namespace gcnkit::cuda
