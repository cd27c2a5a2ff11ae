#include "runtime/rocr/queue.hpp"

#include <hsa/amd_hsa_queue.h>

#include <cstring>
#include <thread>
#include <tuple>

#include <fmt/core.h>

#include "runtime/amd/launching.hpp"
#include "runtime/amd/opening.hpp"
#include "runtime/rocr/agent.hpp"

namespace gcnkit::rocr {
namespace {

constexpr uint32_t queue_packets = 64;

/// The fences make the host's writes visible to the kernel, and the kernel's to the host and the copy engines.
constexpr uint16_t dispatch_header = HSA_PACKET_TYPE_KERNEL_DISPATCH << HSA_PACKET_HEADER_TYPE |
                                     1 << HSA_PACKET_HEADER_BARRIER |
                                     HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                                     HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;

/// What ROCr leaves in queue_inactive_signal when it has given a queue up.
constexpr hsa_signal_value_t given_up = -1;

/// Setting the priority of a healthy queue pre-empts its waves for a moment, so it is done seldom.
constexpr std::chrono::seconds time_between_probes{1};

const amd_queue_t& details_of(const hsa_queue_t* queue) { return *reinterpret_cast<const amd_queue_t*>(queue); }

}  // namespace

AqlQueue::AqlQueue(const Agent& agent, bool cooperative) : agent_(agent) {
  check_not_lost(agent.gpu);
  const auto on_error = [](hsa_status_t status, hsa_queue_t*, void* error) {
    *static_cast<std::atomic<hsa_status_t>*>(error) = status;
  };
  // ROCr grows the queue's scratch when a packet asks for more.
  const hsa_status_t status =
      hsa().hsa_queue_create(agent.gpu, queue_packets, cooperative ? HSA_QUEUE_TYPE_COOPERATIVE : HSA_QUEUE_TYPE_MULTI,
                             on_error, error_.get(), UINT32_MAX, UINT32_MAX, &queue_);
  if (cooperative && status == HSA_STATUS_ERROR_OUT_OF_RESOURCES) {
    throw Error(ErrorCode::driver,
                fmt::format("GWS is busy: the driver refused a queue that owns it. Close what else uses it, or {}",
                            amd::way_round_gws));
  }
  hsa().check(status, "create a queue");
  hsa().hsa_amd_profiling_set_profiler_enabled(queue_, 1);
}

AqlQueue::~AqlQueue() {
  // From KFD 1.13 a memory fault ends ROCr's handler of the queue's exceptions, whose answer hsa_queue_destroy would
  // await for ever. So the queue is left behind, with the word that its callback writes.
  if (is_lost(agent_.gpu)) {
    std::ignore = error_.release();
  } else {
    hsa().hsa_queue_destroy(queue_);
  }
}

Seconds AqlQueue::run(detail::Launch launch, uint64_t kernel_object, const std::function<void()>& poll) {
  next_probe_ = std::chrono::steady_clock::now() + time_between_probes;
  const auto poll_all = [&] {
    poll();
    check_alive();
  };
  try {
    submit(launch, kernel_object, place_arguments(launch), poll_all);
    done_.wait(poll_all);
  } catch (...) {
    // The driver takes the queue's waves off the GPU. Only then may the memory that they use be freed.
    hsa().hsa_queue_inactivate(queue_);
    throw;
  }
  hsa_amd_profiling_dispatch_time_t time{};
  hsa().check(hsa().hsa_amd_profiling_get_dispatch_time(agent_.gpu, done_.handle(), &time), "read a kernel's time");
  return Seconds(static_cast<double>(time.end - time.start) / ticks_per_second());
}

uint64_t AqlQueue::place_arguments(detail::Launch& launch) {
  const amd_queue_t& details = details_of(queue_);
  detail::set_queue_arguments(*launch.kernel, launch.kernarg, reinterpret_cast<uint64_t>(queue_),
                              {details.group_segment_aperture_base_hi, details.private_segment_aperture_base_hi});
  const size_t size = launch.kernarg.size();
  if (!kernarg_ || kernarg_->size() < size) kernarg_.emplace(agent_, agent_.host_pool, size);
  std::memcpy(kernarg_->data(), launch.kernarg.data(), size);
  return kernarg_->address();
}

void AqlQueue::submit(const detail::Launch& launch, uint64_t kernel_object, uint64_t kernarg_address,
                      const std::function<void()>& poll) {
  detail::DispatchPacket packet = amd::dispatch_packet(launch, kernel_object, kernarg_address);
  packet.header = HSA_PACKET_TYPE_INVALID << HSA_PACKET_HEADER_TYPE;
  packet.completion_signal = done_.arm().handle;

  // All users of the GPU in this process share its one cooperative queue, so that may be full.
  const uint64_t index = hsa().hsa_queue_add_write_index_relaxed(queue_, 1);
  while (index - hsa().hsa_queue_load_read_index_scacquire(queue_) >= queue_->size) {
    poll();
    std::this_thread::yield();
  }
  auto& slot = static_cast<detail::DispatchPacket*>(queue_->base_address)[index % queue_->size];
  slot = packet;
  std::atomic_ref(slot.header).store(dispatch_header, std::memory_order_release);
  hsa().hsa_signal_store_screlease(queue_->doorbell_signal, static_cast<hsa_signal_value_t>(index));
}

void AqlQueue::check_alive() {
  check_not_lost(agent_.gpu);
  const bool dead = hsa().hsa_signal_load_relaxed(details_of(queue_).queue_inactive_signal) == given_up;
  if (*error_ != HSA_STATUS_SUCCESS) {
    throw Error(ErrorCode::fault, fmt::format("its queue had an error: {}", hsa().describe(*error_)));
  }
  if (dead || was_suspended()) {
    throw Error(ErrorCode::fault, "its queue had an error, such as an illegal instruction or a trap");
  }
}

/// ROCr drops the callback of a cooperative queue. From KFD 1.13 it sets no signal either, and only suspends the queue.
/// The one sign of that is its refusal to set a priority.
bool AqlQueue::was_suspended() {
  const auto now = std::chrono::steady_clock::now();
  if (queue_->type != HSA_QUEUE_TYPE_COOPERATIVE || now < next_probe_) return false;
  next_probe_ = now + time_between_probes;
  return hsa().hsa_amd_queue_set_priority(queue_, HSA_AMD_QUEUE_PRIORITY_NORMAL) == HSA_STATUS_ERROR_INVALID_QUEUE;
}

}  // namespace gcnkit::rocr
