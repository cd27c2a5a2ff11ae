// The `model` device, and the public estimate(). The device is `cpu`, with each launch put under an observer that times
// it. If that has run only a sample, `cpu` then runs the launch for its results.
#include <algorithm>
#include <cstring>
#include <map>
#include <optional>
#include <utility>

#include <gcnkit/model.hpp>

#include "emulator/cpu/observer.hpp"
#include "emulator/model/sampling.hpp"
#include "emulator/model/summary.hpp"
#include "runtime/core/backend.hpp"
#include "runtime/core/occupancy.hpp"

namespace gcnkit {
namespace timing {
namespace {

/// It counts the buffers that the arguments point into, and scratch memory.
Footprint footprint_of(const cpu::Dispatch& dispatch, const Chip& chip) {
  std::map<uint64_t, uint64_t> sizes;
  for (size_t at = 0; at + sizeof(uint64_t) <= dispatch.arguments.size(); at += sizeof(uint64_t)) {
    uint64_t address;
    std::memcpy(&address, &dispatch.arguments[at], sizeof address);
    if (const auto region = dispatch.memory->find(address)) sizes[region->address] = region->size;
  }
  uint64_t bytes =
      uint64_t{dispatch.scratch_bytes_per_wave} * detail::waves_in(dispatch.group) * dispatch.resident_groups;
  for (const auto& [address, size] : sizes) bytes += size;
  const uint64_t groups = detail::group_counts(dispatch.grid, dispatch.group).volume();
  return {bytes, static_cast<unsigned>(std::min<uint64_t>(chip.dies, groups))};
}

class Timer : public cpu::Observer {
 public:
  explicit Timer(const EstimateOptions& options) : options_(options) {}

  DeviceKind device() const override { return DeviceKind::model; }

  bool runs(cpu::Engine::Compiled& kernel, const cpu::Dispatch& dispatch, const detail::Stop& stop) override {
    const Processor& processor = *dispatch.program.processor;
    const Chip chip(processor, compute_units);
    const TimedCode code(dispatch.program, chip);
    const Residency residency = detail::hsa_residency(processor, chip.compute_units, dispatch.program.rsrc1,
                                                      dispatch.group, dispatch.lds_bytes);
    const Subject subject{
        kernel, dispatch, stop, chip, code, residency.groups_per_cu, footprint_of(dispatch, chip), options_.timeline};
    const Timing timing = time_launch(subject, options_.samples);
    result = summarise(subject, timing.tally);
    needs_run = !timing.has_run && options_.keeps_results;
    return true;
  }
  void begin(const cpu::Dispatch& /*dispatch*/) override {}
  void step(const Position& /*position*/) override {}

  unsigned compute_units = 0;
  Estimate result;
  bool needs_run = false;

 private:
  EstimateOptions options_;
};

class ModelledCode : public detail::LoadedCode {
 public:
  ModelledCode(std::unique_ptr<LoadedCode> on_cpu, unsigned compute_units)
      : on_cpu_(std::move(on_cpu)), compute_units_(compute_units) {}

  Residency residency(const KernelInfo& kernel, Dim3 group, uint32_t lds_bytes) override {
    return on_cpu_->residency(kernel, group, lds_bytes);
  }
  void clear_after_failure(const SymbolInfo& variable) override { on_cpu_->clear_after_failure(variable); }

  detail::Runner prepare(detail::Launch launch) override {
    const auto own = std::make_shared<Timer>(EstimateOptions{});
    Timer* const timer = launch.instrument != nullptr ? static_cast<Timer*>(launch.instrument) : own.get();
    timer->compute_units = compute_units_;
    launch.instrument = timer;
    detail::Runner timed = on_cpu_->prepare(launch);
    launch.instrument = nullptr;
    return [this, own, timer, timed = std::move(timed), launch = std::move(launch)](const detail::Stop& stop) {
      timed(stop);
      if (timer->needs_run) on_cpu_->prepare(launch)(stop);
      return timer->result.time;
    };
  }

 private:
  std::unique_ptr<LoadedCode> on_cpu_;
  unsigned compute_units_;  ///< 0 for those of the code's target
};

class ModelBackend : public detail::Backend {
 public:
  explicit ModelBackend(const DeviceOptions& options)
      : cpu_(detail::open_cpu(options)), info_(cpu_->info()), compute_units_(options.compute_units) {
    info_.kind = DeviceKind::model;
    info_.name = "estimates for the " + name_of(Chip(*info_.target.processor, compute_units_));
    info_.runs_on_host = false;
    info_.parallel_groups = info_.compute_units;
  }

  const DeviceInfo& info() const override { return info_; }
  std::unique_ptr<detail::Allocation> allocate(size_t size) override { return cpu_->allocate(size); }
  std::unique_ptr<detail::Allocation> borrow(const BorrowedMemory& memory) override { return cpu_->borrow(memory); }
  std::unique_ptr<detail::LoadedCode> load(const CodeObject& code) override {
    return std::make_unique<ModelledCode>(cpu_->load(code), compute_units_);
  }

 private:
  std::unique_ptr<detail::Backend> cpu_;
  DeviceInfo info_;
  unsigned compute_units_;
};

}  // namespace
}  // namespace timing

std::unique_ptr<detail::Backend> detail::open_model(const DeviceOptions& options) {
  return std::make_unique<timing::ModelBackend>(options);
}

Estimate estimate(const Kernel& kernel, const LaunchOptions& launch, std::span<const Argument> arguments,
                  const EstimateOptions& options) {
  timing::Timer timer(options);
  timer.launch_and_wait(kernel, launch, arguments);
  return std::move(timer.result);
}

bool reads_clock(const Kernel& kernel) {
  const CodeObject& object = kernel.code_object();
  const uint64_t entry = kernel.info().entry_address;
  bool reads = false;
  const auto note = [&](const isa::Instruction& instruction) { reads |= instruction.has(Trait::reads_clock); };
  isa::trace_outline(*object.target().processor, object.image(), entry, note, isa::linkage_of(object, entry));
  return reads;
}

}  // namespace gcnkit
