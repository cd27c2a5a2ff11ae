#include "emulator/driver/gpu.hpp"

#include <algorithm>
#include <thread>

#include "emulator/driver/system.hpp"
#include "runtime/amd/packets.hpp"
#include "runtime/core/abi.hpp"
#include "runtime/core/occupancy.hpp"

namespace gcnkit::sim {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

// Work tends to follow work closely, and an idle queue should cost the running kernel next to nothing.
constexpr Clock::duration eager_time = 100us;
constexpr Clock::duration longest_nap = 4ms;

constexpr uint64_t injected_fault_address = 0xdead000;

std::shared_ptr<cpu::Engine::Compiled> compile(cpu::Engine& engine, const cpu::Dispatch& dispatch) try {
  return engine.compile(dispatch);
} catch (const Error& error) {
  if (error.code() != ErrorCode::unsupported) throw;
  throw NotCompute(error.what());
}

}  // namespace

std::chrono::nanoseconds nap_after(std::chrono::nanoseconds waited) { return std::min(waited / 4, longest_nap); }

void Work::wait_until(const std::function<bool()>& condition) const {
  const auto start = Clock::now();
  while (!condition()) {
    if (stop.requested()) throw cpu::Fault("a wait " + stop.reason(), stop);
    const Clock::duration waited = Clock::now() - start;
    if (waited < eager_time) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(nap_after(waited));
    }
  }
}

Machine::Machine(const Model& model)
    : model(model), memory(model.options.memory_mib << 20), engine(model.options.threads) {
  for (unsigned index = 0; index < model.options.gpus; ++index) gpus.emplace_back(*this, index);
}

SimulatedGpu::SimulatedGpu(Machine& machine, unsigned index) : machine(machine), model(machine.model), index(index) {}

uint64_t SimulatedGpu::vram_used() const { return machine.memory.vram_used(index); }

void SimulatedGpu::run(const Work& work, uint64_t entry, cpu::Dispatch dispatch, uint32_t tmpring_size, unsigned dies) {
  const cpu::Region code = work.memory.region_at(entry, false);
  dispatch.program.processor = &model.processor();
  dispatch.program.sramecc = model.has_sram_ecc() ? Target::Feature::on : Target::Feature::off;
  dispatch.program.image = {code.host, code.size};
  dispatch.program.entry = entry - code.address;
  dispatch.image_address = dispatch.program.loaded_at = code.address;
  dispatch.memory = &work.memory;
  dispatch.shares_memory = true;
  dispatch.gws = &gws_;
  dispatch.gws_count = work.gws_count;
  if (model.injects(Injection::refuse_gws)) dispatch.refuse_gws = [this] { return gws_operations_++ % 3 == 0; };

  const unsigned compute_units = std::min(model.compute_units / model.dies() * dies, work.compute_units);
  if (compute_units == 0) throw Error("the mask of a dispatch leaves it no compute unit");
  dispatch.resident_groups =
      detail::gcn_residency(model.processor(), compute_units, dispatch.program.rsrc1, dispatch.group,
                            dispatch.lds_bytes, /*trap_handler=*/work.in_user_queue)
          .groups;
  dispatch.scratch_bytes_per_wave = amd::pm4::tmpring_wave_size.get(tmpring_size) * detail::scratch_granule;
  if (dispatch.scratch_bytes_per_wave != 0) {
    const uint32_t scratch_groups = amd::pm4::tmpring_waves.get(tmpring_size) / detail::waves_in(dispatch.group) * dies;
    dispatch.resident_groups = std::min(dispatch.resident_groups, scratch_groups);
  }
  if (dispatch.resident_groups == 0) throw Error("a workgroup needs more registers, LDS or scratch than a CU has");
  const auto run = [&](cpu::Observer* observer) {
    dispatch.observer = observer;
    const auto compiled = compile(machine.engine, dispatch);
    work.stop.start(work.kernel_time_limit);  // only now, since hardware does not compile
    machine.engine.run(*compiled, dispatch, work.stop);
    if (work.in_user_queue) work.stop.start(std::nullopt);
  };
  model.options.check ? run_checked(work, dispatch.program, run) : run(nullptr);
}

EngineFailure SimulatedGpu::diagnose(const std::exception& error) const {
  using Kind = EngineFailure::Kind;
  const auto* fault = dynamic_cast<const cpu::Fault*>(&error);
  const bool stopped = fault != nullptr && fault->cause == cpu::Fault::Cause::stopped;
  if (stopped && model.time_to_injection()) {
    log("injecting the fault now");
    if (model.injects(Injection::gpu_reset)) return {.kind = Kind::reset_by_another, .is_injected = true};
    return {.kind = Kind::memory_fault, .address = injected_fault_address, .is_injected = true};
  }
  log(error.what());
  if (fault != nullptr && fault->cause == cpu::Fault::Cause::memory) return {Kind::memory_fault, fault->address};
  return {stopped ? Kind::endless_kernel : Kind::hang};
}

PageTable& SimulatedGpu::address_space(uint32_t render_file) {
  const std::lock_guard lock(address_spaces_mutex_);
  return address_spaces_[render_file];
}

uint64_t SimulatedGpu::clock() {
  return Clock::now().time_since_epoch() / std::chrono::nanoseconds(1'000'000 / Model::clock_khz);
}

}  // namespace gcnkit::sim
