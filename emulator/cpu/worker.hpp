// One thread's share of a dispatch. A workgroup stays on one thread, and its waves are fibers that take turns: a wave
// runs until it ends, meets a barrier, or has gone round its loops often enough to poll.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include <boost/context/detail/fcontext.hpp>

#include "emulator/cpu/context.hpp"
#include "emulator/cpu/engine.hpp"
#include "emulator/cpu/memory.hpp"
#include "emulator/cpu/pages.hpp"
#include "emulator/cpu/run.hpp"
#include "emulator/cpu/stacks.hpp"

namespace gcnkit::cpu {

class Worker : Context {
 public:
  Worker();

  void work(Run& run, unsigned index) noexcept;

 private:
  enum class State : uint8_t { unborn, ready, at_barrier, released, at_gws, ended };

  /// boost::context::fiber would unwind a stack that it abandons, and compiled code cannot be unwound.
  using Continuation = boost::context::detail::fcontext_t;

  struct Wave {
    State state = State::unborn;
    bool idle = false;  ///< at its last poll
    emulation::WaveRecord record;
    emulation::GwsWait gws{};
    Continuation continuation = nullptr;
    std::byte* stack = nullptr;
  };

  struct Group {
    std::span<Wave> members() { return std::span(waves).first(wave_count); }

    std::array<uint32_t, 3> id{};
    std::array<Wave, detail::most_waves_in_group> waves;
    unsigned wave_count = 0;
    unsigned living = 0;
    unsigned at_barrier = 0;
    unsigned slot = 0;  ///< in the scratch memory
    Pages lds{lds_bytes_per_cu};
  };

  void attach(Run& run);
  void schedule();
  void detach();
  bool has_work() const;
  bool claim();
  bool admit();
  void begin_group(Group& group, uint32_t number);
  bool give_turn(Group& group);
  void switch_to(Continuation next, Continuation& own);
  Continuation wake(Wave& wave);
  void resume(Wave& wave);
  static void run_waves(boost::context::detail::transfer_t from);
  Wave* end_wave_and_find_next();
  static void release_barrier(Group& group);
  emulation::HostGws gws_of(const Wave& wave) const;

  // These run on a wave's own stack.
  void suspend(State state, emulation::Activity activity, int32_t pc);
  void fault(emulation::FaultRecord fault, int32_t pc);
  void on_access(int32_t pc, uint64_t kind, uint64_t base, uint32_t limit, uint64_t active);
  void on_find_region(uint32_t entry, uint64_t address);
  void on_barrier(int32_t pc);
  uint32_t on_gws(int32_t pc, uint32_t operation, uint32_t resource, uint32_t value);
  int32_t on_poll(int32_t pc, uint32_t idle);
  void on_step(int32_t pc, uint64_t exec, uint64_t choice);
  void on_show(uint32_t number);
  void on_remark(uint32_t remark, uint64_t lanes, uint64_t address);
  void on_trap(int32_t pc, uint32_t trap);
  template <auto Member, class... Arguments>
  static auto forward(Context* context, Arguments... arguments) {
    return (static_cast<Worker*>(context)->*Member)(arguments...);
  }

  Run* run_ = nullptr;
  unsigned index_ = 0;
  Memory memory_;
  Run::Range claimed_;
  std::vector<std::unique_ptr<Group>> resident_;
  std::vector<std::unique_ptr<Group>> spare_groups_;
  Stacks stacks_;
  Group* group_ = nullptr;
  Wave* wave_ = nullptr;
  Continuation scheduler_ = nullptr;
  Continuation* leaving_ = nullptr;  ///< where the fiber that has just been left is kept
  bool moved_ = false;               ///< in this turn of the running wave
  bool polled_ = false;              ///< in this pass
  unsigned admissions_ = 0;
};

}  // namespace gcnkit::cpu
