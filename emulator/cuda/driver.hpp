// The part of the CUDA driver API that gcnkit uses, loaded when it is needed. Users need no CUDA toolkit, so the
// declarations are here.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <fmt/format.h>

#include <gcnkit/error.hpp>

#include "runtime/core/shared_library.hpp"

namespace gcnkit::cuda {

using CuResult = int;
using CuPointer = uint64_t;
using CuContext = struct OpaqueContext*;
using CuStream = struct OpaqueStream*;
using CuEvent = struct OpaqueEvent*;
using CuModule = struct OpaqueModule*;
using CuFunction = struct OpaqueFunction*;
using CuLink = struct OpaqueLink*;

inline constexpr CuResult out_of_memory = 2;
inline constexpr CuResult invalid_ptx = 218;
inline constexpr CuResult not_found = 500;
inline constexpr CuResult not_ready = 600;
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr int pointer_device_ordinal = 9;
inline constexpr unsigned host_memory_mapped = 2;

enum class DeviceAttribute : int {
  multiprocessor_count = 16,
  limits_kernel_time = 17,
  capability_major = 75,
  capability_minor = 76,
  cooperative_launch = 95
};
enum class FunctionAttribute : int { registers = 4, max_dynamic_shared_bytes = 8 };
enum class JitOption : int { max_registers = 0, error_log = 5, error_log_size = 6 };
enum class JitInput : int { ptx = 1 };

class DriverApi {
  /// Becomes a pointer to a function of any type.
  struct DriverSymbol {
    template <class F>
    operator F*() const {
      return library.require<F>(name);
    }

    const detail::SharedLibrary& library;
    const char* name;
  };

  DriverApi() { check(init(0), "start the NVIDIA driver"); }
  DriverSymbol symbol(const char* name) const { return {library_, name}; }

  const detail::SharedLibrary library_{{"libcuda.so.1"}, "install the NVIDIA driver"};

 public:
  /// Throws Error if there is no driver, or it finds no GPU.
  static const DriverApi& get() {
    static const DriverApi driver;
    return driver;
  }

  /// Throws Error, saying what was being done.
  void check(CuResult result, std::string_view doing) const {
    if (result == 0) return;
    const char* text = nullptr;
    error_string(result, &text);
    const ErrorCode code = result == out_of_memory ? ErrorCode::out_of_memory
                           : result == invalid_ptx ? ErrorCode::compiler
                                                   : ErrorCode::driver;
    throw Error(code,
                fmt::format("cannot {}: {} (CUDA error {})", doing, text != nullptr ? text : "unknown error", result));
  }

  CuResult (*init)(unsigned flags) = symbol("cuInit");
  CuResult (*error_string)(CuResult, const char**) = symbol("cuGetErrorString");
  CuResult (*version)(int* version) = symbol("cuDriverGetVersion");
  CuResult (*device_count)(int* count) = symbol("cuDeviceGetCount");
  CuResult (*device_get)(int* device, int ordinal) = symbol("cuDeviceGet");
  CuResult (*device_name)(char* name, int size, int device) = symbol("cuDeviceGetName");
  CuResult (*device_memory)(size_t* bytes, int device) = symbol("cuDeviceTotalMem_v2");
  CuResult (*device_attribute)(int* value, DeviceAttribute, int device) = symbol("cuDeviceGetAttribute");
  CuResult (*retain_context)(CuContext*, int device) = symbol("cuDevicePrimaryCtxRetain");
  CuResult (*release_context)(int device) = symbol("cuDevicePrimaryCtxRelease_v2");
  CuResult (*push_context)(CuContext) = symbol("cuCtxPushCurrent_v2");
  CuResult (*pop_context)(CuContext*) = symbol("cuCtxPopCurrent_v2");
  CuResult (*create_stream)(CuStream*, unsigned flags) = symbol("cuStreamCreate");
  CuResult (*destroy_stream)(CuStream) = symbol("cuStreamDestroy_v2");
  CuResult (*synchronise)(CuStream) = symbol("cuStreamSynchronize");
  CuResult (*query_stream)(CuStream) = symbol("cuStreamQuery");
  CuResult (*wait_for_event)(CuStream, CuEvent, unsigned flags) = symbol("cuStreamWaitEvent");
  CuResult (*create_event)(CuEvent*, unsigned flags) = symbol("cuEventCreate");
  CuResult (*destroy_event)(CuEvent) = symbol("cuEventDestroy_v2");
  CuResult (*record)(CuEvent, CuStream) = symbol("cuEventRecord");
  CuResult (*query)(CuEvent) = symbol("cuEventQuery");
  CuResult (*elapsed)(float* milliseconds, CuEvent start, CuEvent end) = symbol("cuEventElapsedTime");
  CuResult (*allocate)(CuPointer*, size_t) = symbol("cuMemAlloc_v2");
  CuResult (*free)(CuPointer) = symbol("cuMemFree_v2");
  CuResult (*allocate_host)(void**, size_t, unsigned flags) = symbol("cuMemHostAlloc");
  CuResult (*free_host)(void*) = symbol("cuMemFreeHost");
  CuResult (*fill)(CuPointer, unsigned char, size_t, CuStream) = symbol("cuMemsetD8Async");
  CuResult (*copy_in)(CuPointer, const void*, size_t, CuStream) = symbol("cuMemcpyHtoDAsync_v2");
  CuResult (*copy_out)(void*, CuPointer, size_t, CuStream) = symbol("cuMemcpyDtoHAsync_v2");
  CuResult (*copy)(CuPointer, CuPointer, size_t, CuStream) = symbol("cuMemcpyDtoDAsync_v2");
  CuResult (*pointer_attribute)(void* value, int attribute, CuPointer) = symbol("cuPointerGetAttribute");
  CuResult (*create_link)(unsigned option_count, JitOption*, void** values, CuLink*) = symbol("cuLinkCreate_v2");
  CuResult (*add_to_link)(CuLink, JitInput, const void* data, size_t size, const char* name, unsigned option_count,
                          JitOption*, void** values) = symbol("cuLinkAddData_v2");
  CuResult (*complete_link)(CuLink, char** image, size_t* size) = symbol("cuLinkComplete");
  CuResult (*destroy_link)(CuLink) = symbol("cuLinkDestroy");
  CuResult (*load_module)(CuModule*, const void* image, unsigned option_count, JitOption*,
                          void** values) = symbol("cuModuleLoadDataEx");
  CuResult (*unload_module)(CuModule) = symbol("cuModuleUnload");
  CuResult (*module_function)(CuFunction*, CuModule, const char* name) = symbol("cuModuleGetFunction");
  CuResult (*module_global)(CuPointer*, size_t* bytes, CuModule, const char* name) = symbol("cuModuleGetGlobal_v2");
  CuResult (*function_attribute)(int* value, FunctionAttribute, CuFunction) = symbol("cuFuncGetAttribute");
  CuResult (*set_function_attribute)(CuFunction, FunctionAttribute, int value) = symbol("cuFuncSetAttribute");
  CuResult (*blocks_per_multiprocessor)(int* blocks, CuFunction, int threads,
                                        size_t shared_bytes) = symbol("cuOccupancyMaxActiveBlocksPerMultiprocessor");
  CuResult (*launch)(CuFunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned shared_bytes,
                     CuStream, void** parameters, void** extra) = symbol("cuLaunchKernel");
  CuResult (*launch_cooperative)(CuFunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                                 unsigned shared_bytes, CuStream,
                                 void** parameters) = symbol("cuLaunchCooperativeKernel");
};

}  // namespace gcnkit::cuda
