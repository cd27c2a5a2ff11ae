// The chip that both halves of the simulated driver share.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include <gcnkit/simulation.hpp>

#include "runtime/amd/chips.hpp"
#include "runtime/cpu/engine.hpp"
#include "runtime/sim/address_space.hpp"
#include "runtime/sim/memory.hpp"

namespace gcnkit::sim {

/// The facts of the chip, which cost nothing to know.
struct Model {
  static constexpr unsigned render_minor = 128;
  static constexpr unsigned kfd_gpu_id = 0x6c6b;
  static constexpr unsigned clock_khz = 100'000;
  static constexpr uint64_t injected_fault_address = 0xdead000;

  /// From the environment. Throws Error.
  Model();

  const Processor& processor() const { return *options.target.processor; }
  unsigned shader_engines() const { return compute_units % 4 == 0 ? 4 : compute_units % 2 == 0 ? 2 : 1; }
  bool injects(Injection injection) const { return options.injection == injection; }
  /// KFD has no gfx6, and takes gfx7 only as an experiment.
  bool has_kfd() const { return processor().generation >= 8; }
  unsigned kfd_gws_count() const;
  unsigned render_gws_count() const;
  /// How long a kernel runs before an injected fault or reset strikes it.
  std::optional<Seconds> time_to_injection() const;

  SimulationOptions options;
  const amd::Chip& chip;
  unsigned compute_units;
};

class Gpu;

/// What an engine works with while it runs a queue's packets or a job's.
struct Work {
  Gpu& gpu;
  const AddressSpace& memory;
  detail::Stop& stop;
  std::optional<Seconds> kernel_time_limit{};
  unsigned gws_count = 0;
  bool trap_handler = false;
  std::function<void()> interrupt = [] {};

  /// Polls, ever more slowly, until `condition` holds. Throws cpu::Fault if the work is stopped.
  void wait_until(const std::function<bool()>& condition) const;
};

class Gpu {
 public:
  explicit Gpu(const Model& model);

  /// Runs the kernel at `entry`. The caller has set the registers and the shape; this adds the rest. Throws
  /// cpu::Fault, or Error for code that cannot be run.
  void run(const Work& work, uint64_t entry, cpu::Dispatch dispatch, uint32_t tmpring_size);

  static uint64_t clock();

  const Model& model;
  PhysicalMemory memory;

 private:
  cpu::Engine engine_;
  std::shared_ptr<cpu::GwsUnit> gws_ = cpu::make_gws_unit();
  std::atomic<unsigned> gws_operations_ = 0;
};

}  // namespace gcnkit::sim
