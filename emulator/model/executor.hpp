// Runs waves in the interpreter, a little ahead of their timing.
//
// Timing takes the waves of a whole chip in turn, an instruction at a time. To switch between their registers that
// often would cost far more than the instructions do. So a wave runs on for a stretch, and leaves a *trace* of what it
// did, which timing then consumes. That is only a choice among the orders that the kernel allows, as long as nobody can
// tell. So a stretch ends at a barrier, and before each *ordered* instruction: one that reads the clock, or by which
// waves may signal. The wave goes on when its timing has caught up, and such instructions thus take effect in the order
// of the modelled clock.
#pragma once

#include <cstdint>
#include <unordered_set>
#include <vector>

#include "emulator/cpu/dispatcher.hpp"
#include "emulator/cpu/fibers.hpp"
#include "emulator/cpu/worker.hpp"
#include "emulator/model/journal.hpp"
#include "emulator/model/timed_code.hpp"

namespace gcnkit::timing {

/// One instruction of a trace.
struct Executed {
  uint32_t site = 0;
  uint16_t lines = 0;       ///< how many of Strand::lines are its own. Those of a write are short.
  uint16_t l1_cycles = 0;   ///< that the L1 takes to look them up
  uint16_t lds_cycles = 0;  ///< that the banks take
  uint16_t conflicts = 0;   ///< the part of those that is beyond the least possible
  uint16_t bytes = 0;       ///< of all its lanes
  uint8_t lanes = 0;
};

/// A wave, as the interpreter runs it.
struct Strand {
  // The caller sets these before the wave starts.
  emulation::WaveRecord record;
  uint32_t die = 0;
  uint32_t scratch_offset = 0;
  std::byte* lds = nullptr;

  std::vector<Executed> trace;
  std::vector<uint64_t> lines;
  emulation::GwsWait gws{};  ///< if the trace ends with a GWS operation
  unsigned idle_polls = 0;   ///< in a row
  bool has_ended = false;
  cpu::Fiber* fiber = nullptr;
};

class Executor : cpu::WorkerContext {
 public:
  /// With a journal, whatever the waves write can be undone. Throws Error.
  Executor(cpu::Dispatcher& dispatcher, const TimedCode& code, const Chip& chip, Journal* journal);

  /// Replaces the wave's trace with that of its next stretch, which starts at `now`. A fault goes to the dispatcher.
  void advance(Strand& strand, Cycles now);
  /// Whether any wave has done more than spin idly since the last call.
  bool take_progress() { return std::exchange(progressed_, false); }
  /// Whether the waves of a sample seem to wait for a workgroup that is not in it. Their loop need not be idle, since
  /// it may count or hold a barrier. So this goes by their reading the same lines very often while no wave ends.
  bool awaits_outsider() const;

 private:
  // These are the Callbacks, and run on the wave's fiber.
  void on_step(int32_t pc, uint64_t exec, uint64_t choice);
  void on_access(int32_t pc, uint64_t kind, uint64_t base, uint32_t limit, uint64_t active, uint32_t entry);
  void on_barrier(int32_t pc) { pause(emulation::Activity::s_barrier, pc); }
  uint32_t on_gws(int32_t pc, uint32_t operation, uint32_t resource, uint32_t value);
  int32_t on_poll(int32_t pc, uint32_t idle);
  void on_trap(int32_t pc, uint32_t trap) { fault({.trap = static_cast<emulation::Trap>(trap)}, pc); }
  uint64_t on_clock();

  template <auto Member, class... Arguments>
  static auto forward(WorkerContext* context, Arguments... arguments) {
    return (static_cast<Executor*>(context)->*Member)(arguments...);
  }

  void run_wave();
  void note_lds(const cpu::Transfer& transfer);
  void note_lines(const cpu::Transfer& transfer);
  void note_watched(std::span<const uint64_t> lines);
  void pause(emulation::Activity activity, int32_t pc);
  /// Ends the dispatch, and never returns.
  void fault(emulation::FaultRecord fault, int32_t pc);

  cpu::Dispatcher& dispatcher_;
  const TimedCode& code_;
  const Chip& chip_;
  Journal* journal_;
  const cpu::FloatControl float_control_;
  cpu::Memory memory_;
  cpu::Fibers fibers_{[this] { run_wave(); }};
  Strand* strand_ = nullptr;
  Cycles now_ = 0;
  bool progressed_ = false;
  std::unordered_set<uint64_t> watched_lines_;
  uint64_t rereads_ = 0;  ///< since a wave ended, or a line was new
};

}  // namespace gcnkit::timing
