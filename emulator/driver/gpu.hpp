// The GPUs that both halves of the simulated driver share.
#pragma once

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include <gcnkit/simulation.hpp>

#include "emulator/cpu/engine.hpp"
#include "emulator/driver/fences.hpp"
#include "emulator/driver/memory.hpp"
#include "emulator/driver/model.hpp"
#include "emulator/driver/page_table.hpp"

namespace gcnkit::sim {

class SimulatedGpu;
struct Machine;

/// How long to sleep before the next look at memory, in a wait that has lasted for `waited`.
std::chrono::nanoseconds nap_after(std::chrono::nanoseconds waited);

/// Work that a real GPU would do, and that lies outside the simulation: drawing, images and the like.
class NotCompute : public Error {
 public:
  explicit NotCompute(const std::string& what)
      : Error(ErrorCode::unsupported, what + "; only compute on buffers is simulated, not drawing or images") {}
};

/// What an engine works with while it runs a queue's packets or a job's.
struct Work {
  SimulatedGpu& gpu;
  const PageTable& memory;
  detail::Stop& stop;
  std::optional<Seconds> kernel_time_limit{};
  unsigned gws_count = 0;
  unsigned compute_units = UINT_MAX;  ///< the most that the queue's mask allows
  bool in_user_queue = false;         ///< KFD has given it a trap handler, and has set some of its registers.
  bool on_graphics_ring = false;
  bool comes_from_mesa = false;
  amd::ComputeFlaw flaw = amd::ComputeFlaw::none;  ///< the flaw of the ring that runs it
  std::function<void()> interrupt = [] {};

  /// Polls, ever more slowly, until `condition` holds. Throws cpu::Fault if the work is stopped.
  void wait_until(const std::function<bool()>& condition) const;
};

/// What stopped an engine, as its driver sees it.
struct EngineFailure {
  enum class Kind : uint8_t { memory_fault, endless_kernel, hang, reset_by_another };

  Kind kind;
  uint64_t address = 0;  ///< the address of a memory fault
  bool is_injected = false;
};

class SimulatedGpu {
 public:
  SimulatedGpu(Machine& machine, unsigned index);

  /// Runs the kernel at `entry`. The caller has set the registers and the shape; this adds the rest. Each of the
  /// `dies` that take part has the scratch that `tmpring_size` says. Throws cpu::Fault, or Error for code that cannot
  /// be run.
  void run(const Work& work, uint64_t entry, cpu::Dispatch dispatch, uint32_t tmpring_size, unsigned dies);

  /// Logs the error that stopped an engine, and says how its driver would see it.
  EngineFailure diagnose(const std::exception& error) const;

  static uint64_t clock();

  /// The page table of an open render node, which is known by its serial number. KFD borrows one, and then both halves
  /// map into it.
  PageTable& address_space(uint32_t render_file);

  uint64_t vram_used() const;

  Machine& machine;
  const Model& model;
  const unsigned index;
  /// Linux takes GWS from the KFD queue of another process for a job, but not from one of the same.
  std::atomic<bool> kfd_holds_gws = false;

 private:
  cpu::GwsUnit gws_;
  std::atomic<unsigned> gws_operations_ = 0;
  std::mutex address_spaces_mutex_;
  std::map<uint32_t, PageTable> address_spaces_;
};

/// The GPUs, and what they share.
struct Machine {
  explicit Machine(const Model& model);

  const Model& model;
  PhysicalMemory memory;
  DmaBufs dma_bufs;
  Fences fences;
  cpu::Engine engine;
  std::deque<SimulatedGpu> gpus;
};

/// Gives `run` a checker to run the program with, and prints the findings that no earlier dispatch had. After any
/// finding, a process that would end with status 0 ends with 1. A runtime's own kernel gets no checker, since its user
/// could not mend it.
void run_checked(const Work& work, const lifter::Program& program, const std::function<void(cpu::Observer*)>& run);

}  // namespace gcnkit::sim
