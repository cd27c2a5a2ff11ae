#include "runtime/drm/ring.hpp"

#include <cerrno>
#include <cstring>

#include <fmt/core.h>

#include "runtime/amd/launching.hpp"
#include "runtime/amd/opening.hpp"

namespace gcnkit::drm {

Ring::Ring(const Card& card, unsigned engine) : card_(card), earlier_fault_(last_fault()) {
  check(libdrm().amdgpu_cs_ctx_create(card.handle.get(), &fence_.context), "create a context");
  context_ = {fence_.context, libdrm().amdgpu_cs_ctx_free};
  fence_.ip_type = engine;
}

void Ring::submit(std::span<const uint32_t> commands, amdgpu_bo_list_handle buffers) {
  if (!commands_ || commands_->size() < commands.size_bytes()) {
    commands_.emplace(card_, GpuMemory::Place::host, commands.size_bytes());
  }
  std::memcpy(commands_->bytes().data(), commands.data(), commands.size_bytes());
  amdgpu_cs_ib_info buffer{.ib_mc_address = commands_->address(), .size = static_cast<uint32_t>(commands.size())};
  amdgpu_cs_request request{.ip_type = fence_.ip_type, .resources = buffers, .number_of_ibs = 1, .ibs = &buffer};
  const int result = libdrm().amdgpu_cs_submit(context_.get(), 0, &request, 1);
  if (result == -ECANCELED) fail(ErrorCode::driver, "the driver reset the GPU");
  if (result == -ENOMEM && buffers != nullptr) {
    throw Error(
        ErrorCode::driver,
        fmt::format("GWS is busy, or the GPU is out of memory. Close what else uses it, such as a 'rocr' device, or {}",
                    amd::way_round_gws));
  }
  if (result == -ENOMEM) throw Error(ErrorCode::out_of_memory, "the GPU is out of memory");
  check(result, "submit a job");
  fence_.fence = request.seq_no;
  submitted_ = std::chrono::steady_clock::now();
  busy_ = true;
}

void Ring::wait(const std::function<void()>& poll) {
  if (failure_) throw Error(*failure_);
  while (busy_) {
    const auto slice = std::chrono::duration_cast<std::chrono::nanoseconds>(amd::wait_slice).count();
    uint32_t ended = 0;
    const int result = libdrm().amdgpu_cs_query_fence_status(&fence_, slice, 0, &ended);
    if (result != 0 || ended != 0) {
      busy_ = false;
      return check_outcome(result);
    }
    const std::optional<Seconds> hopeless = card_.job_limits.hopeless;
    if (hopeless && std::chrono::steady_clock::now() - submitted_ > *hopeless) {
      fail(ErrorCode::timeout, "the job timed out, and the driver did not recover the GPU");
    }
    poll();
  }
}

/// Linux tells of faults from 6.7, though not on gfx6. Otherwise they show only in dmesg.
amd::VmFault Ring::last_fault() const {
  amd::VmFault fault;
  libdrm().amdgpu_query_info(card_.handle.get(), amd::VmFault::query, sizeof fault, &fault);
  return fault;
}

/// A fence can signal without an error after a fault or a reset, so the driver is asked about both.
void Ring::check_outcome(int fence_result) {
  if (const amd::VmFault fault = last_fault(); fault != earlier_fault_) {
    fail(ErrorCode::fault, fmt::format("the GPU had a memory fault at address {:#x}", fault.address));
  }
  uint64_t state = 0;
  check(libdrm().amdgpu_cs_query_reset_state2(context_.get(), &state), "ask whether the GPU was reset");
  const bool waves_were_killed = fence_result == -ENODATA;  // which the driver tries before a reset
  if ((state & AMDGPU_CTX_QUERY2_FLAGS_GUILTY) != 0 || fence_result == -ETIME || waves_were_killed) {
    fail(ErrorCode::timeout,
         "the job timed out and the driver reset the GPU; use shorter launches, or raise amdgpu.lockup_timeout");
  }
  if ((state & (AMDGPU_CTX_QUERY2_FLAGS_RESET | AMDGPU_CTX_QUERY2_FLAGS_VRAMLOST)) != 0) {
    fail(ErrorCode::driver, "the driver reset the GPU");
  }
  if (fence_result != 0) fail(ErrorCode::driver, fmt::format("the job failed: {}", std::strerror(-fence_result)));
}

void Ring::fail(ErrorCode code, const std::string& why) {
  throw Error(failure_.emplace(code, why + ". The device must be closed and opened again"));
}

}  // namespace gcnkit::drm
