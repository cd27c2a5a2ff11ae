// What compiled code and the worker thread that runs it share.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <gcnkit/launch.hpp>
#include <gcnkit/target.hpp>

#include "emulator/protocol/access_kind.hpp"
#include "emulator/protocol/gws.hpp"
#include "emulator/protocol/records.hpp"
#include "runtime/core/abi.hpp"

namespace gcnkit::cpu {

/// Of the host's cache, and of its memory.
inline constexpr uint32_t line_bytes = 64, page_bytes = 4096;

/// Patterns are judged a row of lanes at a time: a tile that is 16 wide is contiguous in each.
inline constexpr unsigned row_lanes = 16;

/// Whether each eight bytes of an access move as one, so that another thread never sees half of an aligned qword. x86
/// keeps whole any such element of a vector. Only one thread touches a workgroup's LDS.
constexpr bool moves_qwords(emulation::AccessKind kind) {
  return kind.bytes % 8 == 0 && kind.space == emulation::Space::global;
}

/// A dword of each lane.
using Lanes = std::array<uint32_t, wave_size>;

struct WorkerContext;

/// Moves some lanes' bytes between `dwords` and their offsets from `origin`. None is checked. There is at least one
/// lane, and the offsets of the others must be within range too.
using MoveLanes = void (*)(std::byte* origin, const Lanes& offsets, Lanes* dwords, uint64_t lanes);
inline constexpr unsigned bytes_read_ahead = 32;
inline constexpr unsigned line_bytes_read_ahead = 64;
inline constexpr unsigned bytes_written_behind = 32;

/// How the offsets of an access lead into one region.
struct Reach {
  std::byte* host;
  uint64_t shift;   ///< from an offset to a place in the region
  uint64_t places;  ///< in the region, at which a lane's bytes may start
  uint64_t mask;    ///< the bits of a place that count
};

struct LaneRoutines {
  static constexpr unsigned index_of(unsigned bytes) { return bytes < 4 ? bytes - 1 : bytes / 4 + 1; }

  /// The last reads 16 bytes, and is given all lanes.
  std::array<MoveLanes, 5> read;
  std::array<MoveLanes, 6> write;
  /// Reads bytes_read_ahead bytes for all lanes, each of which walks along a row.
  MoveLanes read_ahead;
  /// The same for the first 16 or 32 lanes and line_bytes_read_ahead bytes. Each dword has only that many lanes.
  MoveLanes read_lines_ahead;
  /// Writes up to bytes_written_behind bytes for each of `lanes`. Only their offsets need be in range.
  void (*write_behind)(std::byte* origin, const Lanes& offsets, Lanes* dwords, uint64_t lanes, uint32_t bytes);
  /// Loads or stores up to a dword a lane, with the context's offsets and data. It takes rows in order for as long as
  /// they are within reach, and returns the lanes that are left. The data of other lanes stay. It is null if the host's
  /// vectors would be no quicker.
  uint64_t (*move_checked_rows)(WorkerContext&, emulation::AccessKind kind, const Reach& reach, uint64_t lanes);
};

/// What compiled code calls. A call that ends the launch never returns: the wave's stack is simply abandoned.
struct Callbacks {
  /// The general case of an access. The offsets and the data are in the context, and the results come back there.
  /// It also fills an entry of WorkerContext::regions, with the region of its first lane.
  void (*access)(WorkerContext*, int32_t pc, uint64_t kind, uint64_t base, uint32_t limit, uint64_t active,
                 uint32_t entry);
  LaneRoutines lanes;
  /// Fills an entry of WorkerContext::regions.
  void (*find_region)(WorkerContext*, uint32_t entry, uint64_t address);
  void (*barrier)(WorkerContext*, int32_t pc);
  void (*pace)(WorkerContext*, int32_t pc);
  uint32_t (*gws)(WorkerContext*, int32_t pc, uint32_t operation, uint32_t resource, uint32_t value);
  int32_t (*poll)(WorkerContext*, int32_t pc, uint32_t idle);
  void (*trap)(WorkerContext*, int32_t pc, uint32_t trap);
  uint64_t (*clock)(WorkerContext*);
  // These are for an observer. A register's lanes are in the context's data.
  void (*step)(WorkerContext*, int32_t pc, uint64_t exec, uint64_t choice);
  void (*show)(WorkerContext*, uint32_t number);
  void (*remark)(WorkerContext*, uint32_t remark, uint64_t lanes, uint64_t address);
};

struct CachedRegion {
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t host = 0;
};

/// The argument of a compiled kernel. Each worker thread has one.
struct alignas(line_bytes) WorkerContext {
  static constexpr unsigned region_count = 4096;
  static constexpr unsigned no_entry = region_count;
  static constexpr unsigned stream_count = 128;
  /// Such an entry of `regions` only ever holds one that may be written.
  static constexpr bool is_for_writing(unsigned entry) { return entry % 2 == 1; }

  std::array<uint64_t, wave_size> offsets;  ///< packed into its first half if they have 32 bits
  std::array<Lanes, 4> data;

  // These describe the wave that is about to begin.
  std::array<uint32_t, 3> group_id;
  uint32_t wave_in_group;
  uint32_t die;
  uint32_t scratch_offset;
  std::byte* lds;
  uint32_t waves_to_follow;  ///< that the same call may go on to, as batches.hpp explains

  // These describe the dispatch.
  detail::UserSgprs user_sgprs;
  std::array<uint32_t, 3> grid_size;
  uint64_t entry_address;
  uint64_t gds_address;
  uint64_t scratch_address;
  const std::byte* arguments;
  Callbacks callbacks;
  /// Each place in the code that looks up an address remembers the region that it last found.
  std::array<CachedRegion, region_count> regions;
  /// Where each wave of a workgroup last was, at each place in the code that prefetches.
  std::array<std::array<uint64_t, detail::most_waves_in_group>, stream_count> last_places;
};

/// Runs one wave, or a batch of them.
using WaveFunction = void (*)(WorkerContext*);

/// The turns of a loop between polls.
inline constexpr int32_t turns_between_polls = 4096;
/// What a turn counts as in a loop that waits for another wave, which so gives up its thread every other turn.
inline constexpr int32_t turns_in_a_wait = turns_between_polls / 2;

}  // namespace gcnkit::cpu
