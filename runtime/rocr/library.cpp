#include "runtime/rocr/library.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include <fmt/core.h>

#include "runtime/amd/refusals.hpp"

namespace gcnkit::rocr {
namespace {

/// hsa_init would call a missing driver "out of resources".
void check_driver() {
  amd::check_not_hidden();
  const int descriptor = open("/dev/kfd", O_RDWR | O_CLOEXEC);
  if (descriptor < 0) throw Error(amd::explain_open_failure("/dev/kfd", errno));
  close(descriptor);
}

/// A cooperative queue takes no error callback, and ROCr's own aborts the process unless this variable, which hsa_init
/// reads, says otherwise.
hsa_status_t initialise_without_aborts(const Library& library) {
  constexpr const char* variable = "HSA_ENABLE_QUEUE_FAULT_MESSAGE";
  if (std::getenv(variable) != nullptr) return library.hsa_init();
  setenv(variable, "0", 0);
  const hsa_status_t status = library.hsa_init();
  unsetenv(variable);
  return status;
}

Library start() {
  check_driver();
  Library library;
  library.check(initialise_without_aborts(library), "start ROCr, which also needs access to /dev/dri/renderD*");
  return library;
}

}  // namespace

void Library::check(hsa_status_t status, std::string_view action) const {
  if (status != HSA_STATUS_SUCCESS) throw Error(fmt::format("cannot {}: {}", action, describe(status)));
}

std::string_view Library::describe(hsa_status_t status) const {
  const char* text = nullptr;
  return hsa_status_string(status, &text) == HSA_STATUS_SUCCESS ? text : "an unknown error of ROCr";
}

const Library& hsa() {
  static const Library library = start();
  return library;
}

}  // namespace gcnkit::rocr
