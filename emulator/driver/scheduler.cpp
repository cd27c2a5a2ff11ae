#include "emulator/driver/scheduler.hpp"

#include <amdgpu_drm.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <utility>

#include "emulator/driver/engines.hpp"
#include "emulator/driver/pm4.hpp"
#include "emulator/driver/system.hpp"

namespace gcnkit::sim {
namespace {

/// Mesa hides a lost job from the program, which would go on with results that were never written, or poll for them for
/// ever. The program's other threads are running, so its exit handlers are not called.
[[noreturn]] void end_mesa_program() {
  log("Mesa would hide that this job was lost, so the program ends here");
  std::fflush(stdout);
  std::_Exit(1);
}

}  // namespace

void Scheduler::submit(RingJob job) {
  const std::lock_guard lock(mutex_);
  JobList& ring = rings_[job.engine];
  ring.jobs.push_back(std::move(job));
  if (!ring.has_thread) std::thread([this, &ring] { serve(ring); }).detach();
  ring.has_thread = true;
  changed_.notify_all();
}

/// A job can depend only on those that were submitted before it, so one list serves all the rings of an engine.
void Scheduler::serve(JobList& ring) {
  Fences& fences = gpu_.machine.fences;
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !ring.jobs.empty(); });
    RingJob job = std::move(ring.jobs.front());
    ring.jobs.pop_front();
    lock.unlock();
    fences.wait(job.dependencies);
    const int outcome = job.context->guilty ? ECANCELED : run(job);
    job.memory.reset();
    if (job.user_fence && outcome == 0) std::atomic_ref(*job.user_fence) = job.sequence;
    fences.end(*job.end, outcome);
  }
}

int Scheduler::run(const RingJob& job) try {
  const Model& model = gpu_.model;
  detail::Stop stop;
  stop.start(model.options.job_timeout);
  const Work work{.gpu = gpu_,
                  .memory = *job.memory,
                  .stop = stop,
                  .kernel_time_limit = model.time_to_injection().value_or(model.options.job_timeout),
                  .gws_count = job.gws_count,
                  .on_graphics_ring = job.engine == AMDGPU_HW_IP_GFX,
                  .comes_from_mesa = job.context->belongs_to_mesa,
                  .flaw = job.engine == AMDGPU_HW_IP_COMPUTE ? model.chip.flaw : amd::ComputeFlaw::none};
  Pm4Processor processor(work);
  for (const auto& [address, dwords] : job.command_buffers) {
    auto words = job.memory->array<const uint32_t>(address, dwords);
    if (job.engine == AMDGPU_HW_IP_DMA) {
      while (!words.empty()) words = words.subspan(run_sdma_packet(work, words));
    } else {
      processor.run(words);
    }
  }
  return 0;
} catch (const Error& error) {
  const EngineFailure failure = gpu_.diagnose(error);
  if (failure.kind == EngineFailure::Kind::endless_kernel) log("the CPU is slower than a GPU; see --job-timeout");
  if (!failure.is_injected && job.context->belongs_to_mesa) end_mesa_program();
  return recover(job, failure);
}

/// What hardware would hang on ends as Linux ends a hang, without the wait. Returns the error of the job's fence.
int Scheduler::recover(const RingJob& job, EngineFailure failure) {
  using Kind = EngineFailure::Kind;
  const amd::RenderSupport& driver = gpu_.model.family.render;
  if (failure.kind == Kind::memory_fault) {
    if (driver.reports_faults) job.last_fault->set(failure.address);
    if (!driver.faults_hang) return 0;  // the access goes to a dummy page, and the job ends as if all were well
  }
  ++resets_;
  if (failure.kind == Kind::reset_by_another) return ECANCELED;
  const bool killing_its_waves_suffices =
      failure.kind == Kind::endless_kernel && job.engine == AMDGPU_HW_IP_GFX && driver.kills_waves_first;
  if (killing_its_waves_suffices) return ENODATA;
  job.context->guilty = true;
  return ETIME;
}

}  // namespace gcnkit::sim
