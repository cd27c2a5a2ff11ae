#include "runtime/rocr/launcher.hpp"

#include <fmt/core.h>

#include "runtime/amd/gws_initialiser.hpp"
#include "runtime/amd/launching.hpp"
#include "runtime/rocr/health.hpp"

namespace gcnkit::rocr {

void Launcher::equip_for(const detail::Launch& launch) {
  amd::check_scratch(*launch.kernel);
  check_not_lost(agent_.gpu);
  const std::lock_guard lock(equipping_);
  if (!launch.gws_init.empty() && !gws_initialiser_) {
    gws_code_ = amd::assemble_gws_initialiser(agent_.info.target);
    gws_initialiser_.emplace(agent_, *gws_code_);
  }
  if (!queue_for(launch)) queue_for(launch).emplace(agent_, launch.uses_gws);
}

Seconds Launcher::run(const detail::Launch& launch, uint64_t kernel_object, const detail::Stop& stop) {
  const auto poll = [&] {
    if (stop.requested()) throw KernelError(fmt::format("kernel '{}' {}", launch.kernel->name, stop.reason()));
  };
  std::unique_lock turn(running_, std::defer_lock);
  while (!turn.try_lock_for(amd::wait_slice)) poll();
  try {
    equip_for(launch);  // a launch before it may have ruined the queue
    AqlQueue& queue = *queue_for(launch);
    for (const GwsInit init : launch.gws_init) {
      queue.run(amd::gws_initialisation(*gws_code_, init), gws_initialiser_->kernel_object(gws_code_->kernel()), poll);
    }
    return queue.run(launch, kernel_object, poll);
  } catch (const Error&) {
    const std::lock_guard lock(equipping_);
    queue_for(launch).reset();
    amd::rethrow_as_failure_of(*launch.kernel);
  }
}

}  // namespace gcnkit::rocr
