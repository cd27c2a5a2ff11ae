// The checker's view of the waves and workgroups that are resident, and how waits, invalidates and s_barrier move their
// clocks on.
#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "asm/analysis/analysis.hpp"
#include "asm/isa/counters.hpp"
#include "emulator/check/clock.hpp"
#include "emulator/check/definedness.hpp"
#include "emulator/check/dies.hpp"
#include "emulator/check/lost_updates.hpp"
#include "emulator/check/shadow.hpp"

namespace gcnkit::checker {

struct ShadowGroup;

struct Invalidate {
  uint32_t time = 0;  ///< in its queue; 0 for none
  WaveClock before{};
};

/// A wave's invalidates of one cache. It may be one ahead of those that rely on it, so two are kept. The older stands
/// for all before it, which can only hide a fault.
class Invalidates {
 public:
  void add(uint32_t time, const WaveClock& before) {
    std::swap(older_.before, last_.before);
    if (older_.time == 0) older_.time = last_.time;
    last_.time = time;
    last_.before = before;
  }
  /// The last one that was issued by that time, or null.
  const Invalidate* last_by(uint32_t time) const {
    const Invalidate& latest = last_.time <= time ? last_ : older_;
    return latest.time != 0 && latest.time <= time ? &latest : nullptr;
  }

 private:
  Invalidate older_, last_;
};

/// A read of a signal, which an invalidate may overtake until it has been waited for.
struct SignalRead {
  Stamp stamp{};
  VectorClock before{}, after{};  ///< what its wave knew of other workgroups
};

/// A buffer_wbl2 that is in flight.
struct PendingWriteBack {
  uint32_t time = 0;
  VectorClock then_known{};
};

struct LastStore {
  uint32_t time = 0;     ///< in the vector queue; 0 for none
  VectorClock others{};  ///< what its wave knew of other workgroups
};

struct ShadowWave {
  Times& times() { return clock.own_group[id.in_group()]; }
  const Times& times() const { return clock.own_group[id.in_group()]; }

  /// Counts the memory instruction that it is running.
  void issue(const Processor& processor);
  void wait(const Processor& processor, isa::Counts counts);
  /// Invalidates the cache that the queue's loads fill.
  void invalidate(MemoryQueue queue);

  /// The stamp of the instruction that it is running.
  Stamp stamp(MemoryQueue queue) const {
    Stamp stamp{id, times().issued[queue]};
    stamp.site = site->index;
    stamp.queue = queue;
    return stamp;
  }
  bool knows_issued(const Stamp& earlier) const { return clock.of(earlier.wave).issued[earlier.queue] >= earlier.time; }
  bool knows_finished(const Stamp& earlier) const {
    return clock.of(earlier.wave).finished[earlier.queue] >= earlier.time;
  }
  /// The scope that this wave and that of the earlier access must both use to hear of each other.
  Scope distance_to(const Stamp& earlier) const { return dies->distance(id.group(), earlier.wave.group()); }
  /// The queue in which its present instruction touches LDS.
  MemoryQueue lds_queue_now() const { return site->instruction.lds ? site->queue : lds_queue; }
  /// Whether an access comes before this wave's present one to the same place. One wave's accesses to LDS stay in
  /// order, except that its loads into LDS and the rest may overtake each other. A workgroup's to global memory stay in
  /// order, unless a write takes the other cache.
  bool follows(const Stamp& earlier, emulation::Space space) const {
    const bool in_order = space == emulation::Space::global ? earlier.wave.group() == id.group() &&
                                                                  (earlier.queue == site->queue || !earlier.writes())
                                                            : earlier.wave == id && earlier.queue == lds_queue_now();
    return in_order ? knows_issued(earlier) : knows_finished(earlier);
  }

  WaveId id;
  ShadowGroup* group = nullptr;
  const Dies* dies = nullptr;
  WaveClock clock;
  const CodeSite* site = nullptr;
  Times last_met{};                        ///< at its last barrier of either kind
  const CodeSite* last_barrier = nullptr;  ///< the last s_barrier that it has passed
  Times at_last_barrier{};
  uint64_t first_exec = 0;
  bool at_barrier = false;
  bool ended = false;
  const VectorClock* awaited = nullptr;  ///< a semaphore's, to acquire once it has passed
  bool invalidating_scalars = false;     ///< An s_dcache_inv has yet to be waited for.
  std::array<Invalidates, cache_count> invalidates{};
  SignalRead last_signal_read{};
  const CodeSite* hasty_invalidate = nullptr;  ///< its last invalidate, if that may have overtaken a signal's read
  std::vector<PendingWriteBack> write_backs{};
  std::unordered_map<uint32_t, uint64_t> exec_at_loop_heads{};  ///< by site
  LastStore last_store{};
  /// The time in the LDS queue of its last access to GDS or through a flat address, which other LDS accesses may
  /// overtake.
  uint32_t last_detour = 0;
  Definedness registers;
  RecentLoads recent_loads;
  analysis::PathCheck::Position path{};
};

/// A word that waves signal through.
struct SignalWord {
  VectorClock released;   ///< by the atomics on it
  bool observed = false;  ///< A wave has acquired from it.
};
using SignalWords = std::unordered_map<uint64_t, SignalWord>;

struct LdsLine {
  Records accesses;
  uint64_t written = 0;  ///< a bit a byte
  uint64_t source = 0;   ///< the global address from which the last load into LDS began to fill it
};

struct ShadowGroup {
  std::vector<ShadowWave> waves;
  unsigned living = 0;
  unsigned at_barrier = 0;
  std::vector<LdsLine> lds;
  SignalWords lds_signals;
  Definedness::LdsOrigins lds_origins;
  const CodeSite* divergence = nullptr;  ///< the barrier since which its waves have been out of step
};

/// The wave is at s_barrier. Once all the living waves of its workgroup are, each knows what the others knew.
void reach_barrier(Log& log, ShadowWave& wave, uint64_t exec);
/// The wave has ended, and counts as having arrived from now on.
void leave_group(Log& log, ShadowWave& wave);

}  // namespace gcnkit::checker
