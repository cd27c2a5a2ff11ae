// What the compute units share: each die's L2, the last cache where there is one, and memory.
//
// Each level is a pipe that takes so many bytes a cycle, first come, first served. A request enters all the pipes on
// its way at once, when it is issued, so they see the requests in the order of time. Its reply comes when the slowest
// of them has served it, plus the latency of the level that has the line.
//
// A launch starts as if it had just run before, which is how kernels are timed: the L1s are empty, and the caches
// behind them hold the buffers as far as they fit.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "emulator/model/cache.hpp"
#include "emulator/model/chips.hpp"

namespace gcnkit::timing {

enum class Level : uint8_t { l2, last_cache, memory };

/// How far a request had to go.
struct Outcome {
  Level level = Level::l2;
  uint16_t delay = 0;  ///< of a hit, on a line that was still on its way
};

/// The outcomes that one instruction has had.
struct Outcomes {
  std::vector<Outcome> lines;
  std::vector<uint32_t> accesses;  ///< where each starts in `lines`
};

/// The part of a chip that is simulated.
struct Portion {
  unsigned dies = 1;
  unsigned compute_units = 1;
  double of_die = 1;   ///< its share of the L2's bandwidth and of the dispatcher, on each of its dies
  double of_chip = 1;  ///< its share of memory's bandwidth
};

/// What a launch's buffers come to, and among how many dies they are spread.
struct Footprint {
  uint64_t bytes;
  unsigned dies;
};

struct Traffic {
  uint64_t bytes = 0;
  double weighted = 0;  ///< by what each byte costs
};

class Pipe {
 public:
  explicit Pipe(double bytes_a_cycle) : cycles_a_byte_(1 / bytes_a_cycle) {}

  /// Returns how long the request waits for those before it. Each of its bytes counts `cost` times.
  double take(Cycles now, unsigned bytes, double cost);
  /// u / (1 - u) for its recent load u. Requests come unevenly, so they wait well before the pipe is full.
  double crowding() const { return crowding_; }

  Traffic traffic;

 private:
  double cycles_a_byte_;
  double free_at_ = 0;
  Cycles period_start_ = 0;
  double busy_in_period_ = 0;
  double load_ = 0;
  double crowding_ = 0;
};

class MemorySystem {
 public:
  struct Reply {
    /// For a request that left its compute unit at `sent`.
    Cycles arrival(Cycles sent) const { return std::max(sent + latency, not_before); }

    Cycles latency;
    Cycles not_before;
  };

  MemorySystem(const Chip& chip, const Portion& portion, Footprint footprint);

  /// Both take an entry for each instruction. A few compute units cannot show what they gain from sharing an L2 with
  /// the others, so they replay the outcomes that a whole die has recorded.
  void record(std::vector<Outcomes>& outcomes) { recorded_ = &outcomes; }
  void replay(const std::vector<Outcomes>& outcomes) { replayed_ = &outcomes; }

  /// The calls up to the next belong to this access.
  void begin_access(uint32_t site, unsigned die, bool is_device_wide);
  Reply read(uint64_t line);
  /// A load that goes past the L1 also queues behind the atomics on its line.
  Reply read_coherently(uint64_t line);
  Reply write(uint64_t short_line);
  Reply update(uint64_t short_line, unsigned lanes, uint32_t group);
  Reply write_back();
  void invalidate_l2();

  Traffic traffic_of(Level level) const;
  /// The most cycles for which atomics have held any one line that several workgroups update.
  Cycles longest_hold() const { return longest_hold_; }

  Cycles now = 0;

 private:
  struct Die {
    Cache lines;
    Pipe l2;
    Pipe fabric;
    uint64_t warm_lines;  ///< how many more may turn out to be there from the last launch
  };

  struct Holds {
    uint32_t first_group;
    Cycles cycles = 0;
  };

  bool has_last_cache() const { return design_.last_cache_mib != 0; }
  Level level_of_new_line(uint64_t line);
  Level level_behind_l2(uint64_t line);
  /// `look_up` gives the outcome, unless that is replayed.
  template <class LookUp>
  Outcome outcome_of(LookUp look_up);
  Reply serve(Outcome outcome, unsigned bytes, double latency, double fabric_cost = 1);
  double latency_of(Level level) const;
  Reply hold(Cache::Line& line, Reply reply, Cycles cycles) const;

  const Design& design_;
  const unsigned line_shift_;
  std::vector<Die> dies_;
  Cache last_cache_;
  Pipe memory_;
  Cache contended_;                            ///< the short lines of recent atomics. `ready` says when each is let go.
  std::unordered_map<uint64_t, Holds> holds_;  ///< by short line
  Cycles longest_hold_ = 0;
  double share_in_l2_, share_in_last_cache_;  ///< of the buffers, at the start
  double page_walk_;

  std::vector<Outcomes>* recorded_ = nullptr;
  const std::vector<Outcomes>* replayed_ = nullptr;
  uint32_t draws_ = 0;
  // These describe the present access.
  Die* die_ = nullptr;
  bool passes_l2_ = false;
  Outcomes* recording_ = nullptr;
  const std::vector<Outcome>* replaying_ = nullptr;
  size_t next_replayed_ = 0;
};

}  // namespace gcnkit::timing
