#include "runtime/rocr/start.hpp"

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

#include "runtime/amd/refusals.hpp"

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
  bool has_legacy_doorbells;  ///< as all chips before gfx9 have
};

std::vector<KfdGpu> read_topology() {
  constexpr unsigned current_doorbells = 2;
  std::vector<KfdGpu> gpus;
  for (unsigned node = 0;; ++node) {
    std::ifstream file(fmt::format("/sys/devices/virtual/kfd/kfd/topology/nodes/{}/properties", node));
    if (!file) return gpus;
    std::map<std::string, uint64_t> properties;
    for (std::string name; file >> name;) file >> properties[name];
    if (properties["simd_count"] == 0) continue;
    const HSA_CAPABILITY capability{.Value = static_cast<uint32_t>(properties["capability"])};
    gpus.push_back({fmt::format("/dev/dri/renderD{}", properties["drm_render_minor"]),
                    capability.ui32.DoorbellType != current_doorbells});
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

}  // namespace

detail::SharedLibrary start_rocr() {
  amd::check_not_hidden();
  // hsa_init would call a missing driver "out of resources".
  if (const auto why = why_closed("/dev/kfd")) throw Error(*why);
  detail::SharedLibrary library({"libhsa-runtime64.so.1", "/opt/rocm/lib/libhsa-runtime64.so.1"},
                                "install ROCr (Debian: libhsa-runtime64-1)");
  const hsa_status_t status = initialise_without_aborts(library);
  if (status == HSA_STATUS_SUCCESS) return library;
  const auto cause = cause_of_failure(status);
  throw Error(
      fmt::format("cannot start ROCr: {}", cause ? std::string_view(*cause) : describe_status(library, status)));
}

std::string_view describe_status(const detail::SharedLibrary& library, hsa_status_t status) {
  GCNKIT_IMPORT(hsa_status_string);
  const char* text = nullptr;
  return hsa_status_string(status, &text) == HSA_STATUS_SUCCESS ? text : "an unknown error of ROCr";
}

}  // namespace gcnkit::rocr
