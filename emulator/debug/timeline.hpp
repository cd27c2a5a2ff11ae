// Moves a launch forwards and backwards in time.
//
// An observed launch runs on one thread, in an order that depends on nothing but its input and its schedule. So its
// steps can be numbered, and *time* t is the state before the t-th instruction that any wave runs. Three means reach a
// time:
//
// - The interpreter runs under the checker, and is held when a test says so.
// - The journal undoes and redoes the latest steps, while the interpreter stays held at the furthest.
// - For a time before the journal's first, memory is restored and the launch runs again. A search backwards runs it
//   once to learn when the test last held, and again to get there.
//
// The interpreter is far slower than compiled code. If nothing can stop the launch before some distant workgroup, those
// before it run compiled and unchecked, and time starts anew there. If they fault or wait for a later one, that is
// undone.
//
// All runs are parts of one launch of the runtime's, so that every address stays the same, and memory outlives a fault.
#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include <gcnkit/debugger.hpp>

#include "emulator/check/checker.hpp"
#include "emulator/debug/launch_thread.hpp"
#include "emulator/debug/machine.hpp"
#include "emulator/debug/saved_memory.hpp"

namespace gcnkit::cpu {
class Worker;
}

namespace gcnkit::debug {

class Timeline : cpu::Observer {
 public:
  /// Why time has stopped.
  enum class Halt : uint8_t { test, finding, interrupt, timeout, start, end };
  enum class Skipping : uint8_t { off, automatic, on };
  /// It is asked on arrival at each time at which a wave is current, perhaps on another thread. It must not throw.
  using Test = std::function<bool()>;

  /// Throws Error if the launch is refused.
  Timeline(const SourceMap& source, const Kernel& kernel, LaunchOptions launch, std::span<const Argument> arguments,
           const DebugOptions& options);
  ~Timeline() override;

  /// Goes back to before the launch, and takes on `schedule` and `checks`.
  void restart();
  /// `next_group` gives the first workgroup, from a number on, in which the test may hold.
  Halt forward(const Test& test, const std::function<uint32_t(uint32_t)>& next_group = {});
  /// The test must have no lasting effect, since it may be asked twice. It must also hold, when time runs forwards, at
  /// the same time or at the next.
  Halt backward(const Test& test);
  /// Safe to call from a signal handler. It holds until begin_command().
  void interrupt() noexcept { interrupted_ = true; }
  /// The timeout counts from here.
  void begin_command();
  /// For a command of many moves, each of which ends before it would notice an interrupt or the timeout.
  std::optional<Halt> pause_due();

  const Machine& machine() const { return *machine_; }
  const Journal& journal() const { return *journal_; }
  uint64_t time() const { return journal_->time(); }
  /// The workgroups before it have run compiled.
  uint32_t first_group() const { return part_.first_group; }
  /// Those that the current instruction brings, or at the end those of the whole launch; without the allowed ones.
  std::vector<Finding> findings() const;
  /// What ended the launch, once it has ended; null if it ended well.
  const cpu::Fault* fault() const { return fault_ ? &*fault_ : nullptr; }

  checker::Schedule schedule;
  bool checks = true;
  std::vector<Finding::Kind> allowed;
  Skipping skipping = Skipping::automatic;

 private:
  using Clock = std::chrono::steady_clock;

  // These run on the launch's thread.
  lifter::Watch watch() const override { return lifter::Watch::values; }
  bool runs(cpu::Engine::Compiled& kernel, const cpu::Dispatch& dispatch, const detail::Stop& stop) override;
  void begin(const cpu::Dispatch& /*dispatch*/) override {}
  unsigned die_of(uint32_t group, unsigned dies) const override { return order_.die_of(group, dies); }
  unsigned delay(const Position& next) override;
  void step(const Position& position) override;
  void access(const cpu::Transfer& transfer) override;
  void gws(emulation::GwsOperation operation, unsigned resource, uint32_t value) override;
  std::optional<uint64_t> clock() const override;
  void remark(lifter::Remark remark, uint64_t lanes, uint64_t address) override;
  void value(unsigned number, std::span<const uint32_t, wave_size> lanes) override;
  void observe(const auto& event);
  void run_observed();
  void conclude();
  bool note_findings(uint64_t time, std::vector<Finding> findings);

  void start(std::function<void()> task);
  void resume();
  void abandon();
  void rewind();
  std::optional<Halt> pause_wanted() const;
  std::optional<Halt> arrive() const;
  Halt advance(const Test& test, bool heeds_findings);
  Halt seek(uint64_t target);
  bool can_skip() const;
  std::optional<Halt> skip_to(uint32_t group, Seconds interpreters_time);

  const SourceMap& source_;
  const std::vector<NamedArray> buffers_;
  const std::vector<checker::NamedBuffer> checkers_buffers_;
  const size_t journal_bytes_;
  const std::optional<Seconds> timeout_;

  // These last as long as the runtime's launch.
  cpu::Engine::Compiled* kernel_ = nullptr;
  cpu::GwsUnit first_gws_;
  std::optional<SavedMemory> memory_;
  cpu::Dispatch part_;
  bool skip_has_failed_ = false;

  // These are the same for each run since restart().
  checker::Schedule first_order_;
  bool is_checked_ = false;
  std::map<uint64_t, std::vector<Finding>> findings_;  ///< by time

  // These belong to one run.
  checker::Schedule order_;
  std::unique_ptr<cpu::Worker> worker_;  ///< It holds the LDS. A used one would run the waves in another order.
  std::optional<Journal> journal_;
  std::optional<Machine> machine_;
  std::optional<checker::Checker> checker_;
  std::optional<cpu::Fault> fault_;
  bool has_ended_ = false;

  // These pass between the threads.
  std::function<void()> task_;  ///< empty when the launch's thread is idle
  const Test* test_ = nullptr;
  bool heeds_findings_ = false;
  std::optional<Halt> halt_;
  bool finding_lies_behind_ = false;
  std::exception_ptr failure_;
  std::optional<Clock::time_point> deadline_;
  std::optional<Clock::time_point> skips_until_;  ///< set while workgroups run compiled
  std::atomic<bool> interrupted_ = false, is_overdue_ = false, abandons_ = false;
  LaunchThread thread_;
};

}  // namespace gcnkit::debug
