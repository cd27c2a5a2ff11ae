// Decides which wave a worker thread runs next.
//
// A GPU runs thousands of waves at once, and a kernel may rely on that: a wave may wait for any other that is resident.
// A few threads give the same guarantee by taking turns. Each wave that has to wait keeps its place on a fiber. It runs
// until it ends, blocks at s_barrier or at a GWS resource, or polls, which the lifter makes every loop do after some
// number of turns. Nothing pre-empts it.
//
// A workgroup stays on one thread. So its LDS and its s_barrier need no atomics, and its data stay in one core's cache.
// The thread works in passes over its resident workgroups. In its turn a workgroup runs from barrier to barrier, until
// it ends or one of its waves polls or waits for GWS.
//
// No wave waits for ever unless it would on the chip that is modelled:
//
// - A turn ends, since every loop polls. So every resident wave that can run does so in the next pass.
// - If a pass moves nothing, the next admits another workgroup, provided that the chip has room for one. A kernel that
//   can see what other workgroups do gets one more in every pass, since a wave that counts as it spins seems to move.
//   So in time as many workgroups are resident as on the chip, and never more: a grid barrier that is too large for
//   the chip deadlocks here too.
//
// Most waves never wait, and they cost no switch. A fiber whose wave has ended goes straight on to the next wave of the
// workgroup, and then to the next workgroup, so that a wave costs one function call and reuses a warm stack. A short
// kernel even goes on by itself, as batches.hpp explains.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "emulator/cpu/context.hpp"
#include "emulator/cpu/dispatcher.hpp"
#include "emulator/cpu/fibers.hpp"
#include "emulator/cpu/memory.hpp"

namespace gcnkit::cpu {

class WaveScheduler {
 public:
  enum class WaveState : uint8_t { unstarted, ready, at_barrier, pacing, released, at_gws, ended };

  struct ResidentWave {
    WaveState state = WaveState::unstarted;
    bool idle = false;  ///< at its last poll
    emulation::WaveRecord record;
    emulation::GwsWait gws{};
    Fiber* fiber = nullptr;
  };

  struct ResidentGroup {
    std::span<ResidentWave> members() { return std::span(waves).first(wave_count); }

    std::array<uint32_t, 3> id{};  ///< as the kernel sees it
    uint32_t die = 0;
    uint32_t scratch_offset = 0;  ///< of its first wave
    std::array<ResidentWave, detail::most_waves_in_group> waves;
    unsigned wave_count = 0;
    unsigned living = 0;
    unsigned at_barrier = 0;
    unsigned slot = 0;  ///< in the scratch memory
    HostPages lds{largest_lds_bytes};
  };

  /// Each wave is described in `context` as it begins.
  explicit WaveScheduler(WorkerContext& context) : context_(context) {}

  /// Runs workgroups until none is left for this worker, or the dispatch is ending. A failure goes to the dispatcher.
  void run(Dispatcher& dispatcher, unsigned worker) noexcept;

  // The running wave calls these, on its own fiber. Each returns when the wave may go on.
  const ResidentWave& wave() {
    end_batch();
    return *wave_;
  }
  const ResidentGroup& group() const { return *group_; }
  void barrier(int32_t pc);
  /// Waits until no other wave of the workgroup has a turn left.
  void pace(int32_t pc) { suspend(WaveState::pacing, emulation::Activity::running, pc); }
  void gws(int32_t pc, uint8_t resource, emulation::GwsWait operation);
  void poll(int32_t pc, bool idle);
  /// Lets the other waves take a turn. It never returns if the dispatch is ending.
  void yield(int32_t pc) { suspend(WaveState::ready, emulation::Activity::running, pc); }

 private:
  /// Workgroups of one size that follow each other along x. Finding one's place takes longer than a short wave runs.
  struct GroupRow {
    GroupRange groups;
    std::array<uint32_t, 3> first_id;
    unsigned wave_count;
  };

  void run_passes();
  void abandon_groups();
  bool has_work() const { return !claimed_.empty() || dispatcher_->has_unclaimed(); }
  bool claim();
  bool admit();
  GroupRow row_from(uint32_t number) const;
  void begin_group(ResidentGroup& group);
  bool give_turn(ResidentGroup& group);
  void switch_to(ResidentWave& wave);
  ResidentWave* wave_to_go_on_to();
  void suspend(WaveState state, emulation::Activity activity, int32_t pc);
  void describe_wave();
  void offer_batch();
  /// Catches up with the waves that the running call has gone on to, and lets it go on to no more.
  void end_batch();
  void run_waves();
  ResidentWave* end_wave_and_find_next();
  void release_barrier();
  void release(WaveState waiting);
  emulation::HostGws gws_of(const ResidentWave& wave) const;

  WorkerContext& context_;
  Dispatcher* dispatcher_ = nullptr;
  unsigned worker_ = 0;
  GroupRange claimed_;  ///< this worker's to start
  GroupRow row_{};      ///< of the last workgroup that began
  std::vector<std::unique_ptr<ResidentGroup>> resident_;
  std::vector<std::unique_ptr<ResidentGroup>> spare_groups_;
  Fibers fibers_{[this] { run_waves(); }};
  ResidentGroup* group_ = nullptr;
  ResidentWave* wave_ = nullptr;
  bool moved_ = false;       ///< in this turn of the running wave
  bool polled_ = false;      ///< in this pass
  bool interprets_ = false;  ///< any wave of this dispatch
  unsigned groups_since_stop_check_ = 0;
  uint32_t waves_offered_ = 0;  ///< to follow the first of a batch
  uint32_t scratch_bytes_per_wave_ = 0;
};

}  // namespace gcnkit::cpu
