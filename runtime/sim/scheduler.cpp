#include "runtime/sim/scheduler.hpp"

#include <amdgpu_drm.h>

#include <algorithm>
#include <cerrno>
#include <thread>

#include <fmt/core.h>

#include "runtime/sim/pm4.hpp"
#include "runtime/sim/sdma.hpp"
#include "runtime/sim/system.hpp"

namespace gcnkit::sim {

void Scheduler::submit(const std::shared_ptr<Job>& job) {
  const std::lock_guard lock(mutex_);
  Ring& ring = rings_[job->engine];
  ring.jobs.push_back(job);
  if (!ring.has_thread) std::thread([this, &ring] { serve(ring); }).detach();
  ring.has_thread = true;
  changed_.notify_all();
}

std::optional<int> Scheduler::wait(const Job& job, std::chrono::steady_clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, deadline, [&] { return job.outcome.has_value(); });
  return job.outcome;
}

void Scheduler::serve(Ring& ring) {
  const auto has_ended = [](const std::shared_ptr<Job>& job) { return job->outcome.has_value(); };
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(
        lock, [&] { return !ring.jobs.empty() && std::ranges::all_of(ring.jobs.front()->dependencies, has_ended); });
    const std::shared_ptr<Job> job = std::move(ring.jobs.front());
    ring.jobs.pop_front();
    lock.unlock();
    const int outcome = job->context->guilty ? ECANCELED : run(*job);
    job->memory.reset();
    lock.lock();
    job->dependencies.clear();
    job->outcome = outcome;
    changed_.notify_all();
  }
}

int Scheduler::run(const Job& job) try {
  const Model& model = gpu_.model;
  detail::Stop stop;
  stop.start(model.options.job_timeout);
  const Seconds limit = model.time_to_injection().value_or(model.options.job_timeout);
  const Work work{
      .gpu = gpu_, .memory = *job.memory, .stop = stop, .kernel_time_limit = limit, .gws_count = job.gws_count};
  Pm4Processor processor(work);
  for (const auto& [address, size] : job.command_buffers) {
    auto words = job.memory->array<const uint32_t>(address, size);
    if (job.engine != AMDGPU_HW_IP_DMA) processor.run(words);
    while (job.engine == AMDGPU_HW_IP_DMA && !words.empty()) words = words.subspan(run_sdma_packet(work, words));
  }
  return 0;
} catch (const Error& error) {
  return recover(job, error);
}

/// What hardware would hang on ends as Linux ends a hang, without the wait: in a reset, with the context to blame.
int Scheduler::recover(const Job& job, const Error& error) {
  const Model& model = gpu_.model;
  const auto* fault = dynamic_cast<const cpu::Fault*>(&error);
  const bool injected = fault != nullptr && fault->cause == cpu::Fault::Cause::stopped && model.time_to_injection();
  log(injected ? "injecting the fault now" : error.what());
  if (injected ? model.injects(Injection::gpu_fault) : fault != nullptr && fault->cause == cpu::Fault::Cause::memory) {
    *job.last_fault = (injected ? Model::injected_fault_address : fault->address) | 1;
    // Before gfx9 the access goes to a dummy page, and the job ends as if all were well.
    if (model.processor().generation < 9) return 0;
  }
  ++resets_;
  if (injected && model.injects(Injection::gpu_reset)) return ECANCELED;
  job.context->guilty = true;
  return ETIME;
}

}  // namespace gcnkit::sim
