// The part of the CUDA driver API that gcnkit uses, loaded when it is needed. Users need no CUDA toolkit, so the
// declarations are here.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace gcnkit::cuda {

using Result = int;
using Pointer = uint64_t;
using Context = struct OpaqueContext*;
using Stream = struct OpaqueStream*;
using Event = struct OpaqueEvent*;
using Module = struct OpaqueModule*;
using Function = struct OpaqueFunction*;

inline constexpr Result not_found = 500;
inline constexpr Result not_ready = 600;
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

struct Driver {
  /// Throws Error if there is no driver, or it finds no GPU.
  static const Driver& get();
  /// Throws Error, saying what was being done.
  void check(Result result, std::string_view doing) const;

  Result (*init)(unsigned flags);
  Result (*error_string)(Result, const char**);
  Result (*device_count)(int* count);
  Result (*device_get)(int* device, int ordinal);
  Result (*device_name)(char* name, int size, int device);
  Result (*device_memory)(size_t* bytes, int device);
  Result (*device_attribute)(int* value, DeviceAttribute, int device);
  Result (*retain_context)(Context*, int device);
  Result (*release_context)(int device);
  Result (*push_context)(Context);
  Result (*pop_context)(Context*);
  Result (*create_stream)(Stream*, unsigned flags);
  Result (*destroy_stream)(Stream);
  Result (*synchronise)(Stream);
  Result (*create_event)(Event*, unsigned flags);
  Result (*destroy_event)(Event);
  Result (*record)(Event, Stream);
  Result (*query)(Event);
  Result (*elapsed)(float* milliseconds, Event start, Event end);
  Result (*allocate)(Pointer*, size_t);
  Result (*free)(Pointer);
  Result (*allocate_host)(void**, size_t, unsigned flags);
  Result (*free_host)(void*);
  Result (*fill)(Pointer, unsigned char, size_t, Stream);
  Result (*copy_in)(Pointer, const void*, size_t, Stream);
  Result (*copy_out)(void*, Pointer, size_t, Stream);
  Result (*load_module)(Module*, const void* image, unsigned option_count, JitOption*, void** values);
  Result (*unload_module)(Module);
  Result (*module_function)(Function*, Module, const char* name);
  Result (*module_global)(Pointer*, size_t* bytes, Module, const char* name);
  Result (*function_attribute)(int* value, FunctionAttribute, Function);
  Result (*set_function_attribute)(Function, FunctionAttribute, int value);
  Result (*blocks_per_multiprocessor)(int* blocks, Function, int threads, size_t shared_bytes);
  Result (*launch)(Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned shared_bytes, Stream,
                   void** parameters, void** extra);
  Result (*launch_cooperative)(Function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                               unsigned shared_bytes, Stream, void** parameters);
};

}  // namespace gcnkit::cuda
