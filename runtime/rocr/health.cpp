// Finds out when a GPU is lost to this process, and why.
#include <cstring>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include <fmt/core.h>

#include "runtime/rocr/agent.hpp"

namespace gcnkit::rocr {
namespace {

struct Loss {
  ErrorCode code = ErrorCode::driver;
  std::string cause = "the driver reset the GPU";
};

Loss loss_by(const hsa_amd_gpu_memory_fault_info_t& fault) {
  const bool read_only = (fault.fault_reason_mask & HSA_AMD_MEMORY_FAULT_READ_ONLY) != 0;
  const bool unmapped = (fault.fault_reason_mask & HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT) != 0;
  const char* cause = read_only ? " (it is read-only)" : unmapped ? " (nothing is mapped there)" : "";
  return {ErrorCode::fault, fmt::format("the GPU had a memory fault at address {:#x}{}", fault.virtual_address, cause)};
}

class Watcher {
 public:
  Watcher() {
    const auto handler = [](const hsa_amd_event_t* event, void* self) {
      return static_cast<Watcher*>(self)->record(*event) ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR;
    };
    hsa().check(hsa().hsa_amd_register_system_event_handler(handler, this), "watch for GPU faults");
    // ROCr 5 does not ask the driver to tell it of a reset.
    HsaEventDescriptor reset{.EventType = HSA_EVENTTYPE_HW_EXCEPTION};
    if (hsa().create_event == nullptr) return;
    hsa().create_event(&reset, /*ManualReset=*/true, /*IsSignaled=*/false, &reset_event_);
  }

  void watch(hsa_agent_t gpu) {
    const std::lock_guard lock(mutex_);
    losses_.try_emplace(gpu.handle);
  }

  std::optional<Loss> why_lost(hsa_agent_t gpu) {
    if (reset_event_ != nullptr && hsa().wait_on_event(reset_event_, 0) == HSAKMT_STATUS_SUCCESS) return Loss{};
    const std::lock_guard lock(mutex_);
    return losses_[gpu.handle];
  }

 private:
  /// ROCr 6 adds kinds of event. A reset starts with the agent, as a memory fault does. The others lose no GPU.
  bool record(const hsa_amd_event_t& event) {
    constexpr int hardware_exception = 1;
    int kind = 0;  // it may lie outside this header's enumeration
    std::memcpy(&kind, &event.event_type, sizeof kind);
    if (kind != HSA_AMD_GPU_MEMORY_FAULT_EVENT && kind != hardware_exception) return false;
    const std::lock_guard lock(mutex_);
    const auto watched = losses_.find(event.memory_fault.agent.handle);
    if (watched == losses_.end()) return false;
    watched->second = kind == hardware_exception ? Loss{} : loss_by(event.memory_fault);
    return true;
  }

  std::mutex mutex_;
  std::map<uint64_t, std::optional<Loss>> losses_;
  HsaEvent* reset_event_ = nullptr;
};

Watcher& watcher() {
  static auto* const instance = new Watcher;  // ROCr's thread may call it until the process ends
  return *instance;
}

}  // namespace

void watch(hsa_agent_t gpu) { watcher().watch(gpu); }

bool is_lost(hsa_agent_t gpu) { return watcher().why_lost(gpu).has_value(); }

void check_not_lost(hsa_agent_t gpu) {
  if (const auto loss = watcher().why_lost(gpu)) {
    throw Error(loss->code, loss->cause + ", and this process cannot use it again");
  }
}

}  // namespace gcnkit::rocr
