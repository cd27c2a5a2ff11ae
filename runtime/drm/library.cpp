// libdrm gives all users of a GPU in a process one handle, and so one address space. A current libhsakmt is such a
// user: it hands that address space to KFD, and maps memory there at addresses of its own choice, of which libdrm's
// allocator knows nothing. So gcnkit takes a handle that is not shared.
#include "runtime/drm/library.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

#include <fmt/core.h>

#include <gcnkit/files.hpp>

namespace gcnkit::drm {
namespace {

/// This function is newer than Debian 12's libdrm.
using Initialise2 = int(int descriptor, bool deduplicate, uint32_t* major, uint32_t* minor, amdgpu_device_handle*);

Initialise2* find_initialise2(const detail::SharedLibrary& library) {
  return library.find<Initialise2>("amdgpu_device_initialize2");
}

/// The dynamic loader takes a copy of a library for another one, with a list of handles of its own. The file stays
/// open, since its number names the library.
detail::SharedLibrary copy_of(const detail::SharedLibrary& library) {
  Dl_info original{};
  dladdr(library.require<void>("amdgpu_device_initialize"), &original);
  const int descriptor = memfd_create("libdrm_amdgpu", MFD_CLOEXEC);
  const std::vector<std::byte> bytes = read_file(original.dli_fname);
  if (descriptor < 0 || write(descriptor, bytes.data(), bytes.size()) < 0) check(-errno, "copy libdrm");
  return {{fmt::format("/proc/self/fd/{}", descriptor).c_str()}, "install a libdrm that has amdgpu_device_initialize2"};
}

}  // namespace

detail::SharedLibrary Libdrm::load() {
  const detail::SharedLibrary library({"libdrm_amdgpu.so.1"}, "install libdrm (Debian: libdrm-amdgpu1)");
  return find_initialise2(library) != nullptr ? library : copy_of(library);
}

int Libdrm::initialise_unshared(int descriptor, uint32_t* major, uint32_t* minor, amdgpu_device_handle* handle) const {
  if (Initialise2* initialise2 = find_initialise2(library)) return initialise2(descriptor, false, major, minor, handle);
  return amdgpu_device_initialize(descriptor, major, minor, handle);
}

}  // namespace gcnkit::drm
