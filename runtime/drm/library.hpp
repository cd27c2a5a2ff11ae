// libdrm_amdgpu, loaded once a process.
#pragma once

#include <amdgpu.h>
#include <amdgpu_drm.h>

#include <cstring>
#include <memory>
#include <string>
#include <type_traits>

#include "runtime/core/shared_library.hpp"

namespace gcnkit::drm {

struct Libdrm {
  /// Calls amdgpu_device_initialize for a handle whose address space no other library in the process has.
  int initialise_unshared(int descriptor, uint32_t* major, uint32_t* minor, amdgpu_device_handle* handle) const;
  static detail::SharedLibrary load();

  detail::SharedLibrary library = load();

  GCNKIT_IMPORT(amdgpu_bo_alloc);
  GCNKIT_IMPORT(amdgpu_bo_cpu_map);
  GCNKIT_IMPORT(amdgpu_bo_free);
  GCNKIT_IMPORT(amdgpu_bo_list_create);
  GCNKIT_IMPORT(amdgpu_bo_list_destroy);
  GCNKIT_IMPORT(amdgpu_bo_va_op);
  GCNKIT_IMPORT(amdgpu_cs_ctx_create);
  GCNKIT_IMPORT(amdgpu_cs_ctx_free);
  GCNKIT_IMPORT(amdgpu_cs_query_fence_status);
  GCNKIT_IMPORT(amdgpu_cs_query_reset_state2);
  GCNKIT_IMPORT(amdgpu_cs_submit);
  GCNKIT_IMPORT(amdgpu_device_deinitialize);
  GCNKIT_IMPORT(amdgpu_device_initialize);
  GCNKIT_IMPORT(amdgpu_get_marketing_name);
  GCNKIT_IMPORT(amdgpu_query_gds_info);
  GCNKIT_IMPORT(amdgpu_query_hw_ip_info);
  GCNKIT_IMPORT(amdgpu_query_info);
  GCNKIT_IMPORT(amdgpu_va_range_alloc);
  GCNKIT_IMPORT(amdgpu_va_range_free);
};

/// Throws Error if libdrm is not installed.
inline const Libdrm& libdrm() {
  static const Libdrm library;
  return library;
}

/// libdrm returns errno, negated. Throws Error: "cannot ACTION: REASON".
inline void check(int result, const std::string& action) {
  if (result != 0) throw Error(ErrorCode::driver, "cannot " + action + ": " + std::strerror(-result));
}

/// One of libdrm's handles, with the function that releases it.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, int (*)(Handle)>;

}  // namespace gcnkit::drm
