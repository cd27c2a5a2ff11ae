// One thread's part in a dispatch: the context that compiled code sees there, and the functions that it calls back.
#pragma once

#include <pmmintrin.h>

#include <cstdint>

#include "emulator/cpu/context.hpp"
#include "emulator/cpu/dispatcher.hpp"
#include "emulator/cpu/memory.hpp"
#include "emulator/cpu/scheduler.hpp"

namespace gcnkit::cpu {

/// Sets the thread's denormal mode for as long as it lives, whatever mode its owner had.
class FloatControl {
 public:
  explicit FloatControl(bool flush) {
    _mm_setcsr(_MM_MASK_MASK | (flush ? _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON : 0));
  }
  ~FloatControl() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
};

void describe_dispatch(const Dispatch& dispatch, WorkerContext& context);

class Worker : WorkerContext {
 public:
  Worker();

  void work(Dispatcher& dispatcher, unsigned index) noexcept;

 private:
  // These are the Callbacks, and run on the calling wave's fiber.
  void on_access(int32_t pc, uint64_t kind, uint64_t base, uint32_t limit, uint64_t active, uint32_t entry);
  void on_find_region(uint32_t entry, uint64_t address);
  void on_barrier(int32_t pc) { scheduler_.barrier(pc); }
  void on_pace(int32_t pc) { scheduler_.pace(pc); }
  uint32_t on_gws(int32_t pc, uint32_t operation, uint32_t resource, uint32_t value);
  int32_t on_poll(int32_t pc, uint32_t idle);
  void on_trap(int32_t pc, uint32_t trap) { fault({.trap = static_cast<emulation::Trap>(trap)}, pc); }
  void on_step(int32_t pc, uint64_t exec, uint64_t choice);
  uint64_t on_clock();
  void on_show(uint32_t number);
  void on_remark(uint32_t remark, uint64_t lanes, uint64_t address);

  template <auto Member, class... Arguments>
  static auto forward(WorkerContext* context, Arguments... arguments) {
    return (static_cast<Worker*>(context)->*Member)(arguments...);
  }

  /// Ends the dispatch, and never returns.
  void fault(emulation::FaultRecord fault, int32_t pc);
  Observer* observer() const { return dispatcher_->dispatch.observer; }

  Dispatcher* dispatcher_ = nullptr;
  unsigned regions_used_ = 0;
  Memory memory_;
  WaveScheduler scheduler_{*this};
};

}  // namespace gcnkit::cpu
