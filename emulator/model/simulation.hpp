// Runs some workgroups on a portion of a chip, in the order of the modelled clock.
//
// Compute units meet only at the L2 and beyond, which is hundreds of cycles away. So each runs alone through a short
// *window* of time, and what they share sees the requests of one window as simultaneous.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "emulator/model/compute_unit.hpp"

namespace gcnkit::timing {

/// A launch, and the chip that it is timed on.
struct Subject {
  cpu::Engine::Compiled& kernel;
  const cpu::Dispatch& dispatch;
  const detail::Stop& stop;
  const Chip& chip;
  const TimedCode& code;
  unsigned groups_per_cu;
  Footprint footprint;
  bool draws_timeline;
};

/// The workgroups to run, in the order in which they start.
struct Selection {
  uint64_t count;
  std::function<uint32_t(uint64_t)> group_at;
};

class Simulation : Surroundings {
 public:
  /// With a journal, whatever the waves write can be undone.
  Simulation(const Subject& subject, const Portion& portion, Selection selection, Journal* journal);

  MemorySystem& memory() { return memory_; }
  /// Returns false if it stopped because Tally::work reached the limit. Throws cpu::Fault.
  bool run(uint64_t most_work = UINT64_MAX);

  Tally tally;
  /// When the last workgroup of each round began. A round is as many as the portion holds at once.
  std::vector<double> rounds;
  Cycles first_end = never;  ///< of a workgroup

 private:
  /// Each die has a dispatcher, which starts its workgroups in order.
  struct DieQueue {
    struct Room {
      ComputeUnit* unit;
      Cycles since;
    };

    uint64_t next = 0;  ///< in the selection
    double free_at = 0;
    std::deque<Room> rooms;
  };

  void begin_gws(TimedWave& wave, Cycles now) override;
  void end_group(ComputeUnit& unit, TimedGroup& group, Cycles now) override;

  /// Returns when the next workgroup can start.
  Cycles dispatch_until(Cycles end);
  void skip_to_own_group(unsigned die);
  TimedGroup& new_group(uint32_t number, unsigned die);
  emulation::HostGws gws_of(const TimedWave& wave) const;
  bool is_stuck();
  void report_failure();

  const Subject& subject_;
  const Portion portion_;
  const Selection selection_;
  cpu::Dispatcher dispatcher_;
  std::unique_ptr<Executor> executor_;
  MemorySystem memory_;
  std::deque<ComputeUnit> units_;
  std::vector<DieQueue> queues_;
  std::deque<TimedGroup> groups_;
  std::vector<TimedGroup*> spare_groups_;
  uint64_t groups_ended_ = 0;
  Cycles gws_free_ = 0;
  std::vector<TimedWave*> at_gws_;
};

}  // namespace gcnkit::timing
