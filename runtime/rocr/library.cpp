// Starts ROCr, and says why it would not start, which its own status does not.
#include "runtime/rocr/library.hpp"

#include <fcntl.h>
#include <hsakmt.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <fmt/core.h>

#include "runtime/amd/chips.hpp"
#include "runtime/amd/launching.hpp"
#include "runtime/amd/opening.hpp"

namespace gcnkit::rocr {
namespace {

std::optional<std::string> why_closed(const std::string& path) {
  const int descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (descriptor < 0) return amd::explain_open_failure(path, errno);
  close(descriptor);
  return std::nullopt;
}

struct KfdGpu {
  std::string render_node;
  bool has_legacy_doorbells;  ///< All chips before gfx9 have them.
};

std::vector<KfdGpu> read_topology() {
  std::vector<KfdGpu> gpus;
  for (unsigned node = 0;; ++node) {
    std::ifstream file(fmt::format("/sys/devices/virtual/kfd/kfd/topology/nodes/{}/properties", node));
    if (!file) return gpus;
    std::map<std::string, uint64_t> properties;
    for (std::string name; file >> name;) file >> properties[name];
    if (properties["simd_count"] == 0) continue;
    const HSA_CAPABILITY capability{.Value = static_cast<uint32_t>(properties["capability"])};
    gpus.push_back({fmt::format("/dev/dri/renderD{}", properties["drm_render_minor"]),
                    capability.ui32.DoorbellType != static_cast<unsigned>(amd::Doorbell::wide)});
  }
}

std::optional<std::string> cause_of_failure(hsa_status_t status) {
  for (const KfdGpu& gpu : read_topology()) {
    if (auto why = why_closed(gpu.render_node)) return why;
    if (status == HSA_STATUS_ERROR && gpu.has_legacy_doorbells) {
      return fmt::format(
          "ROCm 7 refuses all GPUs while one before gfx9 is present, such as the gfx8 or gfx7 card at {}; use an "
          "older ROCr (Debian: libhsa-runtime64-1), or --device drm",
          gpu.render_node);
    }
  }
  return std::nullopt;
}

/// A cooperative queue takes no error callback, and ROCr's own aborts the process unless this variable, which hsa_init
/// reads, says otherwise.
hsa_status_t initialise_without_aborts(const detail::SharedLibrary& library) {
  constexpr const char* variable = "HSA_ENABLE_QUEUE_FAULT_MESSAGE";
  GCNKIT_IMPORT(hsa_init);
  if (std::getenv(variable) != nullptr) return hsa_init();
  setenv(variable, "0", 0);
  const hsa_status_t status = hsa_init();
  unsetenv(variable);
  return status;
}

std::string_view describe_status(const detail::SharedLibrary& library, hsa_status_t status) {
  GCNKIT_IMPORT(hsa_status_string);
  const char* text = nullptr;
  return hsa_status_string(status, &text) == HSA_STATUS_SUCCESS ? text : "an unknown error of ROCr";
}

}  // namespace

detail::SharedLibrary Libhsa::start() {
  amd::check_not_hidden();
  // hsa_init would call a missing driver "out of resources".
  if (const auto why = why_closed("/dev/kfd")) throw Error(ErrorCode::no_device, *why);
  detail::SharedLibrary library({"libhsa-runtime64.so.1", "/opt/rocm/lib/libhsa-runtime64.so.1"},
                                "install ROCr (Debian: libhsa-runtime64-1)");
  const hsa_status_t status = initialise_without_aborts(library);
  if (status == HSA_STATUS_SUCCESS) return library;
  const auto cause = cause_of_failure(status);
  throw Error(ErrorCode::no_device, fmt::format("cannot start ROCr: {}",
                                                cause ? std::string_view(*cause) : describe_status(library, status)));
}

void Libhsa::check(hsa_status_t status, std::string_view action) const {
  if (status != HSA_STATUS_SUCCESS) {
    throw Error(ErrorCode::driver, fmt::format("cannot {}: {}", action, describe(status)));
  }
}

std::string_view Libhsa::describe(hsa_status_t status) const { return describe_status(library, status); }

const Libhsa& hsa() {
  static const Libhsa library;
  return library;
}

CompletionSignal::CompletionSignal() {
  hsa().check(hsa().hsa_signal_create(0, 0, nullptr, &handle_), "create a signal");
}

CompletionSignal::~CompletionSignal() { hsa().hsa_signal_destroy(handle_); }

hsa_signal_t CompletionSignal::arm() const {
  hsa().hsa_signal_store_screlease(handle_, 1);
  return handle_;
}

void CompletionSignal::wait(const std::function<void()>& poll) const {
  // ROCr spins for 0.2 ms, sleeps for the whole milliseconds that are left, and spins for the rest.
  constexpr Seconds first_spin{0.25e-3};
  const auto slice = static_cast<uint64_t>((first_spin + amd::wait_slice).count() * ticks_per_second());
  while (true) {
    const hsa_signal_value_t value =
        hsa().hsa_signal_wait_scacquire(handle_, HSA_SIGNAL_CONDITION_LT, 1, slice, HSA_WAIT_STATE_BLOCKED);
    if (value == 0) return;
    if (value < 0) throw Error(ErrorCode::driver, "ROCr reports that work on the GPU failed");
    poll();
  }
}

double ticks_per_second() {
  uint64_t frequency = 0;
  hsa().check(hsa().hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &frequency), "read the clock's rate");
  return static_cast<double>(frequency);
}

}  // namespace gcnkit::rocr
