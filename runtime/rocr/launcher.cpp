#include "runtime/rocr/launcher.hpp"

#include <fmt/core.h>

#include "runtime/amd/launching.hpp"
#include "runtime/rocr/agent.hpp"

namespace gcnkit::rocr {

void QueueLauncher::equip_for(const detail::Launch& launch) {
  amd::check_scratch(*launch.kernel);
  check_not_lost(agent_.gpu);
  queue_for(launch);
  const std::lock_guard lock(equipping_);
  if (!launch.gws_init.empty() && !gws_initialiser_) {
    gws_code_ = amd::assemble_gws_initialiser(agent_.info.target);
    gws_initialiser_.emplace(agent_, *gws_code_);
  }
}

/// A barrier of atomics goes on the cooperative queue too, where Linux helps its workgroups to fit and keeps other
/// processes' barriers from taking their room. But it is also the way round a GWS that is busy.
std::optional<AqlQueue>& QueueLauncher::queue_for(const detail::Launch& launch) {
  const std::lock_guard lock(equipping_);
  if (launch.uses_gws || (launch.cooperative && agent_.info.target.gws)) {
    try {
      if (!cooperative_queue_) cooperative_queue_.emplace(agent_, /*cooperative=*/true);
      return cooperative_queue_;
    } catch (const Error&) {
      if (launch.uses_gws) throw;
    }
  }
  if (!ordinary_queue_) ordinary_queue_.emplace(agent_, /*cooperative=*/false);
  return ordinary_queue_;
}

Seconds QueueLauncher::run(const detail::Launch& launch, uint64_t kernel_object, const detail::Stop& stop) {
  const auto poll = [&] {
    if (stop.requested()) {
      throw KernelError(stop.code(), fmt::format("kernel '{}' {}", launch.kernel->name, stop.reason()));
    }
  };
  std::unique_lock turn(running_, std::defer_lock);
  while (!turn.try_lock_for(amd::wait_slice)) poll();
  try {
    check_not_lost(agent_.gpu);
    return run_on(queue_for(launch), launch, kernel_object, poll);  // a launch before it may have ruined the queue
  } catch (const Error&) {
    amd::rethrow_as_failure_of(*launch.kernel);
  }
}

Seconds QueueLauncher::run_on(std::optional<AqlQueue>& queue, const detail::Launch& launch, uint64_t kernel_object,
                              const std::function<void()>& poll) try {
  for (const GwsInit init : launch.gws_init) {
    queue->run(amd::gws_initialisation(*gws_code_, init), gws_initialiser_->kernel_object(gws_code_->kernel()), poll);
  }
  return queue->run(launch, kernel_object, poll);
} catch (const Error&) {
  const std::lock_guard lock(equipping_);
  queue.reset();
  throw;
}

}  // namespace gcnkit::rocr
