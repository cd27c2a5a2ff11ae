// The timing of one compute unit.
//
// Each of its four SIMDs has a turn every four cycles. In that turn it issues at most one instruction of each kind
// (scalar, vector, LDS, vector memory), each of a different wave. It prefers the wave of the highest priority, and then
// the oldest. A wave issues in order, and the hardware tracks no register for it: it goes on until an s_waitcnt stops
// it. So all that timing needs to know of an access is when it is done, and that is worked out when it is issued.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "emulator/model/data_paths.hpp"
#include "emulator/model/executor.hpp"
#include "emulator/model/tally.hpp"

namespace gcnkit::timing {

class ComputeUnit;
struct TimedGroup;

/// The accesses that one of a wave's counters has counted last. They leave it in the order of their issue.
class InFlight {
 public:
  struct Entry {
    Cycles done = 0;
    uint32_t site = 0;
  };

  void push(Cycles done, uint32_t site) {
    const Entry& last = all_but(0);
    const Entry entry = last.done > done ? last : Entry{done, site};
    entries_[++newest_ % entries_.size()] = entry;
  }
  /// What must be done for at most `count` to be left.
  const Entry& all_but(unsigned count) const { return entries_[(newest_ - count) % entries_.size()]; }

 private:
  std::array<Entry, 64> entries_{};
  uint32_t newest_ = 0;
};

struct TimedWave {
  static constexpr uint32_t no_site = UINT32_MAX - 1;

  Cycles ready = 0;  ///< for its next instruction, if the gate is open by then
  Gate gate = Gate::none;
  uint8_t priority = 0;
  uint8_t simd = 0;
  uint8_t slot = 0;
  uint32_t next = 0, next_line = 0;  ///< in its trace
  uint32_t last_site = no_site;
  uint32_t block = 0;  ///< of code, which it has reached
  Cycles next_block_ready = 0;
  Cycles last_issue = 0;
  Cycles scalars_ready = 0;
  Cycles blocked_since = 0;  ///< at a barrier or at GWS, while `ready` is never
  uint64_t age = 0;
  TimedGroup* group = nullptr;
  ComputeUnit* unit = nullptr;
  Strand strand;
  InFlight vmcnt, lgkmcnt;
};

struct TimedGroup {
  std::vector<TimedWave> waves;
  std::vector<std::byte> lds;
  unsigned living = 0;
  unsigned at_barrier = 0;
  unsigned scratch_slot = 0;
};

/// What a compute unit needs of the rest of the chip.
class Surroundings {
 public:
  virtual ~Surroundings() = default;
  /// The wave is blocked until it is given to ComputeUnit::release.
  virtual void begin_gws(TimedWave& wave, Cycles now) = 0;
  virtual void end_group(ComputeUnit& unit, TimedGroup& group, Cycles now) = 0;
};

class ComputeUnit {
 public:
  struct Shared {
    const Chip& chip;
    const TimedCode& code;
    Executor& executor;
    MemorySystem& memory;
    Tally& tally;
    Surroundings& surroundings;
  };

  ComputeUnit(const Shared& shared, unsigned die, bool draws_timeline);

  void start(TimedGroup& group, Cycles time);
  /// Issues all that is due before `end`.
  void run_until(Cycles end);
  void release(TimedWave& wave, Stall cause, Cycles time);
  /// Nothing is due before this.
  Cycles next() const { return next_; }

  const unsigned die;

 private:
  struct Simd {
    Cycles& opening(Gate gate) { return openings[static_cast<size_t>(gate)]; }

    Cycles next = never;
    std::array<Cycles, static_cast<size_t>(Gate::count)> openings{};
    Cycles matrix_free = 0;
    std::vector<TimedWave*> waves;  ///< in the order of preference
    uint32_t slots_taken = 0;
    bool needs_sorting = false;
  };

  void wake(Simd& simd, Cycles time);
  void take_turn(Simd& simd, Cycles now);
  bool refill(TimedWave& wave, Cycles now);
  void prepare(TimedWave& wave);
  void fetch(TimedWave& wave, uint32_t index, bool has_jumped);
  void issue(Simd& simd, TimedWave& wave, Cycles now);
  void issue_access(Simd& simd, TimedWave& wave, const Executed& executed, Cycles now);
  void wait(TimedWave& wave, uint32_t site, isa::Counts counts);
  void await(TimedWave& wave, uint32_t site, const InFlight::Entry& access);
  void block(TimedWave& wave);
  void open_barrier(TimedGroup& group, Cycles now);
  void end_wave(Simd& simd, TimedWave& wave, Cycles now);
  void stall(TimedWave& wave, uint32_t site, Stall cause, Cycles until);
  void draw(const TimedWave& wave, TimelineSlice slice);

  const Shared shared_;
  const bool draws_timeline_;
  const isa::Counts most_in_flight_;
  Cycles next_ = never;
  std::array<Simd, simds_per_cu> simds_;
  DataPaths paths_;
  uint64_t waves_started_ = 0;
  unsigned waves_ = 0;
};

}  // namespace gcnkit::timing
