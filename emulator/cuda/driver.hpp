// The part of the CUDA driver API that gcnkit uses, loaded when it is needed. Users need no CUDA toolkit, so the
// declarations are here.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace gcnkit::cuda {

using CuResult = int;
using CuPointer = uint64_t;
using CuContext = struct OpaqueContext*;
using CuStream = struct OpaqueStream*;
using CuEvent = struct OpaqueEvent*;
using CuModule = struct OpaqueModule*;
using CuFunction = struct OpaqueFunction*;

inline constexpr CuResult out_of_memory = 2;
inline constexpr CuResult invalid_ptx = 218;
inline constexpr CuResult not_found = 500;
inline constexpr CuResult not_ready = 600;
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned host_memory_mapped = 2;

enum class DeviceAttribute : int {
  multiprocessor_count = 16,
  limits_kernel_time = 17,
  capability_major = 75,
  capability_minor = 76,
  cooperative_launch = 95
};
enum class FunctionAttribute : int { registers = 4, max_dynamic_shared_bytes = 8 };
enum class JitOption : int { error_log = 5, error_log_size = 6 };

struct DriverApi {
  /// Throws Error if there is no driver, or it finds no GPU.
  static const DriverApi& get();
  /// Throws Error, saying what was being done.
  void check(CuResult result, std::string_view doing) const;

  CuResult (*init)(unsigned flags);
  CuResult (*error_string)(CuResult, const char**);
  CuResult (*device_count)(int* count);
  CuResult (*device_get)(int* device, int ordinal);
  CuResult (*device_name)(char* name, int size, int device);
  CuResult (*device_memory)(size_t* bytes, int device);
  CuResult (*device_attribute)(int* value, DeviceAttribute, int device);
  CuResult (*retain_context)(CuContext*, int device);
  CuResult (*release_context)(int device);
  CuResult (*push_context)(CuContext);
  CuResult (*pop_context)(CuContext*);
  CuResult (*create_stream)(CuStream*, unsigned flags);
  CuResult (*destroy_stream)(CuStream);
  CuResult (*synchronise)(CuStream);
  CuResult (*create_event)(CuEvent*, unsigned flags);
  CuResult (*destroy_event)(CuEvent);
  CuResult (*record)(CuEvent, CuStream);
  CuResult (*query)(CuEvent);
  CuResult (*elapsed)(float* milliseconds, CuEvent start, CuEvent end);
  CuResult (*allocate)(CuPointer*, size_t);
  CuResult (*free)(CuPointer);
  CuResult (*allocate_host)(void**, size_t, unsigned flags);
  CuResult (*free_host)(void*);
  CuResult (*fill)(CuPointer, unsigned char, size_t, CuStream);
  CuResult (*copy_in)(CuPointer, const void*, size_t, CuStream);
  CuResult (*copy_out)(void*, CuPointer, size_t, CuStream);
  CuResult (*load_module)(CuModule*, const void* image, unsigned option_count, JitOption*, void** values);
  CuResult (*unload_module)(CuModule);
  CuResult (*module_function)(CuFunction*, CuModule, const char* name);
  CuResult (*module_global)(CuPointer*, size_t* bytes, CuModule, const char* name);
  CuResult (*function_attribute)(int* value, FunctionAttribute, CuFunction);
  CuResult (*set_function_attribute)(CuFunction, FunctionAttribute, int value);
  CuResult (*blocks_per_multiprocessor)(int* blocks, CuFunction, int threads, size_t shared_bytes);
  CuResult (*launch)(CuFunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned shared_bytes,
                     CuStream, void** parameters, void** extra);
  CuResult (*launch_cooperative)(CuFunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                                 unsigned shared_bytes, CuStream, void** parameters);
};

}  // namespace gcnkit::cuda
